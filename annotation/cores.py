"""Spreading a stream of work over the machine's cores."""

import gc
import pickle
import signal
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future
from itertools import chain, islice
from typing import Any, TypeVar

from learners.errors import CommandError, WardrankError
from learners.messages import Message

Item = TypeVar("Item")
Result = TypeVar("Result")

FEWEST_ITEMS = 3
"""For fewer, starting processes would take longer than the work."""
_MOST_AHEAD = 8
"""How many finished items may wait for an earlier one, as while the other processes start."""
# A process whose parent was killed ends after this long.
_IDLE_SECONDS = 300
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_work: list[Callable[[Any], Any]] = []


class WorkerLost(WardrankError):
    """Fewer workers would need less memory."""


def on_cores(
    work: Callable[[Item], Result], items: Iterable[Item], workers: int | None = None
) -> Generator[Result, None, None]:
    """As `map`, in `workers` processes. This is one of them, whenever the others have enough.

    `work` is pickled once for each. loky, unlike multiprocessing, does not run the caller's
    script again in them.
    """
    import cloudpickle
    import loky

    if workers is not None and workers < 1:
        raise CommandError("Give 1 or more workers.")
    items, workers = iter(items), workers or loky.cpu_count()
    first = list(islice(items, max(workers, FEWEST_ITEMS) if workers > 1 else 0))
    if len(first) < FEWEST_ITEMS:
        yield from (_uncollected(work, item) for item in chain(first, items))
        return
    others = min(workers, len(first)) - 1
    # As bytes, or each process would be started only once the last had done its imports.
    pickled = cloudpickle.dumps(work)
    pool = loky.ProcessPoolExecutor(
        others, timeout=_IDLE_SECONDS, initializer=_begin, initargs=(pickled,), env=_ONE_THREAD
    )
    pending: deque[Future[Result]] = deque()
    try:
        for item in chain(first, items):
            have_enough = sum(not result.done() for result in pending) >= 2 * others
            pending.append(_done_here(work, item) if have_enough else pool.submit(_do, item))
            while pending and (pending[0].done() or len(pending) > 2 * others + _MOST_AHEAD):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    except loky.BrokenProcessPool as error:
        raise WorkerLost(
            Message("cores.worker_lost", "A worker process ended early. Memory may have run out.")
        ) from error
    finally:
        pool.shutdown(kill_workers=True)


def _done_here(work: Callable[[Item], Result], item: Item) -> Future[Result]:
    """A failure waits its turn too, so that the first in the stream is the one that is told."""
    result: Future[Result] = Future()
    try:
        result.set_result(_uncollected(work, item))
    except Exception as error:
        result.set_exception(error)
    return result


def _begin(pickled: bytes) -> None:
    # Ctrl-C reaches every process of the terminal, and the parent ends the others.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    _work.append(pickle.loads(pickled))


def _do(item: Any) -> Any:
    return _uncollected(_work[0], item)


def _uncollected(work: Callable[[Item], Result], item: Item) -> Result:
    """An item's many small objects would set the garbage collector off again and again."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        return work(item)
    finally:
        if collecting:
            gc.enable()

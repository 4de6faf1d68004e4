"""Spreading batches of work over the machine's cores."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

Batch = TypeVar("Batch")
Result = TypeVar("Result")

_LEAST_BATCHES = 4


def on_all_cores(work: Callable[[Batch], Result], batches: Sequence[Batch]) -> Iterator[Result]:
    """The results in order. A batch should take about a second, as starting a process does."""
    if len(batches) < _LEAST_BATCHES:
        return map(work, batches)
    # Unlike the standard library's, its processes do not run the caller's script again.
    from joblib import Parallel, cpu_count, delayed

    # With no `max_nbytes`, nothing of the notes is written to a temporary file.
    run = Parallel(min(cpu_count(), len(batches)), return_as="generator", max_nbytes=None)
    results: Iterator[Result] = run(map(delayed(work), batches))
    return results

"""Taking the data folder and a port, and starting Label Studio and workers, also without pages."""

import errno
import os
import shutil
import socket
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager

from filelock import FileLock, Timeout

from annotation.labelling.studio.client import Studio
from learners.errors import CommandError
from server.home import Home
from server.jobs import QUEUE_ERRORS, WORKERS, Queue, close_queue, open_queue
from server.processes import TOKEN_VARIABLE
from server.processes.supervisor import Child, check_starts, supervise
from server.settings import is_loopback


@contextmanager
def claim(home: Home) -> Iterator[None]:
    """Have the data folder alone. Temporary files go there, and none stays, nor Label Studio's."""

    def clear() -> None:
        for folder in (home.scratch, home.studio):
            shutil.rmtree(folder, ignore_errors=True)
        home.address.unlink(missing_ok=True)

    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(home.lock, timeout=0))
        except Timeout:
            raise CommandError(
                f"Wardrank is already serving {home.path}. Stop it first, or set WARDRANK_HOME "
                "to another folder."
            ) from None
        clear()
        stack.callback(clear)
        home.scratch.mkdir()
        stack.callback(setattr, tempfile, "tempdir", tempfile.tempdir)
        tempfile.tempdir = str(home.scratch)
        yield


def listen(host: str, port: int, *, plain_http: bool = False) -> socket.socket:
    """Only on loopback, unless `plain_http` says that the network may see patient text."""
    if not (plain_http or is_loopback(host)):
        raise CommandError(
            f"On '{host}', patient text would cross the network unencrypted. Listen on 127.0.0.1 "
            "behind a TLS proxy, or accept that with --allow-plain-http."
        )
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except OSError as error:
        raise CommandError(
            f"Port {port} is already in use. Choose another with --port."
            if error.errno == errno.EADDRINUSE
            else f"Cannot listen on {host}, port {port}: {error.strerror}"
        ) from None


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


# The command that names an encoder downloads it. A worker uses what is on its machine.
OFFLINE = {"HF_HUB_OFFLINE": "1", "TRANSFORMERS_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}


def studio_child(home: Home, listener: socket.socket, token: str) -> Child:
    return Child(
        "Label Studio",
        "server.processes.studio",
        [str(listener.fileno()), str(home.studio)],
        home.log("label-studio"),
        {TOKEN_VARIABLE: token, "TMPDIR": str(home.scratch)},
        [listener.fileno()],
    )


def worker_children(home: Home, queues: Sequence[Queue]) -> list[Child]:
    return [_worker_child(home, q, number + 1) for q in queues for number in range(WORKERS[q])]


def _worker_child(home: Home, queue: Queue, number: int) -> Child:
    # BLAS would take every core, and its idle threads spin. One is left for nurses' screens.
    spare = str(max(1, (os.cpu_count() or 1) - 1))
    threads = {"OMP_NUM_THREADS": os.environ.get("OMP_NUM_THREADS", spare)}
    return Child(
        f"The {queue} worker",
        "server.processes.worker",
        [queue, f"{queue}-{number}"],
        home.log(f"{queue}-worker"),
        {**home.settings.as_environment(), **OFFLINE, **threads, "WARDRANK_HOME": str(home.path)},
    )


def run_workers(home: Home, queues: Sequence[Queue], when_ready: Callable[[], None]) -> None:
    queue = open_queue(home, queues[0])
    try:
        queue.pending_count()
    except QUEUE_ERRORS as error:
        raise CommandError(f"Redis (WARDRANK_REDIS_URL): {error}") from None
    finally:
        close_queue(queue)
    _run(worker_children(home, queues), lambda: True, when_ready)


def run_studio(home: Home, listener: socket.socket, when_ready: Callable[[], None]) -> None:
    token = home.settings.studio_token
    with closing(Studio(address_of(listener), token)) as studio:
        _run([studio_child(home, listener, token)], studio.is_up, when_ready)


def _run(
    children: list[Child], is_ready: Callable[[], bool], when_ready: Callable[[], None]
) -> None:
    ready = False
    with supervise(children) as ticks:
        for _ in ticks:
            if not ready:
                check_starts(children)
                if ready := is_ready():
                    when_ready()

"""Workers, or Label Studio, on a machine without the web app."""

import socket
from collections.abc import Callable, Sequence
from contextlib import closing

from annotation.labelling.studio.client import Studio
from learners.errors import CommandError
from server.home import Home
from server.jobs import QUEUE_ERRORS, Queue, close_queue, open_queue
from server.processes.launch import studio_child, worker_child
from server.processes.supervisor import Child, check_starts, supervise
from server.run.startup import address_of


def run_workers(home: Home, queues: Sequence[Queue], when_ready: Callable[[], None]) -> None:
    queue = open_queue(home, queues[0])
    try:
        queue.pending_count()
    except QUEUE_ERRORS as error:
        raise CommandError(f"Redis (WARDRANK_REDIS_URL): {error}") from None
    finally:
        close_queue(queue)
    _run([worker_child(home, queue) for queue in queues], lambda: True, when_ready)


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

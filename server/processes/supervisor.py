"""Starting a child process, again when it dies, and ending it."""

import logging
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from learners.errors import CommandError

TICK = 0.2
MOST_FAILED_STARTS = 3
PAUSE = 3.0
"""The least time between two starts, in seconds."""


@dataclass
class Child:
    name: str
    module: str
    arguments: Sequence[str]
    log: Path
    environment: Mapping[str, str] = field(repr=False)
    descriptors: Sequence[int] = ()
    deaths: int = field(default=0, init=False)
    _started_at: float = field(default=-PAUSE, init=False)
    _process: subprocess.Popen[bytes] | None = field(default=None, init=False)

    def keep_alive(self) -> bool:
        """Start it unless it runs. Returns whether it had died."""
        running = self._process is not None and self._process.poll() is None
        if running or time.monotonic() < self._started_at + PAUSE:
            return False
        died = self._process is not None
        self.stop()
        self._started_at = time.monotonic()
        with self.log.open("ab") as log:
            self._process = subprocess.Popen(
                # -P, so that no file in the current folder is taken for a module.
                [sys.executable, "-P", "-m", self.module, *self.arguments],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                env={**os.environ, **self.environment},
                pass_fds=self.descriptors,
                # Ctrl-C is for the parent, which would otherwise see a death and restart it.
                # In a session of its own, Linux would give a worker a full share, however nice.
                process_group=0,
            )
        self.deaths += died
        return died

    def stop(self) -> None:
        """No child holds anything that is not in the database, so there is no need to ask."""
        if self._process is not None:
            with self._process:
                self._process.kill()
            self._process = None


@contextmanager
def supervise(children: Sequence[Child]) -> Iterator[Iterator[None]]:
    """Gives a loop that keeps the children alive, and turns every TICK until a signal comes."""
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda *_: stopping.set())

    def ticks() -> Iterator[None]:
        while not stopping.is_set():
            for child in children:
                _revive(child)
            yield
            stopping.wait(TICK)

    with ExitStack() as stack:
        for child in children:
            stack.callback(child.stop)
        yield ticks()


def check_starts(children: Sequence[Child]) -> None:
    for child in children:
        if child.deaths >= MOST_FAILED_STARTS:
            raise CommandError(f"{child.name} does not start. The cause is in {child.log}")


def _revive(child: Child) -> None:
    log = logging.getLogger(__name__)
    try:
        if child.keep_alive():
            log.warning("%s had stopped and was started again. See %s", child.name, child.log)
    except OSError as error:
        log.error("%s could not be started: %s", child.name, error)


def exit_with_parent() -> None:
    """Tie this child to its parent.

    The parent holds our standard input, which closes however the parent ends.
    """

    def watch() -> None:
        while os.read(0, 1):
            pass
        os._exit(0)

    threading.Thread(target=watch, daemon=True).start()

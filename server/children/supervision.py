"""Starting a child process, again when it dies, and ending it."""

import os
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

PAUSE = 3.0
"""The least time between two starts, in seconds."""


@dataclass
class Child:
    name: str
    module: str
    arguments: Sequence[str]
    log: Path
    environment: Mapping[str, str]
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
                start_new_session=True,
            )
        self._started_at = time.monotonic()
        self.deaths += died
        return died

    def stop(self) -> None:
        """No child holds anything that is not in the database, so there is no need to ask."""
        if self._process is not None:
            with self._process:
                self._process.kill()
            self._process = None

"""When the chores are worth doing, so that an idle server uses next to no processor."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field

from sqlalchemy.exc import SQLAlchemyError

from annotation.db.errors import Busy

LONGEST_REST = 2.0
"""In seconds. A lost job, a dead worker and the end of a pause change nothing in the database."""


@dataclass
class Pace:
    mark: Callable[[], object]
    """From `Database.watch`."""
    clock: Callable[[], float] = time.monotonic
    _seen: object = field(default=None, init=False)
    _rest_ends: float = field(default=0, init=False)

    def is_due(self) -> bool:
        try:
            mark = self.mark()
        except (Busy, SQLAlchemyError):
            # The chores will name the fault.
            mark = object()
        if mark == self._seen and self.clock() < self._rest_ends:
            return False
        self._seen, self._rest_ends = mark, self.clock() + LONGEST_REST
        return True

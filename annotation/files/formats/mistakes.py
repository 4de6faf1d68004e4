"""A file's mistakes, listed together so that its owner can correct them in one go."""

import math
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from learners.errors import WardrankError

Item = TypeVar("Item")
Result = TypeVar("Result")

MOST_LISTED = 50


class Mistake(WardrankError):
    """What is wrong with one row, and leaves the others readable."""


class SeveralMistakes(WardrankError):
    def __init__(self, errors: list[WardrankError]) -> None:
        self.errors = errors
        self.title = (
            f"These are the first {len(errors)} mistakes. There may be more."
            if len(errors) >= MOST_LISTED
            else f"There are {len(errors)} mistakes."
        )
        super().__init__("\n".join([self.title, *map(str, errors)]))


def each_of(error: WardrankError) -> list[WardrankError]:
    return error.errors if isinstance(error, SeveralMistakes) else [error]


class Mistakes:
    """`with mistakes:` notes a `Mistake` and goes on after the block, until there are `most`."""

    def __init__(self, most: float = MOST_LISTED) -> None:
        self.most = most
        self._found: dict[str, WardrankError] = {}

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> bool:
        if isinstance(error, Mistake):
            self.add(error)
        return isinstance(error, Mistake)

    def add(self, mistake: Mistake) -> None:
        if self.most == 1:
            raise mistake
        if self.most < math.inf:
            # One mistake in a row often leads to others.
            self._found.setdefault(_place(mistake)[0], mistake)
        if len(self._found) >= self.most:
            self.check()

    def map(self, read: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """What can be read of the items."""
        for item in items:
            try:
                result = read(item)
            except Mistake as mistake:
                self.add(mistake)
            else:
                yield result

    def check(self) -> None:
        """Raise those that have been noted, in the file's order."""
        if errors := sorted(self._found.values(), key=lambda error: _place(error)[1]):
            raise (errors[0] if len(errors) == 1 else SeveralMistakes(errors)) from None

    @contextmanager
    def listed(self) -> Iterator[None]:
        """Check at the end, and also if something stops the reading before it."""
        try:
            yield
        except WardrankError as error:
            if not self._found or isinstance(error, SeveralMistakes):
                raise
            if error not in self._found.values():
                self._found[str(error)] = error
        self.check()


AT_ONCE = Mistakes(most=1)
"""Raises the first."""
PASSED_OVER = Mistakes(most=math.inf)
"""For a glance at a file that is also read in earnest."""


def _place(error: WardrankError) -> tuple[str, float]:
    found = re.match(r".*?, (?:row|line|task) (\d+)", str(error))
    return (found[0], int(found[1])) if found else (str(error), math.inf)

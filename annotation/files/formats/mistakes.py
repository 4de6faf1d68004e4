"""Where a file's mistakes are, listed together so that its owner can correct them in one go."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Literal, NamedTuple, TypeVar

from learners.errors import WardrankError
from learners.messages import Message, as_message, joined

IN_STUDY = Message("place.in_study", "in the study")
IN_EARLIER_ROW = Message("place.in_earlier_row", "in an earlier row")


class Place(NamedTuple):
    """Where in a file something is. Each row has one, so it is put into words only on demand."""

    file: str
    unit: Literal["row", "line", "task"] | None = None
    number: int = 0
    line: int = 0
    """Where an editor shows the row, if that is another number."""
    sheet: str = ""
    inner: str = ""
    """The file in a folder or a zip."""
    headings: Mapping[str, str] | None = None
    """What the file calls those of our columns that it heads otherwise."""

    def __str__(self) -> str:
        return str(self.said())

    def said(self) -> Message:
        sheet = self.sheet and Message("place.sheet", "sheet '{name}'", name=self.sheet)
        return joined([self.file, self.inner, sheet, self._numbered()], ", ")

    def within(self) -> Message:
        """Stands in a sentence as `IN_STUDY` does."""
        return Message("place.in_file", "in {place}", place=self.said())

    def error(self, code: str, template: str, /, **values: object) -> "Mistake":
        """Describe what is wrong with the row at this place."""
        return Mistake(self, as_message(code, template, **values))

    def _numbered(self) -> str:
        number = self.number
        match self.unit:
            case "row" if self.line:
                return Message(
                    "place.row_and_line",
                    "row {number} (line {line})",
                    number=number,
                    line=self.line,
                )
            case "row":
                return Message("place.row", "row {number}", number=number)
            case "line":
                return Message("place.line", "line {number}", number=number)
            case "task":
                return Message("place.task", "task {number}", number=number)
        return ""


Item = TypeVar("Item")
Result = TypeVar("Result")

MOST_LISTED = 50


class FileError(WardrankError):
    """What is wrong at one place in a file, or with all of it."""

    def __init__(self, place: Place, cause: Message) -> None:
        super().__init__(joined([place.said(), cause], ": "))
        self.place, self.cause = place, cause

    def without_file(self) -> Message:
        """For a list under the file's name."""
        within = self.place._replace(file="").said()
        return joined([within, self.cause], ": ") if within else self.message


class Mistake(FileError):
    """What is wrong with one row, and leaves the others readable."""


class Throughout(FileError):
    """What would make a mistake of nearly every row, and is said once in place of them all."""


class SeveralMistakes(WardrankError):
    def __init__(self, errors: list[WardrankError]) -> None:
        self.errors = errors
        self.title = (
            Message(
                "mistakes.first",
                "These are the first {count} mistakes. There may be more.",
                count=len(errors),
            )
            if len(errors) >= MOST_LISTED
            else Message("mistakes.all", "There are {count} mistakes.", count=len(errors))
        )
        super().__init__(joined([self.title, *(error.message for error in errors)], "\n"))


def each_of(error: WardrankError) -> list[WardrankError]:
    return error.errors if isinstance(error, SeveralMistakes) else [error]


class Mistakes:
    """`with mistakes:` notes a `Mistake` and goes on after the block, until there are `most`."""

    def __init__(self, most: float = MOST_LISTED) -> None:
        self.most = most
        self._found: dict[object, WardrankError] = {}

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
            self._found.setdefault(_row_of(mistake), mistake)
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

    def noted(self) -> list[WardrankError]:
        """Give those that have been noted, in the file's order."""
        return sorted(self._found.values(), key=_position)

    def check(self) -> None:
        """Raise those that have been noted."""
        if errors := self.noted():
            raise (errors[0] if len(errors) == 1 else SeveralMistakes(errors)) from None

    @contextmanager
    def listed(self) -> Iterator[None]:
        """Check at the end, and also if something stops the reading before it."""
        try:
            yield
        except WardrankError as error:
            if not self._found or isinstance(error, SeveralMistakes | Throughout):
                raise
            if error not in self._found.values():
                self._found[error] = error
        self.check()


AT_ONCE = Mistakes(most=1)
"""Raises the first."""
PASSED_OVER = Mistakes(most=math.inf)
"""For a glance at a file that is also read in earnest."""


def _row_of(mistake: Mistake) -> object:
    place = mistake.place
    return place._replace(headings=None) if place.unit else (place.said(), mistake.cause)


def _position(error: WardrankError) -> float:
    return error.place.number if isinstance(error, FileError) and error.place.unit else math.inf

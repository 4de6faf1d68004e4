"""A table's rows, and the ways in which people write a cell's value."""

import re
import unicodedata
from collections.abc import Callable, Generator, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TypeVar

from annotation import limits
from learners.errors import WardrankError

Choice = TypeVar("Choice", bound=str)

TICKS = {
    **dict.fromkeys(["1", "1.0", "1,0", "1.00", "1,00", "true", "tosi", "yes", "kyllä"], True),
    **dict.fromkeys(["0", "0.0", "0,0", "0.00", "0,00", "false", "epätosi", "no", "ei"], False),
}
# How R, pandas, SQL and Excel write a gap. "NA" must not become a patient.
_GAPS = frozenset({"NA", "NaN", "nan", "<NA>", "NULL", "#N/A"})
_DAY = 86_400
_FORMULA_ERRORS = frozenset({"#NAME?", "#NIMI?", "#VALUE!", "#ARVO!"})
_DATE = re.compile(
    r"(\d{1,4})([./-])(\d{1,2})\2(\d{1,4})"
    r"(?:[ t,]+(?:klo )?(\d{1,2})[.:](\d\d)(?:[.:](\d\d))? ?([ap]m)?)?"
)


class Number(str):
    """A cell that its file holds as a number, which has no leading zeros."""


class Date(str):
    """A cell that its file holds as a date or a time."""


class Failed(str):
    """A spreadsheet's error, such as #NAME?."""


@dataclass(frozen=True, slots=True)
class Row:
    """Messages name the column and never the cell, since a shifted cell may hold a note."""

    place: str
    """The file and the row, as its owner would find them."""
    cells: Mapping[str, str]

    def error(self, cause: str) -> WardrankError:
        return WardrankError(f"{self.place}: {cause}")

    def word(self, column: str) -> str:
        """The cell without its padding. Empty if the table has no such column."""
        return unicodedata.normalize("NFC", self.cells.get(column, "")).strip()

    def text(self, column: str) -> str:
        cell = self.cells[column]
        if isinstance(cell, Failed | Date) or cell in _FORMULA_ERRORS:
            raise self.error(
                f"a spreadsheet has taken {column} for a formula or a date, and its words are "
                "lost. Save the file again from its source, with that column formatted as text."
            )
        return str(cell)

    def value(self, column: str) -> str:
        word = self.word(column)
        return "" if word in _GAPS else word

    def key(self, column: str, *, required: bool = False) -> str:
        key = self.value(column)
        if required and not key:
            raise self.error(f"{column} is empty.")
        if len(key) > limits.ID_CHARACTERS:
            raise self.error(f"{column} is longer than {limits.ID_CHARACTERS} characters.")
        if key:
            self.text(column)
        if re.fullmatch(r"\d(?:[.,]\d+)?E\+\d+", key):
            # Rounding would make one patient of several.
            raise self.error(
                f"a spreadsheet has rounded {column} to a number such as 1.23E+11. "
                "Save the file again from its source, with that column formatted as text."
            )
        return key

    def tick(self, column: str) -> bool:
        if (word := self.word(column).lower()) not in TICKS:
            raise self.error(f"{column} is not 0 or 1. Write 0 or 1.")
        return TICKS[word]

    def offset(self, column: str) -> int | None:
        if not (word := self.value(column)):
            return None
        # R writes 100000 as 1e+05.
        if re.fullmatch(r"\d(?:\.\d+)?[eE]\+?0?\d", word):
            word = f"{float(word):.2f}"
        # pandas writes 12.0 in a column that has gaps, and spreadsheets may group thousands.
        whole = re.fullmatch(r"(\d{1,9}|[1-9]\d{0,2}(?:[\s.,]\d{3}){1,2})(?:[.,]00?)?", word)
        if not whole:
            raise self.error(f"{column} is not a whole number from 0 up.")
        return int(re.sub(r"\D", "", whole[1]))

    def seconds(self, column: str) -> float | None:
        if not (word := self.value(column)):
            return None
        with suppress(ValueError):
            if 0 <= (seconds := float(word.replace(",", "."))) <= _DAY:
                return seconds
        raise self.error(f"{column} is not a number from 0 to {_DAY:,}.")

    def choice(self, column: str, choices: tuple[Choice, ...]) -> Choice | None:
        if not (word := self.value(column).lower()):
            return None
        for choice in choices:
            if word == choice:
                return choice
        raise self.error(f"{column} is none of {', '.join(choices)}.")

    def time(
        self, column: str, day_first: Callable[[], bool | None] = lambda: None
    ) -> datetime | None:
        """The time as written, or in UTC where it has a zone."""
        if not (word := " ".join(self.value(column).split())):
            return None
        parts = _DATE.fullmatch(word.lower())
        # Finding the order takes another pass over the file, which most files never need.
        order = day_first() if parts and parts[2] != "." and len(parts[1]) < 4 else None
        with suppress(ValueError, OverflowError):
            if parts:
                return _typed_time(parts, order)
            time = datetime.fromisoformat(word)
            return time.astimezone(UTC).replace(tzinfo=None) if time.tzinfo else time
        raise self.error(
            f"{column} is not a date, or could be read in two ways. "
            "Write it as 2026-12-31 07:05 or 31.12.2026 7.05."
        )


@dataclass(frozen=True)
class Table:
    rows: Generator[Row, None, None]
    remarks: list[str]
    """What its owner should know of how it was read."""


def days_come_first(rows: Iterable[Row], column: str) -> bool | None:
    """How to read 04/03/2026, if dates such as 31/12/2026 in the same column settle it."""
    first = second = False
    for row in rows:
        if date := re.match(r"(\d\d?)[/-](\d\d?)[/-]", row.word(column)):
            first, second = first or int(date[1]) > 12, second or int(date[2]) > 12
    return first if first != second else None


def _typed_time(parts: re.Match[str], day_first: bool | None) -> datetime:
    first, mark, second, third, *clock, half = parts.groups()
    day, month, year = int(first), int(second), int(third)
    if len(first) == 4:
        day, year = year, day
    elif len(third) != 4:
        raise ValueError("Which number is the year?")
    elif mark != "." and day != month and not day_first:
        if day_first is None:
            raise ValueError("Which number is the month?")
        day, month = month, day
    hour, minute, seconds = (int(part or 0) for part in clock)
    if half:
        hour = hour % 12 + 12 * (half == "pm")
    return datetime(year, month, day, hour, minute, seconds)  # noqa: DTZ001

"""A table's rows, and the ways in which people write a cell's value."""

import re
import unicodedata
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import TypeVar, overload

from annotation import limits
from annotation.files.formats.mistakes import Mistake, Place
from annotation.files.formats.times import at_clock_time, days_come_first, in_utc, read_time
from learners.messages import Message, as_message

Choice = TypeVar("Choice", bound=str)

CLOCK_TIME = "clock_time"
"""The column for the time of day, where a table has its dates in another."""
DayFirst = Callable[[str], bool | None]
"""Tells whether a column's dates have the day before the month, if any of them shows it."""

SUGGESTED_HEADINGS = {
    "patient_id": Message("heading.patient_id", "patient_id"),
    "note_id": Message("heading.note_id", "note_id"),
    "not_asked": Message("heading.not_asked", "not_asked"),
}
"""For the columns that a message may ask for. Each is translated to a heading that is read."""

TICKS = {
    **dict.fromkeys(["1", "1.0", "1,0", "1.00", "1,00", "true", "tosi", "yes", "kyllä"], True),
    **dict.fromkeys(["0", "0.0", "0,0", "0.00", "0,00", "false", "epätosi", "no", "ei"], False),
    **{"checked": True, "unchecked": False, "valittu": True, "ei valittu": False},
}
_OTHER_WORDS = {
    "train": "training|opetus|opetusjoukko|opetusaineisto|koulutus",
    "test": "testing|testi|testijoukko|testiaineisto|testaus",
    "random": "satunnainen|satunnaisesti|arvottu",
    "examples": "esimerkit|esimerkkisanat",
    "uncertainty": "epävarmuus|epävarma",
    "lead": "vastuututkija",
    "imported": "tuotu",
    "corpus": "aineisto",
    "ranker": "pisteyttäjä",
}
_MEANINGS = {word: ours for ours, words in _OTHER_WORDS.items() for word in words.split("|")}
# How R, pandas, SQL and Excel write a gap. "NA" must not become a patient.
_GAPS = frozenset({"NA", "NaN", "nan", "<NA>", "NULL", "#N/A"})
_DAY = 86_400
_FORMULA_ERRORS = frozenset({"#NAME?", "#NIMI?", "#VALUE!", "#ARVO!"})
_ROUNDED = re.compile(r"\d(?:[.,]\d+)?E\+\d+")


class Number(str):
    """A cell that its file holds as a number, which has no leading zeros."""


class MaybePadded(Number):
    """A number that its file may show with leading zeros, in a way that cannot be read."""


class Date(str):
    """A cell that its file holds as a date or a time."""


class Failed(str):
    """A spreadsheet's error, such as #NAME?."""


class Binary(str):
    """Stands for bytes that are no text, such as a picture."""


@dataclass(frozen=True, slots=True)
class Row:
    """Messages name the column and never the cell, since a shifted cell may hold a note."""

    place: Place
    cells: Mapping[str, str]

    def heading(self, column: str) -> str:
        """What the file calls one of our columns or, if it lacks that, what it could call it."""
        ours = column if column in self.cells else SUGGESTED_HEADINGS.get(column, column)
        return (self.place.headings or {}).get(column, ours)

    @overload
    def error(self, cause: Message, /) -> Mistake: ...
    @overload
    def error(self, code: str, template: str, /, **values: object) -> Mistake: ...
    def error(self, /, *cause: str, **values: object) -> Mistake:
        return Mistake(self.place, as_message(*cause, **values))

    def empty(self, column: str) -> Mistake:
        return self.error("cell.empty", "{column} is empty.", column=self.heading(column))

    def word(self, column: str) -> str:
        """The cell without its padding. Empty if the table has no such column."""
        # A file that was joined to another keeps its byte-order mark.
        return unicodedata.normalize("NFC", self.cells.get(column, "")).lstrip("\ufeff").strip()

    def text(self, column: str) -> str:
        cell = self.cells[column]
        if isinstance(cell, Failed | Date) or cell in _FORMULA_ERRORS:
            raise self.error(
                "cell.lost_words",
                "a spreadsheet has taken {column} for a formula or a date, and its words are "
                "lost. Save the file again from its source, with that column formatted as "
                "text.",
                column=self.heading(column),
            )
        if isinstance(cell, Binary):
            raise self.error(
                "cell.binary",
                "{column} holds bytes that are not UTF-8 text.",
                column=self.heading(column),
            )
        return str(cell)

    def value(self, column: str) -> str:
        word = self.word(column)
        return "" if word in _GAPS else word

    def key(self, column: str, *, required: bool = False) -> str:
        key = self.value(column)
        if required and not key:
            raise self.empty(column)
        if len(key) > limits.ID_CHARACTERS:
            raise self.error(
                "cell.long_id",
                "{column} is longer than {limit} characters.",
                column=self.heading(column),
                limit=limits.ID_CHARACTERS,
            )
        if key:
            self.text(column)
        if isinstance(self.cells.get(column), MaybePadded):
            raise self.error(
                "cell.maybe_padded",
                "{column} is a number, which this workbook may show with leading zeros. Save "
                "it as .xlsx or CSV, from which ids are read as they are shown.",
                column=self.heading(column),
            )
        if _ROUNDED.fullmatch(key):
            # Rounding would make one patient of several.
            raise self.error(
                "cell.rounded",
                "a spreadsheet has rounded {column} to a number such as 1.23E+11. Save the "
                "file again from its source, with that column formatted as text.",
                column=self.heading(column),
            )
        return key

    def tick(self, column: str) -> bool:
        if (word := self.word(column).lower()) not in TICKS:
            raise self.error(
                "cell.no_tick", "{column} is not 0 or 1. Write 0 or 1.", column=self.heading(column)
            )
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
            raise self.error(
                "cell.no_whole_number",
                "{column} is not a whole number from 0 up.",
                column=self.heading(column),
            )
        return int(re.sub(r"\D", "", whole[1]))

    def seconds(self, column: str) -> float | None:
        if not (word := self.value(column)):
            return None
        with suppress(ValueError):
            if 0 <= (seconds := float(word.replace(",", "."))) <= _DAY:
                return seconds
        raise self.error(
            "cell.no_seconds",
            "{column} is not a number from 0 to {most:,}.",
            column=self.heading(column),
            most=_DAY,
        )

    def fixed_value(self, column: str) -> str:
        """Give the cell in lower case, and as Wardrank's own word for it, if there is one."""
        return _MEANINGS.get(word := self.value(column).lower(), word)

    def choice(self, column: str, choices: tuple[Choice, ...]) -> Choice | None:
        if not (word := self.fixed_value(column)):
            return None
        for choice in choices:
            if word == choice:
                return choice
        raise self.error(
            "cell.no_choice",
            "{column} is none of {choices}.",
            column=self.heading(column),
            choices=choices,
        )

    def time(self, column: str, day_first: DayFirst | None = None) -> datetime | None:
        """Read a note's time as the ward's clock showed it, so that it stays on its own day."""
        time = self._zoned_time(column, day_first)
        return time and time.replace(tzinfo=None)

    def instant(self, column: str, day_first: DayFirst | None = None) -> datetime | None:
        """Read a time that is kept in UTC."""
        time = self._zoned_time(column, day_first)
        return time and in_utc(time)

    def _zoned_time(self, column: str, day_first: DayFirst | None) -> datetime | None:
        """Read a date and time, which `CLOCK_TIME` completes if the table has that column."""
        time, order = None, day_first or (lambda name: days_come_first([self.word(name)]))
        try:
            if word := " ".join(self.value(column).split()):
                time = read_time(word, partial(order, column))
        except (ValueError, OverflowError):
            raise self.error(
                "cell.no_date",
                "{column} is not a date, or could be read in two ways. Write it as 2026-12-31 "
                "07:05 or 31.12.2026 7.05.",
                column=self.heading(column),
            ) from None
        if CLOCK_TIME not in self.cells or not (clock := " ".join(self.value(CLOCK_TIME).split())):
            return time
        # To a spreadsheet, the number 0.25 is six o'clock.
        if not (isinstance(self.cells[CLOCK_TIME], Number) and clock.startswith("0.")):
            with suppress(ValueError, OverflowError):
                return at_clock_time(time, clock, partial(order, CLOCK_TIME))
        raise self.error(
            "cell.no_clock_time",
            "{column} and {clock} do not make one date and time. Write them as 31.12.2026 and "
            "7:05.",
            column=self.heading(column),
            clock=self.heading(CLOCK_TIME),
        )

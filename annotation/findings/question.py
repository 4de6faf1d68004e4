"""What is asked of a topic's notes, and the shares and differences that answer it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from itertools import product
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from annotation.privacy.pseudonyms import stands_for_none
from learners.errors import WardrankError
from learners.intervals import Flags, Integers
from learners.messages import Message
from learners.shares import Audit, Estimate, Of, Share, Shares

Per = Literal["month", "week"]
Days = NDArray[np.datetime64]

NO_VALUE = Message("breakdown.no_value", "No value")
OTHERS = Message("breakdown.others", "The other values")
_A_MONDAY = np.datetime64("0001-01-01")


@dataclass(frozen=True)
class Question:
    of: Of = "notes"
    by: str | None = None
    """An extra column, such as the ward."""
    per: Per | None = None
    change_at: date | None = None
    """The first day that counts as after."""
    between: tuple[str, str] | None = None
    """Two values of `by`, to be compared."""

    def __post_init__(self) -> None:
        if self.of not in get_args(Of) or self.per not in (None, *get_args(Per)):
            raise WardrankError(
                "findings.no_such_share",
                "A share is of notes or of patients, and per month or per week.",
            )
        if self.change_at is not None and not isinstance(self.change_at, date):
            raise WardrankError("findings.no_date", "Write the date as 2026-03-01.")
        if isinstance(self.change_at, datetime):
            object.__setattr__(self, "change_at", self.change_at.date())
        if self.change_at and not 1900 < self.change_at.year < 2999:
            raise WardrankError("findings.no_date", "Write the date as 2026-03-01.")
        if self.between and (not self.by or len(self.between) != 2 or len({*self.between}) != 2):
            raise WardrankError(
                "findings.no_pair", "To compare groups, choose a column and two of its values."
            )


@dataclass(frozen=True)
class Group:
    """The notes that have a value, and were written from `start` until before `end`.

    None sets no limit.
    """

    value: str | None = None
    start: date | None = None
    end: date | None = None

    @property
    def last_day(self) -> date | None:
        return self.end and self.end - timedelta(1)


@dataclass(frozen=True, eq=False)
class Division:
    """Each note's place among some groups, or −1 if it is in none."""

    groups: Sequence[Group]
    places: Integers

    def within(self, values: "Division") -> "Division":
        """Divide each value's notes into these spans of time."""
        pairs = product(values.groups, self.groups)
        places = np.where(self.places < 0, -1, values.places * len(self.groups) + self.places)
        return Division([Group(v.value, span.start, span.end) for v, span in pairs], places)


@dataclass(frozen=True, eq=False)
class Notes:
    """What notes are divided by."""

    days: Days
    """NaT where a note has no time."""
    values: Division | None = None

    def having(self, group: Group) -> Flags:
        """Flag the notes of a group."""
        flags = np.ones(len(self.days), dtype=bool)
        if self.values and group.value is not None:
            named = [each.value == group.value for each in self.values.groups]
            flags &= np.array(named, dtype=bool)[self.values.places]
        if group.start:
            flags &= self.days >= np.datetime64(group.start)
        if group.end:
            flags &= self.days < np.datetime64(group.end)
        return flags

    def periods(self, per: Per) -> Division:
        """Divide the notes into the months, or weeks from Monday, in which any were written."""
        dated = ~np.isnat(self.days)
        days, places = self.days[dated], np.full(len(dated), -1)
        if per == "month":
            starts, places[dated] = np.unique(days.astype("M8[M]"), return_inverse=True)
            ends = starts + 1
        else:
            mondays = days - (days - _A_MONDAY).astype(int) % 7
            starts, places[dated] = np.unique(mondays, return_inverse=True)
            ends = starts + 7
        spans = (part.astype("M8[D]").tolist() for part in (starts, ends))
        return Division([Group(None, *span) for span in zip(*spans, strict=True)], places)

    def sides(self, day: date) -> Division:
        """Divide the notes into those before a day, and those from it on."""
        places = np.where(np.isnat(self.days), -1, self.days >= np.datetime64(day))
        return Division([Group(end=day), Group(start=day)], places)


def days_of(times: Days) -> Days:
    """Give the days of some times. A stand-in for no date, such as 1900-01-01, is NaT."""
    days, places = np.unique(times.astype("M8[D]"), return_inverse=True)
    days[[day is None or stands_for_none(day) for day in days.tolist()]] = np.datetime64("NaT")
    return np.asarray(days[places])


def by_value(cells: Sequence[str | None], most: int | None = None) -> Division:
    """Divide notes by their cells. Beyond the `most` commonest, values are taken together."""
    counts = Counter(cell for cell in cells if cell and cell not in (OTHERS, NO_VALUE))
    named = sorted(value for value, _ in counts.most_common(most))
    place_of: dict[str | None, int] = {value: place for place, value in enumerate(named)}
    others, none = len(named), len(named) + 1
    place_of |= dict.fromkeys((None, "", NO_VALUE), none)
    places = np.array([place_of.get(cell, others) for cell in cells], dtype=int)
    used, places = np.unique(places, return_inverse=True)
    return Division([Group([*named, OTHERS, NO_VALUE][place]) for place in used], places)


@dataclass(frozen=True)
class Difference:
    """The second group's share less the first's."""

    first: Group
    second: Group
    estimate: Estimate


@dataclass(frozen=True)
class Finding:
    """One topic's answer to a question. In each table, the groups of all values come first."""

    question: Question
    whole_time: dict[Group, Share]
    periods: dict[Group, Share]
    """Only those that have notes."""
    sides: dict[Group, Share]
    changes: list[Difference]
    """After less before."""
    between: Difference | None

    @property
    def shares(self) -> dict[Group, Share]:
        return self.whole_time | self.sides | self.periods

    @property
    def leaves_out(self) -> bool:
        """Whether an estimate is of only some of its group's notes."""
        return any(share.left_out for share in self.shares.values())


def answer(question: Question, notes: Notes, audit: Audit) -> Finding:
    """Estimate every share and difference that the question asks for."""

    def estimated(spans: Division) -> Iterator[tuple[Sequence[Group], Shares]]:
        for each in (spans, *([spans.within(notes.values)] if notes.values else [])):
            yield each.groups, Shares(audit, each.places, len(each.groups), question.of)

    def table(parts: list[tuple[Sequence[Group], Shares]]) -> dict[Group, Share]:
        return {group: shares.of(g) for groups, shares in parts for g, group in enumerate(groups)}

    whole = list(estimated(Division([Group()], np.zeros(len(notes.days), dtype=int))))
    periods = list(estimated(notes.periods(question.per))) if question.per else []
    sides = list(estimated(notes.sides(question.change_at))) if question.change_at else []
    changes = [
        Difference(groups[g], groups[g + 1], shares.difference(g, g + 1))
        for groups, shares in sides
        for g in range(0, len(groups), 2)
    ]
    return Finding(
        question,
        table(whole),
        {group: share for group, share in table(periods).items() if share.notes},
        table(sides),
        changes,
        _between(*whole[-1], question.between) if question.between else None,
    )


def _between(groups: Sequence[Group], shares: Shares, values: tuple[str, str]) -> Difference:
    first, second = (Group(str(value)) for value in values)
    if first not in groups or second not in groups:
        raise WardrankError(
            "findings.no_such_value",
            "The groups to compare must be among the column's values: {values}.",
            values=[group.value for group in groups],
        )
    return Difference(first, second, shares.difference(groups.index(first), groups.index(second)))

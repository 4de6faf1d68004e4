"""A finding as rows of a table, for files, the command and Python."""

from collections.abc import Iterator

from annotation.files.formats.writing import Cell
from annotation.findings.question import Finding, Group
from annotation.findings.withholding import WITHHELD
from learners.shares import Estimate, Of

COLUMNS: dict[str, type] = {
    **dict.fromkeys(["topic", "figure", "of", "group", "versus", "first_day", "last_day"], str),
    **dict.fromkeys(["notes", "patients", "checked"], int),
    **dict.fromkeys(["share", "low", "high", "guess"], float),
    "reason": str,
}
"""`figure` is share, change or difference. A change is the share from `first_day` on, less that
before. A difference is the share of `group` less that of `versus`."""
LEFT_OUT_COLUMNS: dict[Of, str] = {"notes": "left_out", "patients": "patient_left_out"}
"""After a topic's key, they head the 1s that mark the listed notes for which no check stands."""


def finding_rows(topic: str, found: Finding, *, totals: bool = True) -> Iterator[list[Cell]]:
    """Give a row of `COLUMNS` for each figure. Without `totals`, only the finest groups get one."""
    of, by = found.question.of, found.question.by
    is_timed = found.question.per or found.question.change_at
    shares = [*found.whole_time.items()] if totals or not is_timed else []
    for group, share in [*shares, *found.periods.items(), *found.sides.items()]:
        if totals or not by or group.value is not None:
            counts = _counts(share.estimate, share.notes, share.patients, share.checked)
            figures = _figures(share.estimate, share.guess)
            yield [topic, "share", of, group.value, None, *_days(group), *counts, *figures]
    tables = found.whole_time | found.sides
    for each in [*found.changes, *filter(None, [found.between])]:
        figure, versus = ("change", None) if each.first.end else ("difference", each.first.value)
        first, second = tables[each.first], tables[each.second]
        # A patient may be in both, so patients cannot be added up.
        checked = first.checked + second.checked if of == "notes" else None
        where = [each.second.value, versus, *_days(each.second)]
        counts = _counts(each.estimate, first.notes + second.notes, None, checked)
        yield [topic, figure, of, *where, *counts, *_figures(each.estimate)]


def _days(group: Group) -> list[Cell]:
    return [str(day) if day else None for day in (group.start, group.last_day)]


def _counts(estimate: Estimate, *counts: int | None) -> list[Cell]:
    return [None if estimate == WITHHELD else count for count in counts]


def _figures(estimate: Estimate, guess: float | None = None) -> list[Cell]:
    return [estimate.value, estimate.low, estimate.high, guess, estimate.reason]

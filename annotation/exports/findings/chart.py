"""A finding's shares over time, as a chart."""

import math
from dataclasses import dataclass
from datetime import date
from functools import partial
from typing import NamedTuple

from annotation.exports.results.charts import Chart, Scale, draw
from annotation.findings.question import Finding, Per
from annotation.findings.withholding import WITHHELD
from learners.messages import Message, verbatim
from learners.shares import Estimate

MOST_LINES = 4
"""With more values than this, only their total is drawn."""
_TICK_WIDTH = 110

ALL = Message("findings.all", "All")
_Y_TITLES = {
    "notes": Message("findings.of_notes", "Share of notes"),
    "patients": Message("findings.of_patients", "Share of patients"),
}
PERIODS = {"month": Message("findings.a_month", "Month"), "week": Message("findings.week", "Week")}
_MONTHS = (
    Message("month.1", "Jan"),
    Message("month.2", "Feb"),
    Message("month.3", "Mar"),
    Message("month.4", "Apr"),
    Message("month.5", "May"),
    Message("month.6", "Jun"),
    Message("month.7", "Jul"),
    Message("month.8", "Aug"),
    Message("month.9", "Sep"),
    Message("month.10", "Oct"),
    Message("month.11", "Nov"),
    Message("month.12", "Dec"),
)
_CORRECTED = Message("findings.key_checked", "Corrected by checks, with its 95% interval")
_GUESSED = Message("findings.key_guess", "Only the model's guess: too few are checked")


def day_name(day: date) -> Message:
    parts = {"day": day.day, "month": _MONTHS[day.month - 1], "year": day.year}
    return Message("findings.day", "{day} {month} {year}", **parts)


def period_name(per: Per | None, start: date) -> Message:
    """Name a month, or a week by its Monday."""
    if per == "week":
        return day_name(start)
    month = _MONTHS[start.month - 1]
    return Message("findings.month", "{month} {year}", month=month, year=start.year)


def period_number(per: Per | None, day: date) -> int:
    """Count the months, or the weeks from Monday, since the calendar's beginning."""
    return (day.toordinal() - 1) // 7 if per == "week" else 12 * day.year + day.month


class Point(NamedTuple):
    """A guess has no ends."""

    x: float
    y: float
    low: float | None
    high: float | None


class Line(NamedTuple):
    name: str
    points: list[Point]
    path: str


@dataclass(frozen=True)
class Plot:
    """What `charts.svg` draws. Places are in pixels."""

    width: int
    title: Message
    y_title: Message
    x_title: Message
    key: Message
    y_ticks: dict[Message, float]
    x_ticks: dict[Message, float]
    marks: dict[Message, float]
    lines: list[Line]


def shown_values(found: Finding) -> list[str | None]:
    """List the values that get a line each. None stands for all of them together."""
    values = [group.value for group in found.whole_time if group.value is not None]
    return [*values] if 0 < len(values) <= MOST_LINES else [None]


def _series(found: Finding) -> dict[str | None, dict[date, Estimate]]:
    """Choose what to draw: each value's estimates, or else those of all, or else the guesses.

    Guesses and estimates never share a chart, where the model's error would look like a change.
    """
    periods = [(g.value, g.start, share) for g, share in found.periods.items() if g.start]
    for values in (shown_values(found), [None]):
        own = [(value, start, s.estimate) for value, start, s in periods if value in values]
        drawn = [period for period in own if period[-1].value is not None]
        if drawn and 2 * len(drawn) >= sum(figure != WITHHELD for *_, figure in own):
            break
    else:
        values = shown_values(found)
        drawn = [(v, start, Estimate(s.guess)) for v, start, s in periods if s.guess is not None]
    series = {value: {start: e for v, start, e in drawn if v == value} for value in values}
    return {value: figures for value, figures in series.items() if figures}


def share_chart(
    topic: str, found: Finding, width: int = 800, *, dated: bool = True
) -> Chart | None:
    """Draw the periods' shares. Unless `dated`, the periods are numbered and no date is named."""
    if not (series := _series(found)):
        return None
    per, change_at = found.question.per, found.question.change_at
    number_of = partial(period_number, per)
    starts = sorted({group.start for group in found.periods if group.start})
    first, last = number_of(starts[0]), number_of(starts[-1])
    figures = [figure for line in series.values() for figure in line.values()]
    top = max(figure.high or figure.value or 0 for figure in figures)
    step = next(step for step in (0.02, 0.05, 0.1, 0.2) if top <= 5 * step)
    x, y = Scale([first, last + 1], 64, width - 16), Scale([n * step for n in range(6)], 258, 38)
    # Lines stand a little apart, so that their intervals do not cover each other.
    apart = min(10 * (last + 1 - first) / (width - 80), 0.6 / len(series))

    def line(n: int, value: str | None) -> Line:
        shift, own = 0.5 + (n - (len(series) - 1) / 2) * apart, series[value]
        numbers, points, steps = {number_of(start) for start in own}, [], []
        for start, figure in own.items():
            low, high = (None if end is None else y(end) for end in (figure.low, figure.high))
            points.append(at := Point(x(number_of(start) + shift), y(figure.value or 0), low, high))
            steps.append(f"{'L' if number_of(start) - 1 in numbers else 'M'}{at.x} {at.y}")
        return Line(value or ALL, points, " ".join(steps))

    every, ticks, free = math.ceil((last - first + 1) / (width // _TICK_WIDTH)), {}, first
    for start in starts:
        if (number := number_of(start)) >= free:
            name = period_name(per, start) if dated else verbatim(str(number - first + 1))
            ticks[name], free = x(number + 0.5), number + every
    marks = {}
    if change_at and first <= number_of(change_at) <= last:
        label = day_name(change_at) if dated else Message("findings.the_date", "The date")
        gone = change_at.weekday() / 7 if per == "week" else (change_at.day - 1) / 31
        marks[label] = x(number_of(change_at) + gone)
    plot = Plot(
        width,
        Message("findings.chart", "Documented over time: {topic}", topic=topic),
        _Y_TITLES[found.question.of],
        PERIODS[per or "month"],
        _GUESSED if figures[0].low is None else _CORRECTED,
        {Message("chart.percent", "{share:.0%}", share=tick): y(tick) for tick in y.ticks},
        ticks,
        marks,
        [line(n, value) for n, value in enumerate(series)],
    )
    return partial(draw, "shares", (plot,))

"""A table of figures with its chart, as SVG that a page and a paper can both use."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from annotation.files.formats.writing import Cell, write_table
from learners.messages import Message
from learners.ranking.inputs import TOP_RANK

BINS = 24

Say = Callable[[Message], str]
Chart = Callable[[Say], str]
"""Draws the SVG with its words and numbers as they are said. `str` says them in English."""

_ENVIRONMENT = Environment(
    loader=PackageLoader("annotation", "exports/results"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


class Series(NamedTuple):
    name: str
    xs: Sequence[float]
    ys: Sequence[float | None]


@dataclass(frozen=True)
class Scale:
    """Maps values to pixels, between round numbers."""

    ticks: list[float]
    start: float
    end: float

    def __call__(self, value: float) -> float:
        share = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return round(self.start + share * (self.end - self.start), 1)


@dataclass(frozen=True)
class Histogram:
    edges: list[float]
    counts: list[list[int]]
    """For each rank, the phrases in each bin."""

    @property
    def ticks(self) -> range:
        """Whole numbers over all the scores, which can lie below 0 and above the top rank."""
        low, high = math.ceil(self.edges[0]), math.floor(self.edges[-1])
        return range(low, high + 1, 1 + (high - low) // 12)


def scale(values: Iterable[float | None], start: float, end: float) -> Scale:
    """One that covers the values, 0 and 1. A rounding error adds no tick."""
    known = [0, 1, *(round(value, 9) for value in values if value is not None)]
    low, high = min(known), max(known)
    unit = 10 ** math.floor(math.log10((high - low) / 6))
    step = next(unit * n for n in (1, 2, 5, 10) if (high - low) / (unit * n) <= 6)
    steps = range(math.floor(low / step), math.ceil(high / step) + 1)
    return Scale([round(n * step, 6) for n in steps], start, end)


def path(x: Scale, y: Scale, xs: Sequence[float], ys: Sequence[float | None]) -> str:
    """A line that breaks where a value is undefined."""
    return " ".join(
        f"{'M' if before is None else 'L'}{x(at)} {y(value)}"
        for at, value, before in zip(xs, ys, [None, *ys], strict=False)
        if value is not None
    )


def histogram(scored: Sequence[Sequence[float]], panel: int) -> Histogram:
    """From pairs of score and true rank."""
    scores, ranks = np.array(scored).T
    edges = np.linspace(min(scores.min(), 0), max(scores.max(), TOP_RANK), BINS + 1)
    every = range(max(panel, int(ranks.max())) + 1)
    counts = [np.histogram(scores[ranks == rank], edges)[0].tolist() for rank in every]
    return Histogram(edges.tolist(), counts)


def draw_lines(
    title: Message,
    series: Sequence[Series],
    x_title: Message,
    y_title: Message,
    marks: Mapping[str, int] | None = None,
) -> Chart:
    """`marks` has the place of an upright line for each label."""
    marks = marks or {}
    x = scale([*(at for line in series for at in line.xs), *marks.values()], 56, 776)
    y = scale((value for line in series for value in line.ys), 236, 26)
    lines = [(line, path(x, y, line.xs, line.ys)) for line in series]
    # SVG cannot wrap, so the legend's columns are as wide as the longest name may be.
    width = 64 + 8 * max(len(line.name) for line in series)
    columns = max(720 // width, 1)
    return partial(draw, "lines", (title, lines, x, y, x_title, y_title, marks, width, columns))


def draw_histograms(name: str, found: Histogram) -> Chart:
    """The axis names the topic, since a downloaded chart has no heading beside it."""
    title = Message(
        "chart.scores",
        "The ranker's scores for {topic}, for each rank that the nurses gave",
        topic=name,
    )
    short = name if len(name) <= 32 else name[:31] + "…"
    x_title = Message("chart.score", "The ranker's score for {topic}", topic=short)
    captions = [
        Message(
            "chart.rank",
            "Rank {rank} (phrases: {phrases:,}, tallest bar: {tallest:,})",
            rank=rank,
            phrases=sum(counts),
            tallest=max(counts),
        )
        for rank, counts in enumerate(found.counts)
    ]
    x = Scale([found.edges[0], found.edges[-1]], 8, 412)
    return partial(draw, "histograms", (title, found, captions, x, x_title))


def draw(macro: str, arguments: tuple[object, ...], say: Say) -> str:
    """Run a macro of `charts.svg`."""

    def number(value: float) -> str:
        return say(Message("chart.number", "{value:,.10g}", value=value))

    macros = _ENVIRONMENT.get_template("charts.svg").make_module({"say": say, "number": number})
    return str(getattr(macros, macro)(*arguments))


@dataclass(frozen=True)
class Result:
    """An undefined figure is an empty cell, and the row's `remark` says why."""

    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    chart: Chart | None = None

    def csv(self) -> bytes:
        # Remarks hold κ and τ, which Excel reads only after a byte-order mark.
        with TemporaryDirectory() as folder:
            write_table(path := Path(folder) / "result.csv", self.columns, self.rows, bom=True)
            return path.read_bytes()


def remark(*sentences: str | None) -> str | None:
    return " ".join(dict.fromkeys(filter(None, sentences))) or None

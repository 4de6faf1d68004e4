"""Where a chart's marks go. `charts.html` draws them as SVG."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from learners.ranking.inputs import TOP_RANK

BINS = 24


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
    """One that covers the values, 0 and 1."""
    known = [0, 1, *(value for value in values if value is not None)]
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
    counts = [np.histogram(scores[ranks == rank], edges)[0].tolist() for rank in range(panel + 1)]
    return Histogram(edges.tolist(), counts)

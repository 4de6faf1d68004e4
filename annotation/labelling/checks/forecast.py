"""The precision that a draw will give, before anyone reads a note.

A group's strata have N notes each, of which n will be checked. Unequal weights leave it the
precision of (Σ N)² / Σ (N² / n) notes drawn evenly: Kish's effective sample size.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from statistics import harmonic_mean
from typing import Any

from annotation.labelling.checks.draw import Plan, PlannedStratum
from learners.shares import FEWEST_CHECKED, USUAL_GAIN, difference_margin, share_margin


@dataclass(frozen=True)
class Margins:
    """Half the width of the 95% interval of a share near 50%, where it is widest."""

    usual: float
    useless: float
    """With a ranker that knows nothing of the topic."""


@dataclass(frozen=True)
class Expected:
    """A group's notes or patients, once the draw and the earlier ones have been read."""

    of: dict[str, object]
    """The parts of `Group` that tell it from the others. Empty for all notes."""
    units: int
    checked: float
    effective: float

    @property
    def margins(self) -> Margins | None:
        """None where too few are checked for a share."""
        return _margins(share_margin, [self])


@dataclass(frozen=True)
class Forecast:
    shares: list[Expected]
    change: Margins | None
    """For after less before, over all values."""
    between: Margins | None
    """For the difference between the column's two commonest values."""


def forecast(plan: Plan, usable: float = 1) -> Forecast:
    """Forecast each group's precision, where `usable` of the earlier draws' notes will count."""
    spread = plan.spread
    by_value = [("value",)] if spread.column is not None else []
    by_time = [("is_after",)] * bool(spread.date) + [("month",)] * spread.monthly
    # Within a value, only before and after: the months would fill the page.
    within = [("value", "is_after")] if by_value and spread.date else []
    tables = {
        parts: list(_table(plan.strata, parts, usable))
        for parts in [(), *by_value, *by_time, *within]
    }
    values = sorted(tables.get(("value",), []), key=lambda group: -group.units)
    return Forecast(
        [group for table in tables.values() for group in table],
        _difference(tables.get(("is_after",), [])),
        _difference(values[:2]),
    )


def _table(
    strata: Sequence[PlannedStratum], parts: Sequence[str], usable: float
) -> Iterator[Expected]:
    groups: dict[tuple[Any, ...], list[PlannedStratum]] = {}
    for stratum in strata:
        groups.setdefault(tuple(getattr(stratum.group, p) for p in parts), []).append(stratum)
    for key in sorted(key for key in groups if None not in key):
        counts = [(s.units, min(s.earlier * usable + s.size, s.units)) for s in groups[key]]
        # The estimate leaves out a stratum with no check.
        counts = [(units, checked) for units, checked in counts if checked]
        units = sum(units for units, _ in counts)
        yield Expected(
            dict(zip(parts, key, strict=True)),
            sum(stratum.units for stratum in groups[key]),
            sum(checked for _, checked in counts),
            units**2 / sum(units**2 / checked for units, checked in counts) if counts else 0,
        )


def _difference(pair: Sequence[Expected]) -> Margins | None:
    return _margins(difference_margin, pair) if len(pair) == 2 else None


def _margins(margin: Callable[..., float], groups: Sequence[Expected]) -> Margins | None:
    if min(round(group.checked) for group in groups) < FEWEST_CHECKED:
        return None
    each = harmonic_mean([group.effective for group in groups])
    # The ranker adds only the notes that nobody reads.
    read = each / harmonic_mean([group.units for group in groups])
    gain = 1 / (read + (1 - read) / USUAL_GAIN)
    return Margins(margin(each, gain=gain), margin(each))

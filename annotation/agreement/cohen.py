"""Cohen's κ for two nurses and one topic, with its large-sample interval.

With p the 2 × 2 table of shares, r and c its margins, pₒ = Σ pᵢᵢ and pₑ = Σ rᵢcᵢ,

    κ = (pₒ − pₑ) / (1 − pₑ).

Fleiss, Cohen and Everitt's variance is that of the cells' influence on κ,

    uᵢⱼ = [i = j] − (cᵢ + rⱼ)(1 − κ),    Var κ = Varₚ(u) / (n (1 − pₑ)²).
"""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from learners.bootstrap import ENOUGH_UNITS, percentile_interval
from learners.messages import Message

Z = NormalDist().inv_cdf(0.975)
FEWEST_OF_EACH = 5
"""Of phrases that somebody ticked, and of phrases that somebody did not."""


@dataclass(frozen=True)
class Kappa:
    n: int
    kappa: float | None = None
    low: float | None = None
    high: float | None = None
    reason: Message | None = None
    """Why κ is undefined."""
    caution: Message | None = None
    """Why a κ that is defined says less than it seems to."""


def cohen_kappa(counts: NDArray[np.int64]) -> Kappa:
    """κ of a 2 × 2 table of counts, with a 95% interval cut off at ±1."""
    n = int(counts.sum())
    if n == 0:
        return Kappa(
            n,
            reason=Message(
                "kappa.none_shared", "They have no such phrase in common on this topic."
            ),
        )
    if counts[0, 0] == n:
        return Kappa(
            n,
            reason=Message(
                "kappa.neither", "Neither ticked this topic on any phrase that both answered."
            ),
        )
    if counts[1, 1] == n:
        return Kappa(
            n,
            reason=Message(
                "kappa.both", "Both ticked this topic on every phrase that both answered."
            ),
        )
    if counts.max() == n:
        return Kappa(
            n,
            reason=Message(
                "kappa.opposite", "One ticked this topic on every phrase, and the other on none."
            ),
        )
    if not (counts.sum(axis=0).all() and counts.sum(axis=1).all()):
        caution = Message(
            "kappa.one_never_varied",
            "One of them never varied on this topic, so κ is 0 whatever the other did.",
        )
        return Kappa(n, 0.0, 0.0, 0.0, caution=caution)
    if counts.trace() == n:
        caution = Message(
            "kappa.never_disagreed",
            "They have not disagreed yet, so the interval has no width and is too narrow.",
        )
        return Kappa(n, 1.0, 1.0, 1.0, caution=caution)
    p = counts / n
    r, c = p.sum(axis=1), p.sum(axis=0)
    p_e = r @ c
    kappa = float(_kappas(counts))
    u = np.eye(2) - np.add.outer(c, r) * (1 - kappa)
    variance = np.sum(p * (u - np.sum(p * u)) ** 2) / (n * (1 - p_e) ** 2)
    margin = Z * float(np.sqrt(variance))
    few = too_few(ticked=n - int(counts[0, 0]), unticked=n - int(counts[1, 1]))
    return Kappa(n, kappa, max(kappa - margin, -1.0), min(kappa + margin, 1.0), caution=few)


def too_few(*, ticked: int, unticked: int) -> Message | None:
    """The caution for a coefficient that one more answer could overturn."""
    if min(ticked, unticked) >= FEWEST_OF_EACH:
        return None
    if ticked <= unticked:
        return Message(
            "kappa.few_ticked",
            "It rests on too few phrases that anyone ticked: {phrases}.",
            phrases=ticked,
        )
    return Message(
        "kappa.few_unticked",
        "It rests on too few phrases that anyone left unticked: {phrases}.",
        phrases=unticked,
    )


def count_cells(a: NDArray[np.bool_], b: NDArray[np.bool_]) -> NDArray[np.int64]:
    """The 2 × 2 table of two raters' ticks: a's in the rows, and no before yes."""
    return np.bincount(2 * a + b, minlength=4).reshape(2, 2)


def bootstrap_interval(tables: NDArray[np.int64]) -> tuple[float, float] | None:
    """A 95% interval from resampling patients, given each patient's 2 × 2 table.

    None where patients are too few, or where κ is undefined in more resamples than a tail holds.
    """
    return percentile_interval(tables, _kappas) if len(tables) >= ENOUGH_UNITS else None


def _kappas(tables: NDArray[np.int64]) -> NDArray[np.float64]:
    """κ of each table in the last two axes, or NaN."""
    p = tables / tables.sum(axis=(-2, -1), keepdims=True)
    p_e = np.sum(p.sum(axis=-1) * p.sum(axis=-2), axis=-1)
    return np.asarray((p.trace(axis1=-2, axis2=-1) - p_e) / np.where(p_e < 1, 1 - p_e, np.nan))

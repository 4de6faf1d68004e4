"""Cohen's κ for two nurses and one topic, with its intervals.

With p the 2 × 2 table of shares, r and c its margins, pₒ = Σ pᵢᵢ and pₑ = Σ rᵢcᵢ,

    κ = (pₒ − pₑ) / (1 − pₑ).

Fleiss, Cohen and Everitt's variance is that of the cells' influence on κ,

    uᵢⱼ = [i = j] − (cᵢ + rⱼ)(1 − κ),    Var κ = Varₚ(u) / (n (1 − pₑ)²).

That takes phrases as independent and equal in weight. The interval over patients does neither.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from learners.intervals import (
    ENOUGH_UNITS,
    FEWEST_UNITS_WITH,
    Figure,
    Flags,
    Floats,
    Integers,
    count_units,
    interval,
    weight_table,
)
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
            "They have not disagreed yet, so κ is 1 for now.",
        )
        return Kappa(n, 1.0, 1.0, 1.0, caution=caution)
    kappa, U = _kappa(cells := counts.reshape(4, 1).astype(float))
    margin = Z * float(np.sqrt(np.sum(cells * U**2)))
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


class OverPatients(NamedTuple):
    """The 95% interval of κ that takes patients as independent, or why there is none."""

    patients_low: float | None = None
    patients_high: float | None = None
    patients_reason: Message | None = None


@dataclass(frozen=True, eq=False, repr=False)
class SharedTicks:
    """Two raters' ticks on the phrases that both answered about one topic."""

    of_a: Flags
    of_b: Flags
    weights: Floats
    patients: Integers
    """0 for a phrase with no patient, which then stands alone."""

    @cached_property
    def counts(self) -> NDArray[np.int64]:
        """The phrases, unweighted. Rows are a's ticks and columns b's, no before yes."""
        return count_cells(self.of_a, self.of_b)

    @cached_property
    def figure(self) -> Kappa:
        """κ with the classical interval, which does not exist where weights differ."""
        plain = cohen_kappa(self.counts)
        if plain.kappa is None or not np.ptp(self.weights):
            return plain
        return replace(plain, kappa=_kappa(self._table)[0], low=None, high=None)

    @cached_property
    def over_patients(self) -> OverPatients:
        if reason := self.figure.reason:
            return OverPatients(patients_reason=reason)
        return kappa_interval(_kappa, self._table, self.patients, self.of_a | self.of_b)

    @property
    def positive_agreement(self) -> float | None:
        """The share of their ticks that the other matched."""
        ticks = self.weights @ self.of_a + self.weights @ self.of_b
        return float(2 * self.weights @ (self.of_a & self.of_b) / ticks) if ticks else None

    def as_json(self) -> dict[str, Any]:
        k = self.figure
        return {"n": k.n, "kappa": k.kappa} | self.over_patients._asdict() | vars(k)

    @property
    def _table(self) -> Floats:
        return weight_table(2 * self.of_a + self.of_b, 4, self.weights)


def kappa_interval(kappa: Figure, W: Floats, patients: Integers, ticked: Flags) -> OverPatients:
    """Give a defined κ's interval over patients. `ticked` marks the phrases that anyone ticked."""
    unit_of = patient_units(patients)
    known, units = count_units(patients[patients != 0]), count_units(unit_of[ticked])
    if known < ENOUGH_UNITS or units < FEWEST_UNITS_WITH:
        reason = Message(
            "kappa.few_patients",
            "An interval over patients takes {least} known patients, and {some} of them with "
            "ticks.",
            least=ENOUGH_UNITS,
            some=FEWEST_UNITS_WITH,
        )
        return OverPatients(patients_reason=reason)
    return OverPatients(*interval(kappa, W, unit_of, units, (-1, 1)))


def patient_units(patients: Integers) -> Integers:
    """Number the phrases' patients from 0. A phrase with patient 0 has none, and stands alone."""
    alone = -1 - np.arange(len(patients))
    return np.asarray(np.unique(np.where(patients, patients, alone), return_inverse=True)[1])


def _kappa(W: Floats) -> tuple[float, Floats]:
    """A figure as in `intervals`, whose outcomes are the four cells."""
    p = W.sum(axis=1).reshape(2, 2) / W.sum()
    r, c = p.sum(axis=1), p.sum(axis=0)
    p_e = r @ c
    kappa = float((p.trace() - p_e) / (1 - p_e))
    u = np.eye(2) - np.add.outer(c, r) * (1 - kappa)
    U = (u - np.sum(p * u)) / (W.sum() * (1 - p_e))
    return kappa, np.broadcast_to(U.reshape(4, 1), W.shape)

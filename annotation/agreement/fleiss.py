"""Agreement among all nurses at once.

For a phrase with m answers of which t are ticks, t(m − t) pairs of answers differ. With n answers
and T ticks in all, both coefficients are 1 − Dₒ/Dₑ, observed over expected disagreement:

    Dₒ = Σ t(m − t)/(m − 1),    Fleiss' Dₑ = T(n − T)/n,    Krippendorff's Dₑ = T(n − T)/(n − 1).

Each phrase counts by its sampling weight, scaled so that the answers still number n.
Fleiss' κ is on complete phrases, and Krippendorff's α on all that have two answers or more.
An answer counts only for the topics that it was asked about.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from annotation.agreement.cohen import OverPatients, kappa_interval, too_few
from annotation.labelling.answer_matrix import AnswerMatrix
from learners.intervals import Floats, Integers, weight_table
from learners.messages import Message

ALONE = Message("kappa.alone", "With a panel of 1, no two nurses answer the same phrase.")
FEWEST_PHRASES = 30
Strength = Literal["very_well", "well", "moderately", "poorly"]
STRENGTHS: dict[float, Strength] = {
    0.8: "very_well",
    0.6: "well",
    0.4: "moderately",
    -np.inf: "poorly",
}


@dataclass(frozen=True)
class Coefficient:
    phrases: int
    value: float | None
    reason: Message | None = None
    caution: Message | None = None

    @property
    def strength(self) -> Strength | None:
        """How well the nurses agree, by the two decimals that are shown. None if too early."""
        if self.value is None or self.caution or self.phrases < FEWEST_PHRASES:
            return None
        return next(word for least, word in STRENGTHS.items() if round(self.value, 2) >= least)


@dataclass(frozen=True)
class Group:
    fleiss: Coefficient
    alpha: Coefficient
    prevalence: float | None
    """The share of answers that tick the topic."""


def group_agreement(matrix: AnswerMatrix, panel: int) -> list[Group]:
    """One for each topic."""
    tally, w = matrix.tally(), matrix.weights[matrix.starts()]
    unshared = (
        ALONE
        if panel == 1
        else Message("kappa.none_twice", "No such phrase has two answers about this topic.")
    )
    return [
        Group(
            fleiss_kappa(t[m == panel], panel, w[m == panel]),
            _coefficient(m[m > 1], t[m > 1], w[m > 1], 1, unshared),
            float(w @ t / (w @ m)) if m.any() else None,
        )
        for m, t in zip(tally.asked.T, tally.ticks.T, strict=True)
    ]


def fleiss_intervals(matrix: AnswerMatrix, panel: int) -> list[OverPatients]:
    """Give each topic's interval of Fleiss' κ, over patients."""
    tally, starts = matrix.tally(), matrix.starts()
    w, patients = matrix.weights[starts], matrix.patients[starts]
    return [
        _interval(t[m == panel], panel, w[m == panel], patients[m == panel])
        for m, t in zip(tally.asked.T, tally.ticks.T, strict=True)
    ]


def _interval(ranks: NDArray[np.int64], panel: int, w: Floats, patients: Integers) -> OverPatients:
    if reason := fleiss_kappa(ranks, panel, w).reason:
        return OverPatients(patients_reason=reason)
    return kappa_interval(_fleiss, weight_table(ranks, panel + 1, w), patients, ranks > 0)


def _fleiss(W: Floats) -> tuple[float, Floats]:
    """A figure as in `intervals`, whose outcomes are the ranks: κ = 1 − D / (p(1 − p))."""
    m, t, share = len(W) - 1, np.arange(len(W)), W.sum(axis=1) / W.sum()
    ticked, differ = t / m, t * (m - t) / (m * (m - 1))
    p, D = share @ ticked, share @ differ
    chance = p * (1 - p)
    u = (D * (1 - 2 * p) * (ticked - p) / chance - (differ - D)) / (chance * W.sum())
    return float(1 - D / chance), np.broadcast_to(u[:, None], W.shape)


def fleiss_kappa(
    ranks: NDArray[np.int64], panel: int, weights: Floats | None = None
) -> Coefficient:
    if panel == 1:
        return Coefficient(0, None, ALONE)
    incomplete = Message(
        "kappa.none_complete", "No such phrase has {panel} answers about this topic.", panel=panel
    )
    weights = np.ones(len(ranks)) if weights is None else weights
    return _coefficient(np.full(len(ranks), panel), ranks, weights, 0, incomplete)


def _coefficient(
    m: NDArray[np.int64], t: NDArray[np.int64], w: Floats, correction: int, when_empty: Message
) -> Coefficient:
    n, total = int(m.sum()), int(t.sum())
    if n == 0:
        return Coefficient(0, None, when_empty)
    if total in (0, n):
        return Coefficient(
            len(m), None, Message("kappa.all_same", "Every answer to this topic is the same.")
        )
    w = w * (n / (w @ m))
    expected = (w @ t) * (n - w @ t) / (n - correction)
    value = float(1 - np.sum(w * t * (m - t) / (m - 1)) / expected)
    caution = too_few(ticked=int((t > 0).sum()), unticked=int((t < m).sum()))
    return Coefficient(len(m), value, caution=caution)

"""How common each topic is, from the phrases that were drawn at random.

Each phrase counts once, with the share y of its answers that tick the topic, and p is their mean.
The interval is Wilson's for n phrases. One patient's phrases are alike, so n is lowered to Korn
and Graubard's effective size, p(1 − p)/v · (z/t)², where that is smaller. With k patients, t is
Student's quantile for k − 1 degrees of freedom, and

    v = k/(k − 1) · Σ (a patient's sum of y − p)² / n².
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from annotation.agreement.cohen import Z
from annotation.labelling.answer_matrix import AnswerMatrix


@dataclass(frozen=True)
class Frequency:
    phrases: int
    share: float
    low: float
    high: float


def topic_frequencies(matrix: AnswerMatrix) -> list[Frequency | None]:
    """One for each topic, or None where no random phrase was asked about it."""
    drawn = matrix.take(matrix.random)
    tally, starts = drawn.tally(), drawn.starts()
    # A phrase with no patient stands alone.
    patients = np.where(drawn.patients, drawn.patients, -drawn.phrases)[starts]
    return [
        _frequency(ticks[has] / asked[has], patients[has]) if (has := asked > 0).any() else None
        for asked, ticks in zip(tally.asked.T, tally.ticks.T, strict=True)
    ]


def _frequency(y: NDArray[np.float64], patients: NDArray[np.int64]) -> Frequency:
    p, n = float(y.mean()), float(len(y))
    sums = np.bincount(np.unique(patients, return_inverse=True)[1], y - p)
    if (k := len(sums)) > 1 and (v := k / (k - 1) * float(sums @ sums) / n**2) > 0:
        n = min(n, p * (1 - p) / v * (Z / float(stdtrit(k - 1, 0.975))) ** 2)
    middle, margin = p + Z**2 / (2 * n), Z * float(np.sqrt(p * (1 - p) / n + (Z / (2 * n)) ** 2))
    low, high = ((middle + side * margin) / (1 + Z**2 / n) for side in (-1, 1))
    return Frequency(len(y), p, max(low, 0.0), min(high, 1.0))

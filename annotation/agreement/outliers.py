"""Nurses who tick a topic much more or less often than the others do on the same phrases."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from annotation.db.tables import Member, Topic
from annotation.labelling.answer_matrix import AnswerMatrix

LEAST_RATIO = 1.25
LEAST_STANDARD_ERRORS = 3


@dataclass(frozen=True)
class Outlier:
    nurse: Member
    topic: Topic
    share: float
    others_share: float


def find_outliers(
    matrix: AnswerMatrix, nurses: Sequence[Member], topics: Sequence[Topic], panel: int
) -> list[Outlier]:
    """At most one for each topic, since one who ticks more makes the others seem to tick less."""
    if panel == 1:
        return []
    complete = matrix.complete(panel)
    tally = complete.tally()
    ranked = np.repeat(tally.ranked(panel), panel, axis=0)
    others = (np.repeat(tally.ticks, panel, axis=0) - complete.ticks) / (panel - 1)
    found: dict[int, tuple[float, Outlier]] = {}
    for nurse in nurses:
        rows = np.flatnonzero(complete.members == nurse.id)
        own, beside, has = (a.take(rows, axis=0).T for a in (complete.ticks, others, ranked))
        for column, topic in enumerate(topics):
            hers, theirs = own[column][has[column]], beside[column][has[column]]
            gaps = hers - theirs
            if not gaps.any():
                continue
            z = abs(gaps.sum()) / np.sqrt(np.square(gaps).sum())
            shares = float(hers.mean()), float(theirs.mean())
            stands_out = z >= LEAST_STANDARD_ERRORS and max(shares) >= LEAST_RATIO * min(shares)
            gap = abs(shares[0] - shares[1])
            if stands_out and (column not in found or gap > found[column][0]):
                found[column] = gap, Outlier(nurse, topic, *shares)
    return [found[column][1] for column in sorted(found)]

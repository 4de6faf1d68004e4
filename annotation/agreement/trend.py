"""Agreement over time."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from annotation.agreement.fleiss import FEWEST_PHRASES, fleiss_kappa
from annotation.db.tables import Guideline
from annotation.labelling.answer_matrix import AnswerMatrix

MOST_STRETCHES = 12


@dataclass(frozen=True)
class Stretch:
    """Phrases that were completed one after another."""

    upto: int
    """How many phrases were complete at its end."""
    ended_at: datetime
    kappas: list[float | None]
    """Fleiss' κ for each topic, which stays comparable when a nurse is replaced.

    None where it is undefined, or too few of the phrases were asked about the topic.
    """


@dataclass(frozen=True)
class Trend:
    stretches: list[Stretch]
    changes: dict[int, int]
    """For each later version of the guideline, how many phrases were complete when it came.

    A version that was replaced before another phrase was complete is left out.
    """


def agreement_trend(matrix: AnswerMatrix, guidelines: Sequence[Guideline], panel: int) -> Trend:
    complete = matrix.complete(panel)
    times = complete.times.reshape(-1, panel).max(axis=1)
    order = np.argsort(times, kind="stable")
    tally = complete.tally()
    times, ticks, ranked = times[order], tally.ticks[order], tally.ranked(panel)[order]
    count = min(len(times) // FEWEST_PHRASES, MOST_STRETCHES)
    latest_at = {
        int(np.searchsorted(times, np.datetime64(guideline.created_at))): guideline.version
        for guideline in sorted(guidelines, key=lambda guideline: guideline.version)
        if guideline.version > 1
    }
    return Trend(
        [
            Stretch(
                int(rows[-1]) + 1,
                times[rows[-1]].item(),
                [
                    fleiss_kappa(own[has], panel).value if has.sum() >= FEWEST_PHRASES else None
                    for own, has in zip(ticks[rows].T, ranked[rows].T, strict=True)
                ],
            )
            for rows in (np.array_split(np.arange(len(times)), count) if count else [])
        ],
        {version: phrases for phrases, version in latest_at.items()},
    )

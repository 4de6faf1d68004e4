"""How well a ranker does on test phrases: τ_b with its interval, and average precision."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from learners.bootstrap import ENOUGH_UNITS, percentile_interval
from learners.ranking.inputs import POSITIVE_RANK, TOP_RANK, Floats, Integers, Passage
from learners.ranking.kendall import tau_b
from learners.ranking.ranker import Ranker

_NO_PHRASES = "No test phrase has been answered by three nurses yet."

Unit = Literal["patients", "notes", "phrases"]


@dataclass(frozen=True)
class TopicQuality:
    """One topic's figures. Each is a number, or None with a reason beside it.

    `reason` explains a missing `tau_b`, `interval_reason` a missing `low` and `high`, and
    `precision_reason` a missing `average_precision`. Positives have rank 2 or 3.
    """

    n: int
    positives: int
    tau_b: float | None
    low: float | None
    high: float | None
    average_precision: float | None
    reason: str | None
    interval_reason: str | None
    precision_reason: str | None
    resampled: Unit


def evaluate_ranker(
    ranker: Ranker,
    passages: Sequence[Passage],
    ranks: Integers,
    patients: Sequence[str | None],
    seed: int = 0,
    scores: Floats | None = None,
) -> dict[str, TopicQuality]:
    """`ranks` holds complete phrases × topics, with the topics in the ranker's order.

    `scores` are the ranker's for the passages, where the caller has them already.
    """
    shape = (len(passages), len(ranker.topics))
    ranks = np.asarray(ranks, dtype=int) if len(passages) else np.zeros(shape, dtype=int)
    if ranks.shape != shape or ((ranks < 0) | (ranks > TOP_RANK)).any():
        raise ValueError("Expected a rank from 0 to 3 for each phrase and topic.")
    scores = ranker.score(passages) if scores is None else scores
    predicted = ranker.rank(scores)
    resampled, unit_of = _units(passages, patients)

    qualities = {}
    for t, topic in enumerate(ranker.topics):
        tables = np.zeros((unit_of.max(initial=-1) + 1, TOP_RANK + 1, TOP_RANK + 1), dtype=int)
        np.add.at(tables, (unit_of, ranks[:, t], predicted[:, t]), 1)
        reason = _why_no_tau_b(ranks[:, t], predicted[:, t])
        low, high, interval_reason = (
            (None, None, reason) if reason else _interval(tables, resampled, seed)
        )
        positive = ranks[:, t] >= POSITIVE_RANK
        precision, precision_reason = average_precision(positive, scores[:, t])
        qualities[topic] = TopicQuality(
            n=len(passages),
            positives=int(positive.sum()),
            tau_b=None if reason else float(tau_b(tables.sum(axis=0))),
            low=low,
            high=high,
            average_precision=precision,
            reason=reason,
            interval_reason=interval_reason,
            precision_reason=precision_reason,
            resampled=resampled,
        )
    return qualities


def _units(passages: Sequence[Passage], patients: Sequence[str | None]) -> tuple[Unit, Integers]:
    """What the bootstrap draws, and which one each phrase belongs to.

    A phrase with no patient goes with its note, and one with no note stands alone.
    """
    pairs = list(zip(patients, (passage.note for passage in passages), strict=True))
    notes: list[Hashable] = [pair if pair[1] else i for i, pair in enumerate(pairs)]
    if len({patient for patient in patients if patient}) >= ENOUGH_UNITS:
        return "patients", _numbered([p or note for p, note in zip(patients, notes, strict=True)])
    if len({pair for pair in pairs if pair[1]}) >= ENOUGH_UNITS:
        return "notes", _numbered(notes)
    return "phrases", np.arange(len(passages))


def _numbered(keys: Sequence[Hashable]) -> Integers:
    number_of: dict[Hashable, int] = {}
    return np.array([number_of.setdefault(key, len(number_of)) for key in keys])


def _why_no_tau_b(ranks: Integers, predicted: Integers) -> str | None:
    if len(ranks) == 0:
        return _NO_PHRASES
    if len(ranks) == 1:
        return "There is only one test phrase, so there is no order to compare."
    if np.ptp(ranks) == 0:
        return (
            f"The nurses gave every test phrase rank {ranks[0]}, so there is no order to compare."
        )
    if np.ptp(predicted) == 0:
        return (
            f"The model gave every test phrase rank {predicted[0]}, "
            "so there is no order to compare."
        )
    return None


def _interval(
    tables: Integers, resampled: Unit, seed: int
) -> tuple[float, float, None] | tuple[None, None, str]:
    """The 95% percentile interval, from one table of counts per unit."""
    if (interval := percentile_interval(tables, tau_b, seed)) is None:
        return (
            None,
            None,
            f"The figure rests on so few test {resampled} that its precision cannot be "
            "estimated. More test phrases about this topic are needed.",
        )
    low, high = interval
    if np.isclose(low, high):
        return (
            None,
            None,
            f"The test {resampled} show too little variation to estimate how precise the "
            "figure is. More test phrases are needed.",
        )
    return low, high, None


def average_precision(
    positive: NDArray[np.bool_], scores: Floats
) -> tuple[float, None] | tuple[None, str]:
    if len(positive) == 0:
        return None, _NO_PHRASES
    if not positive.any():
        return None, "No test phrase was ticked by two or more nurses, so there is none to find."
    if positive.all():
        return None, "Every test phrase was ticked by two or more nurses, so any order is right."
    # scikit-learn is slow to import, and scoring does not need it.
    from sklearn.metrics import average_precision_score

    # Rounding error must not put equal scores in an order.
    return float(average_precision_score(positive, scores.round(9))), None

"""Replaying labelled phrases as if nurses were answering them, to see what choosing them saves."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from learners.errors import WardrankError
from learners.ranking.corpus import Corpus, read_corpus
from learners.ranking.evaluation import average_precision
from learners.ranking.inputs import POSITIVE_RANK, TOP_RANK, Floats, Integers, Labelled
from learners.ranking.kendall import tau_b
from learners.ranking.learner import Learner
from learners.ranking.selection import next_batch
from learners.ranking.thresholds import apply_thresholds
from learners.ranking.training import why_nothing_to_learn, with_vectors

Strategy = Literal["uncertainty", "random"]
STRATEGIES: tuple[Strategy, ...] = ("uncertainty", "random")
SHARE_OF_FULL = 0.95


@dataclass(frozen=True)
class Point:
    """Means over topics, then over seeds, with the standard deviation between seeds.

    τ_b is undefined while the model gives all test phrases one rank in some topic. Its mean is of
    the `tau_b_seeds` seeds where it is defined.
    """

    labels: int
    tau_b: float | None
    tau_b_sd: float | None
    tau_b_seeds: int
    average_precision: float
    average_precision_sd: float | None


@dataclass(frozen=True)
class Replay:
    """`labels_needed` is where each mean curve first reaches the `target`, if it does."""

    curves: dict[Strategy, list[Point]]
    topics: tuple[str, ...]
    """Those in the means: the topics whose test phrases lie on both sides of rank 2."""
    seeds: int
    batch: int
    full_labels: int
    full_average_precision: float
    target: float
    labels_needed: dict[Strategy, int | None]
    labels_saved: int | None


def replay(
    learner: Learner,
    train: Labelled,
    test: Labelled,
    *,
    seeds: int = 5,
    batch: int = 10,
    most_labels: int | None = None,
) -> Replay:
    """`learner` has read the passages of `train`. The test phrases must be complete."""
    if reason := why_nothing_to_learn(train.answered()):
        raise WardrankError(reason)
    ranks = test.answered().ticks
    positive = ranks >= POSITIVE_RANK
    scored = np.flatnonzero(positive.any(axis=0) & ~positive.all(axis=0))
    if len(scored) == 0:
        raise WardrankError(
            "There is nothing to measure: no topic has complete test phrases that two or more "
            "nurses ticked, and others that they did not."
        )
    corpus = read_corpus(test.passages, learner.corpus.language, learner.corpus.recipe)
    corpus = with_vectors(corpus, test.passages, learner.encoder)

    learner.learn(train.answered(), search=True)
    full = float(_figures(learner, corpus, ranks, scored)[1])
    last = min(most_labels or len(train.passages), len(train.passages))
    sizes = [*range(batch, last, batch), last]
    curves = {}
    for strategy in STRATEGIES:
        runs = [
            [
                _figures(at, corpus, ranks, scored)
                for at in rounds(learner, train, strategy, sizes, seed)
            ]
            for seed in range(seeds)
        ]
        curves[strategy] = list(map(_point, sizes, np.swapaxes(runs, 0, 1)))

    target = SHARE_OF_FULL * full
    needed = {
        strategy: next((p.labels for p in curve if p.average_precision >= target), None)
        for strategy, curve in curves.items()
    }
    chosen, drawn = needed["uncertainty"], needed["random"]
    return Replay(
        curves=curves,
        topics=tuple(train.topics[t] for t in scored),
        seeds=seeds,
        batch=batch,
        full_labels=len(train.passages),
        full_average_precision=full,
        target=target,
        labels_needed=needed,
        labels_saved=None if chosen is None or drawn is None else drawn - chosen,
    )


def rounds(
    like: Learner, train: Labelled, strategy: Strategy, sizes: list[int], seed: int
) -> Iterator[Learner]:
    """One study, each time it has learned from so many phrases. The seed fixes the random draws."""
    learner = Learner(like.corpus, like.topics, like.encoder)
    shuffled = np.random.default_rng(seed).permutation(len(like.corpus))
    pool = np.ones(len(shuffled), dtype=bool)
    asked: Integers = np.zeros(0, dtype=int)
    learner.learn(train.answered(asked))
    for size in sizes:
        while (count := size - len(asked)) > 0:
            rows: list[int] = []
            if strategy == "uncertainty":
                pending = asked[len(learner.answered) :]
                rows = next_batch(learner, pool, count, pending, seed + len(asked)).rows
            asked = np.append(asked, rows or shuffled[pool[shuffled]][:count])
            pool[asked] = False
        learner.learn(train.answered(asked))
        yield learner


def _figures(learner: Learner, test: Corpus, ranks: Integers, scored: Integers) -> Floats:
    """The mean τ_b, which may be NaN, and the mean average precision."""
    scores = learner.score_other(test)
    predicted = apply_thresholds(scores, learner.thresholds)
    tables = np.zeros((len(scored), TOP_RANK + 1, TOP_RANK + 1), dtype=int)
    np.add.at(tables, (np.arange(len(scored)), ranks[:, scored], predicted[:, scored]), 1)
    precisions = [average_precision(ranks[:, t] >= POSITIVE_RANK, scores[:, t])[0] for t in scored]
    return np.array([tau_b(tables).mean(), np.array(precisions).mean()])


def _point(labels: int, by_seed: Floats) -> Point:
    taus, precisions = by_seed.T
    taus = taus[~np.isnan(taus)]
    return Point(
        labels=labels,
        tau_b=float(taus.mean()) if len(taus) else None,
        tau_b_sd=_spread(taus),
        tau_b_seeds=len(taus),
        average_precision=float(precisions.mean()),
        average_precision_sd=_spread(precisions),
    )


def _spread(figures: Floats) -> float | None:
    return float(figures.std(ddof=1)) if len(figures) > 1 else None

"""Choosing the phrases to ask next. A study's queue and the replay both call `next_batch`."""

from dataclasses import dataclass, replace
from heapq import nsmallest
from operator import itemgetter
from typing import Literal

import numpy as np
from rapidfuzz import fuzz, process

from learners.messages import Message
from learners.ranking.inputs import TOP_RANK, Answered, Flags, Floats, Integers
from learners.ranking.model import rls
from learners.ranking.model.corpus import Corpus
from learners.ranking.model.learner import Learner
from learners.ranking.model.thresholds import SAME_SCORE
from learners.ranking.model.training import why_nothing_to_learn

FEWEST_PHRASES = 10
# Below the middle of the scale, since a rare topic's scores are drawn towards 0.
BOUNDARY = 1.0
# σ is computed for this many phrases of the pool, and conditioned on this many pending ones.
SHORTLIST = 300
MOST_PENDING = 100
# Wordings this similar, in per cent, are near-duplicates. Less will do where one only adds words
# to the other, but not where a word differs: "pain is stable" is not "pulse is stable".
NEAR_DUPLICATE = 90
NEAR_WITH_ADDED_WORDS = 75


@dataclass(frozen=True)
class Batch:
    rows: list[int]
    """In the order to be asked. Empty where the caller is to draw at random."""
    chosen: Literal["examples", "uncertainty", "random"]


def why_no_model(answered: Answered) -> Message | None:
    return why_too_few(len(answered)) or why_nothing_to_learn(answered)


def why_too_few(phrases: int) -> Message | None:
    if phrases >= FEWEST_PHRASES:
        return None
    return Message(
        "ranker.too_few_phrases",
        "The ranker starts at {needed} answered training phrases; there are {phrases}.",
        needed=FEWEST_PHRASES,
        phrases=phrases,
    )


def next_batch(
    learner: Learner, pool: Flags, count: int, pending: Integers, first_topic: int = 0
) -> Batch:
    """Choose up to `count` of the rows that `pool` marks. `pending` ones are out, unanswered."""
    answered, has_examples = learner.answered, learner.corpus.has_examples
    has_model = why_no_model(answered) is None
    if not (has_model or has_examples.any()):
        return Batch([], "random")
    # A topic's first answers need phrases that get ticked. After that it needs doubtful ones.
    aim = np.where(has_examples & (answered.phrases < FEWEST_PHRASES), TOP_RANK, BOUNDARY)
    rows = choose(learner, pool, count, pending, first_topic, aim)
    return Batch(rows, "uncertainty" if has_model else "examples")


def choose(
    learner: Learner,
    pool: Flags,
    count: int,
    pending: Integers,
    first_topic: int = 0,
    aim: Floats | float = BOUNDARY,
) -> list[int]:
    """Let the topics take turns, each choosing the row with the least |score − aim| / σ.

    σ is conditioned on the answered phrases, the pending ones and every earlier pick. That alone
    would not keep near-duplicates apart, since a score at the aim wins at any σ, so they are ruled
    out. A batch is therefore short when the pool has few wordings.
    """
    if count <= 0 or not pool.any():
        return []
    corpus, pending = learner.corpus, pending[-MOST_PENDING:]
    distance = np.abs(learner.scores() - aim)
    rows = np.concatenate([pending, _shortlist(corpus, distance, pool, max(SHORTLIST, count))])
    distance, alike = distance[rows], _near_duplicates(corpus, rows)

    fits, C = learner.fits, _covariances(learner, rows)
    fit_of = {t: i for i, fit in enumerate(fits) for t in fit.topics}

    def after_labelling(j: int) -> list[Floats]:
        return [rls.after_labelling(C[i], j, fit.lam) for i, fit in enumerate(fits)]

    for j in range(len(pending)):
        C = after_labelling(j)

    free = np.asarray(~alike[: len(pending)].any(axis=0))
    if not free.any():
        free[len(pending) :] = True
    picks: list[int] = []
    while len(picks) < count and free.any():
        topic = (first_topic + len(picks)) % len(learner.topics)
        # A phrase with no tokens can have σ = 0.
        sigma = np.sqrt(C[fit_of[topic]].diagonal().clip(min=1e-12))
        picks.append(int(np.where(free, distance[:, topic] / sigma, np.inf).argmin()))
        free &= ~alike[picks[-1]]
        C = after_labelling(picks[-1])
    return [int(rows[pick]) for pick in picks]


def _covariances(learner: Learner, rows: Integers) -> list[Floats]:
    """For each fit, the covariance of these rows' scores, given the answers."""
    kernels = {
        present: (rls.gram(Z, Z), rls.gram(learner.X[present], Z))
        for present, Z in learner.features(rows).items()
    }
    found: list[Floats] = []
    for fit in learner.fits:
        ZZ, k = kernels[fit.present]
        found.append(ZZ - k[fit.places].T @ (fit.G @ k[fit.places]))
    return found


def _shortlist(corpus: Corpus, distance: Floats, pool: Flags, size: int) -> Integers:
    """For each topic its share of the nearest rows, no two of them with the same words."""
    order, bounds = corpus.by_wording
    # Ties must not all go to the pool's first patient.
    offset = np.where(pool[order], 1e-9 * np.random.default_rng(0).random(len(order)), np.inf)
    share = min(-(-size // distance.shape[1]), len(bounds) - 1)
    rows: list[int] = []
    for column in distance.T:
        near = column[order] + offset
        nearest = np.minimum.reduceat(near, bounds[:-1])
        best = nearest.argpartition(share - 1)[:share]
        for run in best[np.isfinite(nearest[best])]:
            rows.append(order[bounds[run] + near[bounds[run] : bounds[run + 1]].argmin()])
    return np.unique(rows)


def _near_duplicates(corpus: Corpus, rows: Integers) -> Flags:
    wordings = [corpus.wording(row) for row in rows]
    words = [set(wording.split()) for wording in wordings]
    # A typo can move a word in the sorted order, so both orders are compared.
    written, ordered = (
        process.cdist(texts, texts, scorer=fuzz.ratio)
        for texts in (wordings, [" ".join(sorted(bag)) for bag in words])
    )
    alike: Flags = np.maximum(written, ordered) >= NEAR_DUPLICATE
    for i, j in np.argwhere(~alike & (ordered >= NEAR_WITH_ADDED_WORDS)):
        alike[i, j] = words[i] <= words[j] or words[j] <= words[i]
    return alike


class Sieve:
    """Lets a phrase through if it is among a topic's best so far: the learner's `pool`, and all
    that were sifted since. The best are the topic's share of the shortlist, and its `likeliest`.
    """

    def __init__(self, learner: Learner, pool: Flags, likeliest: int) -> None:
        self._learner, topics = learner, len(learner.topics)
        self._sizes = [-(-SHORTLIST // topics)] * topics + [likeliest] * topics
        self._best: list[dict[frozenset[str], float]] = [{} for _ in self._sizes]
        rows = np.flatnonzero(pool)
        self._sift(learner.corpus.of(rows), learner.scores()[rows])

    def sift(self, other: Corpus) -> list[int]:
        """Give the rows that pass, of a corpus from the learner's `read`.

        Encoding every phrase would take too long, so each gets the mean of the learner's vectors.
        """
        held = self._learner.corpus
        usual = held.vectors[held.sample].mean(axis=0, dtype=float)
        other = replace(other, vectors=np.broadcast_to(usual, (len(other), len(usual))))
        return self._sift(other, self._learner.score_other(other))

    def _sift(self, corpus: Corpus, scores: Floats) -> list[int]:
        order, bounds = corpus.by_wording
        passed: set[int] = set()
        if len(order) == 0:
            return []
        distances = np.hstack([np.abs(scores - BOUNDARY), -scores])[order]
        for best, size, near in zip(self._best, self._sizes, distances.T, strict=True):
            bar = max(best.values()) if len(best) == size else np.inf
            nearest, found = np.minimum.reduceat(near, bounds[:-1]), {}
            runs = np.flatnonzero(nearest < bar - SAME_SCORE)
            for run in runs[nearest[runs].argsort()[:size]]:
                row = int(order[bounds[run] + near[bounds[run] : bounds[run + 1]].argmin()])
                wording = frozenset(corpus.wording(row).split())
                if nearest[run] < best.get(wording, np.inf) - SAME_SCORE:
                    best[wording], found[wording] = nearest[run], row
            kept = nsmallest(size, best.items(), key=itemgetter(1))
            best.clear()
            best.update(kept)
            passed.update(row for wording, row in found.items() if wording in best)
        return sorted(passed)

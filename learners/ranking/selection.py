"""Choosing the phrases whose answers the ranker is least sure of."""

from collections.abc import Sequence

import numpy as np

from learners.ranking import rls
from learners.ranking.passages import TOP_RANK, Floats, Integers, Labelled, Passage
from learners.ranking.ranker import Ranker
from learners.stems import tokens

# The exact σ is computed for this many phrases of the pool.
SHORTLIST = 1000


def choose_uncertain(
    ranker: Ranker,
    labelled: Labelled,
    pool: Sequence[Passage],
    count: int,
    *,
    pending: Sequence[Passage] = (),
    first_topic: int = 0,
) -> list[int]:
    """Indices into the pool, in the order to be asked: each has the least |score − 1.5| / σ.

    The topics take turns. σ is conditioned on the labelled phrases, on the `pending` ones, which
    are handed out but not answered yet, and on every earlier pick. A batch holds a wording once,
    so it is shorter than `count` when the pool has fewer wordings than that.
    """
    if count <= 0 or len(pool) == 0:
        return []
    candidates = _one_of_each_wording(pool, pending)

    sample = rls.dense_sample(len(labelled.passages))
    known = [*(labelled.passages[i] for i in sample), *pending]
    w = np.concatenate([labelled.weights[sample], np.ones(len(pending))])
    rows = ranker.features([*known, *(pool[i] for i in candidates)])
    X, Z = rows[: len(known)], rows[len(known) :]
    distance = np.abs(ranker.score_features(Z) - TOP_RANK / 2)

    if len(candidates) > (size := max(SHORTLIST, count)):
        rough = _certainty(distance, rls.rough_variance(X, w, Z, ranker.lambdas))
        kept = _best_of_every_topic(rough, size)
        candidates, Z, distance = candidates[kept], Z[kept], distance[kept]

    C = {lam: rls.covariance(X, w, Z, lam) for lam in set(ranker.lambdas)}
    picks: list[int] = []
    for turn in range(min(count, len(candidates))):
        topic = (first_topic + turn) % len(ranker.topics)
        certainty = _certainty(distance[:, topic], C[ranker.lambdas[topic]].diagonal())
        certainty[picks] = np.inf
        picks.append(int(certainty.argmin()))
        C = {lam: rls.after_labelling(C[lam], picks[-1], lam) for lam in C}
    return [int(candidates[pick]) for pick in picks]


def _certainty(distance: Floats, variance: Floats) -> Floats:
    # A phrase with no tokens has σ = 0.
    sigma: Floats = np.sqrt(np.maximum(variance, 1e-12))
    return distance / sigma


def _wording(passage: Passage) -> str:
    return " ".join(filter(str.isalnum, tokens(passage.text)))


def _one_of_each_wording(pool: Sequence[Passage], pending: Sequence[Passage]) -> Integers:
    """One index per wording. Wordings that are pending are left out unless there is no other.

    Updating σ is not enough: with a large λ one answer hardly lowers it, and a score of 1.5 wins
    at any σ. The order is shuffled so that ties do not all go to the pool's first patient.
    """
    index_of: dict[str, int] = {}
    for index in np.random.default_rng(0).permutation(len(pool)).tolist():
        index_of.setdefault(_wording(pool[index]), index)
    asked = {_wording(passage) for passage in pending}
    fresh = [index for wording, index in index_of.items() if wording not in asked]
    return np.array(fresh or list(index_of.values()))


def _best_of_every_topic(certainty: Floats, size: int) -> Integers:
    """Every topic's least certain phrase, then every topic's second, until there are `size`."""
    place = certainty.argsort(axis=0, kind="stable").argsort(axis=0)
    kept: Integers = place.min(axis=1).argsort(kind="stable")[:size]
    return kept

"""What more answers have done for a model, from its training phrases alone.

The letters are those of `rls`. With LLᵀ = K + N for a fold's training phrases, and k their kernel
against the held-out ones, the model of the first m of them scores

    (L⁻¹k)[:m]ᵀ (L⁻¹Y)[:m]

so one factorisation gives a fold's whole learning curve.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from learners.ranking import features, rls, tuning
from learners.ranking.evaluation import average_precision
from learners.ranking.inputs import Floats, Integers
from learners.ranking.learner import Learner
from learners.ranking.prior import fade

FOLDS = 5
POINTS = 8
# A small study is shuffled several times, since one order of its phrases gives a jagged curve.
_MOST_REPEATS = 5
_PHRASES_PER_REPEAT = 2000


@dataclass(frozen=True)
class CurvePoint:
    labels: int
    average_precision: float | None


def learning_curves(
    learner: Learner, interrupted: Callable[[], bool] = lambda: False
) -> list[list[CurvePoint]] | None:
    """Each topic's cross-validated curve, or None once `interrupted` says so.

    Its phrases are added in random order. In the order of asking, each was chosen for being hard
    for the model before it, and the curve would seem to rise for ever.
    """
    sample, positive = learner.sample, learner.sample.positive
    groups = tuning.note_groups(learner.corpus.notes[sample.rows])
    groups = np.unique(groups, return_inverse=True)[1]
    folds, rng = min(FOLDS, groups.max() + 1), np.random.default_rng(0)
    K = rls.gram(learner.X, learner.X)
    precisions = []
    for _ in range(np.clip(_PHRASES_PER_REPEAT // len(sample), 1, _MOST_REPEATS)):
        fold_of = rng.permutation(groups.max() + 1)[groups] % folds
        scores = np.empty((POINTS, *positive.shape))
        for fold in range(folds):
            if interrupted():
                return None
            train, out = rng.permutation(np.flatnonzero(fold_of != fold)), fold_of == fold
            scores[:, out] = growing_scores(learner, K, train, np.flatnonzero(out))
        precisions.append(
            [
                [average_precision(ticked, own)[0] for own in scores[:, :, t]]
                for t, ticked in enumerate(positive.T)
            ]
        )
    labels = _sizes(len(sample) * (folds - 1) / folds).tolist()
    return [
        [CurvePoint(n, None if np.isnan(p) else float(p)) for n, p in zip(labels, own, strict=True)]
        for own in np.array(precisions, dtype=float).mean(axis=0)
    ]


def growing_scores(learner: Learner, K: Floats, train: Integers, out: Integers) -> Floats:
    """Points × the sample's phrases `out` × topics, from ever longer beginnings of `train`."""
    sample, lambdas = learner.sample, learner.search.lambdas
    M = learner.search.example_scores[sample.rows]
    scores = np.empty((POINTS, len(out), len(lambdas)))
    for lam in learner.G:
        own = lambdas == lam
        noisy = K[np.ix_(train, train)]
        noisy[np.diag_indices_from(noisy)] += lam / sample.weights[train]
        L = cholesky(noisy.T, lower=True, overwrite_a=True, check_finite=False)
        V, y, m = (
            solve_triangular(L, right, lower=True, check_finite=False)
            for right in (K[np.ix_(train, out)], sample.targets[train][:, own], M[train][:, own])
        )
        for point, size in enumerate(_sizes(len(train))):
            learned = V[:size].T @ (y - fade(size) * m)[:size]
            scores[point][:, own] = learned + fade(size) * M[out][:, own]
    return scores


def scores_without(learner: Learner, rows: Integers) -> Floats:
    """The whole corpus × topics, from the sample's model with these rows' answers left out."""
    sample, search = learner.sample, learner.search
    H = np.flatnonzero(np.isin(sample.rows, rows))
    first = fade(len(learner.answered) - len(rows)) * search.example_scores
    A = sample.targets - first[sample.rows]
    for lam, G in learner.G.items():
        own = search.lambdas == lam
        A[:, own] = G @ A[:, own]
        A[:, own] -= G[H].T @ np.linalg.solve(G[np.ix_(H, H)], A[H][:, own])
    weights = features.primal(learner.corpus, search.weighting, sample.rows, A)
    return first + features.score(learner.corpus, search.weighting, weights)


def _sizes(phrases: float) -> Integers:
    return np.ceil(phrases * np.arange(1, POINTS + 1) / POINTS).astype(int)

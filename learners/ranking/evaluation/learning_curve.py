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

from learners.ranking.evaluation.quality import average_precision
from learners.ranking.inputs import Floats, Integers
from learners.ranking.model import features, rls, tuning
from learners.ranking.model.learner import Learner
from learners.ranking.model.prior import fade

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
    """Cross-validate each topic's learning curve, or give None once `interrupted` says so.

    Its phrases are added in random order. In the order of asking, each was chosen for being hard
    for the model before it, and the curve would seem to rise for ever.
    """
    sample, positive = learner.sample, learner.sample.positive
    groups = tuning.note_groups(learner.corpus.notes[sample.rows])
    groups = np.unique(groups, return_inverse=True)[1]
    folds, rng = min(FOLDS, groups.max() + 1), np.random.default_rng(0)
    K = {present: rls.gram(X, X) for present, X in learner.X.items()}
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
                [average_precision(positive[asked, t], row) for row in scores[:, asked, t]]
                for t, asked in enumerate(sample.asked.T)
            ]
        )
    sizes = [_sizes(phrases * (folds - 1) / folds).tolist() for phrases in sample.phrases]
    return [
        [CurvePoint(n, None if np.isnan(p) else float(p)) for n, p in zip(labels, row, strict=True)]
        for labels, row in zip(sizes, np.array(precisions, float).mean(axis=0), strict=True)
    ]


def growing_scores(
    learner: Learner, kernels: dict[bool, Floats], train: Integers, out: Integers
) -> Floats:
    """Score the phrases `out` from ever longer beginnings of `train`: points × phrases × topics."""
    sample, M = learner.sample, learner.prior_scores(learner.sample.rows)
    scores = np.empty((POINTS, len(out), len(learner.topics)))
    for fit in learner.fits:
        cols, asked = fit.topics, train[sample.asked[train, fit.topics[0]]]
        K = kernels[fit.present]
        noisy = K[np.ix_(asked, asked)]
        noisy[np.diag_indices_from(noisy)] += fit.lam / sample.weights[asked, cols[0]]
        L = cholesky(noisy.T, lower=True, overwrite_a=True, check_finite=False)
        V, y, m = (
            solve_triangular(L, right, lower=True, check_finite=False)
            for right in (K[np.ix_(asked, out)], sample.targets[asked][:, cols], M[asked][:, cols])
        )
        for point, size in enumerate(_sizes(len(asked))):
            learned = V[:size].T @ (y - fade(size) * m)[:size]
            scores[point][:, cols] = learned + fade(size) * M[out][:, cols]
    return scores


def scores_without(learner: Learner, rows: Integers) -> Floats:
    """Score the whole corpus × topics by the sample's model, with these rows' answers left out."""
    sample, search = learner.sample, learner.search
    answered = learner.answered
    rest = answered.take(np.flatnonzero(~np.isin(answered.rows, rows)))
    first = fade(rest.phrases) * learner.prior_scores(np.arange(len(learner.corpus)))
    Y = sample.targets - first[sample.rows]
    A = np.zeros_like(Y)
    for fit in learner.fits:
        G, H = fit.G, np.flatnonzero(np.isin(sample.rows[fit.places], rows))
        with_all = G @ Y[fit.cells]
        A[fit.cells] = with_all - G[H].T @ np.linalg.solve(G[np.ix_(H, H)], with_all[H])
    weights = features.primal(learner.corpus, search.weighting, sample.rows, A)
    return first + features.score(learner.corpus, search.weighting, weights)


def _sizes(phrases: float) -> Integers:
    return np.ceil(phrases * np.arange(1, POINTS + 1) / POINTS).astype(int)

"""Choosing λ from held-out scores."""

from functools import cache

import numpy as np

from learners.ranking import rls
from learners.ranking.inputs import Floats, Integers
from learners.ranking.thresholds import best_thresholds

LAMBDAS = 2.0 ** np.arange(-6, 6)
USUAL_LAMBDA = 0.25
# A few answers say little about λ, so it has a normal prior this many doublings wide.
_DOUBLINGS = 2


def note_groups(notes: Integers) -> Integers:
    """Whole notes are held out, since neighbours share their text, unless one holds the most."""
    largest = np.unique(notes, return_counts=True)[1].max(initial=0)
    return notes if 2 * largest <= len(notes) else np.arange(len(notes))


def held_out_loss(K: Floats, Y: Floats, w: Floats, groups: Integers, lam: float) -> float:
    """The log of the squared error, with each topic in units of its variance, plus the prior."""
    errors = rls.held_out(rls.invert(K, lam / w), Y, groups) - Y
    spread = w @ (Y - np.average(Y, axis=0, weights=w)) ** 2
    prior = (np.log2(lam / USUAL_LAMBDA) / _DOUBLINGS) ** 2 / len(Y)
    return float(np.log(np.mean(w @ errors**2 / spread)) + prior)


def lambda_by_error(K: Floats, Y: Floats, w: Floats, groups: Integers) -> float:
    """One λ for all topics, each of which must vary.

    The loss has one valley in practice, so the search walks down the grid in steps of two and
    then looks beside where it stopped. Single precision is enough to compare neighbours.
    """
    if Y.size == 0:
        return USUAL_LAMBDA
    single = K.astype(np.float32)

    @cache
    def loss(i: int) -> float:
        return held_out_loss(single, Y, w, groups, LAMBDAS[i]) if 0 <= i < len(LAMBDAS) else np.inf

    best = int(LAMBDAS.searchsorted(USUAL_LAMBDA))
    step = 2 if loss(best + 2) < loss(best) else -2
    while loss(best + step) < loss(best):
        best += step
    beside = best + 1 if loss(best + 2) < loss(best - 2) else best - 1
    return float(LAMBDAS[min(best, beside, key=loss)])


def lambdas_by_tau_b(K: Floats, Y: Floats, first: Floats, w: Floats, answers: Integers) -> Floats:
    """The paper's: for each topic, the λ with the best τ_b of thresholded leave-one-out scores.

    `first` holds the scores that the model starts from, before it has seen Y.
    """
    lambdas = np.ones(Y.shape[1])
    if len(Y) == 0:
        return lambdas
    spectrum = rls.decompose(K, w)
    for t, (y, m) in enumerate(zip(Y.T, first.T, strict=True)):
        scores = m[:, None] + rls.leave_one_out(spectrum, y - m, LAMBDAS)
        # With few labels many λ reach the same τ_b. In this order the least squared error wins
        # the tie, which keeps scores on the scale of the ranks, where selection looks for them.
        by_error = np.argsort(w @ (scores - y[:, None]) ** 2, kind="stable")
        taus = {
            i: found[1] for i in by_error if (found := best_thresholds(scores[:, i], y, answers))
        }
        if taus:
            lambdas[t] = LAMBDAS[max(taus, key=taus.__getitem__)]
    return lambdas

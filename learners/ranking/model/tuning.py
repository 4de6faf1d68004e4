"""Choosing λ, and the weights of the wider context, from held-out scores."""

from functools import cache

import numpy as np
from scipy.sparse import csr_array

from learners.ranking.inputs import Answered, Floats, Integers
from learners.ranking.model import rls
from learners.ranking.model.fits import asked_alike, part_of
from learners.ranking.model.thresholds import best_thresholds

LAMBDAS = 2.0 ** np.arange(-6, 6)
USUAL_LAMBDA = 0.25
# A few answers say little about λ, so it has a normal prior this many doublings wide.
_DOUBLINGS = 2
CONTEXT_WEIGHTS = (0.25, 0.5, 1.0)
# Context must lower the loss by this over the number of phrases. AIC would ask for 2, but the
# errors within a note go together.
_CONTEXT_COST = 8


def note_groups(notes: Integers) -> Integers:
    """Group phrases by note, since neighbours share their text, unless one note holds the most."""
    largest = np.unique(notes, return_counts=True)[1].max(initial=0)
    return notes if 2 * largest <= len(notes) else np.arange(len(notes))


def held_out_loss(K: Floats, sample: Answered, first: Floats, notes: Integers, lam: float) -> float:
    """Compute the log of the squared error, each topic in units of its variance, plus the prior.

    `first` holds the scores that the model starts from. Topics that never vary have no say.
    """
    shares, counts = [], []
    for topics, places in asked_alike(sample):
        if len(topics := topics[sample.varies[topics]]):
            Y, w = (
                (sample.targets - first)[np.ix_(places, topics)],
                sample.weights[places, topics[0]],
            )
            G = rls.invert(part_of(K, places), lam / w)
            errors = rls.held_out(G, Y, note_groups(notes[places])) - Y
            shares += list(w @ errors**2 / (w @ (Y - np.average(Y, axis=0, weights=w)) ** 2))
            counts += [len(places)] * len(topics)
    prior = (np.log2(lam / USUAL_LAMBDA) / _DOUBLINGS) ** 2 / max(counts)
    return float(np.log(np.average(shares, weights=counts)) + prior)


def context_by_error(
    K: Floats, blocks: list[csr_array], sample: Answered, first: Floats, notes: Integers
) -> list[float]:
    """Weigh each further block of X. In turn, each weight rises from 0 while the loss falls."""
    weights = [0.0] * len(blocks)
    if not sample.varies.any():
        return weights
    K = K.astype(np.float32)
    lam = lambda_by_error(K, sample, first, notes)
    least = held_out_loss(K, sample, first, notes, lam)
    for b, block in enumerate(blocks):
        more, best, lowest = rls.gram(block, block).astype(np.float32), 0.0, least
        for weight in CONTEXT_WEIGHTS:
            if (loss := held_out_loss(K + weight**2 * more, sample, first, notes, lam)) >= lowest:
                break
            best, lowest = weight, loss
        if lowest < least - _CONTEXT_COST / len(sample):
            K += best**2 * more
            weights[b], least = best, lowest
    return weights


def lambda_by_error(K: Floats, sample: Answered, first: Floats, notes: Integers) -> float:
    """Choose one λ for all topics.

    The loss has one valley in practice, so the search walks down the grid in steps of two and
    then looks beside where it stopped. Single precision is enough to compare neighbours.
    """
    if not sample.varies.any():
        return USUAL_LAMBDA
    single = K.astype(np.float32, copy=False)

    @cache
    def loss(i: int) -> float:
        inside = 0 <= i < len(LAMBDAS)
        return held_out_loss(single, sample, first, notes, LAMBDAS[i]) if inside else np.inf

    best = int(LAMBDAS.searchsorted(USUAL_LAMBDA))
    step = 2 if loss(best + 2) < loss(best) else -2
    while loss(best + step) < loss(best):
        best += step
    beside = best + 1 if loss(best + 2) < loss(best - 2) else best - 1
    return float(LAMBDAS[min(best, beside, key=loss)])


def lambdas_by_tau_b(K: Floats, sample: Answered, first: Floats) -> Floats:
    """Choose each topic's λ as the paper does, by τ_b of thresholded leave-one-out scores."""
    lambdas = np.ones(first.shape[1])
    for topics, places in asked_alike(sample):
        if len(places):
            asked = sample.take(places)
            spectrum = rls.decompose(part_of(K, places), asked.weights[:, topics[0]])
            for t in topics:
                y, answers = asked.targets[:, t], asked.answers[:, t]
                lambdas[t] = _best_lambda(spectrum, y, first[places, t], answers)
    return lambdas


def _best_lambda(spectrum: rls.Spectrum, y: Floats, m: Floats, answers: Integers) -> float:
    scores = m[:, None] + rls.leave_one_out(spectrum, y - m, LAMBDAS)
    # With few labels many λ reach the same τ_b. In this order the least squared error wins the
    # tie, which keeps scores on the scale of the ranks, where selection looks for them.
    by_error = np.argsort(answers @ (scores - y[:, None]) ** 2, kind="stable")
    taus = {i: found[1] for i in by_error if (found := best_thresholds(scores[:, i], y, answers))}
    return float(LAMBDAS[max(taus, key=taus.__getitem__)]) if taus else 1.0

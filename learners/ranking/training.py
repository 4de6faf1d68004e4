"""Training: λ and thresholds per topic by leave-one-out, then the weights."""

from dataclasses import dataclass

import numpy as np

from learners.errors import WardrankError
from learners.languages import LANGUAGES, Language
from learners.ranking import rls
from learners.ranking.features import DEFAULT_RECIPE, RECIPES, vectorise
from learners.ranking.passages import Floats, Integers, Labelled
from learners.ranking.ranker import Ranker
from learners.ranking.thresholds import best_thresholds

LAMBDAS = 2.0 ** np.arange(-6, 6)


@dataclass(frozen=True, eq=False)
class _Tuning:
    lam: float
    thresholds: Floats
    tau_b: float | None


# For a topic in which leave-one-out finds nothing: scores are rounded to the nearest rank.
_UNTUNED = _Tuning(1.0, np.array([0.5, 1.5, 2.5]), None)


def train_ranker(labelled: Labelled, language: Language, recipe: str = DEFAULT_RECIPE) -> Ranker:
    """Raises WardrankError when there is nothing to learn from."""
    if recipe not in RECIPES:
        raise WardrankError(f"There is no recipe '{recipe}'. Choose from: {', '.join(RECIPES)}.")
    if language not in LANGUAGES:
        raise WardrankError(
            f"There is no language '{language}'. Choose from: {', '.join(LANGUAGES)}."
        )
    if len(labelled.passages) == 0:
        raise WardrankError("There is nothing to learn from: no phrase has been labelled.")
    varies = np.ptp(labelled.targets, axis=0) > 0
    if not varies.any():
        raise WardrankError(
            "There is nothing to learn from: in each topic, every phrase has the same rank. "
            "The ranker needs phrases that were ticked and phrases that were not."
        )

    X, terms = vectorise(labelled.passages, language, recipe)
    w = labelled.weights
    # The paper's model has no intercept, so it cannot fit a constant other than 0 by itself.
    constants = np.where(varies, 0.0, labelled.targets[0])
    Y = labelled.targets - constants

    sample = rls.dense_sample(len(w))
    spectrum = rls.decompose(X[sample], w[sample])
    tunings = [_tune(spectrum, y, labelled.answers[sample]) for y in Y[sample].T]
    lambdas = np.array([tuning.lam for tuning in tunings])
    if len(sample) == len(w):
        weights = X.T @ rls.dual_weights(spectrum, Y, lambdas)
    else:
        weights = rls.solve_iteratively(X, w, Y, lambdas)

    return Ranker(
        topics=tuple(labelled.topics),
        language=language,
        recipe=recipe,
        terms=terms,
        weights=weights,
        constants=constants,
        lambdas=lambdas,
        thresholds=np.array([tuning.thresholds for tuning in tunings]),
        loo_tau_b=tuple(tuning.tau_b for tuning in tunings),
    )


def _tune(spectrum: rls.Spectrum, y: Floats, answers: Integers) -> _Tuning:
    held_out = rls.leave_one_out(spectrum, y, LAMBDAS)
    # With few labels many λ reach the same τ_b. In this order the least squared error wins the
    # tie, which keeps scores on the scale of the ranks, where selection looks for 1.5.
    by_error = np.argsort(answers @ (held_out - y[:, None]) ** 2, kind="stable")
    tunings = [
        _Tuning(float(LAMBDAS[i]), *found)
        for i in by_error
        if (found := best_thresholds(held_out[:, i], y, answers))
    ]
    return max(tunings, key=lambda tuning: tuning.tau_b or 0.0, default=_UNTUNED)

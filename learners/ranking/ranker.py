"""A trained ranker."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from scipy.sparse import csr_array

from learners.languages import Language
from learners.ranking.features import vectorise
from learners.ranking.passages import Floats, Integers, Passage
from learners.ranking.thresholds import apply_thresholds


@dataclass(frozen=True, eq=False)
class Ranker:
    """One linear model per topic.

    Attributes:
        terms: The stems seen in training. They are patient text, so `repr` leaves them out.
        weights: Terms × topics.
        constants: The score of a topic whose targets never varied; 0 for the others.
        lambdas: Each topic's λ.
        thresholds: Topics × 3, ascending. Infinite where no score leads to the ranks beyond.
        loo_tau_b: Each topic's leave-one-out τ_b, or None where no thresholds made it positive.
            It is the figure that tuning maximised, so it flatters the model.
    """

    topics: tuple[str, ...]
    language: Language
    recipe: str
    terms: tuple[str, ...] = field(repr=False)
    weights: Floats = field(repr=False)
    constants: Floats
    lambdas: Floats
    thresholds: Floats
    loo_tau_b: tuple[float | None, ...]

    def features(self, passages: Sequence[Passage]) -> csr_array:
        """A row per phrase. Columns past `terms` mean something only within one call."""
        return vectorise(passages, self.language, self.recipe, self.terms)[0]

    def score_features(self, X: csr_array) -> Floats:
        scores: Floats = X[:, : len(self.terms)] @ self.weights + self.constants
        return scores

    def score(self, passages: Sequence[Passage]) -> Floats:
        """Phrases × topics."""
        return self.score_features(self.features(passages))

    def rank(self, scores: Floats) -> Integers:
        """Ranks from 0 to 3 for scores of phrases × topics."""
        return apply_thresholds(scores, self.thresholds)

"""A ranker that takes in answers as they arrive.

A full search takes the IDF from the labelled phrases, chooses λ and inverts the kernel. Between
searches the IDF and λ stand still, and G follows the answers. The letters are those of `rls`.
"""

from dataclasses import dataclass
from itertools import compress

import numpy as np
from scipy.sparse import csr_array, vstack

from learners.ranking import features, rls, tuning
from learners.ranking.corpus import Corpus
from learners.ranking.encoder import Encoder
from learners.ranking.features import Weighting, Weights
from learners.ranking.fits import Fit, followed_fits, fresh_fits
from learners.ranking.inputs import Answered, Floats, Integers
from learners.ranking.prior import example_weights, fade
from learners.ranking.ranker import Ranker
from learners.ranking.thresholds import ROUNDING, best_thresholds, matched_thresholds

# G takes time in n³ and memory in n². Past this many phrases, a sample stands in for them.
DENSE_LIMIT = 5000
# Up to this many phrases, a full search costs too little to put off.
ALWAYS_SEARCH = 200
SEARCH_AFTER_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class Search:
    """What a full search settles."""

    answered: Answered
    counts: Integers
    holding: Floats
    weighting: Weighting
    lambdas: Floats
    examples: Weights
    example_scores: Floats


class Learner:
    """Call `learn` before anything else.

    Attributes:
        answered: All that it has learned from.
        sample: The phrases in the `fits`: all, up to `DENSE_LIMIT`.
        X: The sample's rows.
        held_out: The sample's scores, from models that did not see each phrase's note. The
            `paper` recipe leaves out one phrase at a time. NaN where a topic was not asked about.
    """

    answered: Answered
    search: Search
    sample: Answered
    X: csr_array
    fits: list[Fit]
    held_out: Floats
    thresholds: Floats
    weights: Weights

    def __init__(self, corpus: Corpus, topics: tuple[str, ...], encoder: Encoder | None = None):
        self.corpus, self.topics, self.encoder = corpus, topics, encoder
        self._lots = np.random.default_rng(0).random(len(corpus))
        self._A: Floats | None = None

    def afresh(self) -> "Learner":
        """One that has read the same, and seen no answer."""
        return Learner(self.corpus, self.topics, self.encoder)

    def learn(self, answered: Answered, *, search: bool | None = None) -> bool:
        """Take all the answers as they now stand, and say whether anything changed.

        `search` forces or forbids a full search, which otherwise comes when it is due.
        """
        if self._A is None:
            search = True
        elif not search and answered.changes_since(self.answered) == 0:
            return False
        elif search is None:
            earlier = self.search.answered
            due = answered.changes_since(earlier) >= SEARCH_AFTER_SHARE * len(earlier)
            search = due or len(answered) <= ALWAYS_SEARCH
        # The lowest lots are a uniform sample that changes little as phrases are added.
        sample = answered.take(np.sort(self._lots[answered.rows].argsort()[:DENSE_LIMIT]))
        if search:
            self._search(answered, sample)
        else:
            self._follow(sample)
        self._solve(answered)
        return True

    @property
    def nbytes(self) -> int:
        """Of its large arrays."""
        return self.corpus.vectors.nbytes + sum(fit.G.nbytes for fit in self.fits)

    def features(self, rows: Integers) -> csr_array:
        return features.features(self.corpus, self.search.weighting, rows)

    def scores(self) -> Floats:
        """Every row of the corpus × topics."""
        return features.score(self.corpus, self.search.weighting, self.weights)

    def score_other(self, other: Corpus) -> Floats:
        """What `ranker` would give phrases that it must not learn from, without building it."""
        corpus, search, weights = self.corpus, self.search, self.weights
        by_term = features.term_weights(corpus.T, search.weighting.D, weights.C)
        return weights.intercepts + features.score_elsewhere(
            other, corpus.terms, search.holding, len(search.answered), by_term, weights.encoded
        )

    def weightiest_words(self, count: int) -> list[list[tuple[str, float]]]:
        """For each topic, the words of answered phrases that add the most, each as a phrase."""
        corpus, D = self.corpus, self.search.weighting.D
        seen = np.flatnonzero(features.count_words(corpus, self.answered.rows))
        seen = seen[[corpus.words[i].isalpha() for i in seen]]
        by_term = features.term_weights(corpus.T, D, self.weights.C)[:, : len(self.topics)]
        T = corpus.T[seen]
        s = features.scales(corpus.recipe, T.power(2) @ D**2, len(self.search.answered))
        return [
            [
                (corpus.words[seen[i]], float(adds[i]))
                for i in (-adds).argsort()[:count]
                if adds[i] > 0
            ]
            for adds in (s[:, None] * (T @ by_term)).T
        ]

    def ranker(self) -> Ranker:
        """The model by itself. It holds only the words of answered passages and of examples."""
        corpus, C, counts = self.corpus, self.weights.C, self.search.counts
        used = np.flatnonzero(C.any(axis=(1, 2)) | (counts > 0)).tolist()
        used.sort(key=corpus.words.__getitem__)
        return Ranker(
            topics=self.topics,
            language=corpus.language,
            recipe=corpus.recipe.name,
            encoder=self.encoder.name if self.encoder else None,
            vocabulary_alone=tuple(
                compress(self.topics, corpus.has_examples & (self.answered.phrases == 0))
            ),
            in_context=bool(corpus.texts[self.answered.rows, 1:].any()),
            phrases=len(self.search.answered),
            words=tuple(corpus.words[i] for i in used),
            counts=counts[used],
            coefficients=C[used],
            encoded=self.weights.encoded,
            probe=self.encoder.probe if self.encoder else np.zeros(0),
            intercepts=self.weights.intercepts,
            lambdas=self.search.lambdas,
            thresholds=self.thresholds,
        )

    def _search(self, answered: Answered, sample: Answered) -> None:
        corpus, topics = self.corpus, len(self.topics)
        self.fits = []
        counts = features.count_words(corpus, answered.rows)
        holding = features.term_counts(corpus.T, counts)
        weighting = features.weigh(corpus, holding, len(answered))
        examples = example_weights(corpus, weighting, topics)
        example_scores = (
            features.score(corpus, weighting, examples)
            if any(corpus.examples)
            else np.zeros((len(corpus), topics))
        )
        X = features.features(corpus, weighting, sample.rows)
        K, first = rls.gram(X, X), fade(answered.phrases) * example_scores[sample.rows]
        if corpus.recipe.tuning == "tau_b":
            lambdas = tuning.lambdas_by_tau_b(K, sample, first)
        else:
            notes = corpus.notes[sample.rows]
            lambdas = np.full(topics, tuning.lambda_by_error(K, sample, first, notes))
        self.search = Search(
            answered, counts, holding, weighting, lambdas, examples, example_scores
        )
        self.sample, self.X, self.fits = sample, X, fresh_fits(K, sample, lambdas)

    def _follow(self, wanted: Answered) -> None:
        stays = np.isin(self.sample.rows, wanted.rows)
        new = wanted.rows[~np.isin(wanted.rows, self.sample.rows)]
        sample = wanted.take(wanted.places_of(np.concatenate([self.sample.rows[stays], new])))
        X = self.X if stays.all() else self.X[np.flatnonzero(stays)]
        if len(new):
            X = vstack([X, self.features(new)], format="csr")
        self.fits = followed_fits(self.fits, self.sample, sample, X, self.search.lambdas)
        self.sample, self.X = sample, X

    def _solve(self, answered: Answered) -> None:
        sample, search, left = self.sample, self.search, fade(answered.phrases)
        # A topic with nothing else to go by scores its one target, even with no intercept.
        informed = answered.varies | self.corpus.has_examples
        constants = np.where(informed, 0.0, answered.targets.max(axis=0, initial=0))
        first = constants + left * search.example_scores[sample.rows]
        Y = sample.targets - first
        A, self.held_out = np.zeros_like(Y), np.full_like(Y, np.nan)
        for fit in self.fits:
            own, groups = fit.cells, self._groups(sample.rows[fit.places])
            A[own] = fit.G @ Y[own]
            self.held_out[own] = first[own] + rls.held_out(fit.G, Y[own], groups)

        fitted = sample
        if len(sample) < len(answered):
            first = constants + left * search.example_scores[answered.rows]
            fitted, A = answered, self._solve_all(answered, answered.targets - first)
        learned = features.primal(self.corpus, search.weighting, fitted.rows, A)
        self.weights = Weights(
            learned.C + left * search.examples.C,
            learned.encoded,
            learned.intercepts + constants,
        )
        self.answered, self._A = answered, A[fitted.places_of(answered.rows)]
        self.thresholds = np.array([self._thresholds(t) for t in range(len(self.topics))])

    def _solve_all(self, answered: Answered, Y: Floats) -> Floats:
        X, A = self.features(answered.rows), np.zeros_like(Y)
        if self._A is not None:
            _, now, then = np.intersect1d(answered.rows, self.answered.rows, return_indices=True)
            A[now] = self._A[then] * answered.asked[now]
        for t, lam in enumerate(self.search.lambdas):
            if (own := answered.asked[:, t]).any():
                noise = lam / answered.weights[own, t]
                A[own, t] = rls.solve_iteratively(X[own], noise, Y[own, t], A[own, t])
        return A

    def _groups(self, rows: Integers) -> Integers:
        by_note = self.corpus.recipe.tuning == "error"
        return tuning.note_groups(self.corpus.notes[rows]) if by_note else rows

    def _thresholds(self, t: int) -> Floats:
        sample, own = self.sample, self.sample.asked[:, t]
        scores, y = self.held_out[own, t], sample.targets[own, t]
        if self.corpus.recipe.tuning == "error" or len(y) == 0:
            return matched_thresholds(scores, y, sample.weights[own, t])
        found = best_thresholds(scores, y, sample.answers[own, t])
        return found[0] if found else ROUNDING

"""A ranker that takes in answers as they arrive.

A full search takes the IDF from the labelled phrases, chooses λ and inverts the kernel. Between
searches the IDF and λ stand still, and G follows the answers. The letters are those of `rls`.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, vstack

from learners.ranking import features, rls, tuning
from learners.ranking.corpus import Corpus
from learners.ranking.encoder import Encoder
from learners.ranking.features import Weighting, Weights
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
        sample: The phrases in G, in its order: all, up to `DENSE_LIMIT`.
        X: The sample's rows.
        G: One for each distinct λ.
        held_out: The sample's scores, from models that did not see each phrase's note. The
            `paper` recipe leaves out one phrase at a time.
    """

    answered: Answered
    search: Search
    sample: Answered
    X: csr_array
    G: dict[float, Floats]
    held_out: Floats
    thresholds: Floats
    weights: Weights

    def __init__(self, corpus: Corpus, topics: tuple[str, ...], encoder: Encoder | None = None):
        self.corpus, self.topics, self.encoder = corpus, topics, encoder
        self._lots = np.random.default_rng(0).random(len(corpus))
        self._A: Floats | None = None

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

    def _first_scores(self, rows: Integers, phrases: int) -> Floats:
        """What the model starts from at so many answered phrases: the faded examples."""
        return fade(phrases) * self.search.example_scores[rows]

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
        self.G = {}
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
        K, Y, w = rls.gram(X, X), sample.targets, sample.weights
        first = fade(len(answered)) * example_scores[sample.rows]
        if corpus.recipe.tuning == "tau_b":
            lambdas = tuning.lambdas_by_tau_b(K, Y, first, w, sample.answers)
        else:
            rest, groups = (Y - first)[:, sample.varies], self._groups(sample)
            lambdas = np.full(topics, tuning.lambda_by_error(K, rest, w, groups))
        self.search = Search(
            answered, counts, holding, weighting, lambdas, examples, example_scores
        )
        self.sample, self.X = sample, X
        self.G = {lam: rls.invert(K, lam / w) for lam in set(lambdas.tolist())}

    def _follow(self, wanted: Answered) -> None:
        stays = np.isin(self.sample.rows, wanted.rows)
        gone, new = np.flatnonzero(~stays), wanted.rows[~np.isin(wanted.rows, self.sample.rows)]
        sample = wanted.take(wanted.places_of(np.concatenate([self.sample.rows[stays], new])))
        n, w = int(stays.sum()), sample.weights
        noisier = 1 / w[:n] - 1 / self.sample.weights[stays]
        reweighed = np.flatnonzero(noisier)

        X = self.X[np.flatnonzero(stays)] if len(gone) else self.X
        if len(new):
            Z = self.features(new)
            X = vstack([X, Z], format="csr")
            k = rls.gram(X, Z)
        for lam, G in self.G.items():
            if len(gone):
                G = rls.without_rows(G, gone)
            if len(reweighed):
                G = rls.with_more_noise(G, reweighed, lam * noisier[reweighed])
            if len(new):
                G = rls.with_rows(G, k[:n], k[n:] + np.diag(lam / w[n:]))
            self.G[lam] = G
        self.sample, self.X = sample, X

    def _solve(self, answered: Answered) -> None:
        sample, search = self.sample, self.search
        # A topic whose targets never varied scores that constant, even with no intercept.
        constants = np.where(answered.varies, 0.0, answered.targets[:1].sum(axis=0))
        first = constants + self._first_scores(sample.rows, len(answered))
        Y, groups = sample.targets - first, self._groups(sample)
        A, self.held_out = np.empty_like(Y), np.empty_like(Y)
        for lam, G in self.G.items():
            own = search.lambdas == lam
            A[:, own] = G @ Y[:, own]
            self.held_out[:, own] = first[:, own] + rls.held_out(G, Y[:, own], groups)
        self.thresholds = np.array(list(map(self._thresholds, self.held_out.T, sample.targets.T)))

        fitted = sample
        if len(sample) < len(answered):
            fitted, A = answered, self._solve_all(answered, constants)
        learned = features.primal(self.corpus, search.weighting, fitted.rows, A)
        self.weights = Weights(
            learned.C + fade(len(answered)) * search.examples.C,
            learned.encoded,
            learned.intercepts + constants,
        )
        self.answered, self._A = answered, A[fitted.places_of(answered.rows)]

    def _solve_all(self, answered: Answered, constants: Floats) -> Floats:
        X, w = self.features(answered.rows), answered.weights
        Y = answered.targets - constants - self._first_scores(answered.rows, len(answered))
        A = np.zeros_like(Y)
        if self._A is not None:
            _, now, then = np.intersect1d(answered.rows, self.answered.rows, return_indices=True)
            A[now] = self._A[then]
        for t, lam in enumerate(self.search.lambdas):
            A[:, t] = rls.solve_iteratively(X, lam / w, Y[:, t], A[:, t])
        return A

    def _groups(self, sample: Answered) -> Integers:
        by_note = self.corpus.recipe.tuning == "error"
        return tuning.note_groups(self.corpus.notes[sample.rows]) if by_note else sample.rows

    def _thresholds(self, scores: Floats, y: Floats) -> Floats:
        if self.corpus.recipe.tuning == "error" or len(y) == 0:
            return matched_thresholds(scores, y, self.sample.weights)
        found = best_thresholds(scores, y, self.sample.answers)
        return found[0] if found else ROUNDING

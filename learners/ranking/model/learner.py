"""A ranker that takes in answers as they arrive.

A full search takes the IDF from the labelled phrases, chooses λ and the weights of the wider
context, and inverts the kernel. Between searches those stand still, and G follows the answers.
Where there is a first model, the IDF is its own throughout. The letters are those of `rls`.
"""

from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
from scipy.sparse import csr_array, vstack

from learners.familiarity import usual_unknown
from learners.ranking.inputs import Answered, Flags, Floats, Integers, Passage
from learners.ranking.model import features, growth, rls, tuning
from learners.ranking.model.corpus import Corpus, read_corpus
from learners.ranking.model.encoder import Encoder
from learners.ranking.model.features import NEAR_ROLES, Context, Weighting, Weights
from learners.ranking.model.fits import Fit, followed_fits, fresh_fits
from learners.ranking.model.prior import (
    FEWEST_FOR_THRESHOLDS,
    FEWEST_NOTES,
    WORD_THRESHOLDS,
    Prior,
    fade,
    learn_prior,
)
from learners.ranking.model.ranker import Ranker
from learners.ranking.model.thresholds import (
    ROUNDING,
    best_thresholds,
    calibrated,
    matched_thresholds,
)

# G takes time in n³ and memory in n². Past this many phrases, a sample stands in for them.
DENSE_LIMIT = 5000
# Each weight of the context that is tried costs an inversion, so no more phrases choose them.
CONTEXT_LIMIT = 1200
# Up to this many phrases, a full search costs too little to put off.
ALWAYS_SEARCH = 200
SEARCH_AFTER_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class Search:
    """What a full search settles."""

    answered: Answered
    weighting: Weighting
    lambdas: Floats


class Learner:
    """Call `learn` before anything else.

    Attributes:
        drawn: The rows that are a random sample of all phrases, and `share` how large a one.
        answered: All that it has learned from.
        sample: The phrases in the `fits`: all, up to `DENSE_LIMIT`.
        X: The sample's rows, for each of the corpus's `readings`.
        held_out: The sample's scores, from models that did not see each phrase's note. The
            `paper` recipe leaves out one phrase at a time. NaN where a topic was not asked about.
    """

    answered: Answered
    search: Search
    sample: Answered
    X: dict[bool, csr_array]
    fits: list[Fit]
    held_out: Floats
    thresholds: Floats
    weights: Weights

    def __init__(self, corpus: Corpus, topics: tuple[str, ...], encoder: Encoder | None = None):
        self.corpus, self.topics, self.encoder = corpus, topics, encoder
        self._lots = np.random.default_rng(0).random(len(corpus))
        self.drawn: Flags = np.ones(len(corpus), dtype=bool)
        self.share = 1.0
        self._A: Floats | None = None
        self._scores: Floats | None = None
        self.prior: Prior | None = learn_prior(corpus) if corpus.has_examples.any() else None

    def afresh(self) -> "Learner":
        """Make a learner that has read the same, and seen no answer."""
        fresh = copy(self)
        fresh._A = None
        return fresh

    def extend(self, more: Corpus, drawn: Flags) -> None:
        """Add rows from `read`, with their vectors. The model stays as it is."""
        new = len(self.corpus) + np.arange(len(more))
        corpus = self.corpus = growth.joined(self.corpus, more)
        self._lots = np.random.default_rng(0).random(len(corpus))
        self.drawn, self._scores = np.append(self.drawn, drawn), None
        if self.prior:
            self.prior = growth.grown_prior(self.prior, corpus, new)
        if self._A is not None:
            weighting = self.search.weighting
            self.search = replace(
                self.search,
                weighting=replace(self.prior.weighting, context=weighting.context)
                if self.prior
                else growth.grown_weighting(weighting, corpus, new),
            )
            self.weights = growth.grown_weights(self.weights, corpus)
            self.X = self.features(self.sample.rows)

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

    def prior_scores(self, rows: Integers) -> Floats:
        """Give the first model's scores of these rows, before any fading."""
        return self.prior.scores[rows] if self.prior else np.zeros((len(rows), len(self.topics)))

    def features(self, rows: Integers) -> dict[bool, csr_array]:
        """Build these rows of X, for each of the corpus's `readings`."""
        return _features(self.corpus, self.search.weighting, rows)

    def scores(self) -> Floats:
        """Score every row of the corpus × topics."""
        if self._scores is None:
            self._scores = features.score(self.corpus, self.search.weighting, self.weights)
        return self._scores

    def read(self, passages: Iterable[Passage]) -> Corpus:
        """Read phrases that it must not learn from, for `score_other`. They get no vectors."""
        like = self.corpus
        return read_corpus(
            passages, like.language, like.recipe, like.examples, present=like.present.tolist()
        )

    def score_other(self, other: Corpus) -> Floats:
        """Score another corpus as `ranker` would, without building it."""
        if other.examples != self.corpus.examples:
            raise ValueError("Expected a corpus from `read`.")
        weighting = self.search.weighting
        return features.score_elsewhere(
            other,
            self.corpus.column_of,
            weighting.holding,
            weighting.phrases,
            self._by_term(),
            self.weights,
        )

    def _by_term(self) -> Floats:
        corpus = self.corpus
        return features.term_weights(
            corpus.T, self.search.weighting.D, corpus.is_stem, self.weights.C
        )

    def weightiest_words(self, count: int) -> list[list[tuple[str, float]]]:
        """List for each topic the words of answered phrases that add the most, each as a phrase."""
        corpus = self.corpus
        seen = np.flatnonzero(features.count_words(corpus, self.answered.rows))
        seen = seen[[corpus.words[i].isalpha() for i in seen]]
        # Reading every word again is slow, and its terms' weights tell which ones stand a chance.
        roughly = corpus.T[seen] @ self._by_term()[:, 0]
        words = [corpus.words[i] for i in np.unique(seen[(-roughly).argsort(axis=0)[: 20 * count]])]
        alone = self.read(map(Passage, ["", *words]))
        no_vectors = np.zeros((len(alone), corpus.vectors.shape[1]))
        scores = self.score_other(replace(alone, vectors=no_vectors))
        return [
            [(words[i], float(adds[i])) for i in (-adds).argsort()[:count] if adds[i] > 0]
            for adds in (scores[1:] - scores[0]).T
        ]

    def ranker(self) -> Ranker:
        """Build the bare model. Of unanswered phrases it holds only the first model's words."""
        corpus, weighting = self.corpus, self.search.weighting
        C, counts = self.weights.C, weighting.counts
        used = np.flatnonzero(C.any(axis=(1, 2)) | (counts > 0)).tolist()
        used.sort(key=corpus.words.__getitem__)
        unanswered = self.answered.phrases == 0
        return Ranker(
            topics=self.topics,
            language=corpus.language,
            recipe=corpus.recipe.name,
            encoder=self.encoder.name if self.encoder else None,
            present=tuple(compress(self.topics, corpus.present)),
            vocabulary_alone=tuple(compress(self.topics, corpus.has_examples & unanswered)),
            untrained=tuple(compress(self.topics, ~corpus.has_examples & unanswered)),
            usual_unknown=self._usual_unknown(),
            in_context=bool(C[:, 1:NEAR_ROLES].any() and corpus.texts[:, 1:].any()),
            phrases=len(self.search.answered),
            counted=weighting.phrases,
            context=weighting.context,
            examples=corpus.examples,
            words=tuple(corpus.words[i] for i in used),
            counts=counts[used],
            coefficients=C[used],
            encoded=self.weights.encoded,
            placed=self.weights.placed,
            matched=self.weights.matched,
            probe=self.encoder.probe if self.encoder else np.zeros(0),
            intercepts=self.weights.intercepts,
            lambdas=self.search.lambdas,
            thresholds=self.thresholds,
        )

    def _usual_unknown(self) -> float | None:
        """From the phrases whose words the IDF counts, by note."""
        corpus, rows = self.corpus, self.corpus.sample if self.prior else self.search.answered.rows
        notes, note_of = np.unique(corpus.notes[rows], return_inverse=True)
        shape = len(notes), corpus.P.shape[0]
        counts = csr_array((np.ones(len(rows)), (note_of, corpus.texts[rows, 0])), shape) @ corpus.P
        words = [i for i in np.unique(counts.indices).tolist() if corpus.words[i].isalpha()]
        return usual_unknown(counts[:, words], FEWEST_NOTES if self.prior else 1)

    def _search(self, answered: Answered, sample: Answered) -> None:
        corpus = self.corpus
        self.fits = []
        weighting = (
            self.prior.weighting
            if self.prior
            else features.weigh(corpus, features.count_words(corpus, answered.rows), len(answered))
        )
        first = fade(answered.phrases) * self.prior_scores(sample.rows)
        weighting = replace(weighting, context=self._context(weighting, sample, first))
        X = _features(corpus, weighting, sample.rows)
        K = {present: rls.gram(rows, rows) for present, rows in X.items()}
        lambdas, notes = np.zeros(len(self.topics)), corpus.notes[sample.rows]
        for present, kernel in K.items():
            its = corpus.present == present
            lambdas[its] = (
                tuning.lambdas_by_tau_b(kernel, sample.about(its), first[:, its])
                if corpus.recipe.tuning == "tau_b"
                else tuning.lambda_by_error(kernel, sample.about(its), first[:, its], notes)
            )
        self.search = Search(answered, weighting, lambdas)
        self.sample, self.X, self.fits = sample, X, fresh_fits(K, sample, lambdas, corpus.present)

    def _context(self, weighting: Weighting, sample: Answered, first: Floats) -> Context:
        corpus = self.corpus
        if not corpus.wide[sample.rows].any():
            return Context()
        # Whole notes, since context is what their phrases share.
        lots = self._lots[corpus.notes[sample.rows]]
        some = np.sort(lots.argsort(kind="stable")[:CONTEXT_LIMIT])
        rows = sample.rows[some]
        # All topics share these weights. Any that count mentions choose them, as if alone.
        its = corpus.present == corpus.readings[0]
        X = features.features(corpus.read_as(corpus.readings[0]), weighting, rows)
        blocks = features.wider_blocks(corpus, weighting, rows)
        held = sample.take(some).about(its), first[some][:, its], corpus.notes[rows]
        return Context(*tuning.context_by_error(rls.gram(X, X), blocks, *held))

    def _follow(self, wanted: Answered) -> None:
        stays = np.isin(self.sample.rows, wanted.rows)
        new = wanted.rows[~np.isin(wanted.rows, self.sample.rows)]
        sample = wanted.take(wanted.places_of(np.concatenate([self.sample.rows[stays], new])))
        X = self.X
        if not stays.all():
            X = {present: rows[np.flatnonzero(stays)] for present, rows in X.items()}
        if len(new):
            more = self.features(new)
            X = {
                present: vstack([rows, more[present]], format="csr") for present, rows in X.items()
            }
        lambdas, present = self.search.lambdas, self.corpus.present
        self.fits = followed_fits(self.fits, self.sample, sample, X, lambdas, present)
        self.sample, self.X = sample, X

    def _solve(self, answered: Answered) -> None:
        sample, search, left = self.sample, self.search, fade(answered.phrases)
        # A topic with nothing else to go by scores its one target, even with no intercept.
        informed = answered.varies | self.corpus.has_examples
        constants = np.where(informed, 0.0, answered.targets.max(axis=0, initial=0))
        first = constants + left * self.prior_scores(sample.rows)
        Y = sample.targets - first
        A, self.held_out = np.zeros_like(Y), np.full_like(Y, np.nan)
        for fit in self.fits:
            cells, groups = fit.cells, self._groups(sample.rows[fit.places])
            A[cells] = fit.G @ Y[cells]
            self.held_out[cells] = first[cells] + rls.held_out(fit.G, Y[cells], groups)

        fitted = sample
        if len(sample) < len(answered):
            first = constants + left * self.prior_scores(answered.rows)
            fitted, A = answered, self._solve_all(answered, answered.targets - first)
        learned = features.primal(self.corpus, search.weighting, fitted.rows, A)
        learned = replace(learned, intercepts=learned.intercepts + constants)
        self.weights = learned.plus(self.prior.weights, left) if self.prior else learned
        self._scores = None
        self.answered, self._A = answered, A[fitted.places_of(answered.rows)]
        self.thresholds = np.array([self._thresholds(t) for t in range(len(self.topics))])

    def _solve_all(self, answered: Answered, Y: Floats) -> Floats:
        X, A = self.features(answered.rows), np.zeros_like(Y)
        if self._A is not None:
            _, now, then = np.intersect1d(answered.rows, self.answered.rows, return_indices=True)
            A[now] = self._A[then] * answered.asked[now]
        for t, lam in enumerate(self.search.lambdas):
            if (asked := answered.asked[:, t]).any():
                noise = lam / answered.weights[asked, t]
                rows = X[bool(self.corpus.present[t])][asked]
                A[asked, t] = rls.solve_iteratively(rows, noise, Y[asked, t], A[asked, t])
        return A

    def _groups(self, rows: Integers) -> Integers:
        by_note = self.corpus.recipe.tuning == "error"
        return tuning.note_groups(self.corpus.notes[rows]) if by_note else rows

    def _thresholds(self, t: int) -> Floats:
        sample, rows = self.sample, self.sample.asked[:, t]
        scores, y, w = self.held_out[rows, t], sample.targets[rows, t], sample.weights[rows, t]
        if self.corpus.recipe.tuning == "tau_b" and len(y):
            found = best_thresholds(scores, y, sample.answers[rows, t])
            return found[0] if found else ROUNDING
        varies = sample.varies[t]
        if self.corpus.has_examples[t] and (len(y) < FEWEST_FOR_THRESHOLDS or not varies):
            return WORD_THRESHOLDS
        matched = matched_thresholds(scores, y, w)
        asked = self.answered.rows[self.answered.asked[:, t]]
        unasked = self.drawn.copy()
        unasked[asked] = False
        if not varies or not unasked.any():
            return matched
        others = self.scores()[unasked, t]
        return calibrated(matched, scores, y, w, others, self.share * len(asked) / len(y))


def _features(corpus: Corpus, weighting: Weighting, rows: Integers) -> dict[bool, csr_array]:
    return {p: features.features(corpus.read_as(p), weighting, rows) for p in corpus.readings}

"""Phrases as sparse rows whose dot product is a recipe's kernel.

P holds the words of each text, T the terms of each word, and the diagonal D each term's IDF. A
text is its row v of PTD, scaled by

    s = gain / √(‖v‖² + pivot · u²)

where u is the IDF of a term that no labelled phrase holds. With the pivot 0 this is the cosine. A
larger one lets a telling word count nearly as much in a long phrase as in a short one.

A passage has three roles r: its text, its heading, and the sum of its two neighbours. Row i of Qᵣ
holds the words of passage i in role r, scaled by s. With the recipe's mixing matrix M, and the
encoder's vectors E,

    X = [ Σᵣ M₁ᵣ QᵣTD,  Σᵣ M₂ᵣ QᵣTD,  …,  encoding · E,  constant ]

A model with the dual weights A therefore needs only a coefficient per word, role and topic,

    Cᵣ = Σₛ (MᵀM)ᵣₛ QₛᵀA,    and scores the words of a passage by    Σᵣ QᵣTD · DTᵀCᵣ

so a pool is scored from its few words per phrase, and its own X is never formed.

The wider context adds three blocks to X, each at a weight c that the answers choose. Two are
further roles, the line and the phrases around, which use only the stems among the terms, at unit
length. They mix with no other role, so Cᵣ = cᵣ² QᵣᵀA. The third is a bell curve over the
phrase's place in its note.

A topic that counts only what is present has an X of its own, whose first role is the phrase with
its denied words apart. Those have terms of their own, so one D and one C serve both kinds.
"""

from dataclasses import dataclass
from functools import cache
from itertools import repeat
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, hstack

from learners.ranking.inputs import AROUND, Flags, Floats, Integers
from learners.ranking.model.corpus import PLACES, Corpus
from learners.ranking.model.recipes import Recipe

NEAR_ROLES, ROLES = 3, 5
BELLS = 11
_ROWS_AT_ONCE = 20_000
_BELL_WIDTH = 0.1
# The sum of the phrases around has about unit length after this.
_SPREAD = (2 * AROUND) ** 0.5
_MATCH_IN_HEADING, _MATCH_IN_NEIGHBOUR = 0.2, 0.1


class Context(NamedTuple):
    """c."""

    line: float = 0.0
    around: float = 0.0
    place: float = 0.0


@dataclass(frozen=True, eq=False)
class Weighting:
    """D for a corpus's terms, from the `counts` of its words in so many `phrases`.

    `s` scales its texts, and `unit` their stems.
    """

    counts: Integers
    phrases: int
    holding: Floats
    D: Floats
    s: Floats
    unit: Floats
    context: Context


@dataclass(frozen=True, eq=False)
class Weights:
    """A linear model, with topics along the last axis of each array.

    C is words × roles × topics. Then come the weights of E, of the bells, and of the match with a
    topic's own words.
    """

    C: Floats
    encoded: Floats
    placed: Floats
    matched: Floats
    intercepts: Floats

    def plus(self, other: "Weights", times: Floats) -> "Weights":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Weights(*(part + times * more for part, more in pairs))


def count_words(corpus: Corpus, rows: Integers) -> Integers:
    """How often the phrases themselves hold each word. A denied one counts in both spellings."""
    whole, divided = (
        np.bincount(corpus.P[texts[rows]].indices, minlength=len(corpus.words))
        for texts in (corpus.texts[:, 0], corpus.divided)
    )
    return np.maximum(whole, divided)


def idf(recipe: Recipe, holding: Floats, phrases: int) -> Floats:
    """Compute the IDF of terms that so many of the counted phrases hold."""
    rarity: Floats = 1 + np.log((1 + phrases) / (1 + np.minimum(holding, phrases)))
    return rarity**recipe.idf_power


def term_counts(T: csr_array, counts: Integers) -> Floats:
    """Sum the counts of the words that hold each term, so that a model need keep only words'."""
    holding: Floats = csr_array((np.ones(T.nnz), T.indices, T.indptr), T.shape).T @ counts
    return holding


def weigh(corpus: Corpus, counts: Integers, phrases: int) -> Weighting:
    holding = term_counts(corpus.T, counts)
    return Weighting(counts, phrases, holding, *_scaled(corpus, holding, phrases), Context())


def _scaled(corpus: Corpus, holding: Floats, phrases: int) -> tuple[Floats, Floats, Floats]:
    """D, s and unit."""
    D = idf(corpus.recipe, holding, phrases)
    examples = *corpus.example_texts, *corpus.divided_examples
    near = np.concatenate([corpus.texts.ravel(), corpus.divided, *examples]).astype(int)
    s = scales(corpus.recipe, _squares(corpus, D, near), phrases)
    length = np.sqrt(_squares(corpus, D * corpus.is_stem, corpus.wide.ravel()))
    return D, s, np.divide(1, length, np.zeros_like(length), where=length > 0)


def _squares(corpus: Corpus, D: Floats, wanted: Integers) -> Floats:
    """‖v‖² of the wanted texts, and 0 for the others."""
    squares = np.zeros(corpus.P.shape[0])
    if not wanted.any():
        return squares  # The first text is the empty one.
    TD, texts = _times(corpus.T, D), np.flatnonzero(np.bincount(wanted))
    for start in range(0, len(texts), _ROWS_AT_ONCE):
        some = texts[start : start + _ROWS_AT_ONCE]
        v = corpus.P[some] @ TD
        v.data **= 2
        squares[some] = v.sum(axis=1)
    return squares


def _times(T: csr_array, D: Floats) -> csr_array:
    TD = T.copy()
    TD.data *= D[TD.indices]
    TD.eliminate_zeros()
    return TD


def scales(recipe: Recipe, squares: Floats, phrases: int) -> Floats:
    """Compute s from ‖v‖²."""
    u = idf(recipe, np.zeros(1), phrases)
    length = np.sqrt(squares + recipe.pivot * u**2)
    s: Floats = np.divide(recipe.gain, length, np.zeros_like(length), where=length > 0)
    return s


def features(corpus: Corpus, weighting: Weighting, rows: Integers) -> csr_array:
    """Build X for these rows."""
    recipe, Q = corpus.recipe, _near_roles(corpus, weighting, rows)
    blocks = [
        _times(sum(m * Q_r for m, Q_r in zip(M_b, Q, strict=True) if m) @ corpus.T, weighting.D)
        for M_b in recipe.mixing
    ]
    if any(weighting.context):
        wider = zip(weighting.context, wider_blocks(corpus, weighting, rows), strict=True)
        blocks += [c * block for c, block in wider if c]
    E = corpus.vectors[rows].astype(float)
    rest = np.column_stack([recipe.encoding * E, np.full(len(rows), recipe.constant)])
    return hstack([*blocks, csr_array(rest)], format="csr")


def wider_blocks(corpus: Corpus, weighting: Weighting, rows: Integers) -> list[csr_array]:
    """Build the wider context's blocks of X in the order of `Context`, each at the weight 1."""
    D = weighting.D * corpus.is_stem
    stems = [_times(Q_r @ corpus.T, D) for Q_r in _wider_roles(corpus, weighting, rows)]
    return [*stems, csr_array(_bells()[corpus.places[rows]])]


def matches(corpus: Corpus) -> Floats:
    """Match rows × topics, from 0 to 1. Context counts as far as the phrase does not match."""
    phrase = corpus.of_phrases(corpus.matches)
    heading, before, after = (corpus.matches.take(part, axis=0) for part in corpus.texts.T[1:])
    near = _MATCH_IN_HEADING * heading + _MATCH_IN_NEIGHBOUR * (before + after)
    return np.asarray(phrase + (1 - phrase) * near)


def primal(corpus: Corpus, weighting: Weighting, rows: Integers, A: Floats) -> Weights:
    """Build the model that scores a row x of X by x · XᵀA."""
    recipe, M, c = corpus.recipe, np.array(corpus.recipe.mixing), weighting.context
    C = np.zeros((len(corpus.words), ROLES, A.shape[1]))
    QA = np.stack([Q_r.T @ A for Q_r in _near_roles(corpus, weighting, rows)], axis=1)
    if corpus.present.any():
        Q_divided = _words(corpus, weighting.s, corpus.divided[rows, None])
        QA[:, 0, corpus.present] = Q_divided.T @ A[:, corpus.present]
    C[:, :NEAR_ROLES] = M.T @ M @ QA
    if c.line or c.around:
        line, around = _wider_roles(corpus, weighting, rows)
        C[:, NEAR_ROLES:] = np.stack([c.line**2 * line.T @ A, c.around**2 * around.T @ A], axis=1)
    return Weights(
        C=C,
        encoded=recipe.encoding**2 * corpus.vectors[rows].astype(float).T @ A,
        placed=c.place**2 * _bells()[corpus.places[rows]].T @ A,
        matched=np.zeros(A.shape[1]),
        intercepts=recipe.constant**2 * A.sum(axis=0),
    )


def term_weights(T: csr_array, D: Floats, is_stem: Flags, C: Floats) -> Floats:
    """D²TᵀC, as terms × roles × topics. The wider roles are left out where they have no weight."""
    C = C if C[:, NEAR_ROLES:].any() else C[:, :NEAR_ROLES]
    used = np.flatnonzero(C.any(axis=(1, 2)))
    flat: Floats = T[used].T @ C[used].reshape(len(used), C.shape[1] * C.shape[2])
    flat *= (D**2)[:, None]
    weights = flat.reshape(len(D), *C.shape[1:])
    weights[~is_stem, NEAR_ROLES:] = 0
    return weights


def score(corpus: Corpus, weighting: Weighting, weights: Weights) -> Floats:
    """Score every row of the corpus × topics."""
    by_term = term_weights(corpus.T, weighting.D, corpus.is_stem, weights.C)
    return _score_terms(corpus, weighting.s, weighting.unit, by_term, weights)


def score_elsewhere(
    corpus: Corpus,
    terms: dict[str, int],
    holding: Floats,
    phrases: int,
    by_term: Floats,
    weights: Weights,
) -> Floats:
    """Score a corpus other than the one that numbered the model's `terms`."""
    columns = np.fromiter(map(terms.get, corpus.terms, repeat(-1)), int)
    known = np.flatnonzero(columns >= 0)
    own_holding, own_weights = np.zeros(len(columns)), np.zeros((len(columns), *by_term.shape[1:]))
    own_holding[known], own_weights[known] = holding[columns[known]], by_term[columns[known]]
    _, s, unit = _scaled(corpus, own_holding, phrases)
    return _score_terms(corpus, s, unit, own_weights, weights)


def _score_terms(
    corpus: Corpus, s: Floats, unit: Floats, by_term: Floats, weights: Weights
) -> Floats:
    near, wide = corpus.texts.T, corpus.wide.T
    roles = [
        (None, s),
        (near[1:2], s),
        (near[2:], s),
        (wide[:1], unit),
        (wide[1:], unit / _SPREAD),
    ]
    scores: Floats = (_bells() @ weights.placed + weights.intercepts).take(corpus.places, axis=0)
    for of_role, (parts, scale) in zip(by_term.swapaxes(0, 1), roles, strict=False):
        if of_role.any():
            by_text = scale[:, None] * (corpus.P @ (corpus.T @ of_role))
            if parts is None:
                scores += corpus.of_phrases(by_text)
            else:
                for part in parts:
                    scores += by_text.take(part, axis=0)
    if weights.matched.any():
        scores += weights.matched * matches(corpus)
    for start in range(0, len(corpus) if len(weights.encoded) else 0, _ROWS_AT_ONCE):
        some = slice(start, start + _ROWS_AT_ONCE)
        scores[some] += corpus.vectors[some].astype(float) @ weights.encoded
    return scores


def _near_roles(corpus: Corpus, weighting: Weighting, rows: Integers) -> list[csr_array]:
    texts = corpus.texts[rows]
    return [_words(corpus, weighting.s, parts) for parts in np.hsplit(texts, [1, 2])]


def _wider_roles(corpus: Corpus, weighting: Weighting, rows: Integers) -> list[csr_array]:
    line, around = (
        _words(corpus, weighting.unit, parts) for parts in np.hsplit(corpus.wide[rows], [1])
    )
    return [line, around / _SPREAD]


def _words(corpus: Corpus, scale: Floats, parts: Integers) -> csr_array:
    """For each row of `parts`, the sum of those rows of P, each times its scale."""
    texts, ends = parts.ravel(), np.arange(0, parts.size + 1, parts.shape[1])
    return csr_array((scale[texts], texts, ends), (len(parts), len(scale))) @ corpus.P


@cache
def _bells() -> Floats:
    """A unit vector for each place, and then zeros for a place that is unknown."""
    apart = np.subtract.outer(np.linspace(0, 1, PLACES), np.linspace(0, 1, BELLS))
    bells = np.exp(-((apart / _BELL_WIDTH) ** 2))
    return np.vstack([bells / np.linalg.norm(bells, axis=1, keepdims=True), np.zeros(BELLS)])

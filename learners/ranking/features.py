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
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, diags_array, hstack

from learners.ranking.corpus import Corpus
from learners.ranking.inputs import Floats, Integers
from learners.ranking.recipes import Recipe

ROLES = 3
_ROLE_OF_PART = (0, 1, 2, 2)
_ROWS_AT_ONCE = 20_000


@dataclass(frozen=True, eq=False)
class Weighting:
    """D for a corpus's terms, and s for its texts."""

    D: Floats
    s: Floats


@dataclass(frozen=True, eq=False)
class Weights:
    """A linear model: C as words × roles × topics, then the weights of E and the intercepts."""

    C: Floats
    encoded: Floats
    intercepts: Floats


def count_words(corpus: Corpus, rows: Integers) -> Integers:
    """How often the phrases themselves hold each word."""
    return np.bincount(corpus.P[corpus.texts[rows, 0]].indices, minlength=len(corpus.words))


def idf(recipe: Recipe, holding: Floats, phrases: int) -> Floats:
    """For terms that so many of the labelled phrases hold."""
    rarity: Floats = 1 + np.log((1 + phrases) / (1 + np.minimum(holding, phrases)))
    return rarity**recipe.idf_power


def term_counts(T: csr_array, counts: Integers) -> Floats:
    """Summed over the words that hold each term, so that a model need keep only words' counts."""
    holding: Floats = csr_array((np.ones(T.nnz), T.indices, T.indptr), T.shape).T @ counts
    return holding


def weigh(corpus: Corpus, holding: Floats, phrases: int) -> Weighting:
    D, T = idf(corpus.recipe, holding, phrases), corpus.T
    TD = csr_array((T.data * D[T.indices], T.indices, T.indptr), T.shape)
    squares = np.empty(corpus.P.shape[0])
    for start in range(0, len(squares), _ROWS_AT_ONCE):
        v = corpus.P[start : start + _ROWS_AT_ONCE] @ TD
        v.data **= 2
        squares[start : start + _ROWS_AT_ONCE] = v.sum(axis=1)
    return Weighting(D, scales(corpus.recipe, squares, phrases))


def scales(recipe: Recipe, squares: Floats, phrases: int) -> Floats:
    """s, from ‖v‖²."""
    u = idf(recipe, np.zeros(1), phrases)
    length = np.sqrt(squares + recipe.pivot * u**2)
    s: Floats = np.divide(recipe.gain, length, np.zeros_like(length), where=length > 0)
    return s


def scaled_words(corpus: Corpus, weighting: Weighting, texts: Integers) -> csr_array:
    """The rows of P for these texts, each times its s."""
    return csr_array(diags_array(weighting.s[texts]) @ corpus.P[texts])


def term_vectors(corpus: Corpus, weighting: Weighting, Q: csr_array) -> csr_array:
    """QTD."""
    V = Q @ corpus.T
    V.data *= weighting.D[V.indices]
    return V


def features(corpus: Corpus, weighting: Weighting, rows: Integers) -> csr_array:
    """X."""
    recipe, Q = corpus.recipe, _roles(corpus, weighting, rows)
    blocks = [
        term_vectors(corpus, weighting, sum(m * Q_r for m, Q_r in zip(M_b, Q, strict=True) if m))
        for M_b in recipe.mixing
    ]
    E = corpus.vectors[rows].astype(float)
    rest = np.column_stack([recipe.encoding * E, np.full(len(rows), recipe.constant)])
    return hstack([*blocks, csr_array(rest)], format="csr")


def primal(corpus: Corpus, weighting: Weighting, rows: Integers, A: Floats) -> Weights:
    """The model that scores a row x of X by x · XᵀA."""
    recipe, M = corpus.recipe, np.array(corpus.recipe.mixing)
    QA = np.stack([Q_r.T @ A for Q_r in _roles(corpus, weighting, rows)], axis=1)
    return Weights(
        C=M.T @ M @ QA,
        encoded=recipe.encoding**2 * corpus.vectors[rows].astype(float).T @ A,
        intercepts=recipe.constant**2 * A.sum(axis=0),
    )


def term_weights(T: csr_array, D: Floats, C: Floats) -> Floats:
    """D²TᵀC, with the roles and topics along one axis."""
    used = np.flatnonzero(C.any(axis=(1, 2)))
    weights: Floats = T[used].T @ C[used].reshape(len(used), ROLES * C.shape[2])
    weights *= (D**2)[:, None]
    return weights


def score(corpus: Corpus, weighting: Weighting, weights: Weights) -> Floats:
    """Every row of the corpus × topics."""
    by_term = term_weights(corpus.T, weighting.D, weights.C)
    return _score_terms(corpus, weighting, by_term, weights.encoded) + weights.intercepts


def _score_terms(corpus: Corpus, weighting: Weighting, by_term: Floats, encoded: Floats) -> Floats:
    by_word = (corpus.T @ by_term).reshape(len(corpus.words), ROLES, encoded.shape[1])
    by_text = [weighting.s[:, None] * (corpus.P @ by_word[:, r]) for r in range(ROLES)]
    scores: Floats = np.zeros((len(corpus), encoded.shape[1]))
    for part, r in enumerate(_ROLE_OF_PART):
        scores += by_text[r].take(corpus.texts[:, part], axis=0)
    for start in range(0, len(corpus) if len(encoded) else 0, _ROWS_AT_ONCE):
        some = slice(start, start + _ROWS_AT_ONCE)
        scores[some] += corpus.vectors[some].astype(float) @ encoded
    return scores


def score_elsewhere(
    corpus: Corpus,
    terms: dict[str, int],
    holding: Floats,
    phrases: int,
    by_term: Floats,
    encoded: Floats,
) -> Floats:
    """For a corpus other than the one that numbered the model's `terms`. Adds no intercepts."""
    columns = np.array([terms.get(term, -1) for term in corpus.terms], dtype=int)
    known = np.flatnonzero(columns >= 0)
    own_holding, own_weights = np.zeros(len(columns)), np.zeros((len(columns), by_term.shape[1]))
    own_holding[known], own_weights[known] = holding[columns[known]], by_term[columns[known]]
    return _score_terms(corpus, weigh(corpus, own_holding, phrases), own_weights, encoded)


def _roles(corpus: Corpus, weighting: Weighting, rows: Integers) -> list[csr_array]:
    text, heading, before, after = (
        scaled_words(corpus, weighting, texts) for texts in corpus.texts[rows].T
    )
    return [text, heading, before + after]

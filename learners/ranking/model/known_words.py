"""What is worked out for a word, kept so that later batches of phrases need not do it again."""

from collections.abc import Callable, Sequence
from itertools import chain, count, filterfalse
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from learners.languages import Language
from learners.ranking.inputs import Flags
from learners.ranking.model.denials import are_denied, terms_of
from learners.ranking.model.recipes import Recipe, stem_terms
from learners.ranking.model.vocabulary import Likeness, entries_of

MOST_WORDS = 50_000
"""Once it knows more, it begins again, so that a stream of any length takes the same memory."""


class Described(NamedTuple):
    """The first three are those of a `Corpus`, and `likeness` is for its `Matcher`."""

    T: csr_array
    terms: list[str]
    is_stem: Flags
    likeness: Callable[[list[str]], csr_array]


class KnownWords:
    """Each word's terms, and its likeness to the words of the examples. It is for one thread."""

    def __init__(
        self, language: Language, recipe: Recipe, examples: Sequence[Sequence[str]]
    ) -> None:
        self._language, self._recipe = language, recipe
        parts = chain.from_iterable(entries_of(chain.from_iterable(examples), recipe))
        self._part_of = dict(zip(dict.fromkeys(parts), count()))
        self._forget()

    def describe(self, words: Sequence[str]) -> Described:
        """Describe distinct words, with the terms that they hold and no others."""
        if len(self._row_of) > MOST_WORDS:
            self._forget()
        self._learn(list(filterfalse(self._row_of.__contains__, words)))
        rows = np.fromiter(map(self._row_of.__getitem__, words), np.int32)
        T, like = self._T[rows], csr_array(self._like[rows].T)
        held = np.zeros(T.shape[1], bool)
        held[T.indices] = True
        columns = (held.cumsum(dtype=np.int32) - 1)[T.indices]
        terms = self._terms[held].tolist()
        return Described(
            csr_array((T.data, columns, T.indptr), (len(words), len(terms))),
            terms,
            self._is_stem[held],
            lambda wanted: like[np.fromiter(map(self._part_of.__getitem__, wanted), np.int32)],
        )

    def _forget(self) -> None:
        self._row_of: dict[str, int] = {}
        self._column_of: dict[str, int] = {}
        self._terms: NDArray[np.object_] = np.zeros(0, object)
        self._is_stem: Flags = np.zeros(0, bool)
        self._T, self._like = csr_array((0, 0)), csr_array((0, len(self._part_of)))

    def _learn(self, words: list[str]) -> None:
        self._row_of.update(zip(words, count(len(self._row_of))))
        T, terms = terms_of(words, self._language, self._recipe)
        new = list(filterfalse(self._column_of.__contains__, terms))
        self._column_of.update(zip(new, count(len(self._column_of))))
        self._terms = np.append(self._terms, np.array(new, object))
        self._is_stem = np.append(self._is_stem, stem_terms(new))
        columns = np.fromiter(map(self._column_of.__getitem__, terms), np.int32)[T.indices]
        width = len(self._column_of)
        self._T.resize(self._T.shape[0], width)
        more = csr_array((T.data, columns, T.indptr), (len(words), width))
        self._T = vstack([self._T, more], format="csr")
        like = csr_array((0, len(words)))
        if self._part_of:
            like = Likeness(words, self._language)(list(self._part_of))
            like.data[are_denied(words)[like.indices]] = 0
            like.eliminate_zeros()
        self._like = vstack([self._like, csr_array(like.T)], format="csr")

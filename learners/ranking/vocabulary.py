"""How well a text matches a topic's words, from 0 to 1.

A word matches an entry by the 3- and 4-grams that they share, so that inflections, compounds and
typing errors count, though less than the entry itself. With mⱼ for word j's best match, a text has

    1 − Πⱼ (1 − 0.7 mⱼ)

so a second telling word adds little, and other words take nothing away. An entry of several words,
such as "room air" or "O2", counts only where they stand together.
"""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import reduce
from itertools import count

import numpy as np
from rapidfuzz.distance import Prefix
from scipy.sparse import csc_array, csr_array

from learners.languages import Language
from learners.ranking.inputs import Floats, Integers
from learners.ranking.ngrams import ngram_table, numbered
from learners.ranking.recipes import Recipe
from learners.stems import stem, stem_words

SURE = 0.7
_GRAM_SIZES = (3, 4)
_OTHER_STEM = 0.8
# Stems collide, as in "koska" and "koskee", so a shared one is worth only this much by itself.
_SAME_STEM = 0.2
# Shorter entries are abbreviations, and lie inside any number of other words.
_SHORTEST_PART = 4
_FAINTEST = 0.05
_LETTER = r"[^\W\d_]"


Entry = tuple[str, ...]


class Matcher:
    """For texts whose `words` P holds. It is slow to make and quick to ask."""

    def __init__(
        self,
        texts: Sequence[str],
        P: csr_array,
        words: Sequence[str],
        recipe: Recipe,
        language: Language,
    ) -> None:
        self._texts, self._P, self._holders = texts, P, csc_array(P)
        self._recipe, self._language = recipe, language
        table, grams = ngram_table([_begun(word) for word in words], _GRAM_SIZES)
        self._grams, self._gram_of = csc_array(table), dict(zip(grams, count()))
        self._sizes = np.diff(table.indptr)
        self._stems, stems = numbered(stem_words(words, language))
        self._stem_of = dict(zip(stems, count()))
        self._holding: dict[Entry, list[int]] = {}

    def match(self, examples: Iterable[str]) -> Floats:
        """For each text, its match with one topic's words."""
        best, together = np.zeros(len(self._sizes)), np.zeros(len(self._texts))
        for example in examples:
            entry = tuple(filter(str.isalnum, self._recipe.words(example)))
            if len(entry) == 1:
                words, like = self._likeness(entry[0])
                best[words] = np.maximum(best[words], like)
            elif entry:
                if entry not in self._holding:
                    self._holding[entry] = self._together(entry)
                together[self._holding[entry]] = 1
        return np.asarray(1 - np.exp(self._P @ np.log1p(-SURE * best)) * (1 - SURE * together))

    def _likeness(self, wanted: str) -> tuple[Integers, Floats]:
        """The words that are like it at all, and how much."""
        grams = _grams(wanted)
        known = [self._gram_of[gram] for gram in grams if gram in self._gram_of]
        words, shared = np.unique(_rows_in(self._grams, known), return_counts=True)
        # A compound holds all of an entry and much else, so the entry's share matters most.
        cover = shared / (len(grams) ** 0.8 * self._sizes[words] ** 0.2)
        like = np.where(
            self._stems[words] == self._stem_of.get(stem(wanted, self._language), -1),
            _SAME_STEM + (1 - _SAME_STEM) * cover,
            _OTHER_STEM * cover**3 * (len(wanted) >= _SHORTEST_PART),
        )
        return words[like > _FAINTEST], like[like > _FAINTEST]

    def _together(self, entry: Entry) -> list[int]:
        """The texts in which its words stand side by side."""
        with_each = [
            _rows_in(self._holders, words[like > _SAME_STEM].tolist())
            for words, like in map(self._likeness, entry)
        ]
        pattern = re.compile(f"(?<!{_LETTER})" + r"\W*".join(map(self._inflected, entry)))
        return [
            i
            for i in reduce(np.intersect1d, with_each).tolist()
            if pattern.search(unicodedata.normalize("NFC", self._texts[i]).lower())
        ]

    def _inflected(self, word: str) -> str:
        if len(word) < _SHORTEST_PART:
            return re.escape(word)
        shared = Prefix.similarity(word, stem(word, self._language))
        return f"{re.escape(word[:shared])}{_LETTER}*"


def _rows_in(marks: csc_array, columns: list[int]) -> Integers:
    """SciPy's own indexing takes ten times as long for so few columns."""
    rows = [marks.indices[marks.indptr[column] : marks.indptr[column + 1]] for column in columns]
    return np.concatenate([np.zeros(0, dtype=int), *rows])


def _grams(word: str) -> set[str]:
    begun = _begun(word)
    return {begun[i : i + n] for n in _GRAM_SIZES for i in range(len(begun) - n + 1)}


def _begun(word: str) -> str:
    # The end is left open, since that is where words inflect. One letter must make a gram too.
    return f" {word}".ljust(min(_GRAM_SIZES))

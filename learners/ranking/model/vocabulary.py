"""How well a text matches a topic's words, from 0 to 1.

A word matches an entry by the 3- and 4-grams that they share, so that inflections, compounds and
typing errors count, though less than the entry itself. With mⱼ for word j's best match, a text has

    1 − Πⱼ (1 − 0.7 mⱼ)

so a second telling word adds little, and other words take nothing away. An entry of several words,
such as "room air" or "O2", counts only where they stand together.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from functools import partial, reduce
from itertools import chain, count, repeat

import numpy as np
from rapidfuzz.distance import Prefix
from scipy.sparse import csr_array

from learners.languages import Language
from learners.ranking.inputs import Floats, Integers
from learners.ranking.model.recipes import Recipe
from learners.text.ngrams import ngram_table, numbered
from learners.text.stems import stem, stem_words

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


class Likeness:
    """Compares any words with its own. It is slow to make and quick to ask."""

    def __init__(self, words: Sequence[str], language: Language) -> None:
        self._language = language
        table, grams = ngram_table([_begun(word) for word in words], _GRAM_SIZES)
        self._grams, self._gram_of = csr_array(table.T), dict(zip(grams, count()))
        self._spread = np.diff(table.indptr) ** 0.2
        self._stems, stems = numbered(stem_words(words, language))
        self._stem_of = dict(zip(stems, count()))

    def __call__(self, wanted: list[str]) -> csr_array:
        """These words × its own: how much alike they are, where they are at all."""
        table, grams = ngram_table([_begun(word) for word in wanted], _GRAM_SIZES)
        rows = np.fromiter(map(self._gram_of.get, grams, repeat(-1)), int)
        like = table[:, rows >= 0] @ self._grams[rows[rows >= 0]]
        entries, words = np.repeat(np.arange(len(wanted)), np.diff(like.indptr)), like.indices
        # A compound holds all of an entry and much else, so the entry's share matters most.
        cover = like.data / ((np.diff(table.indptr) ** 0.8)[entries] * self._spread[words])
        stems = map(self._stem_of.get, stem_words(wanted, self._language), repeat(-1))
        may_be_part = np.fromiter(map(len, wanted), int) >= _SHORTEST_PART
        like.data = np.where(
            self._stems[words] == np.fromiter(stems, int)[entries],
            _SAME_STEM + (1 - _SAME_STEM) * cover,
            _OTHER_STEM * cover * cover * cover * may_be_part[entries],
        )
        like.data[like.data <= _FAINTEST] = 0
        like.eliminate_zeros()
        return like


class Matcher:
    """For the texts of P. `likeness` compares words with those of its columns."""

    def __init__(
        self,
        texts: Sequence[str],
        P: csr_array,
        likeness: Callable[[list[str]], csr_array],
        recipe: Recipe,
        language: Language,
    ) -> None:
        self._texts, self._P, self._holders = texts, P, csr_array(P.T)
        self._likeness, self._recipe, self._language = likeness, recipe, language
        self._holding: dict[Entry, list[int]] = {}

    def match(self, examples: Iterable[str]) -> Floats:
        """Measure how well each text matches one topic's words."""
        entries = entries_of(examples, self._recipe)
        like = self._likeness([entry[0] for entry in entries if len(entry) == 1])
        best, together = np.zeros(self._P.shape[1]), np.zeros(len(self._texts))
        np.maximum.at(best, like.indices, like.data)
        longer = [entry for entry in entries if len(entry) > 1]
        if new := [entry for entry in longer if entry not in self._holding]:
            parts = list(dict.fromkeys(chain.from_iterable(new)))
            holders = csr_array(self._likeness(parts) > _SAME_STEM) @ self._holders
            with_part = dict(
                zip(parts, np.split(holders.indices, holders.indptr[1:-1]), strict=True)
            )
            for entry in new:
                self._holding[entry] = self._together(entry, [with_part[part] for part in entry])
        for entry in longer:
            together[self._holding[entry]] = 1
        return np.asarray(1 - np.exp(self._P @ np.log1p(-SURE * best)) * (1 - SURE * together))

    def _together(self, entry: Entry, with_each: list[Integers]) -> list[int]:
        """The texts in which its words stand side by side, from those that have each."""
        if not (found := reduce(partial(np.intersect1d, assume_unique=True), with_each).tolist()):
            return []
        pattern = re.compile(f"(?<!{_LETTER})" + r"\W*".join(map(self._inflected, entry)))
        return [
            i for i in found if pattern.search(unicodedata.normalize("NFC", self._texts[i]).lower())
        ]

    def _inflected(self, word: str) -> str:
        if len(word) < _SHORTEST_PART:
            return re.escape(word)
        shared = Prefix.similarity(word, stem(word, self._language))
        return f"{re.escape(word[:shared])}{_LETTER}*"


def entries_of(examples: Iterable[str], recipe: Recipe) -> list[Entry]:
    split = (tuple(filter(str.isalnum, recipe.words(example))) for example in examples)
    return [entry for entry in dict.fromkeys(split) if entry]


def _begun(word: str) -> str:
    # The end is left open, since that is where words inflect. One letter must make a gram too.
    return f" {word}".ljust(min(_GRAM_SIZES))

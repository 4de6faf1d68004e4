"""The recipes: how each reads a phrase, and how it is tuned."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.sparse import csr_array, hstack

from learners.errors import CommandError
from learners.languages import Language
from learners.ranking.inputs import Flags
from learners.splitting.characters import MASK
from learners.text.ngrams import ngram_table, numbered
from learners.text.placeholders import without_placeholders
from learners.text.stems import stem_words, tokens

_WORD = re.compile(rf"[^\W\d_]+|\d+|[^\s{MASK}]")
_STEM_WEIGHT = 2.0
# Short n-grams are common in any text, which the IDF of a few phrases cannot show yet.
_WEIGHT_BY_LENGTH = {2: 0.25, 3: 0.75, 4: 1.0, 5: 1.0}


@dataclass(frozen=True)
class Recipe:
    """The letters are those of `features`."""

    name: str
    words: Callable[[str], list[str]]
    terms: Callable[[Sequence[str], Language], tuple[csr_array, list[str]]]
    """The words' T, and each column's term."""
    idf_power: float
    pivot: float
    gain: float
    mixing: tuple[tuple[float, float, float], ...]
    """M: a row per block of columns, and a column each for the text, heading and neighbours."""
    constant: float
    encoding: float
    tuning: Literal["tau_b", "error"]

    @property
    def reads_context(self) -> bool:
        return any(any(block[1:]) for block in self.mixing)


def stem_terms(terms: Iterable[str]) -> Flags:
    """Which terms are stems, among n-grams."""
    return np.array([term[:1] == "\t" for term in terms], dtype=bool)


def _distinct_words(text: str) -> list[str]:
    # Notes run letters and digits together, as in "spo2" and "40mg".
    plain = unicodedata.normalize("NFC", without_placeholders(text)).lower()
    words = plain.split() if plain.replace(" ", "").isalpha() else _WORD.findall(plain)
    return list(dict.fromkeys(words))


def _stem_alone(words: Sequence[str], language: Language) -> tuple[csr_array, list[str]]:
    columns, stems = numbered(stem_words(words, language))
    ends = np.arange(len(words) + 1, dtype=np.int32)
    return csr_array((np.ones(len(words)), columns, ends), (len(words), len(stems))), stems


def _stem_and_ngrams(words: Sequence[str], language: Language) -> tuple[csr_array, list[str]]:
    by_stem, stems = _stem_alone(words, language)
    by_ngram, ngrams = ngram_table([f" {word} " for word in words], _WEIGHT_BY_LENGTH)
    weights = np.fromiter(map(_WEIGHT_BY_LENGTH.get, map(len, ngrams)), float)
    by_ngram.data = weights[by_ngram.indices]
    T = hstack([_STEM_WEIGHT * by_stem, by_ngram], format="csr")
    # No n-gram holds a tab, so a stem cannot be taken for one.
    return T, [f"\t{stem}" for stem in stems] + ngrams


_DEFAULT = Recipe(
    name="default",
    words=_distinct_words,
    terms=_stem_and_ngrams,
    idf_power=1.5,
    pivot=64.0,
    gain=2.0,
    mixing=((1.0, 0.2, 0.15), (0.0, 0.3, 0.0), (0.0, 0.0, 0.15)),
    constant=1.0,
    encoding=0.0,
    tuning="error",
)
_PAPER = Recipe(
    name="paper",
    words=tokens,
    terms=_stem_alone,
    idf_power=0.0,
    pivot=0.0,
    gain=1.0,
    mixing=((1.0, 0.0, 0.0),),
    constant=0.0,
    encoding=0.0,
    tuning="tau_b",
)
_ENCODER = replace(_DEFAULT, name="encoder", encoding=0.5)

RECIPES = {recipe.name: recipe for recipe in (_DEFAULT, _PAPER, _ENCODER)}
DEFAULT_RECIPE = _DEFAULT.name


def find_recipe(name: str) -> Recipe:
    if name not in RECIPES:
        raise CommandError(f"There is no recipe '{name}'. Choose from: {', '.join(RECIPES)}.")
    return RECIPES[name]

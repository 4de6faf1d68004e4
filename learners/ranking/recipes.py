"""The recipes: how each reads a phrase, and how it is tuned."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from learners.errors import WardrankError
from learners.languages import Language
from learners.placeholders import without_placeholders
from learners.ranking.inputs import Flags
from learners.splitting.characters import MASK
from learners.stems import stem, tokens

_WORD = re.compile(rf"[^\W\d_]+|\d+|[^\s{MASK}]")
_STEM_WEIGHT = 2.0
# Short n-grams are common in any text, which the IDF of a few phrases cannot show yet.
_WEIGHT_BY_LENGTH = {2: 0.25, 3: 0.75, 4: 1.0, 5: 1.0}


@dataclass(frozen=True)
class Recipe:
    """The letters are those of `features`."""

    name: str
    words: Callable[[str], list[str]]
    terms: Callable[[str, Language], dict[str, float]]
    """A word's row of T."""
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
    return np.array([term.startswith("\t") for term in terms], dtype=bool)


def _distinct_words(text: str) -> list[str]:
    # Notes run letters and digits together, as in "spo2" and "40mg".
    plain = unicodedata.normalize("NFC", without_placeholders(text)).lower()
    return list(dict.fromkeys(_WORD.findall(plain)))


def _stem_alone(word: str, language: Language) -> dict[str, float]:
    return {stem(word, language): 1.0}


def _stem_and_ngrams(word: str, language: Language) -> dict[str, float]:
    padded = f" {word} "
    ngrams = {
        padded[i : i + n]: weight
        for n, weight in _WEIGHT_BY_LENGTH.items()
        for i in range(len(padded) - n + 1)
    }
    # No n-gram holds a tab, so a stem cannot be taken for one.
    return {f"\t{stem(word, language)}": _STEM_WEIGHT, **ngrams}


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
        raise WardrankError(f"There is no recipe '{name}'. Choose from: {', '.join(RECIPES)}.")
    return RECIPES[name]

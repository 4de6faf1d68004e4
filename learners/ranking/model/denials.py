"""Reading denied words apart from the others, for the topics that count only what is present.

A denied word is another word, with terms of its own: "no pain" has nothing in common with "pain".
So it matches no vocabulary, and the answers alone give it a weight.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import block_diag, csr_array

from learners.languages import Language
from learners.ranking.inputs import Flags, Passage
from learners.ranking.model.recipes import Recipe
from learners.text.negation import without_denied
from learners.text.placeholders import without_placeholders

# A recipe reads this sign as a word of its own, so no other word or term ends in it.
_MARK = "¬"
_BLANKED = re.compile("_+")


class Divided(NamedTuple):
    """A text of which something is denied."""

    whole: str
    standing: str
    denied: str


def divide(passage: Passage, language: Language) -> str | Divided:
    """Divide a phrase into what stands and what is denied. One that all stands is its text."""
    text, standing = passage.text, passage.standing
    if standing is None:
        # A heading such as "Denies" reaches over its phrases.
        heading = f"{passage.heading}: " if passage.heading else ""
        standing = without_denied(heading + text, language)[len(heading) :]
    if standing == text:
        return text
    plain = without_placeholders(text)
    denied = " ".join(plain[slice(*run.span())] for run in _BLANKED.finditer(standing))
    return Divided(text, standing.replace("_", " "), denied)


def words_of(text: str | Divided, recipe: Recipe) -> list[str]:
    """Give a text's words, with a mark on those that are denied."""
    if isinstance(text, str):
        return recipe.words(text)
    return recipe.words(text.standing) + [word + _MARK for word in recipe.words(text.denied)]


def are_denied(words: Sequence[str]) -> Flags:
    return np.array([word.endswith(_MARK) and word != _MARK for word in words], dtype=bool)


def terms_of(
    words: Sequence[str], language: Language, recipe: Recipe
) -> tuple[csr_array, list[str]]:
    """Build T for words from `words_of`, and give each column's term."""
    denied = are_denied(words)
    if not denied.any():
        return recipe.terms(words, language)
    T, terms = recipe.terms([words[i] for i in np.flatnonzero(~denied)], language)
    T_denied, marked = recipe.terms([words[i][:-1] for i in np.flatnonzero(denied)], language)
    rows = denied.argsort(kind="stable").argsort()
    return block_diag([T, T_denied], format="csr")[rows], terms + [t + _MARK for t in marked]

"""What a word's spelling says of its group, learned from the titles of the ICD-9-CM codes.

No patient goes into it. It is what lets the first "nephrolithiasis" in a study point somewhere.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.sparse import csr_array
from sklearn.linear_model import Ridge

from learners.icd.default.scoring import Floats
from learners.icd.default.words import incidence, ngrams_of, words_of
from learners.icd.groups import GROUPS, code_titles, group_of


@dataclass(frozen=True)
class Lexicon:
    ngrams: tuple[str, ...]
    weights: Floats
    """N-grams × groups."""

    def affinity(self, words: Sequence[set[str]]) -> Floats:
        """Words, given as their n-grams, × groups: near 1 for a word that only one group uses."""
        scores: Floats = _unit_rows(words, self.ngrams) @ self.weights
        return scores.clip(min=0)


@cache
def load_lexicon() -> Lexicon:
    """Regress each title word's share of categories, by group, on the word's n-grams."""
    # A word counts once per three-digit category, however many codes that is cut into.
    categories: dict[str, set[str]] = defaultdict(set)
    for code, title in code_titles().items():
        if group_of(code):
            categories[code[: 4 if code[0] == "E" else 3]].update(words_of(title))
    words = sorted(set().union(*categories.values()))
    groups = np.array([[group_of(category) == g for g in GROUPS] for category in categories])
    uses = incidence(categories.values(), words).T @ groups
    pieces = [ngrams_of(word) for word in words]
    ngrams = tuple(sorted(set().union(*pieces)))
    ridge = Ridge(alpha=1.0, fit_intercept=False, solver="sparse_cg").fit(
        _unit_rows(pieces, ngrams), uses / (uses.sum(axis=1, keepdims=True) + 0.5)
    )
    return Lexicon(ngrams, np.ascontiguousarray(ridge.coef_.T, dtype=np.float32))


def _unit_rows(words: Sequence[set[str]], ngrams: Sequence[str]) -> csr_array:
    """An n-gram that no title has still counts in a word's length."""
    rows = incidence(words, ngrams)
    sizes = np.array([len(word) for word in words], dtype=np.float32)
    rows.data /= np.repeat(np.sqrt(sizes), np.diff(rows.indptr))
    return rows

"""What a word's spelling says of its group, learned from the titles of the ICD-9-CM codes.

No patient goes into it. It is what lets the first "nephrolithiasis" in a study point somewhere.
"""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.sparse import csr_array

from learners.icd.default.scoring import Floats
from learners.icd.default.words import WordCounts, incidence, ngrams_of, words_of
from learners.icd.groups import GROUPS, code_titles, group_of


@dataclass(frozen=True)
class Lexicon:
    ngrams: tuple[str, ...]
    weights: Floats
    """N-grams × groups."""

    def affinity(self, words: WordCounts) -> Floats:
        """Words, given as rows of n-grams, × groups: near 1 for a word that only one group uses."""
        scores: Floats = _unit_rows(words, self.ngrams) @ self.weights
        return scores.clip(min=0)


@cache
def load_lexicon() -> Lexicon:
    """Regress each title word's share of categories, by group, on the word's n-grams."""
    # Predicting needs no scikit-learn, which is slow to import.
    from sklearn.linear_model import Ridge

    # A word counts once per three-digit category, however many codes that is cut into.
    categories: dict[str, set[str]] = defaultdict(set)
    for code, title in code_titles().items():
        if group_of(code):
            categories[code[: 4 if code[0] == "E" else 3]].update(words_of(title))
    words = incidence(categories.values())
    groups = np.array([[group_of(category) == g for g in GROUPS] for category in categories])
    uses = words.counts.T @ groups
    pieces = ngrams_of(words.words)
    ngrams = pieces.words
    ridge = Ridge(alpha=1.0, fit_intercept=False, solver="sparse_cg").fit(
        _unit_rows(pieces, ngrams), uses / (uses.sum(axis=1, keepdims=True) + 0.5)
    )
    return Lexicon(ngrams, np.ascontiguousarray(ridge.coef_.T, dtype=np.float32))


def _unit_rows(words: WordCounts, ngrams: tuple[str, ...]) -> csr_array:
    """An n-gram that no title has still counts in a word's length."""
    rows = words.over(ngrams)
    sizes = np.diff(words.counts.indptr).astype(np.float32)
    rows.data /= np.repeat(np.sqrt(sizes), np.diff(rows.indptr))
    return rows

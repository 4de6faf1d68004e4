"""Phrases as sparse rows whose dot product is a recipe's kernel."""

from array import array
from collections.abc import Callable, Sequence

import numpy as np
from scipy.sparse import csr_array

from learners.languages import Language
from learners.ranking.passages import Passage
from learners.stems import stems


def _stems_of_text(passage: Passage, language: Language) -> list[str]:
    return stems(passage.text, language)


_TERMS_OF: dict[str, Callable[[Passage, Language], list[str]]] = {"paper": _stems_of_text}

RECIPES: tuple[str, ...] = tuple(_TERMS_OF)
DEFAULT_RECIPE = "paper"


def vectorise(
    passages: Sequence[Passage], language: Language, recipe: str, known: Sequence[str] = ()
) -> tuple[csr_array, tuple[str, ...]]:
    """Term counts scaled to length 1, and the term of each column.

    The `known` terms take the first columns. Unseen terms get columns after them, so they count
    in a phrase's norm and in the cosine of two new phrases, as the kernel requires.
    """
    terms_of = _TERMS_OF[recipe]
    column_of = {term: column for column, term in enumerate(known)}
    columns, ends = array("q"), array("q", [0])
    for passage in passages:
        terms = terms_of(passage, language)
        columns.extend([column_of.setdefault(term, len(column_of)) for term in terms])
        ends.append(len(columns))

    X = csr_array((np.ones(len(columns)), columns, ends), shape=(len(passages), len(column_of)))
    X.sum_duplicates()
    X.data /= np.repeat(np.sqrt(X.power(2).sum(axis=1)), np.diff(X.indptr))
    return X, tuple(column_of)

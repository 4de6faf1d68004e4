"""Patients' notes, read once in the ways that the recipes need. Nothing here is fitted."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from learners.icd.default.words import WordCounts, count_words
from learners.icd.progress import Progress, silent, tracked
from learners.icd.recipes import DEFAULT, check_recipe
from learners.icd.tags.terms import Aggregate, aggregate_patients
from learners.languages import Language


@dataclass(frozen=True)
class Documents:
    words: WordCounts | None
    """For the default recipe."""
    aggregates: list[Aggregate] | None
    """For the paper's recipes."""

    def take(self, patients: NDArray[np.int64]) -> "Documents":
        return Documents(
            None if self.words is None else self.words.take(patients),
            None if self.aggregates is None else [self.aggregates[p] for p in patients],
        )


def read_documents(
    patients: Sequence[Sequence[str]],
    language: Language,
    recipes: Sequence[str] = (DEFAULT,),
    progress: Progress = silent,
) -> Documents:
    """`patients` holds each one's notes, in time order."""
    for recipe in recipes:
        check_recipe(recipe)
    words = aggregates = None
    if DEFAULT in recipes:
        words = count_words(tracked(patients, "Counting words", progress))
    if set(recipes) - {DEFAULT}:
        aggregates = aggregate_patients(tracked(patients, "Aggregating", progress), language)
    return Documents(words, aggregates)

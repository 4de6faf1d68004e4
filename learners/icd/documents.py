"""Patients' notes, read once in the ways that the recipes need. Nothing here is fitted."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from learners.icd.default.words import NoteCounts, WordCounts, count_words, stacked
from learners.icd.recipes import DEFAULT, check_recipe
from learners.icd.tags.terms import Aggregate, aggregate_patients
from learners.languages import Language


@dataclass(frozen=True)
class Documents:
    words: WordCounts | None
    """For the default recipe."""
    undenied: WordCounts | None
    """The same without what the notes deny."""
    aggregates: list[Aggregate] | None = None
    """For the paper's recipes."""

    def take(self, patients: NDArray[np.int64]) -> "Documents":
        return Documents(
            self.words and self.words.take(patients),
            self.undenied and self.undenied.take(patients),
            None if self.aggregates is None else [self.aggregates[p] for p in patients],
        )


@dataclass(frozen=True)
class ByNote:
    """The default recipe's documents, with a row for each note."""

    words: NoteCounts
    undenied: NoteCounts

    def documents(self) -> Documents:
        return Documents(self.words.by_patient(), self.undenied.by_patient())


def read_documents(
    patients: Sequence[Sequence[str]], language: Language, recipes: Sequence[str] = (DEFAULT,)
) -> Documents:
    """`patients` holds each one's notes, in time order."""
    for recipe in recipes:
        check_recipe(recipe)
    aggregates = aggregate_patients(patients, language) if set(recipes) - {DEFAULT} else None
    if DEFAULT not in recipes:
        return Documents(None, None, aggregates)
    return Documents(*count_words(patients, language), aggregates)


def read_by_note(patients: Sequence[Sequence[str]], language: Language) -> ByNote:
    bounds = np.cumsum([0, *map(len, patients)])
    return ByNote(*(NoteCounts(own, bounds) for own in count_words(patients, language, True)))


def joined(parts: Sequence[Documents]) -> Documents:
    """The patients of one or more parts that were read for the same recipes, in order."""
    first = parts[0]
    return Documents(
        first.words and stacked([part.words for part in parts if part.words]),
        first.undenied and stacked([part.undenied for part in parts if part.undenied]),
        None if first.aggregates is None else [a for p in parts for a in p.aggregates or ()],
    )

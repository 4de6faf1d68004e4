"""Passages cut into words once, so that no later model has to read them again."""

from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from learners.errors import WardrankError
from learners.languages import LANGUAGES, Language
from learners.ranking.inputs import Flags, Floats, Integers, Passage
from learners.ranking.recipes import Recipe


@dataclass(frozen=True, eq=False, repr=False)
class Corpus:
    """A row per passage. Equal texts are kept once, and a neighbour is most often another row's.

    Attributes:
        texts: Rows × 4: the row of P for the phrase, its heading, and its two neighbours.
        notes: A number for each row's note. A row with no note has one of its own.
        P: Texts × words.
        T: Words × terms.
        terms: Each term's column.
        examples: For each topic, the rows of P that hold its example words.
        vectors: Rows × the encoder's width, which is 0 where the recipe has no encoder.
    """

    recipe: Recipe
    language: Language
    texts: Integers
    notes: Integers
    P: csr_array
    T: csr_array
    words: list[str]
    terms: dict[str, int]
    examples: tuple[list[int], ...]
    vectors: Floats

    def __len__(self) -> int:
        return len(self.texts)

    @property
    def has_examples(self) -> Flags:
        """For each topic, whether it has words to start from."""
        return np.array([bool(own) for own in self.examples], dtype=bool)

    def wording(self, row: int) -> str:
        """A phrase's words in their order, without case, numbers or punctuation."""
        text = self.texts[row, 0]
        columns = self.P.indices[self.P.indptr[text] : self.P.indptr[text + 1]]
        return " ".join(filter(str.isalpha, (self.words[column] for column in columns)))

    @cached_property
    def by_wording(self) -> tuple[Integers, Integers]:
        """The rows with equal words side by side, and where each run of them starts and ends."""
        # Sums of random 64-bit numbers tell sets of words apart, in one product.
        marks = np.random.default_rng(0).integers(2**63, size=len(self.words), dtype=np.uint64)
        marks[[not word.isalpha() for word in self.words]] = 0
        ones = np.ones(self.P.nnz, dtype=np.uint64)
        sums = csr_array((ones, self.P.indices, self.P.indptr), self.P.shape) @ marks
        keys = sums[self.texts[:, 0]]
        order = keys.argsort(kind="stable")
        return order, np.append(np.unique(keys[order], return_index=True)[1], len(keys))


def read_corpus(
    passages: Iterable[Passage],
    language: Language,
    recipe: Recipe,
    examples: Sequence[Sequence[str]] = (),
) -> Corpus:
    """A corpus with no vectors yet."""
    if language not in LANGUAGES:
        raise WardrankError(
            f"There is no language '{language}'. Choose from: {', '.join(LANGUAGES)}."
        )
    text_of = {"": 0}
    note_of: dict[str | int, int] = {}
    own = tuple([text_of.setdefault(word, len(text_of)) for word in words] for words in examples)
    reads_context = np.any(np.array(recipe.mixing)[:, 1:])
    texts, notes = array("i"), array("i")
    for row, p in enumerate(passages):
        parts = (p.text, p.heading, p.before, p.after) if reads_context else (p.text, "", "", "")
        texts.extend([text_of.setdefault(part, len(text_of)) for part in parts])
        notes.append(note_of.setdefault(p.note or row, len(note_of)))

    column_of: dict[str, int] = {}
    columns, ends = array("i"), array("i", [0])
    for text in text_of:
        columns.extend([column_of.setdefault(word, len(column_of)) for word in recipe.words(text)])
        ends.append(len(columns))
    P = csr_array((np.ones(len(columns)), columns, ends), shape=(len(text_of), len(column_of)))
    T, terms = word_terms(column_of, language, recipe)
    return Corpus(
        recipe=recipe,
        language=language,
        texts=np.array(texts).reshape(-1, 4),
        notes=np.array(notes),
        P=P,
        T=T,
        words=list(column_of),
        terms=terms,
        examples=own,
        vectors=np.zeros((len(notes), 0)),
    )


def word_terms(
    words: Iterable[str], language: Language, recipe: Recipe
) -> tuple[csr_array, dict[str, int]]:
    """T, and each term's column."""
    column_of: dict[str, int] = {}
    values, columns, ends = array("d"), array("i"), array("i", [0])
    for word in words:
        terms = recipe.terms(word, language)
        columns.extend([column_of.setdefault(term, len(column_of)) for term in terms])
        values.extend(terms.values())
        ends.append(len(columns))
    return csr_array((values, columns, ends), shape=(len(ends) - 1, len(column_of))), column_of

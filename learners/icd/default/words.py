"""The default recipe's view of text: a patient's words, and a word's character n-grams."""

import re
import unicodedata
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from learners.placeholders import without_placeholders

_WORD = re.compile(r"[^\W\d_]{2,}")
_SENTENCE_END = re.compile(r"[.!?]\s|\n")


@dataclass(frozen=True)
class WordCounts:
    words: tuple[str, ...]
    """In alphabetical order, each used by one of these patients."""
    counts: csr_array
    """Patients × words."""

    def take(self, patients: NDArray[np.int64]) -> "WordCounts":
        """These patients, with no trace of the others' words."""
        counts = self.counts[patients]
        used = np.unique(counts.indices)
        return WordCounts(tuple(self.words[word] for word in used), counts[:, used])


def words_of(text: str) -> list[str]:
    """Runs of two or more letters, in lower case."""
    return _WORD.findall(unicodedata.normalize("NFC", text).lower())


def count_words(patients: Iterable[Sequence[str]]) -> WordCounts:
    """Count the words of each patient's notes. A sentence that she has twice counts once."""
    numbers: dict[str, int] = defaultdict(count().__next__)
    bounds, columns, counts = array("q", [0]), array("i"), array("i")
    for notes in patients:
        plain = map(without_placeholders, notes)
        sentences = {s.strip().rstrip(".!?") for note in plain for s in _SENTENCE_END.split(note)}
        found = Counter(words_of(" ".join(sentences)))
        columns.extend(map(numbers.__getitem__, found))
        counts.extend(found.values())
        bounds.append(len(columns))
    words = sorted(numbers)
    places = np.argsort([numbers[word] for word in words]).astype(np.int32)
    matrix = csr_array(
        (np.asarray(counts), places[np.asarray(columns)], np.asarray(bounds, dtype=np.int32)),
        shape=(len(bounds) - 1, len(words)),
    )
    matrix.sort_indices()
    return WordCounts(tuple(words), matrix)


def ngrams_of(word: str) -> set[str]:
    """Its character 3- to 5-grams, with a space for each end."""
    word = f" {word} "
    return {word[start : start + n] for n in (3, 4, 5) for start in range(len(word) - n + 1)}


def incidence(rows: Iterable[Iterable[str]], names: Sequence[str]) -> csr_array:
    """1 where a row has a name. Whatever is not among the names is left out."""
    numbers = {name: number for number, name in enumerate(names)}
    bounds, columns = array("i", [0]), array("i")
    for row in rows:
        columns.extend(sorted(numbers[name] for name in row if name in numbers))
        bounds.append(len(columns))
    return csr_array(
        (np.ones(len(columns), dtype=np.float32), np.asarray(columns), np.asarray(bounds)),
        shape=(len(bounds) - 1, len(names)),
    )

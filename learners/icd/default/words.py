"""The default recipe's view of text: a patient's words, and a word's character n-grams."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, compress, count, repeat

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from learners.languages import Language
from learners.text.negation import without_denied
from learners.text.ngrams import ngram_table, numbered
from learners.text.placeholders import without_placeholders

_WORD = re.compile(r"[^\W\d_]{2,}")
# Starting with a set of characters lets `re` skip the rest of the text quickly.
_SENTENCE_END = re.compile(r"[.!?\n](?:(?<=\n)|\s)")
# In UTF-8, this lowers ASCII's letters, blanks the rest of ASCII, and harms nothing else.
_ROUGHLY = bytes(b if b > 127 else b | 32 if chr(b).isalpha() else 32 for b in range(256))


@dataclass(frozen=True)
class WordCounts:
    words: tuple[str, ...]
    """In alphabetical order, each used in one of the rows."""
    counts: csr_array
    """Patients × words, unless the rows are said to be something else."""

    def take(self, rows: NDArray[np.int64]) -> "WordCounts":
        """These rows, with no trace of the others' words."""
        return _used(self.words, self.counts[rows])

    def over(self, words: Sequence[str]) -> csr_array:
        """With these words for columns. Any other is left out."""
        moved: csr_array = self.counts @ places(self.words, words).astype(self.counts.dtype)
        moved.sort_indices()
        return moved


@dataclass(frozen=True)
class NoteCounts:
    notes: WordCounts
    """A row for each note, with the words of its sentences that no earlier one had."""
    bounds: NDArray[np.int64]
    """Where each patient's rows start, and where the last one's end."""

    def take(self, patients: NDArray[np.int64]) -> "NoteCounts":
        sizes = np.diff(self.bounds)[patients]
        bounds = np.concatenate([[0], sizes.cumsum()])
        rows = np.arange(bounds[-1]) + np.repeat(self.bounds[patients] - bounds[:-1], sizes)
        return NoteCounts(self.notes.take(rows), bounds)

    def by_patient(self) -> WordCounts:
        rows = np.arange(self.bounds[-1], dtype=np.int32)
        owners = _matrix(np.ones_like(rows), rows, self.bounds, len(rows))
        return WordCounts(self.notes.words, (owners @ self.notes.counts).sorted_indices())


def words_of(text: str) -> list[str]:
    """Runs of two or more letters, in lower case."""
    return _WORD.findall(unicodedata.normalize("NFC", text).lower())


def count_words(
    patients: Iterable[Sequence[str]], language: Language, by_note: bool = False
) -> tuple[WordCounts, WordCounts]:
    """The words of each patient's notes: all of them, and those that are not denied.

    A sentence that she has twice counts once, in the first note that has it.
    """

    def texts() -> Iterator[str]:
        for notes in patients:
            parts = list(_new_sentences(notes, language))
            for rows in [[part] for part in parts] if by_note else [parts]:
                yield from (" ".join(chain.from_iterable(row[n] for row in rows)) for n in range(3))

    found = _count(texts())
    plain, denying, left = (found.counts[n::3] for n in range(3))
    return _used(found.words, plain + denying), _used(found.words, plain + left)


def stacked(parts: Sequence[WordCounts]) -> WordCounts:
    """The rows of one or more parts, in order."""
    words = tuple(sorted(dict.fromkeys(chain.from_iterable(part.words for part in parts))))
    numbers = dict(zip(words, count()))

    def widened(part: WordCounts) -> csr_array:
        columns = np.fromiter(map(numbers.__getitem__, part.words), np.int32)
        counts = part.counts
        return _matrix(counts.data, columns[counts.indices], counts.indptr, len(words))

    return WordCounts(words, vstack([widened(part) for part in parts], format="csr"))


def ngrams_of(words: Iterable[str]) -> WordCounts:
    """Give a row for each word, of its character 3- to 5-grams, with a space for each end."""
    return _alphabetical(*ngram_table([f" {word} " for word in words], (3, 4, 5)))


def incidence(rows: Iterable[Collection[str]]) -> WordCounts:
    """Count how often each row has each name, such as a word's stems."""
    rows = list(rows)
    columns, names = numbered(chain.from_iterable(rows))
    bounds = np.cumsum([0, *map(len, rows)])
    return _alphabetical(_matrix(np.ones(len(columns)), columns, bounds, len(names)), names)


def _alphabetical(table: csr_array, names: list[str]) -> WordCounts:
    order = sorted(range(len(names)), key=names.__getitem__)
    columns = np.argsort(order).astype(np.int32)[table.indices]
    matrix = _matrix(table.data.astype(np.float32), columns, table.indptr, len(names))
    matrix.sum_duplicates()
    return WordCounts(tuple(map(names.__getitem__, order)), matrix)


def places(names: Sequence[str], among: Sequence[str]) -> csr_array:
    """Names × `among`, with 1 where they are the same."""
    found: NDArray[np.int32]
    if names is among:
        found = np.arange(len(names), dtype=np.int32)
    else:
        numbers = dict(zip(among, count()))
        found = np.fromiter(map(numbers.get, names, repeat(-1)), np.int32)
    known = found >= 0
    bounds = np.concatenate([[0], known.cumsum()])
    return _matrix(np.ones(bounds[-1], dtype=np.float32), found[known], bounds, len(among))


def _used(words: Sequence[str], counts: csr_array) -> WordCounts:
    is_used = np.zeros(len(words), dtype=bool)
    is_used[counts.indices] = True
    columns = (is_used.cumsum(dtype=np.int32) - 1)[counts.indices]
    kept = tuple(compress(words, is_used.tolist()))
    return WordCounts(kept, _matrix(counts.data, columns, counts.indptr, len(kept)))


def _new_sentences(notes: Sequence[str], language: Language) -> Iterator[list[Iterable[str]]]:
    """By note: those that deny nothing, those that do, and what these leave standing."""
    seen: set[str] = set()
    for note in map(without_placeholders, notes):
        sentences, blanked = _sentences(note), without_denied(note, language)
        new = set(sentences) - seen
        seen |= new
        pairs = zip(sentences, _sentences(blanked), strict=True) if blanked != note else ()
        denying = {whole: left for whole, left in pairs if whole != left and whole in new}
        yield [new.difference(denying), denying.keys(), denying.values()]


def _sentences(note: str) -> list[str]:
    return [sentence.strip().rstrip(".!?") for sentence in _SENTENCE_END.split(note)]


def _count(texts: Iterable[str]) -> WordCounts:
    """The `words_of` each text. Cutting it roughly, and each distinct piece exactly, is quicker."""
    import pyarrow as pa
    from pyarrow.compute import ascii_split_whitespace  # type: ignore[attr-defined]

    rough = [text.encode(errors="replace").translate(_ROUGHLY) for text in texts]
    cut = ascii_split_whitespace(pa.array(rough, pa.large_string()))
    found = cut.values.dictionary_encode()
    columns, distinct = found.indices.to_numpy(), found.dictionary.to_pylist()
    pieces = _matrix(np.ones_like(columns), columns, cut.offsets.to_numpy(), len(distinct))
    words = incidence((p,) if p.isascii() and len(p) > 1 else words_of(p) for p in distinct)
    matrix = pieces @ words.counts.astype(np.int32)
    matrix.sort_indices()
    return WordCounts(words.words, matrix)


def _matrix(
    values: NDArray[np.number], columns: NDArray[np.int32], bounds: NDArray[np.integer], width: int
) -> csr_array:
    return csr_array((values, columns, bounds.astype(np.int32)), shape=(len(bounds) - 1, width))

"""Numbering many words, or their character n-grams, with no Python call for each."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Sequence
from itertools import count
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

Key = TypeVar("Key", bound=Hashable)
_LETTER_BITS = 21


def numbered(keys: Iterable[Key]) -> tuple[NDArray[np.int32], list[Key]]:
    """Number each key, and list the distinct keys in the order in which they came."""
    number_of: dict[Key, int] = defaultdict(count().__next__)
    return np.fromiter(map(number_of.__getitem__, keys), np.int32), list(number_of)


def ngram_table(strings: Sequence[str], sizes: Collection[int]) -> tuple[csr_array, list[str]]:
    """Tabulate strings × n-grams, with a 1 where one holds the other, and name each column.

    An n-gram is numbered by its last letter and the number of the (n − 1)-gram before that.
    """
    joined, lengths = "".join(strings), np.fromiter(map(len, strings), int)
    letters = np.frombuffer(joined.encode("utf-32-le", "surrogatepass"), "<u4").astype(np.int64)
    owners, starts = (
        np.repeat(np.arange(len(strings), dtype=np.int32), lengths),
        np.arange(len(joined)),
    )
    ends, numbers = lengths.cumsum()[owners], letters
    rows, columns = [], []
    ngrams: list[str] = []
    for n in range(2, max(sizes) + 1):
        fits = starts + n <= ends[starts]
        starts = starts[fits]
        keys = numbers[fits] << _LETTER_BITS | letters[starts + n - 1]
        distinct, numbers = np.unique(keys, return_inverse=True)
        if n in sizes:
            rows.append(owners[starts])
            columns.append((numbers + len(ngrams)).astype(np.int32))
            somewhere = np.empty(len(distinct), int)
            somewhere[numbers] = starts
            ngrams += [joined[at : at + n] for at in somewhere.tolist()]
    cells = np.concatenate(rows), np.concatenate(columns)
    table = csr_array((np.ones(len(cells[0])), cells), (len(strings), len(ngrams)))
    table.data[:] = 1
    return table, ngrams

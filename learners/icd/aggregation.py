"""The paper's aggregation: leaving out notes that resemble one of the patient's earlier notes."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, count

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Jaro
from rapidfuzz.process import cdist
from scipy.sparse import csr_array

THRESHOLD = 0.825

# A similarity of exactly the threshold must not depend on the order of a sum.
_ROUNDING = 1e-12
_MOST_REMEMBERED = 1 << 25


def kept_notes(notes: Sequence[Sequence[str]], threshold: float = THRESHOLD) -> list[int]:
    """Which of a patient's notes, given as tokens and in time order, go into her aggregate.

    A note is left out if it has no tokens, or if its Monge-Elkan similarity to a kept note, the
    mean over its own tokens of the best Jaro similarity, exceeds the threshold. Each kept note
    is compared with all later ones at once, through the distinct tokens that they still hold.
    """
    lengths = np.array([len(note) for note in notes], dtype=np.int64)
    numbers: dict[str, int] = defaultdict(count().__next__)
    numbered = np.fromiter(map(numbers.__getitem__, chain.from_iterable(notes)), dtype=np.int64)
    counts = csr_array(
        (np.ones(len(numbered)), numbered, np.concatenate([[0], lengths.cumsum()])),
        shape=(len(notes), len(numbers)),
    )
    jaro = _Similarities(list(numbers))
    waiting, kept = np.flatnonzero(lengths), []
    while len(waiting):
        first, waiting = int(waiting[0]), waiting[1:]
        kept.append(first)
        if len(waiting):
            later = counts[waiting]
            own = np.unique(counts.indices[counts.indptr[first] : counts.indptr[first + 1]])
            best = jaro.best(own.tolist(), np.flatnonzero(np.bincount(later.indices)))
            waiting = waiting[later @ best / lengths[waiting] <= threshold + _ROUNDING]
    return kept


class _Similarities:
    """Jaro similarities among one patient's tokens, remembered for as many as memory allows."""

    def __init__(self, tokens: list[str]) -> None:
        self._tokens = np.array(tokens, dtype=object)
        self._rows: dict[int, NDArray[np.float64]] = {}

    def best(self, candidates: list[int], wanted: NDArray[np.intp]) -> NDArray[np.float64]:
        """By token, its best match among the candidates. `wanted` may only shrink between calls."""
        width = len(self._tokens)
        best = np.zeros(width)
        new = []
        for token in candidates:
            if token in self._rows:
                np.maximum(best, self._rows[token], out=best)
            else:
                new.append(token)
        if new:
            found = cdist(
                self._tokens[new].tolist(),
                self._tokens[wanted].tolist(),
                scorer=Jaro.similarity,
                dtype=np.float64,
            )
            best[wanted] = np.maximum(best[wanted], found.max(axis=0))
            if (len(self._rows) + len(new)) * width <= _MOST_REMEMBERED:
                rows = np.zeros((len(new), width))
                rows[:, wanted] = found
                self._rows.update(zip(new, rows, strict=True))
        return best

"""The paper's aggregation: leaving out notes that resemble one of the patient's earlier notes."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, count

import numpy as np
from rapidfuzz.distance import Jaro
from rapidfuzz.process import cdist

Note = Sequence[str]

THRESHOLD = 0.825

# A similarity of exactly the threshold must not depend on the order of a sum.
_ROUNDING = 1e-12
_MOST_REMEMBERED = 1 << 25


def kept_notes(notes: Sequence[Note], threshold: float = THRESHOLD) -> list[int]:
    """Which of a patient's notes, given as tokens and in time order, go into her aggregate.

    A note is left out if it has no tokens, or if its Monge-Elkan similarity to a kept note, the
    mean over its own tokens of the best Jaro similarity, exceeds the threshold.
    """
    waiting = [place for place, note in enumerate(notes) if note]
    kept: list[int] = []
    while len(waiting) > 1:
        settled, rest = _compare([notes[place] for place in waiting], threshold + _ROUNDING)
        kept += [waiting[place] for place in settled]
        waiting = [waiting[place] for place in rest]
    return kept + waiting


def _compare(notes: list[Note], limit: float) -> tuple[list[int], list[int]]:
    """The notes that are kept, and those that are still undecided.

    Each kept note is compared with all later ones at once, and each pair of tokens only once.
    It stops when most later notes are out, since their tokens would be compared for nothing.
    """
    # From the last note back, so that the tokens of the notes after any one are numbered first.
    numbers: dict[str, int] = defaultdict(count().__next__)
    numbered = np.fromiter(map(numbers.__getitem__, chain(*reversed(notes))), dtype=np.int64)
    tokens = list(numbers)
    lengths = np.array([len(note) for note in notes])
    starts = lengths.sum() - lengths.cumsum()

    table = np.empty((min(len(tokens), _MOST_REMEMBERED // len(tokens)), len(tokens)))
    remembered = np.zeros(len(tokens), dtype=bool)
    waiting, kept = np.arange(len(notes)), []
    while len(waiting) > 1 and 2 * len(waiting) > len(notes) - waiting[0]:
        place, waiting = int(waiting[0]), waiting[1:]
        kept.append(place)
        later = numbered[: starts[place]]
        own = np.unique(numbered[len(later) : len(later) + lengths[place]])
        old, new, width = own[remembered[own]], own[~remembered[own]], int(later.max()) + 1
        found = cdist(
            tokens[:width], [tokens[n] for n in new], scorer=Jaro.similarity, dtype=np.float64
        )
        best = np.maximum(
            found.max(axis=1, initial=0.0), table[old, :width].max(axis=0, initial=0.0)
        )
        sums = np.add.reduceat(best[later], starts[:place:-1])[::-1]
        waiting = waiting[sums[waiting - place - 1] / lengths[waiting] <= limit]
        if 2 * len(waiting) > len(sums):
            recurring = new[new < min(width, len(table))]
            table[recurring, :width], remembered[recurring] = found.T[: len(recurring)], True
    return kept, waiting.tolist()

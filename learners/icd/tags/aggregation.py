"""The paper's aggregation: leaving out notes that resemble one of the patient's earlier notes."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, count

import numpy as np
from numpy.typing import NDArray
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

    remembered: dict[int, NDArray[np.float64]] = {}
    room = _MOST_REMEMBERED
    waiting: NDArray[np.intp] = np.arange(len(notes))
    kept = []
    while len(waiting) > 1 and 2 * len(waiting) > len(notes) - waiting[0]:
        place, waiting = int(waiting[0]), waiting[1:]
        kept.append(place)
        later = numbered[: starts[place]]
        own = set(numbered[len(later) : len(later) + lengths[place]].tolist())
        new, width = [n for n in own if n not in remembered], int(later.max()) + 1
        found = cdist(
            [tokens[n] for n in new], tokens[:width], scorer=Jaro.similarity, dtype=np.float64
        )
        best = found.max(axis=0, initial=0.0)
        for number in own & remembered.keys():
            np.maximum(best, remembered[number][:width], out=best)
        sums = np.add.reduceat(best[later], starts[:place:-1])[::-1]
        waiting = waiting[sums[waiting - place - 1] / lengths[waiting] <= limit]
        if found.size <= room:
            remembered.update(zip(new, found, strict=True))
            room -= found.size
    return kept, waiting.tolist()

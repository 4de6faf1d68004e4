"""A phrase's rank for a topic: how many nurses ticked it, once all its places are answered."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from annotation.db.tables import PLACES


class Tally(NamedTuple):
    answers: NDArray[np.intp]
    """For each phrase, how many nurses answered."""
    ticks: NDArray[np.int64]
    """Phrases × topics: how many ticked."""

    @property
    def complete(self) -> NDArray[np.bool_]:
        return np.equal(self.answers, PLACES, dtype=np.bool_)

    @property
    def ranks(self) -> NDArray[np.int64]:
        """Complete phrases × topics. An incomplete phrase has no rank."""
        return self.ticks[self.complete]


def tally_rows(ticks: NDArray[np.bool_], starts: NDArray[np.intp]) -> Tally:
    """From answers × topics, in which each phrase's rows begin at one of `starts`."""
    sums = np.add.reduceat(ticks, starts, axis=0, dtype=np.int64)
    return Tally(np.diff(starts, append=len(ticks)), sums)


def tally_phrases(phrases: Sequence[Sequence[Collection[str]]], topics: Sequence[str]) -> Tally:
    """From each phrase's answers, of which it has one or more, as the keys that were ticked."""
    rows = [[topic in ticked for topic in topics] for answers in phrases for ticked in answers]
    starts = np.cumsum([0, *map(len, phrases)])[:-1]
    return tally_rows(np.array(rows, np.bool_).reshape(len(rows), len(topics)), starts)

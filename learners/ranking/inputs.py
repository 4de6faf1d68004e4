"""What the ranker reads: phrases in their context, and the nurses' ticks."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]

TOP_RANK = 3
POSITIVE_RANK = 2


@dataclass(frozen=True, slots=True)
class Passage:
    """A phrase with its section's heading, its neighbouring phrases and the id of its note."""

    text: str
    heading: str = ""
    before: str = ""
    after: str = ""
    note: str = ""


@dataclass(frozen=True, eq=False)
class Labelled:
    """Answered phrases: `answers[i]` nurses read phrase i, and `ticks[i, t]` ticked topic t."""

    passages: Sequence[Passage]
    topics: tuple[str, ...]
    ticks: Integers
    answers: Integers

    def __post_init__(self) -> None:
        n = len(self.passages)
        if n == 0:
            return
        if self.ticks.shape != (n, len(self.topics)) or self.answers.shape != (n,):
            raise ValueError("Expected ticks per phrase and topic, and answers per phrase.")
        if ((self.answers < 1) | (self.answers > TOP_RANK)).any():
            raise ValueError("A labelled phrase has one to three answers.")
        if ((self.ticks < 0) | (self.ticks > self.answers[:, None])).any():
            raise ValueError("A phrase has between no ticks and one for each answer.")

    def answered(self, rows: Integers | None = None) -> "Answered":
        """Some or all of the phrases, as rows of a corpus that was read from `passages`."""
        rows = np.arange(len(self.passages)) if rows is None else rows
        ticks = self.ticks.reshape(len(self.passages), len(self.topics))
        return Answered(rows, ticks[rows], self.answers[rows])


@dataclass(frozen=True, eq=False)
class Answered:
    """The same counts for distinct `rows` of a corpus, in the order in which they were asked."""

    rows: Integers
    ticks: Integers
    answers: Integers

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, places: Integers) -> "Answered":
        return Answered(self.rows[places], self.ticks[places], self.answers[places])

    def places_of(self, rows: Integers) -> Integers:
        order = self.rows.argsort()
        return order[self.rows.searchsorted(rows, sorter=order)]

    def changes_since(self, earlier: "Answered") -> int:
        """How many phrases have come, gone or been answered otherwise."""
        _, now, then = np.intersect1d(self.rows, earlier.rows, True, return_indices=True)
        same = (self.ticks[now] == earlier.ticks[then]).all(axis=1)
        same &= self.answers[now] == earlier.answers[then]
        return len(self) + len(earlier) - len(now) - int(same.sum())

    @property
    def targets(self) -> Floats:
        """The rank of a complete phrase; for another, the rank that its answers point to."""
        return TOP_RANK * self.ticks / self.answers[:, None]

    @property
    def weights(self) -> Floats:
        return self.answers / TOP_RANK

    @property
    def positive(self) -> NDArray[np.bool_]:
        """Phrases × topics: whether most of those who answered ticked it."""
        return np.greater(2 * self.ticks, self.answers[:, None], dtype=np.bool_)

    @property
    def varies(self) -> NDArray[np.bool_]:
        """For each topic, whether its targets differ."""
        return np.asarray((self.targets != self.targets[:1]).any(axis=0))

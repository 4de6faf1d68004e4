"""What the ranker reads: phrases in their context, and the nurses' ticks."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]

TOP_RANK = 3
"""The ranker's own scale, whatever the panel."""
POSITIVE_RANK = 2
AROUND = 4


class Passage(NamedTuple):
    """A phrase with its section's heading, its neighbouring phrases and the id of its note.

    Attributes:
        line: The line of the note on which it starts.
        around: Up to `AROUND` phrases on each side.
        place: How far into its note it starts, from 0 to 1.
        standing: The text without what its note denies, as `without_denied` gives it. Where
            this is None, a topic that counts only what is present reads the phrase by itself.
    """

    text: str
    heading: str = ""
    before: str = ""
    after: str = ""
    note: str = ""
    line: str = ""
    around: tuple[str, ...] = ()
    place: float | None = None
    standing: str | None = None


@dataclass(frozen=True, eq=False)
class Labelled:
    """Of `answers[i, t]` nurses who were asked about topic t in phrase i, `ticks[i, t]` ticked it.

    `answers` may be given as one number per phrase. A topic with 0 answers was not asked about,
    which is never a no. A phrase with none at all is unlabelled.
    """

    passages: Sequence[Passage]
    topics: tuple[str, ...]
    ticks: Integers
    answers: Integers

    def __post_init__(self) -> None:
        shape = (len(self.passages), len(self.topics))
        if not self.passages:
            object.__setattr__(self, "ticks", np.zeros(shape, dtype=int))
        if self.ticks.shape != shape or self.answers.shape not in (shape, shape[:1]):
            raise ValueError("Expected ticks and answers per phrase and topic.")
        object.__setattr__(self, "answers", _per_topic(self.answers, self.ticks))
        if ((self.ticks < 0) | (self.ticks > self.answers)).any():
            raise ValueError("A phrase has between no ticks and one for each answer.")

    def with_unlabelled(self, passages: Sequence[Passage]) -> "Labelled":
        """With these phrases after its own."""
        more = ((0, len(passages)), (0, 0))
        ticks, answers = np.pad(self.ticks, more), np.pad(self.answers, more)
        return Labelled([*self.passages, *passages], self.topics, ticks, answers)

    def answered(self, rows: Integers | None = None) -> "Answered":
        """Some or all of the answered phrases, as rows of a corpus read from `passages`."""
        rows = np.flatnonzero(self.answers.any(axis=1)) if rows is None else rows
        return Answered(rows, self.ticks[rows], self.answers[rows])


@dataclass(frozen=True, eq=False)
class Answered:
    """The same counts for distinct `rows` of a corpus, in the order in which they were asked."""

    rows: Integers
    ticks: Integers
    answers: Integers

    def __post_init__(self) -> None:
        object.__setattr__(self, "answers", _per_topic(self.answers, self.ticks))

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, places: Integers) -> "Answered":
        return Answered(self.rows[places], self.ticks[places], self.answers[places])

    def about(self, topics: Flags) -> "Answered":
        """Give the same phrases, with these topics alone."""
        return Answered(self.rows, self.ticks[:, topics], self.answers[:, topics])

    def places_of(self, rows: Integers) -> Integers:
        order = self.rows.argsort()
        return order[self.rows.searchsorted(rows, sorter=order)]

    def changes_since(self, earlier: "Answered") -> int:
        """How many phrases have come, gone or been answered otherwise."""
        _, now, then = np.intersect1d(self.rows, earlier.rows, True, return_indices=True)
        same = (self.ticks[now] == earlier.ticks[then]).all(axis=1)
        same &= (self.answers[now] == earlier.answers[then]).all(axis=1)
        return len(self) + len(earlier) - len(now) - int(same.sum())

    @property
    def asked(self) -> Flags:
        """Phrases × topics. Elsewhere `targets` and `positive` mean nothing."""
        return self.answers > 0

    @property
    def phrases(self) -> Integers:
        """For each topic, how many phrases were asked about it."""
        return np.asarray(self.asked.sum(axis=0))

    @property
    def targets(self) -> Floats:
        """The share of answers that ticked, on the ranker's scale of 0 to 3."""
        return np.asarray(TOP_RANK * self.ticks / self.answers.clip(min=1))

    @property
    def weights(self) -> Floats:
        return self.answers / TOP_RANK

    @property
    def positive(self) -> Flags:
        return is_majority(self.ticks, self.answers)

    @property
    def varies(self) -> Flags:
        """For each topic, whether its targets differ."""
        highest = self.targets.max(axis=0, initial=0)
        return np.asarray(((self.targets != highest) & self.asked).any(axis=0))


def is_majority(ticks: Integers, answers: Integers | int) -> Flags:
    """Whether more than half ticked, which makes a phrase positive."""
    return np.greater(2 * ticks, answers, dtype=np.bool_)


def _per_topic(answers: Integers, ticks: Integers) -> Integers:
    columns = answers[:, None] if answers.ndim == 1 else answers
    return np.broadcast_to(columns, ticks.shape).astype(int)

"""What the ranker reads: phrases in their context, and the nurses' ticks."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]

TOP_RANK = 3


@dataclass(frozen=True)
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

    @property
    def targets(self) -> Floats:
        """The rank of a complete phrase; for another, the rank that its answers point to."""
        return TOP_RANK * self.ticks / self.answers[:, None]

    @property
    def weights(self) -> Floats:
        return self.answers / TOP_RANK

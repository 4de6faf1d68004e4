"""Sharing a large import's work on text among the machine's cores."""

from collections.abc import Callable, Generator, Iterable
from typing import TypeVar

from annotation.cores import on_cores
from annotation.db.turns import Turns

Batch = TypeVar("Batch")
Result = TypeVar("Result")

NOTES_AT_ONCE = 400
FEWEST_NOTES = 20_000
"""For fewer, starting the processes takes about as long as they save."""
# One process writes all the rows, and keeps up with no more.
_MOST_WORKERS = 4


def over_notes(
    turns: Turns, work: Callable[[Batch], Result], batches: Iterable[Batch], notes: int
) -> Generator[Result, None, None]:
    """As `map`. The other cores are left alone if nurses are labelling when it begins."""
    import loky

    is_shared = notes >= FEWEST_NOTES and not turns.is_watched
    return on_cores(work, batches, min(loky.cpu_count(), _MOST_WORKERS) if is_shared else 1)

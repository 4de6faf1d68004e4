"""Working through many rows a few at a time."""

import gc
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

Item = TypeVar("Item")

ROWS = 500
"""Few enough for the IN list of any database."""
CHARACTERS = 2_000_000


def batches(
    items: Iterable[Item],
    length: Callable[[Item], int] = lambda _: 0,
    size: int = ROWS,
    most_characters: int = CHARACTERS,
) -> Iterator[list[Item]]:
    """Lists of up to `size` items, and fewer where their texts are long."""
    batch: list[Item] = []
    characters = 0
    for item in items:
        batch.append(item)
        characters += length(item)
        if len(batch) == size or characters >= most_characters:
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch


@contextmanager
def seldom_collecting() -> Iterator[None]:
    """A file's many small objects would set the garbage collector off again and again."""
    usual = gc.get_threshold()
    gc.set_threshold(200_000)
    try:
        yield
    finally:
        gc.set_threshold(*usual)

"""Long lists, a page at a time."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from flask import request

Row = TypeVar("Row")


@dataclass(frozen=True)
class Page(Generic[Row]):
    rows: list[Row]
    number: int
    has_more: bool


def requested_page(fetch: Callable[[int, int], list[Row]], size: int = 50) -> Page[Row]:
    """`fetch` takes a limit and an offset."""
    number = min(max(request.args.get("page", 1, type=int), 1), 1_000_000)
    rows = fetch(size + 1, (number - 1) * size)
    return Page(rows[:size], number, len(rows) > size)

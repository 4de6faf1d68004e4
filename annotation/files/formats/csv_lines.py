"""Columns of cells as the lines of a CSV file, with formulas guarded.

The lines are those of `csv.writer`. Working a column at a time is three times as quick.
"""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import groupby
from types import NoneType
from typing import Any

import orjson

from annotation.files.formats.formulas import are_plain, escape


def csv_lines(columns: Iterable[Sequence[Any]]) -> bytes:
    rows = list(map(",".join, zip(*_shown(columns), strict=True)))
    if "" in rows:
        rows = [row or '""' for row in rows]  # It would be a blank line.
    return "\r\n".join([*rows, ""]).encode(errors="replace")


def _shown(columns: Iterable[Sequence[Any]]) -> Iterator[Iterable[str]]:
    """Each column's text. Columns of numbers that stand together count as one."""
    typed = ((column, set(map(type, column))) for column in columns if column)
    for are_numbers, group in groupby(typed, lambda pair: pair[1] <= {int, float, NoneType}):
        if are_numbers:
            yield _numbers(list(zip(*(column for column, _ in group), strict=True)))
        else:
            yield from (_cells(column, kinds) for column, kinds in group)


def _numbers(rows: list[tuple[float | None, ...]]) -> list[str]:
    """orjson finds the same shortest digits as `str`, far sooner, but has other exponents."""
    shown = orjson.dumps(rows).decode()[2:-2].split("],[")
    return [
        ",".join(map(_cell, row)) if "e" in text or "null" in text or "0.0000" in text else text
        for text, row in zip(shown, rows, strict=True)
    ]


def _cells(column: Sequence[Any], kinds: set[type]) -> Iterable[str]:
    if kinds == {str}:
        is_plain = are_plain(column) and not _needs_quotes("".join(column))
        return column if is_plain else map(_text, column)
    if kinds <= {datetime, NoneType}:
        # A note's time stands on each of its rows.
        return map({time: _cell(time) for time in set(column)}.__getitem__, column)
    return map(_cell, column)


def _cell(cell: object) -> str:
    return _text(cell) if isinstance(cell, str) else "" if cell is None else str(cell)


def _text(cell: str) -> str:
    cell = escape(cell)
    return '"{}"'.format(cell.replace('"', '""')) if _needs_quotes(cell) else cell


def _needs_quotes(text: str) -> bool:
    return "," in text or '"' in text or "\n" in text or "\r" in text

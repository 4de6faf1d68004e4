"""Columns of cells as the lines of a CSV file, with formulas guarded.

The lines are those of `csv.writer`. Working a column at a time is three times as quick.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import orjson

from annotation.files.formats.formulas import escape


def csv_lines(columns: Iterable[Sequence[Any]]) -> bytes:
    shown = list(map(_shown, columns))
    # A row of one empty cell would be a blank line.
    rows = [row or '""' for row in map(",".join, zip(*shown, strict=True))]
    return "\r\n".join([*rows, ""]).encode(errors="replace")


def _shown(column: Sequence[Any]) -> Iterable[str]:
    kinds = set(map(type, column))
    if kinds == {float}:
        return _decimals(column)
    if len(kinds) > 1:
        return map(_cell, column)
    # Ids, times, offsets and ranks repeat from row to row, and each is worked on once.
    distinct = set(column)
    shown = map(_text if kinds == {str} else _cell, distinct)
    return map(dict(zip(distinct, shown, strict=True)).__getitem__, column)


def _decimals(column: Sequence[float]) -> list[str]:
    """orjson finds the same shortest digits as `repr`, far sooner, but has other exponents."""
    digits = orjson.dumps(column).decode()[1:-1].split(",")
    return [d if 1e-4 <= abs(n) < 1e16 else repr(n) for d, n in zip(digits, column, strict=True)]


def _cell(cell: object) -> str:
    return _text(cell) if isinstance(cell, str) else "" if cell is None else str(cell)


def _text(cell: str) -> str:
    cell = escape(cell)
    if "," in cell or '"' in cell or "\n" in cell or "\r" in cell:
        return '"{}"'.format(cell.replace('"', '""'))
    return cell

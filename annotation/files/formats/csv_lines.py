"""Cells as the lines that `csv.writer` would make of them, with formulas guarded.

That takes each character and number in turn, and three times as long as a column at a time.
"""

import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import filterfalse
from typing import Any

import orjson

from annotation.files.formats.formulas import escape

_NEEDS_QUOTES = re.compile(r'[,"\r\n]')
_is_plain = re.compile(r'\w[^,"\r\n;\t]*+').fullmatch
"""A quick test, which most cells pass, that it needs neither a guard nor quotes."""


def csv_lines(columns: Iterable[Sequence[Any]]) -> bytes:
    lines = list(map(",".join, zip(*map(_written, columns), strict=True)))
    if not all(lines):
        # A row of one empty cell must not look like a blank line.
        lines = [line or '""' for line in lines]
    return "\r\n".join([*lines, ""]).encode(errors="replace")


def _written(column: Sequence[Any]) -> Iterable[str]:
    """Ids and times repeat from row to row, and each is worked on once."""
    kinds = set(map(type, column))
    # orjson finds the same digits as `repr`, ten times as fast. It has none for NaN or infinity.
    if kinds == {float} and b"null" not in (numbers := orjson.dumps(column)):
        return numbers[1:-1].decode().split(",")
    if kinds == {str}:
        shown = {cell: _cell(cell) for cell in filterfalse(_is_plain, set(column))}
        return map(shown.get, column, column) if shown else column
    if kinds == {int} or kinds <= {datetime, type(None)}:
        return map({cell: _cell(cell) for cell in set(column)}.__getitem__, column)
    return map(_cell, column)


def _cell(cell: object) -> str:
    if not isinstance(cell, str):
        return "" if cell is None else str(cell)
    cell = escape(cell)
    return '"' + cell.replace('"', '""') + '"' if _NEEDS_QUOTES.search(cell) else cell

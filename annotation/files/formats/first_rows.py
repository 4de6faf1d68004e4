"""A table's first rows with all its columns, whether or not any of them is ours."""

import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from itertools import islice

from annotation.files.formats.headers import Columns, Header, column_name, shown_heading
from annotation.files.formats.mistakes import Mistakes, each_of
from annotation.files.formats.places import Place
from annotation.files.formats.reading import Format, open_table
from annotation.files.formats.source import Source, at_a_glance
from learners.errors import WardrankError


@dataclass(frozen=True)
class FirstRows:
    header: Header
    """Its `headings` are by what `Reading.columns` can call each column."""
    rows: list[dict[str, str]]
    errors: list[WardrankError]


def first_rows(
    source: Source, columns: Columns, count: int, read: Format | None = None
) -> FirstRows:
    """As far as they can be read. `columns` only help to find the header."""
    every = _EveryColumn(**{part.name: getattr(columns, part.name) for part in fields(columns)})
    source = replace(at_a_glance(source), rewrite=None, mistakes=Mistakes(most=sys.maxsize))
    header, rows, errors = Header(), [], []
    try:
        with source.mistakes.listed(), open_table(source, every, read=read) as table:
            header = table.header
            for row in islice(table.rows, count):
                rows.append(dict(row.cells))
    except WardrankError as error:
        errors = each_of(error)
    return FirstRows(header, rows, errors)


class _EveryColumn(Columns):
    def positions(self, place: Place, headings: Sequence[str]) -> dict[str, int]:
        names = Counter(map(column_name, headings))
        last = max((index for index, h in enumerate(headings) if h.strip()), default=-1)
        positions = {}
        for index, heading in enumerate(headings[: last + 1]):
            shown = shown_heading(heading, index)
            named = names[column_name(heading)] == 1 and column_name(shown) == column_name(heading)
            key = shown if named and not shown.startswith("#") else f"#{index + 1}"
            positions[key], self.header.headings[key] = index, shown
        return positions

"""Reading CSV and its relatives, a row at a time."""

import csv
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from itertools import islice

from annotation import limits
from annotation.files.formats.formulas import unescape
from annotation.files.formats.headers import Columns, repeats_header
from annotation.files.formats.rows import Row
from annotation.files.formats.source import Source, read_lines
from learners.errors import WardrankError

# A header may hold a line break, and titles are short.
_HEAD_LINES = 4 * limits.TITLE_ROWS

csv.field_size_limit(limits.ROW_CHARACTERS)


def read_delimited(source: Source, columns: Columns) -> Generator[Row, None, None]:
    with closing(read_lines(source)) as lines:
        head = list(islice(lines, _HEAD_LINES))
        if not any(map(str.strip, head)):
            raise source.error("the file is empty.")
        delimiter, titles, header = _find_header(head, columns, source.reading.header_row)
        positions = columns.positions(f"{source.name}, row {titles + 1}", header)
        while not header[-1].strip():
            header.pop()
        # Spaces that start a note count in its offsets, unless the header shows them as a habit.
        spaced = all(heading.startswith(" ") for heading in header[1:])
        whole = (line for part in (head, lines) for line in part)
        for place, cells in _records(source, whole, delimiter, titles, spaced):
            if not any(map(str.strip, cells)) or repeats_header(cells, header):
                continue
            if len(cells) < len(header) or any(map(str.strip, cells[len(header) :])):
                raise WardrankError(
                    f"{place}: the header has {len(header)} columns, but this row has "
                    f"{len(cells)}. A cell that holds {delimiter!r} or a line break needs double "
                    "quotes around it."
                )
            yield Row(place, {name: unescape(cells[index]) for name, index in positions.items()})


def _find_header(
    head: list[str], columns: Columns, named: int | None
) -> tuple[str, int, list[str]]:
    """The delimiter, the count of rows above the header, and the header that fits best."""
    candidates = []
    for delimiter in ",;\t|":
        rows: list[list[str]] = []
        with suppress(csv.Error):  # Reading the rows themselves reports it.
            for cells in islice(csv.reader(head, delimiter=delimiter), limits.TITLE_ROWS + 1):
                rows.append([cell.replace('"', "") for cell in cells])
        misfit, titles = columns.best_header(rows, named)
        candidates.append((misfit, titles, delimiter, rows[titles] if rows else []))
    _, titles, delimiter, header = min(candidates, key=lambda candidate: candidate[:2])
    return delimiter, titles, header


def _records(
    source: Source, lines: Iterator[str], delimiter: str, titles: int, spaced: bool
) -> Iterator[tuple[str, list[str]]]:
    """The rows below the header, numbered as in a spreadsheet and, if that differs, an editor."""
    above = csv.reader(lines, delimiter=delimiter)
    row = len(list(islice(above, titles + 1)))
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=spaced, strict=True)
    while True:
        row, line = row + 1, above.line_num + reader.line_num + 1
        place = f"{source.name}, row {row}" + (f" (line {line})" if line != row else "")
        try:
            yield place, next(reader)
        except StopIteration:
            return
        except csv.Error:
            raise WardrankError(
                f"{place}: a double quote opens a cell, but none closes it at the cell's end. "
                'Put the whole cell in quotes, and write each quote inside it twice ("").'
            ) from None

"""The one reader of tables. A format is a function in `_FORMATS`."""

import csv
import io
import json
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from bs4 import UnicodeDammit

from annotation.files.formulas import unescape
from annotation.files.rows import Row
from learners.errors import WardrankError

MOST_TITLE_ROWS = 50

# No database or page takes these. One character stands in for one, so that offsets hold.
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")

csv.field_size_limit(2**31 - 1)


@dataclass(frozen=True)
class Table:
    columns: tuple[str, ...]
    rows: list[Row]


@dataclass(frozen=True)
class _Columns:
    required: Sequence[str]
    optional: Sequence[str]

    def name(self, heading: str) -> str:
        """`Patient ID` and `patientId` both name `patient_id`."""
        name = column_name(heading)
        known = (*self.required, *self.optional)
        if name in known:
            return name
        return next((k for k in known if k.replace("_", "") == name.replace("_", "")), name)

    def missing(self, names: Sequence[str]) -> list[str]:
        return [column for column in self.required if column not in names]

    def check(self, place: str, names: Sequence[str]) -> None:
        if missing := self.missing(names):
            raise WardrankError(
                f"{place}: there is no column called {' or '.join(missing)}. "
                f"The file needs the columns {', '.join(self.required)}."
            )
        for name, count in Counter(names).items():
            if name and count > 1:
                raise WardrankError(f"{place}: there are {count} columns called {name}.")


def read_table(path: Path, required: Sequence[str], optional: Sequence[str] = ()) -> Table:
    """Read every cell as text, under column names in lower case with underscores."""
    read = _FORMATS.get(path.suffix.lower())
    if read is None:
        raise WardrankError(
            f"{path}: cannot read {path.suffix} files. Save it as .csv, .tsv or .jsonl."
        )
    return read(path, _Columns(required, optional))


def column_name(heading: str) -> str:
    words = unicodedata.normalize("NFC", _storable(heading)).lower().replace("\ufeff", "")
    return re.sub(r"[\s-]+", "_", words.strip())


def read_text(path: Path) -> str:
    if not (data := path.read_bytes()):
        return ""  # An empty export, which UnicodeDammit would log as undecodable.
    return UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""


def _storable(text: str) -> str:
    return _UNSTORABLE.sub("\N{REPLACEMENT CHARACTER}", text)


def _read_delimited(path: Path, columns: _Columns) -> Table:
    text = _storable(read_text(path))
    if not text.strip():
        raise WardrankError(f"{path}: the file is empty.")
    delimiter, titles, header = _find_header(text, columns)
    names = [columns.name(heading) for heading in header]
    columns.check(f"{path}, row {titles + 1}", names)
    while not names[-1]:
        names.pop()
    # Spaces that start a note count in its offsets, unless the header shows them to be a habit.
    spaced = all(heading.startswith(" ") for heading in header[1 : len(names)])
    rows = []
    for place, cells in _records(path, text, delimiter, titles, spaced):
        filled = [index for index, cell in enumerate(cells) if cell.strip()]
        # Files that were joined end to end repeat their header.
        if not filled or all(map(_is_heading, cells, names)):
            continue
        if len(cells) < len(names) or filled[-1] >= len(names):
            raise WardrankError(
                f"{place}: the header has {len(names)} columns, but this row has {len(cells)}. "
                f"A cell that holds {delimiter!r} or a line break needs double quotes around it."
            )
        rows.append(Row(place, dict(zip(names, map(unescape, cells), strict=False))))
    return Table(tuple(filter(None, names)), rows)


def _is_heading(cell: str, name: str) -> bool:
    return column_name(cell).replace("_", "") == name.replace("_", "")


def _find_header(text: str, columns: _Columns) -> tuple[str, int, list[str]]:
    """The delimiter, the count of rows above the header, and the header that fits best."""
    best: tuple[str, int, list[str]] = (",", 0, [])
    fewest = len(columns.required)
    for delimiter in ",;\t|":
        lines = io.StringIO(text, newline="")
        for titles, cells in enumerate(
            islice(csv.reader(lines, delimiter=delimiter), MOST_TITLE_ROWS + 1)
        ):
            missing = len(columns.missing([columns.name(cell.strip(' "')) for cell in cells]))
            if missing < fewest:
                best, fewest = (
                    (delimiter, titles, [cell.replace('"', "") for cell in cells]),
                    missing,
                )
            if not missing:
                return best
    return best


def _records(
    path: Path, text: str, delimiter: str, titles: int, spaced: bool
) -> Iterator[tuple[str, list[str]]]:
    """The rows below the header, numbered as in a spreadsheet and, if that differs, an editor."""
    lines = io.StringIO(text, newline="")
    above = csv.reader(lines, delimiter=delimiter)
    row = len(list(islice(above, titles + 1)))
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=spaced, strict=True)
    while True:
        row, line = row + 1, above.line_num + reader.line_num + 1
        place = f"{path}, row {row}" + (f" (line {line})" if line != row else "")
        try:
            yield place, next(reader)
        except StopIteration:
            return
        except csv.Error:
            raise WardrankError(
                f"{place}: a double quote opens a cell, but none closes it at the cell's end. "
                'Put the whole cell in quotes, and write each quote inside it twice ("").'
            ) from None


def _read_json_lines(path: Path, columns: _Columns) -> Table:
    names: dict[str, str] = {}
    rows = []
    # Not `splitlines`, which also cuts at characters that JSON allows inside a string.
    for number, line in enumerate(io.StringIO(read_text(path), newline=None), start=1):
        if not line.strip():
            continue
        place = f"{path}, line {number}"
        pairs = _json_object(place, line)
        names |= {key: columns.name(key) for key, _ in pairs if key not in names}
        columns.check(place, [names[key] for key, _ in pairs])
        cells = {}
        for key, value in pairs:
            if not isinstance(value, tuple | list):
                cells[names[key]] = "" if value is None else _storable(str(value))
            elif names[key] in (*columns.required, *columns.optional):
                raise WardrankError(f"{place}: {names[key]} is a list or an object, not a value.")
        rows.append(Row(place, cells))
    return Table(tuple(dict.fromkeys(filter(None, names.values()))), rows)


def _json_object(place: str, line: str) -> tuple[tuple[str, Any], ...]:
    """The object's pairs, so that a repeated key shows, with numbers as they were written."""
    with suppress(ValueError, RecursionError):
        pairs = _JSON.decode(line)
        if isinstance(pairs, tuple):
            return pairs
    raise WardrankError(
        f"{place}: this is not JSON Lines, with one whole JSON object on each line."
    )


_JSON = json.JSONDecoder(
    object_pairs_hook=tuple, parse_int=str, parse_float=str, parse_constant=lambda _: None
)
_FORMATS: dict[str, Callable[[Path, _Columns], Table]] = {
    **dict.fromkeys([".csv", ".tsv", ".txt", ""], _read_delimited),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], _read_json_lines),
}

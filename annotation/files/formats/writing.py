"""The one writer of tables. A format is a function in `_FORMATS`."""

import json
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO

from annotation.batches import batches
from annotation.files.formats.atomic_write import replacing
from annotation.files.formats.csv_lines import csv_lines
from annotation.files.formats.source import storable
from learners.errors import CommandError, WardrankError

Cell = str | int | float | datetime | None
Rows = Iterable[Sequence[Cell]]
TypedRows = tuple[dict[str, type], Rows]
"""Each column's name and type, and the rows."""

EXCEL_ROWS = 1_048_576
EXCEL_CHARACTERS = 32_767
# JSON allows these in a string, but many readers of lines cut at them.
_LINE_SEPARATORS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}


@dataclass
class _Table:
    columns: Sequence[str]
    types: Mapping[str, type]
    rows: Rows
    count: int = 0

    def __iter__(self) -> Iterator[Sequence[Cell]]:
        for row in self.rows:
            self.count += 1
            yield row


def write_table(
    path: Path, columns: Sequence[str] | Mapping[str, type], rows: Rows, *, bom: bool = False
) -> int:
    """Write rows as they come, in the format that the extension names, and count them.

    Parquet takes each column's type from `columns` or, if that is a list, from the first rows.
    """
    write = _FORMATS.get(path.suffix.lower())
    if write is None:
        raise CommandError(f"{path}: end the name with {' or '.join(_FORMATS)}, for the format.")
    if bom and write is not _write_csv:
        raise CommandError(f"{path}: only a .csv file takes a byte-order mark.")
    table = _Table(list(columns), columns if isinstance(columns, Mapping) else {}, rows)
    with replacing(path) as file:
        file.write("\ufeff".encode() if bom else b"")
        write(file, table)
    return table.count


@dataclass(frozen=True, repr=False)
class Packed:
    """A batch of rows for `write_packed`, as they are or as the lines of a CSV file."""

    count: int
    rows: Rows = ()
    lines: bytes = b""


def pack(path: Path, columns: Sequence[Sequence[Cell]]) -> Packed:
    """As much of writing these columns' cells to the path as another process can do."""
    if _is_csv(path):
        return Packed(len(columns[0]), lines=csv_lines(columns))
    return Packed(len(columns[0]), list(zip(*columns, strict=True)))


def write_packed(path: Path, columns: Mapping[str, type], packed: Iterable[Packed]) -> int:
    """As `write_table`, with rows that were packed for this path."""
    if not _is_csv(path):
        return write_table(path, columns, (row for batch in packed for row in batch.rows))
    count = 0
    with replacing(path) as file:
        file.write(csv_lines([name] for name in columns))
        for batch in packed:
            file.write(batch.lines)
            count += batch.count
    return count


def _is_csv(path: Path) -> bool:
    return _FORMATS.get(path.suffix.lower()) is _write_csv


def protect_inputs(output: Path, *inputs: os.PathLike[str] | None) -> None:
    if output.exists() and any(path and output.samefile(path) for path in inputs):
        raise CommandError(f"{output}: this file is also an input. Name another output.")


def _write_csv(file: BinaryIO, table: _Table) -> None:
    rows = chain([table.columns], table)
    while some := list(islice(rows, 100)):
        file.write(csv_lines(zip(*some, strict=True)))


def _write_json_lines(file: BinaryIO, table: _Table) -> None:
    encoder = json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=str)
    for row in table:
        line = encoder.encode(dict(zip(table.columns, row, strict=True)))
        # For a lone surrogate, Python's backslash escape is also JSON's.
        file.write(f"{line.translate(_LINE_SEPARATORS)}\n".encode(errors="backslashreplace"))


def _write_excel(file: BinaryIO, table: _Table) -> None:
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    try:
        # The rows wait on disk, and belong beside the output, not in a shared folder.
        with (
            tempfile.TemporaryDirectory(prefix=".wardrank-", dir=Path(file.name).parent) as folder,
            Workbook(file, {"constant_memory": True, "tmpdir": folder}) as book,
        ):
            sheet = book.add_worksheet()
            sheet.freeze_panes(1, 0)
            # As text, a cell stays no formula and keeps its zeros even when it is edited.
            as_text = book.add_format({"num_format": "@"})
            for number, row in enumerate(chain([table.columns], table)):
                if number == EXCEL_ROWS:
                    raise WardrankError(
                        "excel.too_many_rows",
                        "Excel holds {limit:,} rows. Choose another format.",
                        limit=EXCEL_ROWS,
                    )
                for column, cell in enumerate(row):
                    if isinstance(cell, int | float):
                        sheet.write_number(number, column, cell)
                    elif cell and sheet.write_string(number, column, storable(str(cell)), as_text):
                        raise WardrankError(
                            "excel.long_cell",
                            "An Excel cell holds {limit:,} characters, and {column} in row "
                            "{row:,} has more. Choose another format.",
                            limit=EXCEL_CHARACTERS,
                            column=table.columns[column],
                            row=number + 1,
                        )
    except FileCreateError as error:
        raise error.args[0] from None


def _write_parquet(file: BinaryIO, table: _Table) -> None:
    import pyarrow as pa
    from pyarrow.parquet import ParquetWriter

    kinds = {str: pa.string(), int: pa.int64(), float: pa.float64(), datetime: pa.timestamp("us")}
    rows = iter(table)
    first = list(islice(rows, 100))
    types = [
        table.types.get(name) or next((type(r[i]) for r in first if r[i] is not None), str)
        for i, name in enumerate(table.columns)
    ]
    schema = pa.schema(
        (name, next(kind for base, kind in kinds.items() if issubclass(own, base)))
        for name, own in zip(table.columns, types, strict=True)
    )
    with ParquetWriter(file, schema) as writer:  # type: ignore[no-untyped-call]
        for group in batches(
            chain(first, rows), lambda row: sum(len(c) for c in row if isinstance(c, str)), 10_000
        ):
            arrays = [
                [storable(cell) if isinstance(cell, str) else cell for cell in column]
                for column in zip(*group, strict=True)
            ]
            writer.write_batch(pa.record_batch(arrays, schema=schema))


_FORMATS: dict[str, Callable[[BinaryIO, _Table], None]] = {
    ".csv": _write_csv,
    ".jsonl": _write_json_lines,
    ".xlsx": _write_excel,
    ".parquet": _write_parquet,
}

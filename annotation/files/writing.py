"""The one writer of tables. A format is a function in `_FORMATS`."""

import csv
import io
import json
import os
import secrets
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from annotation.files.formulas import escape
from learners.errors import WardrankError

Cell = str | int | float | None
Rows = Iterable[Sequence[Cell]]

# JSON allows these in a string, but many readers of lines cut at them.
_LINE_SEPARATORS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}


def write_table(path: Path, columns: Sequence[str], rows: Rows, *, bom: bool = False) -> int:
    """Write rows as they come, in the format that the extension names, and count them."""
    write = _FORMATS.get(path.suffix.lower())
    if write is None:
        raise WardrankError(f"{path}: end the name with {' or '.join(_FORMATS)}, for the format.")
    if bom and write is not _write_csv:
        raise WardrankError(f"{path}: only a .csv file takes a byte-order mark.")
    with replacing(path) as file:
        file.write("\ufeff".encode() if bom else b"")
        return write(file, columns, rows)


def protect_inputs(output: Path, *inputs: Path | None) -> None:
    if output.exists() and any(path and output.samefile(path) for path in inputs):
        raise WardrankError(f"{output}: this file is also an input. Name another output.")


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the path's place only once it is whole."""
    draft = path.parent / f".wardrank-{secrets.token_hex(8)}.part"
    try:
        with draft.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise WardrankError(f"{path}: cannot write it. {error.strerror or error}.") from error
    finally:
        if draft.exists():
            draft.unlink()


def _write_csv(file: BinaryIO, columns: Sequence[str], rows: Rows) -> int:
    def write(cells: Sequence[Cell]) -> None:
        line = io.StringIO()
        csv.writer(line).writerow(escape(c) if isinstance(c, str) else c for c in cells)
        file.write(line.getvalue().encode(errors="replace"))

    write(columns)
    count = 0
    for row in rows:
        write(row)
        count += 1
    return count


def _write_json_lines(file: BinaryIO, columns: Sequence[str], rows: Rows) -> int:
    count = 0
    for row in rows:
        line = json.dumps(dict(zip(columns, row, strict=True)), ensure_ascii=False, allow_nan=False)
        # For a lone surrogate, Python's backslash escape is also JSON's.
        file.write(f"{line.translate(_LINE_SEPARATORS)}\n".encode(errors="backslashreplace"))
        count += 1
    return count


_FORMATS: dict[str, Callable[[BinaryIO, Sequence[str], Rows], int]] = {
    ".csv": _write_csv,
    ".jsonl": _write_json_lines,
}

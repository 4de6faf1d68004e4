"""The one reader of tables. A format is a function in `_FORMATS`."""

import zlib
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path

from annotation.files.formats.delimited import read_delimited
from annotation.files.formats.excel_parquet import read_parquet, read_workbook
from annotation.files.formats.folders import open_folder
from annotation.files.formats.frames import read_frame
from annotation.files.formats.headers import Columns, column_name
from annotation.files.formats.json_lines import read_json_lines
from annotation.files.formats.rows import Row, Table
from annotation.files.formats.source import Source, decode

Format = Callable[[Source, Columns], Generator[Row, None, None]]

_FORMATS: dict[str, Format] = {
    **dict.fromkeys([".csv", ".tsv", ".txt", ""], read_delimited),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], read_json_lines),
    **dict.fromkeys([".xlsx", ".xlsm", ".xls", ".ods"], read_workbook),
    ".parquet": read_parquet,
}


@contextmanager
def open_table(
    file: Path | Source, columns: Columns, *, folders: bool = False, read: Format | None = None
) -> Iterator[Table]:
    """Rows of text as they are asked for, under names in lower case with underscores."""
    source = Source.of(file)
    columns = replace(columns, mapped=_mapped(source, columns))
    with ExitStack() as stack:
        if source.frame is not None:
            table = Table(read_frame(source.frame, source, columns), [])
        elif source.path.is_dir() or source.suffix == ".zip":
            if not folders:
                raise source.error("only notes can come from a folder or a zip file.")
            table = stack.enter_context(open_folder(source))
        elif read := read or _FORMATS.get(source.suffix):
            table = Table(read(source, columns), [])
        else:
            raise source.error(
                f"cannot read {source.suffix} files. "
                "Save it as .csv, .tsv, .xlsx, .jsonl or .parquet."
            )
        yield replace(table, rows=stack.enter_context(closing(_rows(source, table))))


def read_text(path: Path) -> str:
    return decode(path.read_bytes())


def _mapped(source: Source, columns: Columns) -> dict[str, str]:
    mapped = {}
    for ours, heading in source.reading.columns.items():
        if not (found := columns.find([ours])):
            raise source.error(
                f"'{column_name(ours)}' is none of the columns that a heading can be mapped to: "
                f"{', '.join(columns.known)}."
            )
        if heading.strip():
            mapped[next(iter(found))] = heading
    return mapped


def _rows(source: Source, table: Table) -> Generator[Row, None, None]:
    try:
        with closing(table.rows) as rows:
            yield from filter(None, map(source.rewrite, rows)) if source.rewrite else rows
        table.remarks.extend(source.rewrite_remarks())
    except (OSError, EOFError, zlib.error) as error:
        # The error's own text would show a temporary path, or bytes of the file.
        cause = getattr(error, "strerror", None) or "It is damaged or cut short"
        raise source.error(f"cannot read it. {cause}.") from None

"""Reading a pandas DataFrame as if it were a file."""

from collections.abc import Generator
from typing import TYPE_CHECKING

from annotation.files.formats.excel_parquet import typed_rows
from annotation.files.formats.headers import Columns
from annotation.files.formats.rows import Row
from annotation.files.formats.source import Source

if TYPE_CHECKING:
    from pandas import DataFrame

_ROWS_AT_ONCE = 500


def with_named_index(frame: "DataFrame") -> "DataFrame":
    """An index that has a name counts as a column."""
    named = [name for name in frame.index.names if name is not None and name not in frame]
    return frame.reset_index(named) if named else frame


def read_frame(frame: "DataFrame", source: Source, columns: Columns) -> Generator[Row, None, None]:
    """Messages count the rows from 1."""
    frame = with_named_index(frame)
    parts = (frame.iloc[at : at + _ROWS_AT_ONCE] for at in range(0, len(frame), _ROWS_AT_ONCE))
    values = (
        row for part in parts for row in part.astype(object).where(part.notna(), None).to_numpy()
    )
    yield from typed_rows(source, columns, list(map(str, frame.columns)), values)

"""A file that is being read, and what its owner has said of how to read it."""

import gzip
import io
import re
from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from bs4 import UnicodeDammit

from annotation import limits
from annotation.files.formats.rows import Row
from learners.errors import WardrankError

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True)
class Reading:
    """How to read a table. What is left out is found from the file."""

    columns: Mapping[str, str] = field(default_factory=dict)
    """For any of our columns, the file's own heading, `#3` for its third column, or "" for none."""
    _: KW_ONLY
    encoding: str | None = None
    sheet: str | None = None
    header_row: int | None = None
    """Counted from 1. 0 for a table with no headings."""
    ids_differ: bool = False
    """Patients whose ids differ only in case or leading zeros are different people."""


@dataclass(frozen=True)
class Source:
    path: Path
    name: str
    """What messages call it, since `path` may be a temporary copy. It also gives the format."""
    reading: Reading = field(default_factory=Reading)
    rewrite: Callable[[Row], Row | None] | None = None
    """Applied to each row before anything is read from it. None leaves the row out."""
    rewrite_remarks: Callable[[], list[str]] = list
    """What its owner should know of that, once the rows have been read."""
    keep: Sequence[str] = ()
    """The headings of the extra columns to keep with notes."""
    any_language: bool = False
    """Whether its owner has confirmed that notes in the other language are meant."""
    tell: Callable[[str], object] = field(default=lambda remark: None, compare=False)
    """Told which columns were guessed and which were not used, each time that it is read."""
    frame: "DataFrame | None" = field(default=None, compare=False, repr=False)
    """What is read in place of the path."""

    @classmethod
    def of(cls, file: "Path | Source") -> "Source":
        return file if isinstance(file, Source) else cls(file, str(file))

    def __str__(self) -> str:
        return self.name

    def __fspath__(self) -> str:
        return str(self.path)

    @property
    def suffix(self) -> str:
        return Path(self.name).suffix.lower()

    def error(self, cause: str) -> WardrankError:
        return WardrankError(f"{self.name}: {cause}")

    def check_unpacked(self, size: int) -> None:
        if size > limits.UNPACKED_BYTES:
            raise self.error(
                f"unpacked, it is {size / 1e6:,.0f} MB, and the limit is "
                f"{limits.UNPACKED_BYTES / 1e6:,.0f} MB. Import it in parts, or as CSV."
            )


File = Path | Source
"""A table to read: a path alone, or with its owner's choices."""

# No database or page takes these. One character stands in for one, so that offsets hold.
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_dammit = partial(UnicodeDammit, user_encodings=["utf-8", "windows-1252"])


def decode(data: bytes) -> str:
    return (_dammit(data).unicode_markup or "") if data else ""


def storable(text: str) -> str:
    return _UNSTORABLE.sub("\N{REPLACEMENT CHARACTER}", text)


def read_lines(source: Source, longest: int = limits.ROW_CHARACTERS) -> Generator[str, None, None]:
    """The file's lines with their ends, however large it is."""
    packed = source.suffix == ".gz"
    encoding = source.reading.encoding or ("utf-8" if packed else _encoding(source.path))
    number = 0
    with (gzip.open if packed else open)(source.path, "rt", encoding=encoding, newline="") as file:
        assert isinstance(file, io.TextIOWrapper)
        try:
            for number, line in enumerate(iter(partial(file.readline, longest), "")):
                if len(line) == longest:
                    raise source.error(f"line {number + 1} has over {len(line):,} characters.")
                yield line.removeprefix("\ufeff" * (not number)).replace("\0", "\ufffd")
        except UnicodeError:
            raise source.error(
                f"it starts as {encoding} text, but is something else after line {number + 1}. "
                "Save it again, as UTF-8."
            ) from None


def _encoding(path: Path) -> str:
    """Judged from the first part that is not plain ASCII, so that the file is never held whole."""
    with path.open("rb") as file:
        while sample := file.read(1 << 20):
            if not sample.isascii():
                guess = _dammit(sample + file.readline())
                return guess.detector.sniffed_encoding or guess.original_encoding or "utf-8"
    return "utf-8"

"""A file that is being read, and its bytes as text."""

import gzip
import io
import re
from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from bs4 import UnicodeDammit

from annotation import limits
from annotation.files.formats.rows import Row
from learners.errors import WardrankError

# No database or page takes these. One character stands in for one, so that offsets hold.
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_dammit = partial(UnicodeDammit, user_encodings=["utf-8", "windows-1252"])


@dataclass(frozen=True)
class Source:
    path: Path
    name: str
    """What messages call it, since `path` may be a temporary copy. It also gives the format."""
    columns: Mapping[str, str] = field(default_factory=dict)
    """The file's own heading, for each of our columns that has another."""
    rewrite: Callable[[Row], Row] | None = None
    """Applied to each row before anything is read from it."""
    keep: Sequence[str] = ()
    """The headings of the extra columns to keep with notes."""
    any_language: bool = False
    """Whether its owner has confirmed that notes in the other language are meant."""

    @classmethod
    def of(cls, file: "Path | Source") -> "Source":
        return file if isinstance(file, Source) else cls(file, str(file))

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


def decode(data: bytes) -> str:
    return (_dammit(data).unicode_markup or "") if data else ""


def storable(text: str) -> str:
    return _UNSTORABLE.sub("\N{REPLACEMENT CHARACTER}", text)


def read_lines(source: Source, longest: int = limits.ROW_CHARACTERS) -> Generator[str, None, None]:
    """The file's lines with their ends, however large it is."""
    packed = source.suffix == ".gz"
    encoding = "utf-8" if packed else _encoding(source.path)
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

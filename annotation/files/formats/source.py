"""A file that is being read, and what its owner has said of how to read it."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

from annotation import limits
from annotation.files.formats.lookalikes import KnownIds
from annotation.files.formats.mistakes import AT_ONCE, PASSED_OVER, FileError, Mistakes, Place
from annotation.files.formats.rows import Row
from learners.messages import Message, as_message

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
    shared: bool = False
    """`columns` are for files of several kinds, and each passes over those of the others."""

    @property
    def head_rows(self) -> int:
        """How many rows reach to the one below the header."""
        return max(limits.TITLE_ROWS + 1, self.header_row or 0) + 1


@dataclass(frozen=True, repr=False)
class StudioProject:
    """A project that was fetched from a team's own Label Studio. It is not masked."""

    number: int
    tasks: list[dict[str, Any]]
    """As its JSON export has them."""
    offered: dict[str, list[str]]
    """The values of each Choices, by its name."""


@dataclass(frozen=True)
class Source:
    path: Path
    name: str
    """What messages call it, since `path` may be a temporary copy. It also gives the format."""
    reading: Reading = field(default_factory=Reading)
    rewrite: Callable[[Row], Row | None] | None = None
    """Applied to each row before anything is read from it. None leaves the row out."""
    rewrite_remarks: Callable[[], list[Message]] = list
    """What its owner should know of that, once the rows have been read."""
    keep: Sequence[str] = ()
    """The headings of the extra columns to keep with notes."""
    as_is: Sequence[str] = ()
    """Those of them that identify nobody, says its owner, so that no guess is hidden in them."""
    let_go: frozenset[str] = frozenset()
    """The keys of the doubtful words that its owner does not want hidden."""
    any_language: bool = False
    """Whether its owner has confirmed that notes in the other language are meant."""
    tell: Callable[[Message], object] = field(default=lambda remark: None, compare=False)
    """Told which columns were guessed and which were not used, each time that it is read."""
    streamed: bool = False
    """Whether little of it is held or stored, so that a Parquet file may be of any size."""
    frame: "DataFrame | None" = field(default=None, compare=False, repr=False)
    project: StudioProject | None = field(default=None, compare=False, repr=False)
    """Either of these two is read in place of the path."""
    mistakes: Mistakes = AT_ONCE
    known: KnownIds | None = None
    """Patients from elsewhere, whose ids the file's must not merely resemble."""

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

    @overload
    def error(self, cause: Message, /) -> FileError: ...
    @overload
    def error(self, code: str, template: str, /, **values: object) -> FileError: ...
    def error(self, /, *cause: str, **values: object) -> FileError:
        return FileError(Place(self.name), as_message(*cause, **values))

    def empty(self) -> FileError:
        return self.error("file.empty", "the file is empty.")

    def check_unpacked(self, size: int) -> None:
        if size > limits.UNPACKED_BYTES:
            raise self.error(
                "file.unpacks_too_large",
                "unpacked, it is {size:,.0f} MB, and the limit is {limit:,.0f} MB. Import it "
                "in parts, or as CSV.",
                size=size / 1e6,
                limit=limits.UNPACKED_BYTES / 1e6,
            )


File = Path | Source
"""A table to read: a path alone, or with its owner's choices."""

# No database or page takes these. One character stands in for one, so that offsets hold.
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def storable(text: str) -> str:
    if text.isascii() and "\0" not in text:  # Much quicker than the search.
        return text
    return _UNSTORABLE.sub("\N{REPLACEMENT CHARACTER}", text)


@contextmanager
def listing_mistakes(file: File) -> Iterator[Source]:
    """The file, with its mistakes raised together at the end, unless a caller does that."""
    source = Source.of(file)
    if source.mistakes is not AT_ONCE:
        yield source
        return
    with (mistakes := Mistakes()).listed():
        yield replace(source, mistakes=mistakes)


def at_a_glance(file: File) -> Source:
    """For a pass over a file that leaves the reporting to another."""
    return replace(Source.of(file), mistakes=PASSED_OVER, tell=lambda remark: None, known=None)


def together(*files: File) -> list[Source]:
    """The files, so that the patient ids of each are checked against those read before it."""
    known = next(filter(None, (Source.of(file).known for file in files)), None) or KnownIds()
    return [replace(Source.of(file), known=known) for file in files]

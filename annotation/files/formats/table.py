"""A table that is being read."""

from collections.abc import Generator
from dataclasses import dataclass, field

from annotation.files.formats.headers import Header
from annotation.files.formats.rows import Row
from learners.messages import Message


@dataclass(frozen=True)
class Table:
    rows: Generator[Row, None, None]
    remarks: list[Message]
    """What its owner should know of how it was read."""
    header: Header = field(default_factory=Header)
    used: set[str] = field(default_factory=set)
    """Its reader adds the columns that it has used, besides those that it asked for."""

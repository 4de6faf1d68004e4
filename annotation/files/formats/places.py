"""Where in a file something is, as its owner would find it."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from learners.messages import Message, joined

IN_STUDY = Message("place.in_study", "in the study")
IN_EARLIER_ROW = Message("place.in_earlier_row", "in an earlier row")


class Place(NamedTuple):
    """Each row has one, so it is put into words only when they are needed."""

    file: str
    unit: Literal["row", "line", "task"] | None = None
    number: int = 0
    line: int = 0
    """Where an editor shows the row, if that is another number."""
    sheet: str = ""
    inner: str = ""
    """The file in a folder or a zip."""
    headings: Mapping[str, str] | None = None
    """What the file calls those of our columns that it heads otherwise."""

    def __str__(self) -> str:
        return str(self.said())

    def said(self) -> Message:
        sheet = self.sheet and Message("place.sheet", "sheet '{name}'", name=self.sheet)
        return joined([self.file, self.inner, sheet, self._numbered()], ", ")

    def within(self) -> Message:
        """Stands in a sentence as `IN_STUDY` does."""
        return Message("place.in_file", "in {place}", place=self.said())

    def _numbered(self) -> str:
        number = self.number
        match self.unit:
            case "row" if self.line:
                return Message(
                    "place.row_and_line",
                    "row {number} (line {line})",
                    number=number,
                    line=self.line,
                )
            case "row":
                return Message("place.row", "row {number}", number=number)
            case "line":
                return Message("place.line", "line {number}", number=number)
            case "task":
                return Message("place.task", "task {number}", number=number)
        return ""

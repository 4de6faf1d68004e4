"""Refusing text whose letters are garbled, before a nurse or a model reads it."""

import re
from collections.abc import Iterable, Iterator

from annotation.files.formats.mistakes import Mistake, Place
from annotation.files.formats.source import Source, storable
from learners.messages import Message

UTF8_AS_WINDOWS = re.compile("Ã[¤¶¥©„–…]|Â[°µ±\xa0]|â[€†‰–\x80-\x9f]")
"""What Windows-1252 makes of UTF-8's letters, signs and punctuation."""
# What it makes of the ä, ö and å of MS-DOS, and then of the Macintosh. It has no \x80 to \x9f.
_OLD_AS_WINDOWS = re.compile(
    r"[A-Za-z]„|[a-z][”†][a-z”]|\b[yY]”|[A-Z]Ž|Ž[A-Z]|[a-z][ŠŒ]|[yY]š|šš|[A-Z]{2}€|[\x80-\x9f]"
)
# A line with none of these is sound, and looking for them is ten times as quick.
_SUSPECT = re.compile("[ÃÂâ„”†ŽŠŒš€\x80-\x9f\0\udc80-\udcff]")
_UNDECODED = re.compile("[\udc80-\udcff]")
_JOINED = Message(
    "encoding.joined_files", "If files were joined to make it, import them one by one."
)
_NAME_ANOTHER = Message("encoding.name_another", "Name another encoding.")


class WrongEncoding(Mistake):
    """Its owner can name the right one."""


def checked_lines(
    lines: Iterable[str], encoding: str, source: Source, place: Place
) -> Iterator[str]:
    """The lines, fit for storing. The first garbled one is one of the source's mistakes."""
    cause = None
    for number, line in enumerate(lines, start=1):
        if (not line.isascii() or "\0" in line) and _SUSPECT.search(line):
            if not cause and (cause := _cause(line, encoding, bool(source.reading.encoding))):
                source.mistakes.add(
                    WrongEncoding(place._replace(unit="line", number=number), cause)
                )
            line = storable(line)
        yield line


def _cause(line: str, encoding: str, named: bool) -> Message | None:
    if not named and re.search(r"(?:\w\0){4}", line):
        return Message(
            "encoding.utf16",
            "this seems to be UTF-16 with no byte-order mark. Name its encoding, utf-16-le.",
        )
    if _UNDECODED.search(line):
        return Message(
            "encoding.undecoded",
            "this is not {encoding} text. {advice}",
            encoding=encoding,
            advice=_NAME_ANOTHER if named else _JOINED,
        )
    if encoding.lower().startswith("utf"):
        return None
    if UTF8_AS_WINDOWS.search(line):
        return Message(
            "encoding.mixed",
            "this line is in UTF-8, but the file is read as {encoding}. {advice}",
            encoding=encoding,
            advice=_JOINED,
        )
    if not named and _OLD_AS_WINDOWS.search(line):
        return Message(
            "encoding.old",
            "its letters come out garbled, as they do if it was saved for MS-DOS or the "
            "Macintosh. Name its encoding, such as cp850 or mac-roman.",
        )
    return None

"""A file's bytes as text."""

import gzip
import io
import re
from collections.abc import Generator
from functools import partial

from bs4.dammit import EncodingDetector, UnicodeDammit

from annotation import limits
from annotation.files.formats.mistakes import Mistake
from annotation.files.formats.source import Source

ENCODINGS = {
    "utf-8": "UTF-8",
    "cp1252": "Windows (1252)",
    "cp850": "MS-DOS (850)",
    "mac-roman": "Macintosh",
    "iso-8859-15": "Latin-9 (ISO 8859-15)",
    "utf-16-le": "UTF-16",
}
"""Those that are offered. Any that Python knows can be named."""

# What Windows-1252 makes of the ä, ö and å of MS-DOS, and then of the Macintosh.
_GARBLED = re.compile(
    r"[A-Za-z]„|[a-z][”†][a-z”]|\b[yY]”|[A-Z]Ž|Ž[A-Z]|[a-z][ŠŒ]|[yY]š|šš|[A-Z]{2}€"
)


class WrongEncoding(Mistake):
    """Its owner can name the right one."""


def decode(data: bytes, source: Source, place: str) -> str:
    """A line, or a small file. Each is decoded by itself, since files get joined."""
    named = source.reading.encoding
    try:
        if named:
            return data.decode(named).removeprefix("\ufeff")
        read = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"])
    except (LookupError, UnicodeError) as error:
        raise _not_as_named(source, place, error) from None
    text, found = read.unicode_markup or "", read.original_encoding or "utf"
    if not found.startswith("utf") and (found != "windows-1252" or _GARBLED.search(text)):
        source.mistakes.add(
            WrongEncoding(
                f"{source.name}: its letters come out garbled, as they do if it was saved for "
                "MS-DOS or the Macintosh. Name its encoding, such as cp850 or mac-roman."
            )
        )
    return text


def read_lines(source: Source, longest: int = limits.ROW_CHARACTERS) -> Generator[str, None, None]:
    """The file's lines with their ends, however large it is."""
    number = 0
    with (gzip.open if source.suffix == ".gz" else open)(source.path, "rb") as data:
        marked = EncodingDetector.strip_byte_order_mark(data.read(4))[1]
        # Files that start as UTF-8 get others joined to them.
        encoding = source.reading.encoding if marked in (None, "utf-8") else marked
        data.seek(3 if marked == "utf-8" else 0)
        try:
            # Latin-1 leaves each byte as it is.
            with io.TextIOWrapper(data, encoding or "latin-1", newline="") as file:
                for number, line in enumerate(iter(partial(file.readline, longest), ""), start=1):
                    if len(line) == longest:
                        raise source.error(f"line {number} has over {len(line):,} characters.")
                    if not (encoding or line.isascii()):
                        line = decode(line.encode("latin-1"), source, source.name)
                    yield line.removeprefix("\ufeff" * (number == 1)).replace("\0", "\ufffd")
        except (LookupError, UnicodeError) as error:
            place = f"{source.name}, line {number + 1} or soon after it"
            raise _not_as_named(source, place, error) from None


def _not_as_named(source: Source, place: str, error: Exception) -> WrongEncoding:
    named = source.reading.encoding or "UTF-16"
    if isinstance(error, LookupError):
        return WrongEncoding(f"No encoding is called {named!r}. Try {', '.join(ENCODINGS)}.")
    return WrongEncoding(f"{place}: this is not {named} text. Name another encoding, or none.")

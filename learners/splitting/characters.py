"""What counts as a word, a space and a bullet."""

import re

Range = tuple[int, int]

# Masked text is a run of blocks. It stands for a word, so it must be cut like one.
MASK = "█"
WORD = re.compile(rf"[^\W_]|{MASK}")

_LINE_BREAK = re.compile(r"[\r\v\f\x85\u2028\u2029]")
_SPACE = re.compile(
    r"[\x00-\x09\x0b-\x1f\x7f-\xa0\u1680\u2000-\u200b\u200e\u200f\u202f\u205f\u2060\u3000\ufeff]"
)

# A sign before a number is part of it: "-0,2", "> 200", ".5 mg". Private-use characters are
# what a word processor's bullets become when pasted.
_BULLETS = re.compile(
    r"(?:[ ,;:!…*#•◦‣⁃·∙▪▫■□●○►▶➢✓✔→⇒/|_)\ue000-\uf8ff]++"
    r"|[-–—=]++>++|[-–—=]{2,}+|[–—=]|\.{2,}+|[-+.~](?!\d)|>(?! ?\d))*"
)
_LIST_NUMBER = re.compile(r"\(?(?:\d{1,2}[.)]{1,2}|[a-z]\))(?: +|$|(?=[A-ZÅÄÖ]))")
TRAILING = " ,;:.…-–—/|*•→⇒"


def plain_spacing(text: str) -> str:
    """The text at the same offsets, with only LF for line breaks and only space for blanks."""
    if text.replace("\n", " ").isprintable():
        return text
    return _SPACE.sub(" ", _LINE_BREAK.sub("\n", text))


def skip_bullets(text: str, start: int, end: int) -> int:
    bullets = _BULLETS.match(text, start, end)
    return bullets.end() if bullets else start


def skip_list_marker(line: str) -> int:
    """Where a line's content starts. Only here is "2." a list's number, and not a value."""
    if line[:2].isalpha():
        return 0
    start = skip_bullets(line, 0, len(line))
    number = _LIST_NUMBER.match(line, start)
    if number and WORD.search(line, number.end()):
        return skip_bullets(line, number.end(), len(line))
    return start


def trim(text: str, start: int, end: int) -> Range:
    """Leave out the bullets before a phrase and the punctuation after it."""
    start = skip_bullets(text, start, end)
    kept = text[start:end].rstrip(TRAILING)
    # A minus on an acronym is a result, as in "MRSA-".
    last = start + len(kept)
    if last < end and kept[-1:].isupper() and text[last:end].rstrip(" ,;.") == "-":
        return start, last + 1
    return start, last

"""Finding Finnish personal identity codes."""

import re
from collections.abc import Iterator

from stdnum.fi import hetu

from annotation.privacy.sieve import Sign

_DATE = r"[0-3](?:(?<=0)[1-9]|(?<=[12])\d|(?<=3)[01])\n?(?:0[1-9]|1[0-2])\n?\d\d"
_CODE = re.compile(
    rf"({_DATE})(\s?[-+A-FU-Y‐‑–—−]? ?(?:\n *+)?)(\d\n?\d\n?\d\n?[0-9A-Y])",
    re.IGNORECASE | re.ASCII,
)
_SIGN = Sign(r"(?:\d\n?){6}\s?.?\s*(?:\d\n?){3}")
_TIME = re.compile(r"(?:[01]\d|2[0-4])[0-5][05]")
_CUE = re.compile(r"(?:hetu|sotu|tunnus|\bht|\bid)\W{0,3}$", re.IGNORECASE)


def find_identity_codes(text: str) -> Iterator[tuple[int, int]]:
    if not _SIGN.is_in(text):
        return
    position = done = 0
    while found := _CODE.search(text, position):
        start, end = found.span()
        # Codes that touch each other are taken in one pass, so that a row of them stays linear.
        opens = start == done or not text[start - 1].isdigit()
        closes = not text[end : end + 1].isdigit() or text[end - 1].isalpha()
        if opens and (closes or _CODE.match(text, end)) and _is_code(text, found):
            yield start, end
            position = done = end
        else:
            position = start + 1


def _is_code(text: str, found: re.Match[str]) -> bool:
    date, century, rest = (part.replace("\n", "") for part in found.groups())
    if hetu.is_valid(f"{date}A{rest}", allow_temporary=True):
        return True
    if _CUE.search(text, max(0, found.start() - 12), found.start()):
        return True
    # A mistyped code still names its owner, but "120326-1400" is a date and a time.
    glued = text[found.end() : found.end() + 1].isalpha()
    broken = "\n" in found[1] + found[3]
    marked = len(century.strip() if "\n" in found[2] else century) == 1 and century != " "
    return marked and not (glued or broken or _TIME.fullmatch(rest))

"""Keeping a spreadsheet from running a CSV cell as a formula, reversibly."""

import re
from collections.abc import Sequence

# The customary apostrophe alone also starts real texts, which reading would then change.
# Followed by a no-break space it does not, and it survives being saved as Windows-1252.
GUARD = "'\N{NO-BREAK SPACE}"
_RISKY = re.compile(rf"(?:{GUARD})*(?:[\t\r]|\s*[=+\-@])")

# An Excel that expects semicolons disregards our quotes, and starts a cell at each semicolon and
# line break inside a text. A bulleted line that can call nothing is left as it is.
_BULLET = r"(?<=[\r\n])(?: *+- *+[^\W\d][^\r\n(|!]*+(?![(|!]))"
_FORMULA = rf'(?>(?:{GUARD})*)(?>(?:[^\S\t\r\n]++|"++)*)[=+\-@]'
_INSIDE = re.compile(rf"(?<=[;\t\r\n])(?={_FORMULA})(?!{_BULLET})")
_GUARDED = re.compile(rf"(?<=[;\t\r\n]){GUARD}(?={_FORMULA})")
# How report tools keep Excel from dropping an id's zeros.
_SHOWN_AS_TEXT = re.compile(r'="([^"]*)"')


def escape(cell: str) -> str:
    if cell[:1].isalnum() and cell.isprintable() and ";" not in cell:
        return cell
    cell = _INSIDE.sub(GUARD, cell)
    return GUARD + cell if _RISKY.match(cell) else cell


def are_plain(cells: Sequence[str]) -> bool:
    """Say yes only if `escape` would leave all of these as they are. This is far quicker."""
    whole = "".join(cells)
    return whole.isprintable() and ";" not in whole and "".join([c[:1] for c in cells]).isalnum()


def unescape(cell: str) -> str:
    """The cell as it was before `escape`, or as a spreadsheet shows it."""
    if cell.startswith("=") and (shown := _SHOWN_AS_TEXT.fullmatch(cell)):
        return shown[1]
    if GUARD not in cell:
        return cell
    return _GUARDED.sub("", cell.removeprefix(GUARD) if _RISKY.match(cell) else cell)

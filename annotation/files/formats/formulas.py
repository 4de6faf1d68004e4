"""Keeping a spreadsheet from running a CSV cell as a formula, reversibly."""

import re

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


def escape(cell: str) -> str:
    if cell[:1].isalnum() and cell.isprintable() and ";" not in cell:
        return cell
    cell = _INSIDE.sub(GUARD, cell)
    return GUARD + cell if _RISKY.match(cell) else cell


def unescape(cell: str) -> str:
    if GUARD not in cell:
        return cell
    return _GUARDED.sub("", cell.removeprefix(GUARD) if _RISKY.match(cell) else cell)

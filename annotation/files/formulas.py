"""Keeping a spreadsheet from running a CSV cell as a formula, reversibly."""

import re

# The customary apostrophe alone also starts real texts, which reading would then change.
# Followed by a no-break space it does not, and it survives being saved as Windows-1252.
GUARD = "'\N{NO-BREAK SPACE}"
_RISKY = re.compile(rf"(?:{GUARD})*(?:[\t\r]|\s*[=+\-@])")


def escape(cell: str) -> str:
    return GUARD + cell if _RISKY.match(cell) else cell


def unescape(cell: str) -> str:
    return cell.removeprefix(GUARD) if _RISKY.match(cell) else cell

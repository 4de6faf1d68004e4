"""The zeros that a spreadsheet shows before a number, so that 123 is seen as the id 00123."""

import re
import warnings
import zipfile
from contextlib import closing

from annotation.files.formats.source import Source

Formats = dict[tuple[int, int], str]
"""By row and column, from 0."""

_TOKEN = re.compile(r'"([^"]*)"|\\(.)|\[[^]]*]|[_*].|(.)')
_DECLARED = re.compile(r'formatCode="([^"]*)"')
_IN_ODS = re.compile(rb'<number:number\s[^>]*min-integer-digits="(?:[2-9]|\d\d)')
# A FORMAT record whose code has two zeros before any decimal point or thousands mark.
_IN_XLS = re.compile(rb"\x1e\x04.\x00...\x00[\x00\x01][^#.,\x1e]{0,24}?0\x00?0", re.DOTALL)


def as_shown(number: int, code: str) -> str | None:
    """What a format such as `00000` or `"P"000-00` shows. None if it adds no zeros to anything."""
    tokens = _TOKEN.findall(code.split(";")[0])
    signs = "".join(sign for _, _, sign in tokens)
    if signs.count("0") < 2 or re.search(r"[.,/%@:?]|[eE][+-]", signs):
        return None
    digits, shown = list(str(number).zfill(signs.count("0"))), []
    places = signs.count("0") + signs.count("#")
    for quoted, escaped, sign in reversed(tokens):
        if sign in ("0", "#"):
            places -= 1
            taken = 1 if places else len(digits)
            shown.append("".join(digits[-taken:]))
            del digits[-taken:]
        else:
            shown.append(quoted + escaped + sign)
    return "".join(reversed(shown)).strip()


def padding_formats(source: Source, sheet: str) -> Formats | None:
    """The cells that have such a format. None where some may, but only .xlsx tells which."""
    if not zipfile.is_zipfile(source.path):
        return None if _IN_XLS.search(source.path.read_bytes()) else {}
    with zipfile.ZipFile(source.path) as packed:
        parts = set(packed.namelist())
        if "xl/styles.xml" not in parts:
            styles = map(packed.read, parts & {"content.xml", "styles.xml"})
            return None if any(map(_IN_ODS.search, styles)) else {}
        declared = _DECLARED.findall(packed.read("xl/styles.xml").decode(errors="replace"))
    # openpyxl is several times slower than the reader of values, which knows no formats.
    if not any(as_shown(1, code.replace("&quot;", '"')) for code in declared):
        return {}
    try:
        return _formats_in(source, sheet)
    except (KeyError, IndexError, TypeError, ValueError, SyntaxError):
        return None


def _formats_in(source: Source, sheet: str) -> Formats:
    from openpyxl import load_workbook

    with (
        warnings.catch_warnings(action="ignore"),
        source.path.open("rb") as file,
        closing(load_workbook(file, read_only=True, data_only=True)) as book,
    ):
        cells = book[sheet]
        cells.reset_dimensions()
        return {
            (cell.row - 1, cell.column - 1): cell.number_format
            for row in cells.iter_rows()
            for cell in row
            if isinstance(cell.value, int | float) and cell.number_format.count("0") > 1
        }

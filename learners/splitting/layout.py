"""A note at the same offsets, but with plain spaces, lines and bullets."""

import re

from learners.languages import Language
from learners.splitting.characters import MASK, plain_spacing
from learners.splitting.wrapping import unwrap
from learners.text.placeholders import without_placeholders

# A label's value, and then a gap before the next label.
_FIELD = re.compile(
    r"(:[ \t]*+[^\n:]{0,60}?[^\s:.])(?:\t| (?=\t|  | [A-ZÅÄÖ]))"
    r"(?=[ \t]*+[^\W\d_][\w/.]{0,25}+(?: [\w/.]{1,25}+){0,2}:)"
)
_DASH_AND_DIGIT = re.compile(r"-\d")
_DASHED_LINES = re.compile(r"^ *+-.*(?:\n *+-.*)*", re.MULTILINE)
_DASH_ON_WORD = re.compile(r"^ *+-(?:[^\W\d_]|\d+-[^\W\d_])", re.MULTILINE)
# An amount that is all of its line is a balance, even in a list.
_DASH_ON_COUNT = re.compile(
    r"^( *+)-(?=\d)(?![\d.,]++ ?(?i:ml|cc|dl|l|g|kg|litra\w*|litres?|liters?)?\.? *$)", re.MULTILINE
)


def plain_layout(text: str, language: Language) -> str:
    """Placeholders become masks, wrapped lines one, and a form's fields sentences."""
    text = without_placeholders(text, MASK)
    if "  " in text or "\t" in text:
        # An ellipsis ends a sentence wherever it stands, and is no part of a phrase.
        text = _FIELD.sub(r"\1…", text)
    text = unwrap(plain_spacing(text), language)
    return _DASHED_LINES.sub(_with_plain_bullets, text) if _DASH_AND_DIGIT.search(text) else text


def _with_plain_bullets(lines: re.Match[str]) -> str:
    """A dash on a number is its sign, unless the list's other dashes are on their words too."""
    return _DASH_ON_COUNT.sub(r"\1•", lines[0]) if _DASH_ON_WORD.search(lines[0]) else lines[0]

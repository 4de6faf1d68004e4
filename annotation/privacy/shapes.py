"""A text's shape, in which a finder sees at a glance that it has nothing to look for.

This is several times quicker than a regular expression's pass over the text.
"""

import re
from functools import lru_cache


def _class_of(character: str) -> str:
    if character.isdigit():
        return "0"
    if character.isspace():
        return " "
    return "." if character in "./-" else "A" if character.isupper() else "a"


_CLASSES = "".join(_class_of(chr(code)) for code in range(256)).encode()
_NOT_ALPHANUMERIC = bytes(code for code in range(256) if not chr(code).isalnum())
_OTHER_DIGIT = re.compile(r"[^\0-\xff](?<=\d)")


def has_shape(text: str, shape: re.Pattern[bytes]) -> bool:
    """In a shape, `0` is a digit, `A` a capital, `.` one of `./-`, and `a` the rest but spaces."""
    return shape.search(_shape(text)) is not None


@lru_cache(maxsize=1)
def has_digits_together(text: str, count: int) -> bool:
    """False only if no run of so many digits stands in it with no letter between them."""
    latin = text.encode("latin-1", "ignore")
    if len(latin) < len(text) and _OTHER_DIGIT.search(text):
        return True
    return b"0" * count in latin.translate(_CLASSES, _NOT_ALPHANUMERIC)


@lru_cache(maxsize=1)
def _shape(text: str) -> bytes:
    return text.encode("latin-1", "replace").translate(_CLASSES)

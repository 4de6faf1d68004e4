"""Telling phone numbers from the times, doses and readings among which they stand."""

import re
from collections.abc import Iterator

import phonenumbers
from phonenumbers import PhoneNumberType

_SPACE = r"[ \u00a0\u2007\u2009\u202f]"
_GAP = rf"(?:\)?{_SPACE}?[-‐‑–—−]{_SPACE}?|{_SPACE}?\(|\)?{_SPACE}{{1,2}}|[./)])"
_NUMBER = re.compile(rf"\(?(?:\+ ?|0|3(?=58))\d{{1,14}}+(?:{_GAP}\d{{1,10}}+){{0,7}}")
# Not inside a decimal, a date, a time or a code, unless "puh" is written against it.
_START = re.compile(
    r"(?=[(+03])(?:(?<!\w)(?<!\d[.,:/-])|(?<=\d{3}[,/])|(?<=puh|gsm|tel|nro)|(?<=\bp)|(?=\+))"
    + _NUMBER.pattern,
    re.IGNORECASE,
)
_AMERICAN = re.compile(r"(?<![\w.-])(?:\+?1[ -])?(?:\([2-9]\d\d\) ?|[2-9]\d\d[-.])\d{3}[-.]\d{4}\b")
_CUE = re.compile(
    r"\b(?:p|puh\w*|gsm|tel\w*|phone|mobile|mob|nro|numero\w*|soit\w+|call)\W{0,3}$", re.IGNORECASE
)
_CUED_AMERICAN = re.compile(
    r"\b(?:tel|telephone|phone|mobile|cell|call)\W{0,3}((?:1 ?)?[2-9]\d\d ?\d{3} ?\d{4})\b",
    re.IGNORECASE,
)
_TIME = re.compile(r"0\d[0-5]\d")
_COMPACT_DATE = re.compile(r"0[1-9](?:0[1-9]|1[0-2])(?:19|20)\d\d")
_CLOCK = re.compile(r"\b(?:klo|kl|kello)\W{0,2}$", re.IGNORECASE)
# A capital L or G after a number is someone's initial.
_GOES_ON = re.compile(r"[.,:/]\d{1,3}(?!\d)| ?(?:[lg]|(?i:[mµu][lg]|mmhg|kcal|iu|ky))\b| ?%")
_DIGITS = re.compile(r"\d+")
_PERSONAL = (PhoneNumberType.MOBILE, PhoneNumberType.FIXED_LINE, PhoneNumberType.UAN)
_HOME_COUNTRIES = (358, 44)


def find_phone_numbers(text: str) -> Iterator[tuple[int, int]]:
    american = [f.span() for f in _AMERICAN.finditer(text) if not _round(_DIGITS.findall(f[0]))]
    if american := american or [found.span(1) for found in _CUED_AMERICAN.finditer(text)]:
        # `mask` looks again once these are hidden, so spans need no merging.
        yield from american
        return
    position, following = 0, None
    while found := following or _START.search(text, position):
        start, position, following = found.start(), found.start() + 1, None
        if len(found[0]) < 7:
            continue
        before = text[max(0, start - 24) : start]
        # A number may be followed by others, so the longest that is valid counts.
        for group in reversed(list(_DIGITS.finditer(text, start, found.end()))):
            number = text[start : group.end()]
            if not _GOES_ON.match(text, group.end()) and _is_phone_number(number, before):
                position = group.end()
                following = _NUMBER.match(text, position) or _NUMBER.match(text, position + 1)
                yield start + (number[0] == "(" and number.count("(") > number.count(")")), position
                break


def _round(groups: list[str]) -> bool:
    return all(group.endswith("0") for group in groups)


def _is_phone_number(typed: str, before: str) -> bool:
    groups = _DIGITS.findall(typed)
    digits = "".join(groups)
    if not 6 <= len(digits) <= 15:
        return False
    cued = bool(_CUE.search(before))
    abroad = "+" in typed or digits.startswith(("00", "358"))
    if typed.startswith("358") and not cued and len(groups) > 1 and len(groups[1]) != 2:
        return False  # Readings, such as 358 400 420.
    if not (cued or "+" in typed) and (_CLOCK.search(before) or _looks_clinical(typed, groups)):
        return False
    try:
        number = phonenumbers.parse(f"+{digits.removeprefix('00')}" if abroad else digits, "FI")
    except phonenumbers.NumberParseException:
        return False
    if abroad:
        likely = cued or number.country_code in _HOME_COUNTRIES
        valid = phonenumbers.is_possible_number if likely else phonenumbers.is_valid_number
        return len(digits) >= 10 and valid(number) and (likely or not _round(groups))
    if len(digits) == 11 and digits[1] in "1237" and len(groups) <= 3:
        return True  # The shape of a British number.
    if cued:
        return phonenumbers.is_valid_number(number) and not re.search(r"^\d\d[./]\d\d[./]", typed)
    # Readings such as 098 102 110 have the digits of a number, but not its area code first.
    area = phonenumbers.length_of_geographical_area_code(number)
    if area == 1 and [len(group) for group in groups] == [3, 3, 3]:
        return False
    return phonenumbers.number_type(number) in _PERSONAL


def _looks_clinical(typed: str, groups: list[str]) -> bool:
    lengths = [len(group) for group in groups]
    if sum(lengths) < 8 or lengths[0] < 2 or lengths[:2] == [4, 4]:
        return True  # Too short, or times such as 0800-1600.
    if _TIME.fullmatch(groups[0]) and len(groups) > 2:
        # A time and its readings, such as 0400 120/80, unless they are grouped as a number is.
        shapes = [[3, 3], [3, 4], [2, 2, 2]] if groups[0][1] in "45" else [[3, 4]]
        return lengths[1:] not in shapes or "/" in typed or "." in typed
    if _COMPACT_DATE.fullmatch(typed):
        return True
    if set(lengths) == {3} and (len(groups) > 3 or _round(groups)):
        return True  # Readings, such as 050 100 150 200.
    # Dates and hours, such as 05-12-2026 and 08 12 16 20, start like an area code.
    return lengths[0] == 2 and (lengths[1] < 3 or "." in typed or len(groups) > 3)

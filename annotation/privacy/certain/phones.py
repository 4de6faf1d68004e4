"""Telling phone numbers from the times, doses and readings among which they stand."""

import re
from collections.abc import Iterator

import phonenumbers
from phonenumbers import PhoneNumberType

from annotation.privacy.readings import is_labelled
from annotation.privacy.sieve import Sign

_SPACE = r"[ \u00a0\u2007\u2009\u202f]"
_GAP = (
    rf"(?:\)?{_SPACE}?[-‐‑–—−]?{_SPACE}?\n{_SPACE}{{0,8}}"
    rf"|\)?{_SPACE}?[-‐‑–—−]{_SPACE}?|{_SPACE}?\(|\)?{_SPACE}{{1,2}}|[./)])"
)
_NUMBER = re.compile(rf"\(?(?:\+ ?|0|3(?=58))\d{{1,14}}+(?:{_GAP}\d{{1,10}}+){{0,7}}")
# Not inside a decimal, a date, a time or a code, unless a word is written against it.
_START = re.compile(
    r"(?=[(+03])(?:(?<!\w)(?<!\d[.,:/-])|(?<=\d{3}[,/])|(?<=puh|gsm|tel|nro)|(?<=(?-i:[a-zåäö]{2}))|(?<=\bp)|(?=\+))"
    + _NUMBER.pattern,
    re.IGNORECASE,
)
_BREAK = rf"(?:{_SPACE}?[-‐‑–—−]{_SPACE}?\n?|[./]\n?|{_SPACE}?\n|{_SPACE}{{1,2}})"
_AMERICAN_NUMBER = re.compile(
    rf"(?P<country>(?:\+ ?|00)?1{_BREAK}?)?"
    rf"(?P<area>\( ?[1-9]\d\d ?\)|[1-9]\d\d){_BREAK}?(?P<exchange>\d{{3}}){_BREAK}?"
    r"(?P<line>\d{4})(?!\d)(?:,? ?(?i:x|ext\.?|extension) ?\d{1,5}\b)?"
)
_AMERICAN = re.compile(r"(?=[(+\d])(?<!\d)(?<!\d[.,/-])" + _AMERICAN_NUMBER.pattern)
_LOCAL_AMERICAN = re.compile(r"[2-9](?<![\w.,/-].)\d\d[-.]\d{4}(?![.,/-]?\d)")
_FOUR_DIGITS = re.compile(r"\d\d\d\d")
_ENGLISH_CUE = re.compile(
    r"\b(?:tel|telephone|ph|phone[ds]?|mobile|mob|cell|call|called|fax|pager|contact|reached)"
    r"(?:\W{1,2}(?:no|number|is|at|on|her|him|back)){0,3}\W{0,3}$",
    re.IGNORECASE,
)
_CUE = re.compile(
    r"\b(?:p|puh\w*|gsm|tel\w*|phone|mobile|mob|nro|numero\w*|soit\w+|call)\W{0,3}$", re.IGNORECASE
)
# These announce a number of another kind, which is left to be guessed.
_OTHER_NUMBER = re.compile(r"(?:[A-Z]-?|\b(?i:nhs|mrn|id)(?i: no| number)?\W{1,3})$")
_ON_THE_HOUR = re.compile(r"0\d[03]0")
_TIME = re.compile(r"0\d[0-5]\d")
_CHARTED = re.compile(r"(?:[01]\d|2[0-4])(?:[0-5]\d)?")
_COMPACT_DATE = re.compile(r"0[1-9](?:0[1-9]|1[0-2])(?:19|20)\d\d")
_CLOCK = re.compile(r"\b(?:klo|kl|kello)\W{0,2}$", re.IGNORECASE)
# A capital L or G after a number is someone's initial.
_GOES_ON = re.compile(r"[.,:/]\d{1,3}(?!\d)| ?(?:[lg]|(?i:[mµu][lg]|mmhg|kcal|iu|ky))\b| ?%")
_DIGITS = re.compile(r"\d+")
_PERSONAL = (PhoneNumberType.MOBILE, PhoneNumberType.FIXED_LINE, PhoneNumberType.UAN)
_HOME_COUNTRIES = (358, 44)
_FEWEST_DIGITS = 6
_NEXT_DIGIT = r"(?:[^\w,:]*\d)"
_SIGN = Sign(rf"(?:(?:^|\D)(?:0\d|35)|\+ ?\d{_NEXT_DIGIT}){_NEXT_DIGIT}{{4}}|\d{{3}}\W*\d{{4}}")


def find_phone_numbers(text: str) -> Iterator[tuple[int, int]]:
    if not _SIGN.is_in(text):
        return
    if american := list(_find_american(text)):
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


def is_american(digits: str) -> bool:
    return phonenumbers.is_valid_number(phonenumbers.PhoneNumber(1, int(digits)))


def _find_american(text: str) -> Iterator[tuple[int, int]]:
    # Most notes have no such number, and the last four digits are the quickest part to look for.
    done = 0
    for four in _FOUR_DIGITS.finditer(text):
        window = (text, max(done, four.start() - 24), four.end() + 28)
        # One that touches the last is taken in the same pass, so that a row of them stays linear.
        following = done and _AMERICAN_NUMBER.match(text, done + (text[done : done + 1] in ".,/-"))
        found = following if following and following.end() >= four.end() else None
        found = found or _AMERICAN.search(*window)
        if found and done <= found.start() <= four.start() and _is_american_number(text, found):
            done = found.end()
            yield found.span()
        elif (
            four.start() >= done + 4
            and (local := _LOCAL_AMERICAN.match(text, four.start() - 4))
            and _ENGLISH_CUE.search(text, max(0, local.start() - 40), local.start())
        ):
            done = local.end()
            yield local.span()


def _is_american_number(text: str, found: re.Match[str]) -> bool:
    start, area = found.start(), found["area"].strip("( )")
    groups = [area, found["exchange"], found["line"]]
    another = _AMERICAN_NUMBER.match(text, found.end() + 1)
    if (_GOES_ON.match(text, found.end()) and not another) or found[0].count("\n") > 1:
        return False
    if _ENGLISH_CUE.search(text, max(0, start - 40), start) or "+" in found[0]:
        return True
    if (
        area[0] == "1"
        or _round(groups)
        or is_labelled(text, start)
        or _OTHER_NUMBER.search(text, max(0, start - 24), start)
    ):
        return False
    gaps = (
        text[found.end("area") : found.start("exchange")],
        text[found.end("exchange") : found.start("line")],
    )
    if area != found["area"] or all(gap.strip() and gap.strip() != "/" for gap in gaps):
        return True
    # With only spaces it may be three readings, and is left to be guessed. None starts with 0.
    spaced = all(gap.strip() in ("", "/") and gap for gap in gaps)
    return is_american("".join(groups)) and (
        not spaced or (found["line"][0] == "0" and not _ON_THE_HOUR.fullmatch(found["line"]))
    )


def _round(groups: list[str]) -> bool:
    return all(group.endswith("0") for group in groups)


def _is_phone_number(typed: str, before: str) -> bool:
    groups = _DIGITS.findall(typed)
    digits = "".join(groups)
    if not _FEWEST_DIGITS <= len(digits) <= 15:
        return False
    cued = bool(_CUE.search(before))
    if "\n" in typed and not _may_wrap(typed, before):
        return False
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


def _may_wrap(typed: str, before: str) -> bool:
    """Whether the next line's digits may be the rest of the number."""
    first, *rest = typed.split("\n")
    if len(rest) > 1:
        return False
    groups, more = _DIGITS.findall(first), _DIGITS.findall(rest[0])
    whole = len("".join(groups)) >= (12 if "+" in first or first.startswith(("00", "3")) else 10)
    if whole and _is_phone_number(first.rstrip(), before):
        return False
    # A chart has a time or an hour at the start of each line.
    hour = len(groups[0]) == 2 and first[2:3].isspace()
    charted = _CHARTED.fullmatch(groups[0]) and (hour or _CHARTED.fullmatch(more[0]))
    return not charted or bool(_CUE.search(before))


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

"""Finding full dates, days with no year, and ages so high that few people have them."""

import re
from collections.abc import Iterator

from annotation.privacy.readings import has_unit, is_labelled
from annotation.privacy.sieve import Rule
from learners.languages import Language

_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|"
    r"sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?|"
    r"(?:tammi|helmi|maalis|huhti|touko|kesä|heinä|elo|syys|loka|marras|joulu)k(?:uu(?:ta|n)?)?)"
)
_DAY = r"(?:[12]\d|3[01]|0?[1-9])"
_ORDINAL = rf"{_DAY}(?:st|nd|rd|th|\.)?"
_IN_WORDS = re.compile(
    rf"(?<![^\W_])(?:{_ORDINAL}(?:\sof|\späivänä|\sp\.)?[\s/-]?{_MONTH}\.?,?\s?[/-]?"
    rf"|{_MONTH}\.?[\s/-]?(?:the\s)?{_ORDINAL}(?:,\s?|[\s/-]|\sof\s))$",
    re.IGNORECASE,
)
_MONTH_ENDS = (
    "[a-z]{2}k|jan|ary|feb|mar|rch|apr|ril|may|ju[nl]|une|uly|aug|ust|sep|ept|ber|oct|nov|dec|"
    "kuu|uun|uta"
)
_MONTH_AND_NUMBER = rf"(?i){_MONTH}[\s.,/'’-]*(?:the\s)?\d"
_YEAR = Rule(
    r"\d(?<!\d\d)(?:(?:(?<=1)9|(?<=2)0)\d\d|(?<=['’]\d)\d"
    rf"|(?<=[ /-]\d)(?<=(?i:{_MONTH_ENDS})..)\d)(?!\.?\d|:\d\d(?!:\d\d))",
    sign=_MONTH_AND_NUMBER,
)
_IN_DIGITS = Rule(
    r"\d(?<!\d\d)(?<!\d[./,]\d)\d{0,3}+( ?[./–-])\s?\d\d?\1(?:\s?-|\s)?\d{1,4}+(?!\1\d)(?!,\d\b)",
    sign=r"\d ?[./–-]\s?\d\d? ?[./–-]\s?-?\d",
)
_OTHER_ORDERS = Rule(
    rf"(?i)(?:19|20)\d\d[ /-]?{_MONTH}[ /-]?{_DAY}(?![.:]?\d)"
    rf"|\b{_MONTH} +{_DAY},? \d\d?:\d\d(?::\d\d)?(?: [A-Z]{{2,4}})? (?:19|20)\d\d\b",
    sign=rf"(?i)(?:19|20)\d\d[ /-]?{_MONTH}|:\d\d(?: [A-Z]{{2,4}})? (?:19|20)\d\d",
)
_BIRTH = Rule(
    r"(?i)\b(?:d\.?o\.?b|born|birth(?:date|day)?|synt\w*)\W{1,3}(?:on )?"
    r"(\d\d? \d\d? (?:\d\d){1,2}|\d{4} \d\d \d\d|\d{6}(?:\d\d)?)\b",
    sign=r"\d{6}|\d \d\d? \d\d",
)
_CUE = re.compile(r"\b(?:on|dob|d\.o\.b|born|dated?|since|from|until|synt\w*|s|pvm)\W{1,3}$", re.I)
_SETTINGS = re.compile(r"\b(?:klo|kl|kello|at|[bc]i?pap|psv?|simv|a/?c|peep|gcs)\W{1,3}$", re.I)
_SCORES = re.compile(
    r"\b(?:pap?|pain|vas|nrs|scores?|apgars?|power|strength|ph|kipu)\W{1,3}$", re.I
)
_DAY_AND_MONTH = Rule(
    r"\d(?<![\w.,/:]\d)\d?(?:\.?[-–]\d\d?)?(?:([./])\d\d?(?:/\d\d)?)(?![,:/]?\d|\.\d)(\.)?",
    sign=rf"(?:^|\D){_DAY}[./]{_DAY}(?:\D|$)",
)
_DAY_OF = rf"{_ORDINAL}(?:\sof|\späivänä|\sp\.)?[ /-]?"
_MONTH_ALONE = Rule(
    rf"(?i)(?<![^\W\d_]){_MONTH}(?![^\W\d_])", sign=rf"{_MONTH_AND_NUMBER}|{_DAY_OF}\n?{_MONTH}"
)
_DAY_BEFORE = re.compile(rf"(?<![\w.,:/]){_DAY_OF}$", re.IGNORECASE)
_DAY_AFTER = re.compile(rf"\.?[ /-]?(?:the )?{_DAY}(?:st|nd|rd|th|\. päiv\w+)?(?![.:/]?\d)\b", re.I)
_THEN_A_CUE = re.compile(r" (?:klo|alkaen|asti|lähtien|saakka|mennessä)")
_HIGH = r"(?:9\d|1[01]\d)"
_AGE = re.compile(
    rf"(?<![\w.,/]){_HIGH}(?:[.,]5)?(?=[ -]?(?:y(?:ea)?rs?\b|y[./]?o?[mf]?\b|v\b|vuot|(?-i:M)\b|"
    r"th birthday))|(?:(?<=\bage\W)|(?<=\bage\W\W)|(?<=\baged )|(?<=\bage of )|(?<=\bikä\W)|"
    rf"(?<=\bikä\W\W)|(?<=\bturned )){_HIGH}\b|(?<![\w.,/])9[0-5](?= ?(?-i:F)\b)"
    r"|(?<=\bher |\bhis )90'?s|\bninety(?:[ -]\w+)?(?=[ -]years?\b)"
    r"|\byhdeksänkym\w+(?:vuot|ppi)\w+",
    re.IGNORECASE,
)
_MAY_TELL_AGE = Rule(
    r"9\d(?!\d| ?%)|1[01]\d(?![\d/])|inety|hdeksänkym",
    sign=rf"(?i){_HIGH}(?:[.,]5)?[ -]?(?:[yv]|th|[mf]\b)|(?:aged?|of|ikä|turned)\W\W?{_HIGH}"
    r"|90'?s|inety|hdeksänkym",
)
_NUMBERS = re.compile(r"\d+")


def find_dates(text: str) -> Iterator[tuple[int, int]]:
    for found in _IN_DIGITS.finditer(text):
        if _is_date(text, found):
            yield found.span()
    yield from (birth.span(1) for birth in _BIRTH.finditer(text))
    yield from (found.span() for found in _OTHER_ORDERS.finditer(text))
    for year in _YEAR.finditer(text):
        start = year.start() - (text[year.start() - 1 : year.start()] in ("'", "’"))
        day = _IN_WORDS.search(text, max(0, start - 32), start)
        if not day or has_unit(text, year.end()):
            continue
        # Without a cue, "3 May 12" may go on with a time or a dose.
        loose = year.end() - start == 2 and text[start - 1] == " "
        if not loose or _CUE.search(text, max(0, day.start() - 16), day.start()):
            yield day.start(), year.end()


def _is_date(text: str, found: re.Match[str]) -> bool:
    first, second, year = _NUMBERS.findall(found[0])
    if len(first) == 4:
        year, first = first, year
    low, high = sorted((int(first), int(second)))
    if not (1 <= low <= 12 and high <= 31 and len(first) <= 2):
        return False
    if len(year) == 4:
        return 1900 <= int(year) <= 2099
    if len(year) != 2 or has_unit(text, found.end()):
        return False
    before = (text, max(0, found.start() - 16), found.start())
    if _CUE.search(*before):
        return True
    # Hours and a ventilator's settings have the same shape: "8-12-16", "12/5/40".
    return (
        found[1] in "./"
        and len(found[0].split()) == 1
        and not (_SETTINGS.search(*before) or _SCORES.search(*before))
    )


def find_days(text: str, language: Language) -> Iterator[tuple[int, int]]:
    """Find each day and month with no year, which would show how far a note's time was moved."""
    done = 0
    for found in _DAY_AND_MONTH.finditer(text):
        if _is_day(text, found, language):
            yield found.start(), found.start(2) if found[2] else found.end()
    for month in _MONTH_ALONE.finditer(text):
        before = _DAY_BEFORE.search(text, max(done, month.start() - 16), month.start())
        after = None if before else _DAY_AFTER.match(text, month.end())
        # "2 may be given" and "dec 5 ml" tell no day.
        verb = month[0] in ("may", "dec") and not re.search("[a-z]", (before or after or [""])[0])
        if (before or after) and not verb and not (after and has_unit(text, after.end())):
            done = (after or month).end()
            yield (before or month).start(), done


def _is_day(text: str, found: re.Match[str], language: Language) -> bool:
    before = (text, max(0, found.start() - 16), found.start())
    parts = _NUMBERS.findall(found[0].replace("–", "-").rpartition("-")[2])
    first, second = map(int, parts[:2])
    valid = 1 <= min(first, second) <= 12 and max(first, second) <= 31
    if not valid or _SETTINGS.search(*before) or (not found[2] and has_unit(text, found.end())):
        return False
    cued = bool(_CUE.search(*before))
    if found[1] == ".":
        closed = found[2] or parts[1][0] == "0" or cued or _THEN_A_CUE.match(text, found.end())
        reading = is_labelled(text, found.start()) or _SCORES.search(*before)
        return language == "fi" and second <= 12 and bool(closed) and not reading
    # Fractions, grades, scores out of ten, and a doctor's weeks and months: 1/2, 2/6, 7/10, 3/12.
    measure = first <= second and second in (2, 3, 4, 5, 6, 7, 10, 12) and parts[0][0] != "0"
    return len(parts) > 2 or cued or not (measure or _SCORES.search(*before))


def find_high_ages(text: str) -> Iterator[tuple[int, int]]:
    """Find each age over 89."""
    for near in _MAY_TELL_AGE.finditer(text):
        if age := _AGE.match(text, near.start() - near[0].isalpha()):
            yield age.span()

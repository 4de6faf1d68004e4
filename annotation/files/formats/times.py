"""Dates and times as people and record systems write them."""

import re
from collections.abc import Callable, Iterable
from datetime import UTC, datetime

_DATE = re.compile(
    r"(\d{1,4})([./-])(\d{1,2})\2(\d{1,4})"
    r"(?:[ t,]+(?:klo )?(\d{1,2})[.:](\d\d)(?:[.:](\d\d)(?:[.,:](\d{1,9}))?)? ?([ap]m)?)?"
)
# ISO 8601, and HL7, which has no T. `fromisoformat` takes any character for the T, a digit too.
_ISO = re.compile(
    r"(\d{4}-\d\d-\d\d|[12]\d{7})(?:(?:[t ]|(?=\d{4}))(\d\d(?::?\d\d(?::?\d\d(?:[.,]\d+)?)?)?)"
    r" ?(z|[+-]\d\d(?::?\d\d)?)?)?"
)
# A program that has no type for a time alone puts its first day in front.
_CLOCK = re.compile(
    r"(?:klo |0 days |(?:1899-12-3[01]|19(?:00|04|70)-01-01)[t ])?"
    r"(\d\d?)[.,:]?(\d\d)((?:[.:]\d\d(?:[.,:]\d+)?)?(?: ?[ap]m|z|[+-][\d:]+)?)"
)
_ENGLISH = "january february march april may june july august september october november december"
_FINNISH = "tammi helmi maalis huhti touko kesä heinä elo syys loka marras joulu"
_MONTHS = {"sept": 9} | {
    name: number
    for number, (en, fi) in enumerate(zip(_ENGLISH.split(), _FINNISH.split(), strict=True), 1)
    for name in (en, en[:3], fi, f"{fi}k", f"{fi}kuuta")
}
_NAMED = (
    re.compile(r"(?P<day>\d\d?)[-./ ]{0,2}(?P<month>[a-zä]+)[-.,/ ]{0,2}(?P<year>\d{4}):?"),
    re.compile(r"(?P<month>[a-z]+)[-. ]{1,2}(?P<day>\d\d?)[-, ]{1,2}(?P<year>\d{4})"),
)


def read_time(typed: str, day_first: Callable[[], bool | None]) -> datetime:
    """Read a time, with its zone if it has one. Raises ValueError if it is unclear."""
    if parts := _DATE.fullmatch(_in_numbers(typed.lower())):
        # Finding the order takes another pass over the file, which most files never need.
        return _from_parts(parts, day_first() if parts[2] != "." and len(parts[1]) < 4 else None)
    if not (iso := _ISO.fullmatch(typed.lower())):
        raise ValueError("This is no date.")
    time = datetime.fromisoformat(f"{iso[1]}T{iso[2] or '00'}{iso[3] or ''}".upper())
    in_utc(time)  # At the calendar's ends, this raises OverflowError.
    return time


def in_utc(time: datetime) -> datetime:
    """Give a time that has a zone in UTC, and any other as it is."""
    return time.astimezone(UTC).replace(tzinfo=None) if time.tzinfo else time


def at_clock_time(
    day: datetime | None, typed: str, day_first: Callable[[], bool | None]
) -> datetime:
    """Join a date and a time from two cells. Raises ValueError if they are unclear or disagree."""
    clock = _CLOCK.fullmatch(typed.lower())
    if clock and day:
        typed = f"{day.date()} {clock[1]:0>2}:{clock[2]}{clock[3]}"
    time = read_time(typed, day_first)
    if day and day != time and (day.hour or day.minute):
        raise ValueError("Which time is right?")
    return time


def days_come_first(cells: Iterable[str]) -> bool | None:
    """How to read 04/03/2026, if dates such as 31/12/2026 in the same column settle it."""
    first = second = False
    for cell in cells:
        if date := re.match(r"(\d\d?)[/-](\d\d?)[/-]", cell):
            first, second = first or int(date[1]) > 12, second or int(date[2]) > 12
    return first if first != second else None


def _in_numbers(typed: str) -> str:
    for form in _NAMED:
        if (date := form.match(typed)) and date["month"] in _MONTHS:
            numbers = f"{date['day']}.{_MONTHS[date['month']]}.{date['year']}"
            return f"{numbers} {typed[date.end() :]}".strip()
    return typed


def _from_parts(parts: re.Match[str], day_first: bool | None) -> datetime:
    first, mark, second, third, *clock, fraction, half = parts.groups()
    day, month, year = int(first), int(second), int(third)
    if len(first) == 4:
        day, year = year, day
    elif len(third) != 4:
        raise ValueError("Which number is the year?")
    elif mark != "." and day != month and not day_first:
        if day_first is None:
            raise ValueError("Which number is the month?")
        day, month = month, day
    hour, minute, seconds = (int(part or 0) for part in clock)
    if half:
        hour = hour % 12 + 12 * (half == "pm")
    micro = int((fraction or "").ljust(6, "0")[:6])
    return datetime(year, month, day, hour, minute, seconds, micro)  # noqa: DTZ001

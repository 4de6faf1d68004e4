"""What a study's patients, notes, phrases and nurses are called outside it."""

import hmac
import re
from datetime import date, datetime, timedelta
from functools import cache
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from annotation.db.tables import Member, Study

Kind = Literal["patient", "note", "phrase", "nurse"]

SIMULATED = "simulated-"
"""Starts a simulated nurse's name, so that her answers never pass for a person's."""

MOST_DAYS = 3650
_PLACEHOLDERS = (date(1904, 1, 1), date(1970, 1, 1))


def pseudonym(study: "Study", kind: Kind, key: str) -> str:
    return pseudonym_under(study.secret, kind, key)


def pseudonym_under(secret: str, kind: Kind, key: str) -> str:
    return f"{kind}-{_mark(secret)}-{_digest(secret, f'{kind}:{key}')[:16]}"


def nurse_pseudonym(study: "Study", member: "Member") -> str:
    return SIMULATED * member.simulated + pseudonym(study, "nurse", member.name)


def plain_id(key: str) -> str:
    """What is left of an id whatever a spreadsheet or a typist has done to it."""
    return whole_number(key.casefold()).lstrip("0")


def whole_number(key: str) -> str:
    """Drop the zeros that a column of decimal numbers adds to an id, as in 48213.000."""
    return re.sub(r"\.0+$", "", key)


def as_decimals(key: str) -> list[str]:
    """List the ids under which 0.1.0 may have stored this one, from Parquet's decimal type."""
    whole = re.fullmatch(r"(\d+)(?:\.00+)?", key)
    return [whole[1], *(f"{whole[1]}.{'0' * n}" for n in range(2, 39))] if whole else [key]


def lookalike_hash_under(secret: str, patient: str) -> str:
    return _digest(secret, f"lookalike:{plain_id(patient)}")


def time_shift(study: "Study", patient: str) -> timedelta:
    """How far into the past a patient's times move under pseudonyms: whole days, and secret."""
    return timedelta(1 + int(_digest(study.secret, f"days:{patient}"), 16) % MOST_DAYS)


def stands_for_none(day: date) -> bool:
    """Tell whether this is what programs write for "no date"."""
    return not 1900 < day.year < 2999 or day in _PLACEHOLDERS


def shifted(time: datetime | None, shift: timedelta) -> datetime | None:
    """None for a stand-in for no date, since anyone could work the shift out from it."""
    return None if time is None or stands_for_none(time.date()) else time - shift


def prefix(study: "Study", kind: Kind) -> str:
    """What the study's pseudonyms start with, by which it knows them when they come back."""
    return f"{kind}-{_mark(study.secret)}-"


@cache
def _mark(secret: str) -> str:
    return _digest(secret, "study")[:6]


def _digest(secret: str, message: str) -> str:
    return hmac.digest(secret.encode(), message.encode(), "sha256").hex()

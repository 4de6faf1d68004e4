"""What a study's patients, notes, phrases and nurses are called outside it."""

import hmac
from functools import cache
from typing import Literal

from annotation.db.tables import Member, Study

Kind = Literal["patient", "note", "phrase", "nurse"]

SIMULATED = "simulated-"
"""Starts a simulated nurse's name, so that her answers never pass for a person's."""


def pseudonym(study: Study, kind: Kind, key: str) -> str:
    return prefix(study, kind) + _digest(study.secret, f"{kind}:{key}")[:16]


def nurse_pseudonym(study: Study, member: Member) -> str:
    return SIMULATED * member.simulated + pseudonym(study, "nurse", member.name)


def prefix(study: Study, kind: Kind) -> str:
    """What the study's pseudonyms start with, by which it knows them when they come back."""
    return f"{kind}-{_mark(study.secret)}-"


@cache
def _mark(secret: str) -> str:
    return _digest(secret, "study")[:6]


def _digest(secret: str, message: str) -> str:
    return hmac.digest(secret.encode(), message.encode(), "sha256").hex()

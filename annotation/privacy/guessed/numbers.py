"""Guessing the numbers that stand for a person, such as those of a record or a bank account."""

import re
from collections.abc import Iterator

from stdnum import iban
from stdnum.gb import nhs

from annotation.privacy.certain.phones import is_american
from annotation.privacy.readings import has_unit, is_labelled
from annotation.privacy.sieve import Rule

# From a code's first digit. It has four digits or more, perhaps in groups, or letters and three.
_FROM_A_DIGIT = Rule(
    r"\d(?=(?:[A-Za-z\s-]{0,4}+\d){3}|(?<=[A-Z]{2}\d)\d\d)(?>(?:[^\W_]|-\n?(?=[^\W_]))*)",
    sign=r"\d(?:[A-Za-z\s-]{0,4}\d){3}|[A-Z]{2}\d{3}",
)
_PREFIX = re.compile(r"(?:[A-Z]{1,6}-){0,3}[A-Za-z]{0,8}$")
_MORE_GROUPS = re.compile(r"(?:[\s./](?:\d{2,6}\b|[A-D]\b(?![\w/-]))){1,5}")
_LEADING_LETTERS = re.compile(r"\b[A-Z]{2,3} $")
_CUE = re.compile(
    r"(?:\b(?:mrn?|ssn?|nhs|chi|nino|ni|hicn|mbi|npi|emr|ehr|id|identifier|acct|account|policy|member|"
    r"medicare|medicaid|insurance|ins|record|rec|licen[cs]e|passport|serial|social security|"
    r"hetu|sotu|\w*tunnus|\w{3,}(?:numero|nro))"
    r"|\b(?:hospital|patient|pt|chart|case|plan|group|claim|ref|reference|certificate|unit|file|"
    r"subscriber|beneficiary|device|card|potilas|asiakas|vakuutus)(?=\W{0,2}(?:no\b|n[ru]|#)))"
    r"(?:\W{0,2}(?:no|nr|nro|num|number|id|is|was|on)\b){0,3}[\s:#.=(-]{0,5}$",
    re.IGNORECASE,
)
_SOCIAL_SECURITY = re.compile(r"\d{3}-\s?\d\d-\s?\d{4}(?![\d-])")
_TEN_DIGITS = re.compile(r"\d{3}[\s-]\d{3}[\s-]\d{4}(?![ .,/-]?\d)")
_NATIONAL_INSURANCE = re.compile(r"[A-Z]{2} ?\d\d ?\d\d ?\d\d ?[A-D]\b")
_LONG = re.compile(r"\d{7}|^[A-Z]+-?\d{5}(?![ACGT]$)|^[A-Z]{2,}-\d{3,}-\d{3}")
_TIMES = re.compile(r"(?:[01]\d|2[0-4])[0-5][05](?:[01]\d|2[0-4])[0-5][05]")
_IBAN = Rule(r"\b[A-Z]{2}\d\d(?:\s?[A-Z\d]{1,4}){3,8}", sign=r"[A-Z]{2}\d\d(?:\s?[A-Z\d]){3}")
_GROUP = re.compile(r"\S+")
_AFTER_A_NUMBER = re.compile(r"\d[.,]$")


def find_numbers(text: str) -> Iterator[tuple[int, int]]:
    for account in _IBAN.finditer(text):
        # The word after it may look like one more group.
        ends = (group.end() for group in _GROUP.finditer(text, *account.span()))
        if valid := [end for end in ends if iban.is_valid(text[account.start() : end])]:
            yield account.start(), valid[-1]
    done = 0
    for found in _FROM_A_DIGIT.finditer(text):
        at, end = found.span()
        if at < done or has_unit(text, end) or _AFTER_A_NUMBER.match(text, max(0, at - 2), at):
            continue
        start = at
        if at and (text[at - 1].isalpha() or text[at - 1] == "-"):
            prefix = _PREFIX.search(text, max(done, at - 30), at)
            start = prefix.start() if prefix else at
        if span := _by_shape(text, start, at, end) or _by_cue(text, start, at, end):
            done = span[1]
            yield span


def _by_shape(text: str, start: int, at: int, end: int) -> tuple[int, int] | None:
    code = text[start:end]
    if found := _SOCIAL_SECURITY.match(text, at) or _TEN_DIGITS.match(text, at):
        digits = re.sub(r"\D", "", found[0])
        valid = len(digits) == 9 or nhs.is_valid(digits) or is_american(digits)
        if valid and not (is_labelled(text, at) or has_unit(text, found.end())):
            return start, found.end()
    for letters in (at - 2, at - 3):
        if letters >= 0 and (found := _NATIONAL_INSURANCE.match(text, letters)):
            return found.span()
    if _LONG.search(code) and code[-1].isalnum() and not is_labelled(text, start):
        counted = code.endswith("000") or _TIMES.fullmatch(code) or code[-2:].islower()
        return None if counted else (start, end)
    return None


def _by_cue(text: str, start: int, at: int, end: int) -> tuple[int, int] | None:
    if letters := _LEADING_LETTERS.search(text, max(0, start - 4), start):
        starts = [start, at, letters.start()]
    else:
        starts = [start, at]
    for begin in dict.fromkeys(starts):
        if _CUE.search(text, max(0, begin - 40), begin):
            more = _MORE_GROUPS.match(text, end) if end - at < 6 else None
            if more and not has_unit(text, more.end()):
                end = more.end()
            if sum(map(str.isdigit, text[at:end])) >= (3 if begin < at else 4):
                return begin, end
    return None

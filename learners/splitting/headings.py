"""Tell headings and shift names, which are context, from labels that belong to a phrase.

The ranker sees a phrase alone. "Breathing:" only says where in the note we are, but "7/10"
without its "Pain:" says nothing, so a label is left out of the phrase only when it is known to
be a section's name or stands alone on its line.
"""

import re
from collections.abc import Callable
from functools import cache, lru_cache
from typing import NamedTuple

from learners.languages import Language
from learners.splitting.lexicon import LEXICONS, Lexicon

_LETTERS = r"[^\W\d_]{1,25}+"
# A colon that carries a Finnish case ending is no label's: "RR:n", "TT:ssä".
_CASE_ENDING = r"(?:n|t|[aä]{1,2}|t[aä]|s[st][aä]|l[lt][aä]|lle|ksi|n[aä]|[aeiouyäö]{1,2}n|h.n)\b"
_LABEL = re.compile(
    rf"(?P<name>{_LETTERS}(?:[ ,/&+.-]{{1,3}}{_LETTERS}){{0,3}}?)\.? ?"
    rf"(?P<mark>:(?!{_CASE_ENDING})|;| [-–] | *+$)"
)
_FIRST_WORD = re.compile(_LETTERS)
_MARK = re.compile("[:;–-]")
_SPEAKER = re.compile(r"\[(?P<name>(?P<role>[^\W\d]{1,25}?)[ _]?\d{0,2})\] ?:?")
_NAME_PARTS = re.compile(r"[ ,/&+.-]+")
_FIRST_CLAUSE = re.compile(r"[^.,;]{0,80}")
_WHEN = r"(?:[ ,(]{0,3}(?:klo\.? ?)?\d[\d.:/ –-]{0,30}\)?)?"
_SHORTEST_ABBREVIATION = 4
_SHORTEST_MISSPELLING = 7


class Opening(NamedTuple):
    """How a sentence opens a section."""

    heading: str
    content: int
    """Where the first phrase may start: 0 if the label belongs to it."""


def opening(sentence: str, language: Language, *, whole_line: bool) -> Opening | None:
    """The section or shift that the sentence opens. A shift has the empty heading."""
    if shift := _shift(language).match(sentence):
        is_cut_off = shift["mark"] or whole_line or re.search("vuoro|shift", shift[0], re.I)
        if is_cut_off:
            return Opening("", shift.end())
    lexicon = LEXICONS[language]
    if sentence.startswith("["):
        speaker = _SPEAKER.match(sentence)
        if speaker and speaker["role"].lower() in lexicon.speakers:
            return Opening(speaker["name"], speaker.end())
        return None
    may_be_label = _MARK.search(sentence) or (whole_line and _starts_as_title(sentence, language))
    if not (may_be_label and (label := _LABEL.match(sentence))):
        return None
    name, mark, value = label["name"], label["mark"].strip(), sentence[label.end() :].strip()
    if not mark and not whole_line:
        return None
    # A word or two is no speech, and needs its label: "Doctor: informed".
    if mark == ":" and name.lower() in lexicon.speakers and len(value.split()) > 2:
        return Opening(name, label.end())
    if not (title := _title(name, language)):
        return None
    parts, findings, is_known = title
    if not is_known:
        stands_alone = whole_line and mark == ":" and not value and not findings
        return Opening(name, label.end()) if stands_alone else None
    if not findings:
        # Unmarked, several such words can be a statement: "skin care", "family history".
        is_title = mark or len(parts) == 1 or name.isupper() or len(parts) < len(name.split())
        return Opening(name, label.end()) if is_title else None
    if mark != ":" and (mark or not name.isupper()):
        return None
    return Opening(name, 0 if _needs_label(value, findings, lexicon) else label.end())


def opens_unmarked(language: Language) -> Callable[[str, bool], bool]:
    """Make a quick test of whether a sentence with no mark may open a section, or a shift."""
    shift = _shift(language).match

    def may_open(sentence: str, whole_line: bool) -> bool:
        return shift(sentence) is not None or (whole_line and _starts_as_title(sentence, language))

    return may_open


def starts_with_label(sentence: str) -> bool:
    label = _LABEL.match(sentence) if ":" in sentence else None
    return label is not None and label["mark"] == ":"


@lru_cache(maxsize=10_000)
def _title(name: str, language: Language) -> tuple[list[str], list[str], bool] | None:
    """For a label that could be a heading: its words, its findings, and whether all are known."""
    lexicon = LEXICONS[language]
    parts = _parts(name, lexicon)
    if not parts or not (lexicon.measures.isdisjoint(parts) and lexicon.replies.isdisjoint(parts)):
        return None
    findings = [part for part in parts if part in lexicon.findings]
    return parts, findings, all(part in findings or _is_section(part, language) for part in parts)


def _starts_as_title(sentence: str, language: Language) -> bool:
    """A quick test. With no mark after it, a heading has none but known words."""
    first = _FIRST_WORD.match(sentence)
    word = first[0].lower() if first else ""
    return word in LEXICONS[language].title_starts or _is_section(word, language)


def _parts(name: str, lexicon: Lexicon) -> list[str]:
    lower = name.lower()
    if lower in lexicon.sections:
        return [lower]
    return [part for part in _NAME_PARTS.split(lower) if part not in lexicon.coordinators]


def _needs_label(value: str, findings: list[str], lexicon: Lexicon) -> bool:
    """Whether the value is a bare score or reply that does not name the finding itself."""
    clause = _FIRST_CLAUSE.match(value.lower())
    words = clause[0].split() if clause else []
    if not words or any(word[:3] == finding[:3] for word in words for finding in findings):
        return False
    return len(words) <= 2 or words[0] in lexicon.replies or not words[0][0].isalpha()


def _is_section(word: str, language: Language) -> bool:
    if word in LEXICONS[language].sections:
        return True
    # English words are too often a letter or an ending apart: "medical", "medicate".
    return language == "fi" and (
        word in _finnish_abbreviations()
        or (
            len(word) >= _SHORTEST_MISSPELLING
            and (word[:3] in _misspelt_ends(0, 3) or word[-4:] in _misspelt_ends(-4, None))
            and not _finnish_misspellings().isdisjoint(_with_a_letter_dropped(word))
        )
    )


@cache
def _finnish_abbreviations() -> frozenset[str]:
    return frozenset(
        word[:length]
        for word in LEXICONS["fi"].sections
        for length in range(_SHORTEST_ABBREVIATION, len(word))
        # What ends in a vowel may be a word of its own: "virtsa" of "virtsaneritys".
        if word[length - 1] not in "aeiouyäö"
    )


@cache
def _finnish_misspellings() -> frozenset[str]:
    return frozenset(
        variant
        for word in LEXICONS["fi"].sections
        if len(word) >= _SHORTEST_MISSPELLING
        for variant in _with_a_letter_dropped(word)
    )


@cache
def _misspelt_ends(start: int, end: int | None) -> frozenset[str]:
    """A dropped letter spares one end of a word, so these rule most words out quickly."""
    return frozenset(variant[start:end] for variant in _finnish_misspellings())


def _with_a_letter_dropped(word: str) -> set[str]:
    """Two words share one of these if a letter was added, dropped, changed or moved."""
    return {word[:index] + word[index + 1 :] for index in range(len(word) + 1)}


@cache
def _shift(language: Language) -> re.Pattern[str]:
    return re.compile(
        rf"(?i:{LEXICONS[language].shift}){_WHEN} *+"
        r"(?:(?P<mark>:(?![a-zåäö\d])|/(?!\w)|(?<= )[-–](?= ))|[.]?$|(?<= )(?=[A-ZÅÄÖ]\w{1,25}:))"
    )

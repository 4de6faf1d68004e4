"""Finding the words that may be names, in text whose clear names are hidden."""

import re
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from typing import NamedTuple

from annotation.privacy.certain.listed_names import forms_of
from annotation.privacy.guessed.guessed_names import (
    CAPITALISED,
    Context,
    Token,
    cued_in_lower_case,
    is_eponym,
)
from annotation.privacy.lexicon import (
    familiar_names,
    is_cue,
    is_medical,
    is_ordinary,
    is_plain_compound,
    look_up,
    popular_names,
    resembles_clinical,
    words,
)
from annotation.privacy.masking import find_words
from learners.languages import Language
from learners.splitting.characters import MASK

NAMED, CUED, LISTED, LIKELY, STRANGE, CLINICAL = 1.0, 0.9, 0.7, 0.5, 0.3, 0.1
"""Likelihoods. A word is `CLINICAL` only on evidence, since such words are let go in bulk."""

_SURNAME = re.compile(
    r"\w{3,}(?:mäki|mäe(?=[ln])|niem[ie]|lahti|lahde|kosk[ie]|järv[ie]|salo|salm[ie]|vaara|harju|"
    r"korpi|korve|kangas|kankaa|ranta|ranna|virta|virra|saar[ie]|laakso|vuor[ie]|kallio|lampi|lamme|"
    r"berg|ström|[qk]vist|lund|gren|holm|sson|roos|ov|off|ski|"
    r"joki|aho|oja|suo|maa|pelto|metsä|luoma|neva|lehto|puro|nummi)"
    r"(?:i?(?:n|ll[aäe]|lt[aä]|st[aä])|[aä]|t[aä])?"
)
# No drug is rung up, or pays a visit.
_THEN_ACTS = re.compile(
    r",? (?:soitt|kävi|käyn|sano|kerto|määrä|tutki|konsultoi|ohje|vierail|katso|luvalla|kier[sr]|"
    r"arvioi|suositt|ilmoitt|kysy|pyy[st]|tietoi|aware|informed|notified|updated|visit|phoned|called|rang|sa(?:id|ys)|came|RN\b)"
)
_THEN_A_DOSE = re.compile(
    r"[ :(-]{1,2}(?:\d[\d.,/-]* ?(?:[mµu]c?[gl]|g\b|mmol|iu|ky|yks|unit|%|x ?\d|tab|puff)|x ?\d|"
    r"(?:inf|inj|inh|tab|tbl|caps|voi[dt]e|cream|gel|oint|drops|patch|spray|dos|annos|bolu|lääk)|"
    r"(?:withheld|omitted|discontinued|titrated|tauol|tauote|lopetet|aloitet|kuur|tipp|laastar)|"
    r"(?:i\.?[vm]|p\.?o|s\.?c|od|bd|bid|tds|tid|qds|qid|prn|daily|nocte)\b)",
    re.IGNORECASE,
)
_IN_A_DRUGS_FIELD = re.compile(
    r"(?:med(?:ication|icine)?s?|drugs|allerg\w+|lääk(?:itys|keet)):(?: *[\w -]+,)* *$",
    re.IGNORECASE,
)
_TO_SOMEONE = re.compile(r"l(?:le|t[aä])$")
_TO_OR_FROM = frozenset({"lle", "lta", "ltä"})
_IN_A_FIELD = re.compile(rf"(\w+):\s*(?:{MASK}+(?:,? |-|(?<!{MASK}{MASK})\. ?))+$")
_AFTER_A_MASK = re.compile(rf"(?<={MASK}[ /-])|(?<={MASK}, )|(?<=[^{MASK}]{MASK}\. )")
_BEFORE_A_MASK = re.compile(rf"(?:,? |-|(?<=\b\w)\. ?| (?:ja|and|&) ){MASK}")
_AFTER_AN_INITIAL = re.compile(r"(?<=(?<![^\s(])[A-ZÅÄÖ]\. )")
_SIGNED_WITH_A_SLASH = re.compile(r"(?<=(?<!\S)/)")
_SHORT_NOUN = re.compile(r"\w{3,7}(?<!t[uy])(?<![uy]t)")
_OPENS = re.compile(r"(?:^|[.!?:\n])\W*$")
_MAY_BE_CUED = re.compile(r"(?<=[^\n])(?<![\w%)]{5}\. )(?<![\d%]\. )|(?<=:\n)")
_PARTICLE = re.compile(rf"\b[a-z]{{2,5}}(?= {MASK})")
_OF_A_TIME = ("in", "on", "of", "since", "until", "from", "by", "last", "next", "early", "late")


def name_forms(names: Iterable[str], language: Language) -> frozenset[str]:
    """Give the forms in which these names are doubtful."""
    forms: set[str] = set()
    for name in names:
        word = look_up(name, language)
        if len(name) > 1 and (word.name or not word.grammatical):
            forms |= {name, *word.bases}
            # The dictionary gives a form one lemma, which may be another word's.
            forms.update(forms_of(name) if language == "fi" and word.ordinary else ())
    return frozenset(forms)


def find_doubtful(
    text: str, language: Language, names: frozenset[str]
) -> Iterator[tuple[int, int, float]]:
    """Find each word that may be a name, with its likelihood. `names` are from `name_forms`."""
    repeated, left = set[str](), []
    for found in CAPITALISED.finditer(text):
        forms, alone = _forms_and_standing(found[0], language)
        if not names.isdisjoint(forms):
            yield *found.span(), NAMED
        elif alone and (likelihood := _in_context(text, found, alone, language)):
            yield *found.span(), likelihood
            repeated.update(alone.bases if alone.inside else ())
        elif alone:
            left.append((found, alone.bases))
    # At the start of a sentence a capital says nothing, but the word's other places may.
    for found, bases in left if repeated else ():
        if not repeated.isdisjoint(bases):
            yield *found.span(), STRANGE
    for start, end in _in_lower_case(text, language, names):
        yield start, end, LIKELY


class _Standing(NamedTuple):
    """What a capitalised word is, by itself."""

    bases: frozenset[str]
    possible: bool = False
    """A cue makes it doubtful."""
    namelike: bool = False
    """So does a hidden neighbour."""
    inside: float = 0
    """Its likelihood inside a sentence."""
    anywhere: float = 0


@lru_cache(maxsize=50_000)
def _forms_and_standing(typed: str, language: Language) -> tuple[frozenset[str], _Standing | None]:
    """Give what the word is a form of, and its standing if it could be doubtful."""
    alone = _standing(typed, language)
    return alone.bases | {typed.casefold()}, alone if alone.possible else None


def _standing(typed: str, language: Language) -> _Standing:
    word, shouted = look_up(typed, language), typed.isupper()
    known = word.familiar or (language == "fi" and word.proper and not word.grammatical)
    if len(typed) == 1:
        return _Standing(frozenset(), possible=True, namelike=True)
    if word.title or word.role or word.grammatical or word.clinical:
        listed = word.familiar and not (shouted or word.title)
        inside = LIKELY * (listed and (language == "fi" or not word.role))
        anywhere = 0 if word.ordinary or word.grammatical else inside
        possible = word.familiar or (word.grammatical and word.proper and not shouted)
        return _Standing(word.bases, possible, listed and not word.role, inside, anywhere)
    if not (word.name or re.search("[aeiouyåäöéü]", typed.lower())):
        return _Standing(word.bases)
    if shouted and word.ordinary:
        anywhere = LIKELY * (known and not word.everyday and len(typed) > 3)
        return _Standing(word.bases, word.name, word.familiar, anywhere, anywhere)
    if word.ordinary:
        # A Finnish note seldom opens with "Peace" or "Pearl", unless that is the patient.
        given = word.popular or (language == "fi" and not words("given").isdisjoint(word.bases))
        anywhere = LIKELY * (given or (known and not (word.everyday or word.head)))
        # English notes give capitals to many long words, and names are short.
        plain = language == "fi" or (len(typed) < 7 and not (word.head or is_medical(word)))
        inside = LIKELY if known or word.name else STRANGE * plain
        # Many Finnish names are plain nouns, and a sentence seldom opens with one and a name.
        noun = language == "fi" and bool(_SHORT_NOUN.fullmatch(typed))
        namelike = known or (len(word.bases) == 1 and (word.name or noun))
        return _Standing(word.bases, True, namelike, inside, anywhere)
    if len(typed) < 3 or (shouted and len(typed) == 3 and (word.everyday or not word.name)):
        return _Standing(
            word.bases,
            word.name or not shouted,
            word.name or not shouted,
            LIKELY * (word.name and not shouted),
        )
    if word.name or known or (language == "fi" and _SURNAME.fullmatch(typed.lower())):
        likelihood = CLINICAL if word.eponym and not word.familiar else LISTED
        return _Standing(word.bases, True, True, likelihood, likelihood)
    if not Token(0, 0, typed, word).unknown or is_medical(word):
        return _Standing(word.bases, possible=len(typed) > 3 and not is_medical(word))
    anywhere = STRANGE * (not is_plain_compound(typed, language))
    return _Standing(word.bases, True, True, STRANGE, anywhere)


def _in_context(text: str, found: re.Match[str], alone: _Standing, language: Language) -> float:
    typed, (start, end) = found[0], found.span()
    beside = (
        alone.namelike
        and MASK in text
        and bool(_BEFORE_A_MASK.match(text, end) or _AFTER_A_MASK.match(text, start))
    )
    if len(typed) == 1:
        initial = text[end : end + 1] == "." and text[start - 1 : start] not in ("°", "/")
        return LIKELY * (initial and beside and not text.endswith("D.O.B", 0, end))
    beside = beside or (alone.namelike and bool(_THEN_ACTS.match(text, end)))
    if not (beside or alone.anywhere or _MAY_BE_CUED.match(text, start)):
        return 0
    before = Context.of(text, start)
    if _is_cued(text, start, typed, before, language):
        return CUED
    # A number or a mask may be a time, with which a sentence starts.
    inside = (
        before.inside_sentence
        or _SIGNED_WITH_A_SLASH.match(text, start)
        or (
            alone.inside >= LIKELY
            and (
                _AFTER_AN_INITIAL.match(text, start)
                or not _OPENS.search(text, max(0, start - 6), start)
            )
        )
    )
    likelihood = alone.inside if inside else alone.anywhere
    if not (likelihood or beside):
        return 0
    token = Token(start, end, typed, look_up(typed, language))
    of_a_time = before.word in _OF_A_TIME or not token.word.popular
    if of_a_time and typed.lower() in words("calendar"):
        return 0
    if beside:
        return LISTED if token.word.name else LIKELY
    if is_eponym(text, token, language):
        return 0 if token.word.eponym or token.word.ordinary else min(likelihood, LIKELY)
    if (
        likelihood == STRANGE
        and typed.isupper()
        and len(typed) < 6
        and not text[max(0, start - 20) : end + 20].isupper()
    ):
        return 0  # An acronym.
    if likelihood == STRANGE and (
        _THEN_A_DOSE.match(text, end)
        or (before.word.lower() in words("giving") and not _TO_SOMEONE.search(typed))
        or _IN_A_DRUGS_FIELD.search(text, max(0, start - 150), start)
        or resembles_clinical(typed)
    ):
        return CLINICAL
    return likelihood


def _is_cued(text: str, start: int, typed: str, before: Context, language: Language) -> bool:
    """Whether it stands in a name's field or after a cue."""
    if field := MASK in text[start - 3 : start] and _IN_A_FIELD.search(
        text, max(0, start - 60), start
    ):
        return is_cue(field[1], language)
    cue, gap = before
    if cue == "by" and gap == " " and typed.istitle():
        return typed.lower() not in words("calendar")
    if not (cue and is_cue(cue, language)) or ("\n" in gap and ":" not in gap):
        return False
    # A full stop ends the sentence, unless the cue is clipped.
    word = look_up(cue, language)
    return "." not in gap or (len(cue) < 5 and (word.title or not word.ordinary))


def _in_lower_case(text: str, language: Language, names: frozenset[str]) -> set[tuple[int, int]]:
    """Names that are no other word, a name's particles, and what may be one after a cue."""
    typed = text.replace(".", " ").replace(",", " ").replace("'s ", " ").split()
    has_particle = MASK in text and not words("particles").isdisjoint(typed)
    particles = _PARTICLE.finditer(text) if has_particle else ()
    spans = {found.span() for found in particles if found[0] in words("particles")}
    for name in {*names.intersection(typed), *_small_names(typed, language)}:
        if _is_only_a_name(name, language):
            spans.update(span for span in find_words(text, name) if text[slice(*span)] == name)
    for start, end, after_title in cued_in_lower_case(text):
        word = look_up(text[start:end], language)
        if after_title:
            likely = word.name or not word.ordinary
        else:
            likely = word.first_name and (word.popular or not word.ordinary)
        if likely and not (word.grammatical or word.clinical or word.role):
            spans.add((start, end))
    return spans


def _small_names(typed: list[str], language: Language) -> Iterator[str]:
    """Those that are names of the language's own, typed with no capital."""
    yield from _plain_names(language).intersection(typed)
    if language == "fi":
        yield from filter(_is_inflected_name, [w for w in typed if w[-3:] in _TO_OR_FROM])


@cache
def _plain_names(language: Language) -> frozenset[str]:
    long = (name for name in familiar_names(language) if len(name) > 5)
    return popular_names().union(n for n in long if language != "fi" or n[-3:] not in _TO_OR_FROM)


@lru_cache(maxsize=50_000)
def _is_inflected_name(typed: str) -> bool:
    return typed.islower() and not is_ordinary(typed, "fi") and look_up(typed, "fi").familiar


@lru_cache(maxsize=10_000)
def _is_only_a_name(typed: str, language: Language) -> bool:
    word = look_up(typed, language)
    common = word.ordinary or word.everyday or word.clinical or word.eponym or word.grammatical
    return len(typed) > 3 and not (common or word.role or word.title)

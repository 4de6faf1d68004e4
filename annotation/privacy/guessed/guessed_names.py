"""Guessing which words are clearly people's names, with no list from the lead.

Capitalised words that stand together make a run. A word in it is a name by what it is, or by the
cue before the run, and then passes that on to its neighbours and to its repeats in the text.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from annotation.privacy.lexicon import Word, is_cue, is_plain_compound, look_up, words
from annotation.privacy.sieve import Rule, Sign
from learners.languages import LANGUAGES, Language
from learners.splitting.characters import MASK

_CAPITAL = f"[{''.join(filter(str.isupper, map(chr, range(0x250))))}А-Я]"
# Starting with a set of characters lets `re` skip the rest of the text quickly.
CAPITALISED = re.compile(
    rf"{_CAPITAL}(?:(?<![^\W_].)(?<!\w['’].)|(?<=\b[DdM]r.)|(?<=\b[Tt]ri.)|(?<=\bMrs.))"
    rf"(?:(?<=[ODL])['’](?={_CAPITAL}))?(?:(?:r|rs|ri|s|rof)(?={_CAPITAL}[a-zåäö]{{2}})|[^\W\d_]*+(?!\d))"
)
_JOINT = re.compile(rf"[ \u00a0]{{0,2}}|[-‐‑]\n?| ((?:[a-z]{{2,5}} ){{1,2}})| {MASK}{{1,40}} ")
_AFTER_INITIAL = re.compile(r"\.[ \u00a0-]?")
_NAME = rf"({_CAPITAL}[^\W\d_]++)(?![:\d])"
_FIELD = Rule(
    rf"(?::|by(?<=[Ss]igned by)) {{1,3}}{_NAME}(?:, ?{_NAME})?",
    sign=rf"(?i:name|nimi)[^A-Za-z]*: |(?::|igned by) +{_CAPITAL}[^\s,]+, ?{_CAPITAL}",
)
_NEXT_WORD = re.compile(r"(?:['’]s?)?(?:, | |-)([^\W\d_]+)")
# `re` passes over a plain word far sooner than one that starts with a choice of letters.
_TITLES = "dr|Dr|mr|Mr|mrs|Mrs|tri|Tri|rva|Rva|hra|Hra"
_PEOPLE = "wife|husband|son|daughter|sister|brother|nurse|vaimo|tytär|poika|puoliso|lääkäri"
_ROLES = f"{_PEOPLE}|{_PEOPLE.title()}|sh"
_CUE = rf"(?:({_TITLES})(?:\. ?| )|(?:{_ROLES})\.? )"
_LOWER_CUE = re.compile(rf"\s{_CUE}(?=([a-zåäö][^\W\d_]{{2,}}))")
_LOWER_CUE_SIGN = Sign(rf"(?:^|\s){_CUE}[a-zåäö]")
_FINNISH_SURNAME = re.compile(
    r"\w{2,}[aeiouyäö](?<!l[aä]i)(?:nen|se(?:n|ll[aäe]|lt[aä]|st[aä]|en))"
)
_PATIENT_HAS = re.compile(r"(?:potilaa|asiakkaa|asukkaa)(ll[ae]|lta)", re.IGNORECASE)
_SCOTS_OR_IRISH = re.compile(r"(?:Ma?c|O['’])[A-Z][a-z]{2,}")
_PREFIXED = re.compile(r"(?:Ma?c|D[aeiu]|L[ae]|Van|[ODL]['’])[A-Z][a-z]{2,}")
_HYPHENATED = re.compile(rf"(?:-{_CAPITAL}[^\W\d_]+){{0,3}}")
_SURE_TITLES = ("Mr ", "Mr. ", "Mrs ", "Mrs. ")
_WHOLE_CUES = ("wife", "son", "name", "miss")
_INSTITUTIONS = ("Hospital", "Clinic", "University", "Center", "Centre")
_MAY_BE_CUED = re.compile(r"(?<=[^\n])(?<![\w%)]{5}\. )(?<![\d%]\. )(?<!\n[-*] )(?<!\n-)")
# Where no cue can stand before: after a number, or a word too long to be clipped, and a full stop.
_AFTER_A_SENTENCE = re.compile(r"(?<=[\d%]\. )|(?<=[a-zåäö]{5}\.\s)(?<!(?:ll[ae]|lta)\.\s)")
_BACKWARDS = re.compile(rf"(?: {MASK}{{1,30}}(?= ))?([\s,:(/.\-–\"“]{{0,4}})([^\W\d_]*+)")
_THEN_A_CAPITAL = re.compile(r"(?:['’]s?)?(?:, | |-)[a-zåäö]*+[^\W\d_]")
_CONTEXT = 64
_FURTHEST_JOINT = 44
_LONGEST_CLIPPED = 4


@dataclass(slots=True)
class Token:
    """A capitalised word in its place."""

    start: int
    end: int
    typed: str
    word: Word
    is_name: bool = False

    @property
    def initial(self) -> bool:
        return len(self.typed) == 1

    @property
    def shouted(self) -> bool:
        return self.typed.isupper()

    @property
    def unknown(self) -> bool:
        """No word of the language, nor an abbreviation."""
        short = len(self.typed) < (5 if self.shouted else 3)
        return not (self.word.ordinary or short or _mixed_case(self.typed))

    @property
    def barred(self) -> bool:
        word = self.word
        cue = word.title or word.role
        return cue or ((word.clinical or word.grammatical or word.head) and not word.familiar)


def find_people(text: str, language: Language) -> Iterator[tuple[int, int]]:
    """Find each word of each name, in no order."""
    found: list[Token] = []
    capitalised = list(CAPITALISED.finditer(text))
    for run in _runs(text, capitalised, language):
        _judge(text, run, language)
        found += (token for token in run if token.is_name)
    for token in found:
        yield token.start, token.end
    known = {b for t in found if not t.initial and not t.word.everyday for b in t.word.bases}
    for again in capitalised if known else ():
        word = look_up(again[0], language)
        repeated = not known.isdisjoint(word.bases)
        if repeated and not is_eponym(text, Token(*again.span(), again[0], word), language):
            yield again.span()
    yield from _in_fields(text, language)
    for start, end, after_title in cued_in_lower_case(text):
        word = look_up(text[start:end], language)
        likely = not word.ordinary or (word.proper and after_title)
        if likely and word.familiar and not (word.everyday or word.grammatical or word.clinical):
            yield start, end


def cued_in_lower_case(text: str) -> Iterator[tuple[int, int, bool]]:
    """Find each lower-case word after a title or a relative, and say whether it is a title."""
    for cue in _LOWER_CUE.finditer(f" {text}") if _LOWER_CUE_SIGN.is_in(text) else ():
        yield cue.start(2) - 1, cue.end(2) - 1, bool(cue[1])


def _in_fields(text: str, language: Language) -> Iterator[tuple[int, int]]:
    """As in "Surname: Stone" and "Patient: Stone, Rose", where each word alone would be left."""
    for field in _FIELD.finditer(text):
        label = Context.of(text, field.start()).word
        if not (label.lower() == "signed" or (field[0][0] == ":" and is_cue(label, language))):
            continue
        parts = [look_up(part, language) for part in field.groups() if part]
        if any(word.role or word.title or (word.clinical and not word.familiar) for word in parts):
            continue
        known = [word.familiar or (language == "fi" and word.proper) for word in parts]
        strange = not any(word.ordinary or word.eponym for word in parts)
        of_a_name = label.lower().endswith(("name", "nimi"))
        if (known[-1] and (len(parts) > 1 or of_a_name)) or (of_a_name and strange):
            yield from (field.span(part + 1) for part in range(len(parts)))


class Context(NamedTuple):
    """The word before a place, and what stands between them."""

    word: str
    gap: str

    @staticmethod
    def of(text: str, start: int) -> "Context":
        """Read the word before, past a name that is hidden already."""
        return _turned(_before(text, start))

    @property
    def inside_sentence(self) -> bool:
        return bool(self.word) and self.gap in (" ", ", ", " (", "/", "\u00a0")


def _before(text: str, start: int) -> tuple[str, ...]:
    """The gap before a place and the word before that, both backwards."""
    found = _BACKWARDS.match(text[start - _CONTEXT if start > _CONTEXT else 0 : start][::-1])
    assert found
    return found.groups()


@lru_cache(maxsize=50_000)
def _turned(before: tuple[str, ...]) -> Context:
    gap, word = before
    return Context(word[::-1], gap[::-1])


def _runs(text: str, found: list[re.Match[str]], language: Language) -> Iterator[list[Token]]:
    """Find the runs that may hold a name. Few words can be the first sign of one."""
    chances = list(map(_chances_in(language), map(re.Match.group, found)))

    def counts(at: int) -> bool:
        return not chances[at].plain or bool(_MAY_BE_CUED.match(text, found[at].start()))

    def goes_on(at: int) -> bool:
        return (
            0 <= at < len(found) - 1
            and _joined(text, *found[at].span(), found[at + 1].start())
            and counts(at)
            and counts(at + 1)
        )

    last, titled = -1, "Mr" in text
    for at, (plain, barred, alone, with_next) in enumerate(chances):
        if at <= last or (barred and not titled):
            continue
        start, end = found[at].span()
        if plain and not _MAY_BE_CUED.match(text, start):
            continue
        if (
            alone
            or ((with_next or titled) and (_THEN_A_CAPITAL.match(text, end) or goes_on(at)))
            or (
                not _AFTER_A_SENTENCE.match(text, start)
                and _is_cue_backwards(_before(text, start), language)
            )
        ):
            first = last = at
            while goes_on(first - 1):
                first -= 1
            while goes_on(last):
                last += 1
            yield [Token(*w.span(), w[0], look_up(w[0], language)) for w in found[first : last + 1]]


class _Chances(NamedTuple):
    """What a capitalised word allows, wherever it stands."""

    plain: bool
    """Only a cue can make a name of it."""
    barred: bool
    """Only one of the `_SURE_TITLES` can."""
    alone: bool
    """It may be a name by itself."""
    with_next: bool
    """The word after it may show a name."""


@lru_cache(maxsize=len(LANGUAGES))
def _chances_in(language: Language) -> Callable[[str], _Chances]:
    @lru_cache(maxsize=50_000)
    def chances(typed: str) -> _Chances:
        word = look_up(typed, language)
        token, common = Token(0, len(typed), typed, word), word.ordinary or word.clinical
        return _Chances(
            plain=common and len(typed) > 1 and not (word.name or word.proper),
            barred=token.barred and not token.initial,
            alone=_is_name_alone(token, Context("ANY", " "), language),
            with_next=token.initial or token.unknown or word.familiar or word.first_name,
        )

    return chances


@lru_cache(maxsize=50_000)
def _is_cue_backwards(before: tuple[str, ...], language: Language) -> bool:
    return _is_cue(_turned(before), language)


def _is_cue(before: Context, language: Language) -> bool:
    word, gap = before
    # Only an abbreviation's full stop ends no sentence. Most words are ruled out unseen so.
    ended = len(word) > _LONGEST_CLIPPED and gap.strip() == "." and not _PATIENT_HAS.fullmatch(word)
    return bool(word) and not ended and is_cue(word, language)


def _joined(text: str, last_start: int, last_end: int, start: int) -> bool:
    if start - last_end > _FURTHEST_JOINT:
        return False
    if joint := _JOINT.fullmatch(text, last_end, start):
        return not joint[1] or words("particles").issuperset(joint[1].split())
    return last_end - last_start == 1 and bool(_AFTER_INITIAL.fullmatch(text, last_end, start))


def _judge(text: str, run: list[Token], language: Language) -> None:
    institution = len(run) > 1 and any(token.typed in _INSTITUTIONS for token in run)
    for at, token in enumerate(run):
        if token.initial or token.barred:
            # "Dr." may end a sentence, but whatever follows these is a name.
            token.is_name = token.typed.istitle() and text.endswith(_SURE_TITLES, 0, token.start)
            continue
        before = Context.of(text, token.start)
        first = at
        while first and run[first - 1].initial and at - first < 3:
            first -= 1
        cue = before if first == at else Context.of(text, run[first].start)
        following = run[at + 1] if at + 1 < len(run) else None
        token.is_name = _is_cued(token, cue, language) or (
            not institution
            and (
                _is_name_alone(token, before, language)
                or (first < at and before.gap in (".", ". ") and _takes_initial(token, language))
                or (following is not None and _opens_name(text, token, following, language))
                or _is_announced_after(text, token, language)
            )
            and not is_eponym(text, token, language)
        )
    if len(run) == 1 and not run[0].initial:
        return
    for token, following in pairwise(run):
        if token.is_name and not following.is_name:
            following.is_name = _goes_on(text, token, following, language)
    for following, token in pairwise(reversed(run)):
        if following.is_name and not token.is_name:
            token.is_name = _leads_to(text, token, language)
    if run[0].initial and text[run[0].end : run[0].end + 1] == ".":
        cue = Context.of(text, run[0].start)
        run[0].is_name |= cue.word in ("Dr", "Mr", "Mrs", "Ms", "Miss") and cue.gap in (" ", ". ")


def _is_cued(token: Token, cue: Context, language: Language) -> bool:
    if not _is_cue(cue, language):
        return False
    word, before = token.word, look_up(cue.word, language)
    # "Potilaalla Pamol" says what she has. Her name would be in the same case.
    if (has := _PATIENT_HAS.fullmatch(cue.word)) and not token.typed.lower().endswith(
        (has[1].lower(), has[1].lower().replace("a", "ä"))
    ):
        return word.familiar and not (word.eponym or word.clinical or word.everyday)
    short = len(cue.word) <= _LONGEST_CLIPPED and cue.word.lower() not in _WHOLE_CUES
    gap = cue.gap.strip()
    if "\n" in cue.gap and not (before.title and word.name and not word.everyday):
        return False
    if gap == "." and not (short and (before.title or language == "fi" or cue.word == "Pt")):
        return False
    plausible = (word.name or token.unknown) and not word.clinical
    if before.title and gap in ("", "."):
        # In capitals, MR and MS are more often a scan and a disease.
        if token.shouted or cue.word.isupper():
            ends = word.ordinary and gap == "." and not token.shouted
            return not (word.grammatical or ends) and (word.familiar or token.unknown)
        return plausible or (not gap and (len(cue.word) < 6 or language == "fi"))
    if (word.grammatical and (token.shouted or gap)) or word.clinical:
        return False
    if token.shouted:
        common = word.everyday and not (word.popular and not gap and len(cue.word) > 2)
        return (word.familiar and not common) or (word.name and token.unknown)
    if word.ordinary:
        surname = language == "fi" and not gap and cue.word.islower()
        return surname or (word.familiar and not (word.everyday and gap not in ("", ",", "(")))
    return (
        plausible and not (gap in (".", "-", "–") and not word.name) and not (word.eponym and gap)
    )


def _is_name_alone(token: Token, before: Context, language: Language) -> bool:
    word = token.word
    if word.everyday or word.eponym or word.clinical or word.grammatical or len(token.typed) < 3:
        return False
    if token.shouted:
        # Among small letters, ELISA is a test, and AKI a kidney's injury in Finnish too.
        likely = language == "en" or len(token.typed) == 3
        acronym = word.first_name and likely and not before.word.isupper()
        return word.familiar and (token.unknown or word.popular) and not acronym
    known = word.familiar or (language == "fi" and word.proper)
    if word.popular or (known and (not word.ordinary or (before.inside_sentence and word.proper))):
        return True
    if _SCOTS_OR_IRISH.fullmatch(token.typed):
        return True
    surname = language == "fi" and _FINNISH_SURNAME.fullmatch(token.typed)
    adjective = word.ordinary or token.typed.endswith(("inen", "isen"))
    if surname and (before.inside_sentence or word.proper or not adjective):
        return True
    return word.name and token.unknown and before.inside_sentence and len(token.typed) > 3


def _takes_initial(token: Token, language: Language) -> bool:
    word = token.word
    if word.clinical or word.grammatical or word.everyday:
        return False
    strange = language == "fi" and not (token.shouted or is_plain_compound(token.typed, language))
    return (word.familiar and not token.shouted) or (
        token.unknown and (word.name or word.proper or strange)
    )


def _opens_name(text: str, token: Token, following: Token, language: Language) -> bool:
    """Whether two words that would each be left make a name together."""
    word, then = token.word, following.word
    if word.clinical or (word.grammatical and token.shouted) or len(token.typed) < 2:
        return False
    if following.initial:
        dotted = text[following.end : following.end + 1] == "."
        return not token.shouted and (
            (word.first_name and word.familiar and (dotted or not word.everyday))
            or (dotted and (word.familiar or (word.name and token.unknown)))
        )
    if following.barred or then.clinical or is_eponym(text, following, language):
        return False
    if text[token.end] == "-" and (word.eponym or then.eponym):
        return False
    if token.shouted or following.shouted:
        likely = not ((word.everyday and then.everyday) or then.grammatical or word.grammatical)
        return likely and word.first_name and word.familiar and then.familiar
    if word.first_name and (word.familiar or not word.ordinary):
        return then.familiar or following.unknown
    foreign = token.unknown and not (word.eponym or is_plain_compound(token.typed, language))
    return foreign and then.name and not (then.ordinary or then.everyday)


def _is_announced_after(text: str, token: Token, language: Language) -> bool:
    """As in "Zarkaley, RN" and "ZARKALEY, JOHN"."""
    word = token.word
    if word.clinical or not (token.unknown or (word.familiar and not word.everyday)):
        return False
    after = _NEXT_WORD.match(text, token.end)
    if not after or after[1].islower():
        return False
    then = look_up(after[1], language)
    inverted = after[0][0] == "," and then.popular and not (then.everyday or word.eponym)
    return inverted or after[1].lower() in words("credentials")


def _goes_on(text: str, name: Token, token: Token, language: Language) -> bool:
    word = token.word
    if token.initial:
        after = text[token.end : token.end + 2]
        return after[:1] in ".,;:)?'’" or (token.typed not in "AI" and not after[1:].isdigit())
    if token.barred or word.clinical or is_eponym(text, token, language):
        return False
    if name.initial and text[name.end] == ".":
        # The full stop may end a sentence too.
        return _takes_initial(token, language)
    if token.shouted:
        return token.unknown or (word.familiar and not word.grammatical)
    return word.name or token.unknown or (name.word.popular and not name.shouted)


def _leads_to(text: str, token: Token, language: Language) -> bool:
    word = token.word
    if token.initial:
        return text[token.end] == "." or token.typed not in "AI"
    if text[token.end] == "-" and word.first_name and word.familiar:
        return True
    if token.barred or word.clinical or (word.grammatical and token.shouted):
        return False
    if language == "fi" and word.proper and word.everyday:
        return True
    return word.familiar or (token.unknown and not is_plain_compound(token.typed, language))


def is_eponym(text: str, token: Token, language: Language) -> bool:
    """Say whether it names a thing: "Wells score", "Swan-Ganz" or "the syndrome of Evans"."""
    word = token.word
    joined = _HYPHENATED.match(text, token.end)
    assert joined
    partners = joined[0].split("-")[1:]
    if text[token.start - 1 : token.start] == "-":
        partners.append(Context.of(text, token.start).word)
    if not word.popular or joined[0].count("-") > 1:
        known = [look_up(partner, language) for partner in partners]
        if any(other.eponym and not other.familiar for other in known):
            return True
    if (
        text.endswith(" of ", 0, token.start)
        and not word.popular
        and look_up(Context.of(text, token.start - 3).word, language).head
    ):
        return True
    after = _NEXT_WORD.match(text, joined.end())
    if after and word.eponym and after[1].istitle() and look_up(after[1], language).eponym:
        after = _NEXT_WORD.match(text, after.end())  # Two names, with no hyphen.
    if not after or after[0][0] == ",":
        return False
    if language == "en" and word.ordinary and after[0][0] == "-" and after[1].islower():
        return True  # "Penny-sized"
    # "Mary's test" and "Virtasen leikkaus" are someone's own.
    owner = word.familiar if language == "fi" else word.popular and text[token.end] in "'’"
    return look_up(after[1], language).head and (word.eponym or not owner)


def _mixed_case(typed: str) -> bool:
    """As in "SpO" and "NaCl"."""
    return not (typed.isupper() or typed[1:].islower() or _PREFIXED.fullmatch(typed))

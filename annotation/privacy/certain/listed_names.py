"""Finding the names that a lead has listed, however they are inflected or typed."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import dropwhile

from annotation.privacy.lexicon import CLITIC, look_up, plain, stop_words, words
from learners.languages import LANGUAGES
from learners.splitting.characters import MASK

_PLURAL_CASES = ("en", "den", "ta", "lla", "lta", "lle", "ssa", "sta")
_CASES = ("n", "t", "a", "tta", "na", "ksi", "seen", *_PLURAL_CASES[2:])
_GRADES = (
    *(("kk", "k"), ("pp", "p"), ("tt", "t"), ("nt", "nn"), ("lt", "ll"), ("rt", "rr")),
    *(("mp", "mm"), ("nk", "ng"), ("sk", "sk"), ("st", "st"), ("t", "d"), ("p", "v"), ("k", "")),
)
_VOWELS = "aeiouyäö"


def forms_of(name: str) -> Iterator[str]:
    """Inflect a name in more forms than the language has: one that no note holds does no harm."""
    for stem, endings in _declension(name):
        yield from {stem + ending.replace("a", vowel) for ending in endings for vowel in "aä"}


def _declension(name: str) -> Iterator[tuple[str, Sequence[str]]]:
    """Each of a name's stems, with the endings that it takes."""
    yield name, ("",)
    if len(name) < 3:
        return
    for stem in _stems(name):
        vowel = stem[-1]
        yield stem, (*_CASES, f"{vowel}n", f"h{vowel}n")
        for plural in ("i", "oi", "öi") if len(stem) > 4 else ():
            yield stem[:-1] + plural, _PLURAL_CASES
    # Markusta, Virtasta and Virtasten.
    yield name.removesuffix("nen") + "s" if name.endswith("nen") else name, ("ta", "ten")


def _stems(name: str) -> set[str]:
    if name.endswith("nen"):
        return {f"{name[:-3]}se"}
    body, last = name[:-1], name[-1]
    if last not in _VOWELS:
        stems = {f"{name}i"}  # Lindqvistin
        if last == "s":  # Markuksen, Tuomaan and Kankaan
            stems |= {f"{body}kse", *(f"{b}{body[-1] * 2}" for b in _strong(body[:-1]))}
        return stems
    bodies = {body, _weak(body)}  # Pekan
    stems = {b + last for b in bodies}
    if last == "i":  # Niemen, Lahden and Suden
        bodies |= {f"{body[:-1]}{consonant}" for consonant in "td" if body.endswith("s")}
        stems |= {f"{b}e" for b in bodies}
    if last == "e":  # Laineen and Rinteen
        stems |= {f"{b}ee" for b in _strong(body)}
    return stems


def _weak(body: str) -> str:
    return next((body.removesuffix(s) + w for s, w in _GRADES if body.endswith(s)), body)


def _strong(body: str) -> set[str]:
    return {body, *(body.removesuffix(w) + s for s, w in _GRADES if w and body.endswith(w))}


Span = tuple[int, int]

_WORD = re.compile(r"(?:\b[odlODL]['’])?[^\W\d_]+")
_WRAPPED = re.compile(r"[-\u00ad]?\n[ \t]{0,8}([^\W\d_]+)|\u00ad([^\W\d_]+)")
_GLUED = re.compile(
    r"(?<=[a-zåäö])(?=[A-ZÅÄÖ][a-zåäö])|(?i:(?<=^dr)|(?<=^tri)|(?<=^mr)(?!s)|(?<=^mrs))"
)
_BESIDE = re.compile(r",? |-|,? ?\n| [A-ZÅÄÖ]\.? ")
_INSIDE_SENTENCE = re.compile(rf"[\w{MASK}],? $")
_LOOK_ALIKES = frozenset({"ollessa", "joitakin"})
"""With the stop words: in lower case these only look like a name's form, as of Olli and Joki."""


def find_names(text: str, names: Sequence[str], *, guessed: bool = False) -> Iterator[Span]:
    """Find the names, and their words alone but for common ones. Neighbours make one span.

    `guessed` names are words as they stood in notes, so each may be inflected, or a part of a name.
    """
    span: Span | None = None
    for start, end in _find_words(text, _listed(tuple(names), guessed)) if names else ():
        if span and text[span[1] : start] in ("", " ", "-"):
            span = (span[0], end)
            continue
        if span:
            yield span
        span = (start, end)
    if span:
        yield span


def _find_words(text: str, listed: "_Listed") -> Iterator[Span]:
    found = list(_matches(text, listed))
    for at, (start, end, name_words) in enumerate(found):
        neighbours = [
            other
            for other in found[max(0, at - 1) : at + 2]
            if _BESIDE.fullmatch(text, other[1], start) or _BESIDE.fullmatch(text, end, other[0])
        ]
        in_company = any(other[2] != name_words for other in neighbours)
        # Will and Mark were guessed apart, and a nurse "will mark" the site.
        in_company &= not (listed.guessed and text[start:end].islower())
        if in_company or any(listed.stands_alone(word, text, start, end) for word in name_words):
            yield start, end


class _Listed:
    def __init__(self, names: Sequence[str], guessed: bool) -> None:
        self.guessed = guessed
        self.words: set[str] = set()
        self.whole: set[str] = set()
        """The words that are a whole entry, and so are hidden whatever else they mean."""
        for name in names:
            parts = _WORD.findall(unicodedata.normalize("NFC", name).casefold().replace("’", "'"))
            # An initial would hide every "l" and "g".
            parts = [part for part in parts if len(part) > 1]
            untitled = list(dropwhile(_is_title, parts[:-1])) + parts[-1:]
            self.words.update(
                untitled, (part[2:] for part in untitled if part[1] == "'" and len(part) > 4)
            )
            if guessed:
                self.words.update(base for part in untitled for base in _uninflected(part))
            elif len(parts) == 1:
                self.whole.update(parts)
        # A name has hundreds of forms, so they are made only for a word that starts as they do.
        self._by_stem: dict[str, tuple[str, ...]] = {}
        for word in self.words:
            for stem in {s for exact, _ in _declension(word) for s in _spellings(exact)}:
                self._by_stem[stem] = (*self._by_stem.get(stem, ()), word)
        self._longest = max(map(len, self._by_stem), default=0)
        self.match = lru_cache(maxsize=100_000)(self._match)

    def _match(self, typed: str) -> tuple[str, ...]:
        """The listed words that this is a form of."""
        word = typed.casefold().replace("’", "'")
        everyday = typed in _LOOK_ALIKES or any(typed in stop_words(code) for code in LANGUAGES)
        if everyday and word not in self.words:
            return ()
        bare = plain(word)
        starts = (bare[:end] for end in range(min(len(bare), self._longest) + 1))
        alike = sorted({name for start in starts for name in self._by_stem.get(start, ())})
        if exact := _inflected_as(word, alike, _forms):
            return exact
        loose = _inflected_as(bare, alike, _spelt_forms)
        # Other dots may make another word: a "sääri" is a shin, and Saari a name.
        if loose and _is_ordinary(word):
            return loose if word.isascii() and not typed.islower() else ()
        return loose

    def stands_alone(self, word: str, text: str, start: int, end: int) -> bool:
        """Say whether a word of a longer name is that name here, with no other part beside it."""
        if word in self.whole:
            return True
        if _is_title(word) or word in words("particles"):
            return False
        typed = text[start:end]
        if word in words("everyday") or word in words("clinical"):
            inside = _INSIDE_SENTENCE.search(text, max(0, start - 3), start)
            return typed.istitle() and bool(inside)
        if not typed.islower():
            return True
        return not _is_ordinary(typed) or any(look_up(word, code).familiar for code in LANGUAGES)


_listed = lru_cache(maxsize=3)(_Listed)


def _inflected_as(word: str, names: list[str], forms: Callable[[str], set[str]]) -> tuple[str, ...]:
    """The names that have this form, or else have it without its clitic."""
    for form in (word, CLITIC.sub("", word)) if names else ():
        if found := tuple(name for name in names if form in forms(name)):
            return found
    return ()


@lru_cache(maxsize=300)
def _forms(name: str) -> set[str]:
    return set(forms_of(name))


@lru_cache(maxsize=300)
def _spelt_forms(name: str) -> set[str]:
    return {spelling for form in _forms(name) for spelling in _spellings(form)}


def _matches(text: str, listed: _Listed) -> Iterator[tuple[int, int, tuple[str, ...]]]:
    done = 0
    for found in _WORD.finditer(text):
        typed, (start, end) = found[0], found.span()
        if start < done:
            continue
        rest = _WRAPPED.match(text, end)
        # A bare line break more often parts two words, so the whole must not be a word itself.
        if rest and (hit := listed.match(joined := typed + (rest[1] or rest[2]))):
            ending = listed.match(typed) and rest[0][0] == "\n"
            if not ending and (rest[0][0] != "\n" or joined.istitle() or joined.isupper()):
                done = rest.end()
                yield start, done, hit
                continue
        if hit := listed.match(typed):
            yield start, end, hit
        elif len(pieces := _pieces(typed)) > 1:
            for piece in pieces:
                if hit := listed.match(piece):
                    yield start, start + len(piece), hit
                start += len(piece)


@lru_cache(maxsize=100_000)
def _pieces(typed: str) -> list[str]:
    """ "DrVirtanen" and "MattiVirtanen" lack a space, but "drain" is no Dr Ain."""
    pieces = _GLUED.split(typed)
    if len(pieces) > 1 and (typed.isupper() or typed[1:].islower()) and len(pieces[1]) < 6:
        return [typed]
    return pieces


def _spellings(form: str) -> set[str]:
    """As on a keyboard that lacks the letters, and in a passport."""
    if form.isascii():
        return {form.replace("'", "")}
    return {plain(form), plain(form.replace("ä", "ae").replace("ö", "oe").replace("å", "aa"))}


def _uninflected(word: str) -> list[str]:
    """What a name may be a Finnish form of. Marjatta is an ordinary word too, and is no Marja."""
    known = look_up(word, "fi")
    return [base for base in known.bases if not known.ordinary and word in forms_of(base)]


def _is_title(word: str) -> bool:
    compound = word.endswith(("lääkäri", "hoitaja", "terapeutti"))
    return compound or word in words("titles") or (word in words("roles") and word != "veli")


def _is_ordinary(word: str) -> bool:
    return any(look_up(word, language).ordinary for language in LANGUAGES)

"""Finding the names that a lead has listed, in their Finnish inflected forms too."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache

from stop_words import get_stop_words

_WORD = re.compile(r"[^\W\d_]+")
_CLITIC = re.compile(r"(?:kin|k[aä][aä]n|h[aä]n|k[oö])$")
_PLURAL_CASES = ("en", "den", "ta", "lla", "lta", "lle", "ssa", "sta")
_CASES = ("n", "t", "a", "tta", "na", "ksi", "seen", *_PLURAL_CASES[2:])
_GRADES = (
    *(("kk", "k"), ("pp", "p"), ("tt", "t"), ("nt", "nn"), ("lt", "ll"), ("rt", "rr")),
    *(("mp", "mm"), ("nk", "ng"), ("sk", "sk"), ("st", "st"), ("t", "d"), ("p", "v"), ("k", "")),
)
_VOWELS = "aeiouyäö"
_EVERYDAY = frozenset({*get_stop_words("fi"), *get_stop_words("en"), "ollessa", "joitakin"})
"""In lower case these only look like a name's form, as "ollessa" does Olli's."""


def find_names(text: str, names: Sequence[str]) -> Iterator[tuple[int, int]]:
    """Each word of a name is found alone too, in any case. Neighbours make one span."""
    if not names:
        return
    forms = _all_forms(tuple(names))
    span: tuple[int, int] | None = None
    for found in _WORD.finditer(text):
        word = found[0].casefold()
        if word not in forms and _CLITIC.sub("", word) not in forms:
            continue
        if found[0] in _EVERYDAY and word not in _words(tuple(names)):
            continue
        if span and text[span[1] : found.start()] in (" ", "-"):
            span = (span[0], found.end())
            continue
        if span:
            yield span
        span = found.span()
    if span:
        yield span


@lru_cache(maxsize=2)
def _all_forms(names: tuple[str, ...]) -> frozenset[str]:
    return frozenset(form for word in _words(names) for form in _forms(word))


@lru_cache(maxsize=2)
def _words(names: tuple[str, ...]) -> frozenset[str]:
    words = _WORD.findall(unicodedata.normalize("NFC", " ".join(names)).casefold())
    # An initial would hide every "l" and "g".
    return frozenset(word for word in words if len(word) > 1)


def _forms(name: str) -> Iterator[str]:
    """More forms than the language has, since one that no note holds does no harm."""
    yield name
    if len(name) < 3:
        return
    for stem in _stems(name):
        vowel = stem[-1]
        yield from _inflected(stem, (*_CASES, f"{vowel}n", f"h{vowel}n"))
        for plural in (f"{stem[:-1]}i", f"{stem[:-1]}oi", f"{stem[:-1]}öi"):
            yield from _inflected(plural, _PLURAL_CASES if len(stem) > 4 else ())
    # Markusta, Virtasta and Virtasten.
    bare = name.removesuffix("nen") + "s" if name.endswith("nen") else name
    yield from _inflected(bare, ("ta", "ten"))


def _inflected(stem: str, endings: Sequence[str]) -> set[str]:
    return {stem + ending.replace("a", vowel) for ending in endings for vowel in "aä"}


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

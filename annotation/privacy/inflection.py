"""The Finnish inflected forms of a name."""

from collections.abc import Iterator, Sequence

_PLURAL_CASES = ("en", "den", "ta", "lla", "lta", "lle", "ssa", "sta")
_CASES = ("n", "t", "a", "tta", "na", "ksi", "seen", *_PLURAL_CASES[2:])
_GRADES = (
    *(("kk", "k"), ("pp", "p"), ("tt", "t"), ("nt", "nn"), ("lt", "ll"), ("rt", "rr")),
    *(("mp", "mm"), ("nk", "ng"), ("sk", "sk"), ("st", "st"), ("t", "d"), ("p", "v"), ("k", "")),
)
_VOWELS = "aeiouyäö"


def forms_of(name: str) -> Iterator[str]:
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

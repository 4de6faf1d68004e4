"""The forms of a Finnish word, from any one of them.

A word is read as a root and a tail in every way that a paradigm allows, and each reading gives all
of that paradigm's forms. So no dictionary is needed, and ward slang and brand names inflect like
any word, at the price of some look-alikes. To a stemmer, "kipu" and "kivun" are different words.
"""

from collections.abc import Iterator
from functools import cache

_CASES = "n ssA stA llA ltA lle nA ksi ttA"
_PERSONS = "n t mme tte vAt"
_INFINITIVES = "mAAn mAssA mAstA mAllA mAttA minen misen mistA miseen misessA vA vAn vAt"
_PARTICIPLE = "Ut eet een eeltA eellA eenA"
_PASSIVE = "iin U Un UA UnA Ut AvA AessA"
_HARMONIES = (str.maketrans("AOU", "aou"), str.maketrans("AOU", "äöy"))
_GRADES = "kk:k pp:p tt:t k: p:v t:d nk:ng mp:mm lt:ll nt:nn rt:rr k:j uk:uv yk:yv ik:j"
_VOWELS = "aeiouyäö"
_SUPPLETIVE = ({"on", "ovat", "olla", "ole"}, {"lapsi", "lasta", "lasten"}, {"ruoka", "ruuan"})

CLITICS = "(?:ns[aä]|ni|mme|(?<=a)an|(?<=ä)än|(?<=e)en)?(?:kin|kaan|kään)?"
"""A pattern for what can follow any form."""


def forms(word: str) -> set[str]:
    """For a word in lower case."""
    found = {word}.union(*(group for group in _SUPPLETIVE if word in group))
    for known in tuple(found):
        for root, tails in _readings(known):
            found.update(graded + tail for graded in _grades(root) for tail in tails)
    return found


def is_short_word(word: str) -> bool:
    """Say whether it is a form of a word of one syllable, such as "yö", "pää" or "syödä"."""
    tail = word.lstrip("hjklmnprstv")
    return any(shortest == 0 and tail in tails for shortest, tails in _paradigms())


def _readings(word: str) -> Iterator[tuple[str, frozenset[str]]]:
    for shortest, tails in _paradigms():
        for cut in range(shortest, len(word) + 1):
            # Without a vowel it is an abbreviation, unless the tail is the whole syllable.
            if word[cut:] in tails and (shortest == 0 or set(word[:cut]) & set(_VOWELS)):
                yield word[:cut], tails


def _grades(root: str) -> set[str]:
    """The root with its last consonants in the strong and in the weak grade."""
    found = {root}
    for pair in _GRADES.split():
        for old, new in (pair.split(":"), pair.split(":")[::-1]):
            start = root.removesuffix(old)
            # After s or another stop, nothing alternates.
            if root.endswith(old) and start[-1:] in {*_VOWELS, *"hlmnr"}:
                found.add(start + new)
    return found


def _joined(stems: str, endings: str) -> list[str]:
    return [stem.strip("-") + end.strip("-") for stem in stems.split() for end in endings.split()]


def _noun(singular: str, plural: str, others: str) -> list[str]:
    return _joined(singular, f"{_CASES} t") + _joined(plural, _CASES) + _joined(others, "-")


def _verb(present: str, past: str, participle: str, passive: str, others: str) -> list[str]:
    return [
        *_joined(present, f"- {_PERSONS} {_INFINITIVES} isi"),
        *_joined(past, f"- {_PERSONS}"),
        *_joined(participle, _PARTICIPLE),
        *_joined(passive, _PASSIVE),
        *_joined(others, "-"),
    ]


@cache
def _paradigms() -> list[tuple[int, frozenset[str]]]:
    """The shortest root, and the tails. A, O and U follow vowel harmony, and "-" is nothing."""
    usual = [
        _noun("A", "i Oi", "A AA AAn iA ien iin OjA Ojen OitA Oiden Oihin"),  # haava
        _noun("eA", "ei", "eA eAA eAAn eitA eiden eisiin"),  # kipeä
        _noun("i", "ei", "i iA iin ien ejA eitA eiden eihin"),  # pulssi
        _noun("e", "i", "i eA een tA ten iA ien iin"),  # veri
        _noun("e", "i", "- tA ten een iA ien iin"),  # nivel
        _noun("i", "ei", "- iA iin ejA"),  # Panadol
        _noun("ee", "ei", "e ettA eeseen eitA eiden eisiin eihin"),  # lääke
        _noun("ee", "ei", "Ut UttA eeseen eitA eiden eisiin"),  # väsynyt
        _noun("de te ne re", "si", "si ttA teen siA sien siin"),  # käsi
        _noun("se", "si", "nen stA sten seen siA sien siin"),  # omainen
        _noun("kse de te", "ksi", "s stA ttA sten kseen teen ksiA ksien ksiin"),  # hengitys
        _noun("he", "hi", "s stA sten heen hiA"),  # mies
        _noun("AA", "Ai", "As AstA AAseen AitA Aiden Aisiin"),  # potilas
        _noun("ii", "ii", "is istA iiseen iitA iiden"),  # valmis
        _noun("me", "mi", "n ntA nten meen miA mien miin"),  # sydän
        _noun("ttOmA", "ttOmi", "tOn tOntA ttOmAAn ttOmiA ttOmien"),  # levoton
        _verb("A", "i Oi", "An", "ett", "AA AessA etAAn etA"),  # hengittää
        _verb("tA dA", "si", "tAn", "dett", "tAA detAAn"),  # pyytää
        _verb("tA nA", "si", "tAn", "nett", "tAA netAAn"),  # oksentaa
        _verb("e", "i", "en", "ett", "eA ee iessA etAAn"),  # pukea
        _verb("Oi", "Oi", "Oin", "Oit", "OidA OidAAn OidessA"),  # mobilisoida
        _verb("se", "si", "ss", "st", "stA see stAAn stessA"),  # nousta
        _verb("tse", "tsi", "nn", "tt", "tA tsee tAAn"),  # tarvita
        _verb("ene", "eni", "enn", "ett", "etA enee"),  # paheta
        _verb("ele", "eli", "ell", "elt", "ellA elee ellAAn ellessA"),  # kävellä
    ]
    for v in "OU":
        others = f"{v} {v}A {v}{v}n {v}jA {v}jen {v}itA {v}iden {v}ihin"
        usual.append(_noun(v, f"{v}i", others))  # kipu
    for v in "OUi":
        past, others = v.strip("i") + "i", f"{v}A {v}{v} {v}essA {v}tAAn"
        usual.append(_verb(v, past, f"{v}n", f"{v}tt", others))  # nukkua
    for v in "AOUe":
        usual.append(_verb(f"{v}A", f"{v}si", f"{v}nn", f"{v}tt", f"{v}tA {v}tAAn"))  # herätä
    short = []
    for c in "lnr":
        short.append(_verb(f"{c}e", f"{c}i", c + c, f"{c}t", f"{c}{c}A {c}ee {c}{c}AAn"))  # tulla
    for long, plural in (("AA", "Ai"), ("UU", "Ui"), ("UO", "Oi"), ("ie", "ei"), ("äy", "ävi")):
        others = f"{long} {long}tA {long}h{long[-1]}n {plural}tA {plural}den {plural}sin"
        short.append(_noun(long, plural, others))  # pää, yö
        short.append(_verb(long, plural, f"{long}n", f"{long}t", f"{long}dA {long}dAAn"))  # syödä
    return [
        (shortest, frozenset(tail.translate(harmony) for tail in tails))
        for shortest, group in ((2, usual), (0, short))
        for tails in group
        for harmony in _HARMONIES
    ]

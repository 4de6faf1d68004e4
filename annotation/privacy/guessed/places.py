"""Guessing street addresses, postcodes and links."""

import re
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter

from annotation.privacy.lexicon import look_up, words
from annotation.privacy.readings import has_unit
from annotation.privacy.sieve import Rule
from learners.languages import Language

_STREET_NAME = re.compile(
    r"(?<![\w'’])(?:((?<![.,:/-])\d{1,5}[A-Za-z]?(?:-\d{1,4})?),?\s)?"
    r"((?:(?:[^\W\d_][\w'’-]{1,24}|[NSEW]\.?|St\.|\d{1,3}(?:st|nd|rd|th))\s){1,3})$"
)
_FLAT = r"(?i:apt|apartment|flat|suite|unit)\.? ?#?\d{1,4}[A-Za-z]?\b"
_FLAT_AFTER = re.compile(rf"\.?,? (?:{_FLAT}|#\d{{1,4}}\b)")
_FLAT_BEFORE = re.compile(rf"\b{_FLAT},? $")
_SOMEONE = re.compile(r"\.? ?[A-Z]")
_FINNISH_KINDS = [
    "katu",
    "kadulla",
    "kadulta",
    "kadulle",
    "kadun",
    "tie",
    "tiellä",
    "tieltä",
    "tielle",
    "tien",
    "kuja",
    "kujalla",
    "kujalta",
    "kujalle",
    "polku",
    "polulla",
    "raitti",
    "kaari",
    "rinne",
    "ranta",
    "mäki",
    "väylä",
    "aukio",
    "tori",
    "puisto",
    "piha",
    "kierto",
    "bulevardi",
    "esplanadi",
    "laituri",
    "taival",
    "portti",
    "silta",
    "kallio",
    "harju",
    "niitty",
    "törmä",
    "penger",
    "kaarre",
    "kulma",
    "reitti",
    "gatan",
    "vägen",
    "gränd",
    "gränden",
    "stigen",
    "backen",
    "torget",
    "stranden",
]
_FINNISH_STREET = re.compile(
    r"(?<![\w-])(?:([^\W\d_][\w-]{1,30}?)|(?:[A-ZÅÄÖ][\w-]{1,20} )?[A-ZÅÄÖ]\w{2,20}n |(?=[BE]))"
    rf"(?i:({'|'.join(_FINNISH_KINDS)}))\s$"
)
_LAST_LETTERS = {form for kind in _FINNISH_KINDS for form in (kind[-3:], kind[-3:].upper())}
_AFTER_FINNISH_KIND = Rule(
    rf"\d(?<=(?:{'|'.join(sorted(_LAST_LETTERS))})\s\d)",
    sign=rf"(?i)(?:{'|'.join(_FINNISH_KINDS)})\s\d",
)
_HOUSE = re.compile(
    r"\d{1,4}(?:-\d{1,3})?(?: ?[A-Za-z](?: ?\d{1,3})?\b)?"
    r"(?:,? (?:as|bst)\.? ?\d{1,3})?(?![.,:/]?\d)"
)
_ANNOUNCED = Rule(
    rf"soit(?:e|tee\w+):?(?: on)? ((?:[A-ZÅÄÖ][^\W\d_]+[ -]){{1,3}}"
    rf"(?:[a-zåäö]+ )?{_HOUSE.pattern})",
    sign="soit(?:e|tee)",
)
_SURE_FINNISH_KIND = r"(?:katu|kadu(?:lla|lta|lle|n)|kujalla|ntie(?:llä|ltä|lle))"
_FINNISH_STREET_ALONE = Rule(rf"{_SURE_FINNISH_KIND}\b", sign=_SURE_FINNISH_KIND)
_WORD_SO_FAR = re.compile(r"(?<!\w)[A-ZÅÄÖ][a-zåäö]{3,30}$")
_BOX = Rule(r"P(?:\.? ?O\.? (?:Box|BOX) \d{1,6}|L \d{1,4}(?=, \d{5}))\b", sign=r"(?:Box|BOX|PL) \d")
_INWARD_CODE = Rule(r"\d(?<=[\dA-Z\s]\d)[ABD-HJLNP-UW-Z]{2}\b", sign=r"[A-Z]\d\w?\s*\d[A-Z]{2}")
_OUTWARD_CODE = re.compile(r"(?<![\w/-])([A-Z]{1,2})\d[A-Z\d]?\s?$")
_FIVE_DIGITS = Rule(r"\d(?<![\w.,/]\d)\d{4}(?:-\d{4})?(?![.,]?\d)\b", sign=r"\d{5}")
_ZIP_CUE = re.compile(r"(?i:\b(?:zip|zip ?code|postal code|postinumero)\W{0,3}$)|, ([A-Z]{2}),? $")
_TOWN = re.compile(r"\s([A-ZÅÄÖ][A-ZÅÄÖa-zåäö]{2,})")
_DOMAIN = r"(?:com|org|net|gov|edu|fi|uk|io)\b"
_LINK_MARK = Rule(rf"://|\.(?:(?<=[wW]{{3}}\.)|{_DOMAIN})", sign=rf"://|[wW]{{3}}\.|\.{_DOMAIN}")
_HOST_SO_FAR = re.compile(r"(?:[^\W_][\w.-]*)?$")
_REST_OF_LINK = re.compile(r"(?:[^\s<>\"█]|(?<=[/=?&-])\n(?=[a-z\d]*[\d/]))*")
_IP_ADDRESS = Rule(r"\.(?<=\d\d\.)\d{1,3}\.\d{1,3}\.\d{1,3}(?!\.?\d)", sign=r"\d(?:\.\d+){3}")
_IP_START = re.compile(r"(?:\bIP(?: address)?\W{1,4}(?:is |of )?(\d{1,3})|\b(192|172))$")


def find_addresses(text: str, language: Language) -> Iterator[tuple[int, int]]:
    yield from _finnish_streets(text)
    yield from _english_streets(text)
    yield from _postcodes(text, language)
    yield from (box.span() for box in _BOX.finditer(text))


def find_links(text: str) -> Iterator[tuple[int, int]]:
    done = 0
    for mark in _LINK_MARK.finditer(text):
        if mark.start() < done:
            continue
        host = _HOST_SO_FAR.search(text, max(done, mark.start() - 100), mark.start())
        assert host
        bare = mark[0] not in ("://", ".")
        if bare and (len(host[0]) < 3 or text[host.start() - 1 : host.start()] == "@"):
            continue
        if mark[0] == ".net" and text[mark.end() : mark.end() + 1] != "/":
            continue
        rest = _REST_OF_LINK.match(text, mark.end())
        assert rest
        start = host.start()
        if scheme := None if bare else re.search(r"(?i:https?|s?ftp|www)$", host[0]):
            start += scheme.start()
        done = mark.end() + len(rest[0].rstrip(".,;:!?)]'’"))
        if bare or done > mark.end():
            yield start, done
    for found in _IP_ADDRESS.finditer(text):
        if first := _IP_START.search(text, max(0, found.start() - 24), found.start()):
            yield first.start(first.lastindex or 0), found.end()


def _street_kinds() -> Rule:
    large, small = sorted(words("streets")), sorted(words("small_streets"))
    forms = [*large, *map(str.upper, large), *map(str.capitalize, [*large, *small])]
    forms += [word.upper() for word in small if word in ("drive", "close", "court", "ave", "rd")]
    # Under their first letters, most are ruled out with one comparison.
    alike = groupby(sorted(forms), itemgetter(0))
    kinds = "|".join(f"{first}(?:{'|'.join(f[1:] for f in group)})" for first, group in alike)
    firsts = "".join(sorted({form[0] for form in forms}))
    return Rule(rf"\s(?=[{firsts}])({kinds})\b", sign=rf"\s(?:{kinds})\b")


_STREET_KIND = _street_kinds()


def _english_streets(text: str) -> Iterator[tuple[int, int]]:
    for kind in _STREET_KIND.finditer(text):
        found = _STREET_NAME.search(text, max(0, kind.start() - 90), kind.start(1))
        if not found:
            continue
        large = kind[1].lower() in words("streets")
        parts = found[2].split()
        numbered = found[1] and not has_unit(text, found.end(1))
        if numbered and all(_names_a_street(part, kind[1]) for part in parts):
            if kind[1] == "Dr" and _SOMEONE.match(text, kind.end()):
                continue
            start = found.start()
        elif large and kind[1].istitle() and parts[-1].istitle() and _names_a_street(parts[-1], ""):
            start = kind.start() - len(parts[-1])
        else:
            continue
        before = _FLAT_BEFORE.search(text, max(0, start - 20), start)
        after = _FLAT_AFTER.match(text, kind.end())
        yield before.start() if before else start, (after or kind).end()


def _names_a_street(part: str, kind: str) -> bool:
    if part[0].islower() and not kind.islower():
        return False
    return part.lower() not in words("not_streets")


def _finnish_streets(text: str) -> Iterator[tuple[int, int]]:
    for number in _AFTER_FINNISH_KIND.finditer(text):
        at = number.start()
        street, house = _FINNISH_STREET.search(text, max(0, at - 60), at), _HOUSE.match(text, at)
        if not (street and house) or has_unit(text, at + len(re.split(r"\D", house[0])[0])):
            continue
        # The airway is a "tie" too, and a doctor's round a "kierto".
        sure = street[2].lower().startswith(("kat", "kad", "kuj"))
        if sure or not (
            _OF_THE_BODY.search(street[1] or "") or (street[0].islower() and street[2] != "tie")
        ):
            yield street.start(), house.end()
    yield from (address.span(1) for address in _ANNOUNCED.finditer(text))
    for kind in _FINNISH_STREET_ALONE.finditer(text):
        if name_so_far := _WORD_SO_FAR.search(text, max(0, kind.start() - 32), kind.start()):
            yield name_so_far.start(), kind.end()


_OF_THE_BODY = re.compile(
    r"(?i)(?:hengitys|ilma|virtsa|sappi|suoni|laskimo|anto|veren|lääkäri|aamu|ilta|yö|"
    r"kylki|aortan|hoito|neste|infuusio|pot|potilas|lääkärin|keuhko|suun?|silmä|leuka|polvi)n?-?$"
)


def _postcodes(text: str, language: Language) -> Iterator[tuple[int, int]]:
    for inward in _INWARD_CODE.finditer(text):
        outward = _OUTWARD_CODE.search(text, max(0, inward.start() - 5), inward.start())
        if outward and outward[1].lower() in words("postcode_areas"):
            # Vertebrae and heart sounds are numbered so too: "L4 5TH".
            ordinal = inward[0] in ("1ST", "2ND", "3RD") or inward[0].endswith("TH")
            if not ordinal or text[: outward.start()][-2:] == ", " or len(outward[1]) == 2:
                yield outward.start(), inward.end()
    for code in _FIVE_DIGITS.finditer(text):
        if has_unit(text, code.end()):
            continue
        cue = _ZIP_CUE.search(text, max(0, code.start() - 16), code.start())
        if cue and (not cue[1] or cue[1].lower() in words("states")):
            yield code.span()
        elif language == "fi" and (town := _TOWN.match(text, code.end())):
            word = look_up(town[1], language)
            if not word.clinical and (word.proper or code[0][0] == "0" or not word.ordinary):
                yield code.start(), town.end()

"""Finding the ids of a study's patients in its text, those of forgotten patients too."""

import re
from collections.abc import Iterable, Iterator, Mapping

from annotation.privacy.lexicon import look_up
from annotation.privacy.pseudonyms import lookalike_hash_under, whole_number
from annotation.privacy.readings import has_unit, is_labelled
from learners.languages import LANGUAGES

_PART = re.compile(r"[^\W_]+")
_GAP = re.compile(r"[-_./: ]|-?\n")
_CUE = r"(?:patient|pt|subject|case|potila\w{1,6}|pot|asiak\w{2,6})"
_NAMED = re.compile(rf"\b{_CUE}\W{{1,3}}$", re.IGNORECASE)
_NUMBERED = re.compile(
    rf"(?:\b(?:id|mrn|\w*tunnus|potilasnumero)|\b{_CUE}\W{{0,2}}(?:#|no|nr|nro|number|numero))"
    r"[\s:#.=]{0,3}$",
    re.IGNORECASE,
)
_IN_A_READING = re.compile(r"\d[.,/:-]\d")
_MOST_PARTS = 8


class OwnIds:
    """Patients' ids, ready to be looked for. Make it once for many texts.

    An id that could be a reading, such as 120 or B12, is found only after words that announce it.
    What a lead writes has few readings, so `in_writing` only a short number or a word needs them.
    """

    def __init__(self, ids: Iterable[str] = (), in_writing: bool = False) -> None:
        self._in_writing = in_writing
        self._ids: set[str] = set()
        self._lengths: dict[str, int] = {}
        """By an id's first part, the most parts that such an id has."""
        for parts in (_PART.findall(whole_number(key.lower()))[:_MOST_PARTS] for key in ids):
            if parts:
                self._ids.add(" ".join(parts))
                self._lengths[parts[0]] = max(len(parts), self._lengths.get(parts[0], 0))

        # Listing only the words that start as an id does is several times quicker.
        starts = re.escape("".join({first[0] for first in self._lengths}) or "0")
        self._suspects = re.compile(rf"[{starts}](?<![^\W_].)[^\W_]*").findall

    def find(self, text: str) -> Iterator[tuple[int, int]]:
        if not self._ids or self._lengths.keys().isdisjoint(self._suspects(text.lower())):
            return
        parts = list(_PART.finditer(text))
        for at, first in enumerate(parts):
            key, end = "", first.start()
            for part in parts[at : at + self._lengths.get(first[0].lower(), 0)]:
                if key and not _GAP.fullmatch(text, end, part.start()):
                    break
                key, end = f"{key} {part[0].lower()}".lstrip(), part.end()
                if key in self._ids and _is_meant(text, first.start(), end, self._in_writing):
                    yield first.start(), end


def id_key(typed: str) -> str:
    """Reduce an id to what all the ways of writing it share."""
    return " ".join(_PART.findall(whole_number(typed.casefold()))[:_MOST_PARTS])


def _is_meant(text: str, start: int, end: int, in_writing: bool) -> bool:
    typed = text[start:end]
    digits, letters = sum(map(str.isdigit, typed)), sum(map(str.isalpha, typed))
    if digits and letters and (in_writing or digits > 3 or letters > 4):
        return True
    if not digits and letters > 3 and not any(look_up(typed, c).ordinary for c in LANGUAGES):
        return True
    if has_unit(text, end) or _IN_A_READING.match(text, end - 1):
        return False
    if start > 1 and _IN_A_READING.match(text, start - 2):
        return False
    if digits > 5 and " " not in typed and not (typed.endswith("000") or is_labelled(text, start)):
        return True
    before = (text, max(0, start - 30), start)
    if in_writing and (digits > 3 or (not typed.islower() and _NAMED.search(*before))):
        return True
    # "Pt 85" is her age, more likely than not.
    telling = digits > 3 or (digits and letters)
    return bool(_NUMBERED.search(*before) or (telling and _NAMED.search(*before)))


_JOINED = re.compile(r"[^\W_]+(?:[-_./:][^\W_]+)*")
_MOST_REMEMBERED = 100_000


class WithForgotten(OwnIds):
    """A forgotten id is found as it was written in its file, in any case."""

    def __init__(self, ids: Iterable[str], hashes: Mapping[str, str], in_writing: bool) -> None:
        """`hashes` has the secret under which each was made."""
        super().__init__(ids, in_writing)
        self._hashes, self._secrets = hashes, set(hashes.values())
        self._harmless: set[str] = set()

    def find(self, text: str) -> Iterator[tuple[int, int]]:
        yield from super().find(text)
        chunks = set(text.split()) - self._harmless
        named = {chunk: self._ids_in(chunk) for chunk in chunks}
        if len(self._harmless) < _MOST_REMEMBERED:
            self._harmless.update(chunk for chunk, ids in named.items() if not ids)
        if found := {key for ids in named.values() for key in ids}:
            yield from OwnIds(found, self._in_writing).find(text)

    def _ids_in(self, chunk: str) -> list[str]:
        words = {*_PART.findall(chunk), *_JOINED.findall(chunk)}
        return [
            w for w in words for s in self._secrets if lookalike_hash_under(s, w) in self._hashes
        ]

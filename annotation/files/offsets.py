"""Normalising a note, and carrying offsets between its supplied and its stored text."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from operator import itemgetter

from annotation.files.alignment import visible
from annotation.privacy.masking import same_but_for_masks
from learners.splitting.characters import MASK

Shifts = list[list[int]]
"""Pairs of (offset as supplied, offset as stored), after each place where the length changed."""
Offsets = tuple[int, int]

# Below U+0300 no character changes under NFC, or joins the one before it.
_MAY_CHANGE = re.compile(r"\r\n|[\x00-\u02ff]?[^\x00-\u02ff]+")
_MARKED_UP = re.compile(r"[<&\\{}]")


def normalise(text: str) -> str:
    return unicodedata.normalize("NFC", text).replace("\r\n", "\n").replace("\r", "\n")


def find_shifts(supplied: str) -> Shifts:
    shifts = []
    lost = 0
    for run in _MAY_CHANGE.finditer(supplied):
        if normalise(run[0]) == run[0]:
            continue
        for start, end in _clusters(supplied, *run.span()):
            if change := end - start - len(normalise(supplied[start:end])):
                lost += change
                shifts.append([end, end - lost])
    return shifts


def to_stored(shifts: Shifts, offset: int) -> int:
    return _carry(shifts, offset, 0, 1)


def to_supplied(shifts: Shifts, offset: int) -> int:
    return _carry(shifts, offset, 1, 0) if shifts else offset


def locate(
    note: str, shifts: Shifts, phrases: Sequence[tuple[int, int, str]]
) -> list[Offsets | None]:
    """Where each (start, end, normalised text) stands in the stored note, if it does.

    Offsets count in the note as supplied or, as in our exports, as stored. A repeated word can
    fit both ways, so a way that fits all of the note's phrases comes first.
    """

    def fit(start: int, end: int, text: str) -> Offsets | None:
        fits = end <= len(note) and same_but_for_masks(note[start:end], text)
        return (start, end) if fits else None

    def fit_as_supplied(start: int, end: int, text: str) -> Offsets | None:
        start, end = to_stored(shifts, start), to_stored(shifts, end)
        return fit(start, end, text) or (_fit_markup(note, start, end, text) if shifts else None)

    supplied = [fit_as_supplied(*phrase) for phrase in phrases]
    stored = [fit(*phrase) for phrase in phrases]
    if all(stored) and not all(supplied):
        return stored
    return [first or second for first, second in zip(supplied, stored, strict=True)]


def _fit_markup(note: str, start: int, end: int, text: str) -> Offsets | None:
    """Where a phrase that still has its note's markup stands in the plain text."""
    held = note[start:end]
    if not (held.strip() and _MARKED_UP.search(text)):
        return None
    # A mask covers the spaces of a number too, so its length says little.
    first, *others = map(re.escape, re.split(f"{MASK}+", "".join(held.split())))
    pattern = first + "".join(f"(?>.+?{part})" for part in others[:-1])
    pattern += "".join(f".+{part}" for part in others[-1:])
    if not any(re.fullmatch(pattern, shown) for shown in visible(text)):
        return None
    return end - len(held.lstrip()), start + len(held.rstrip())


def could_span(text: str, length: int) -> bool:
    """Whether a note that we have not seen could hold this text in so many characters."""
    stored = normalise(text)
    longest = len(unicodedata.normalize("NFD", stored)) + stored.count("\n") + stored.count(MASK)
    return length == len(text) or len(stored) <= length <= longest


def _clusters(text: str, start: int, end: int) -> Iterator[Offsets]:
    """Cut a run wherever its two sides normalise independently."""
    for cut in range(start + 1, end):
        if unicodedata.combining(unicodedata.normalize("NFD", text[cut])[0]):
            continue
        before = text[start:cut]
        if normalise(before + text[cut]) == normalise(before) + normalise(text[cut]):
            yield start, cut
            start = cut
    yield start, end


def _carry(shifts: Shifts, offset: int, source: int, target: int) -> int:
    after = bisect_right(shifts, offset, key=itemgetter(source))
    if after:
        offset += shifts[after - 1][target] - shifts[after - 1][source]
    # An offset inside a cluster that shrank goes no further than the cluster's end.
    return min(offset, shifts[after][target]) if after < len(shifts) else offset

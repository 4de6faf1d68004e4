"""Hiding what identifies a person. One block stands for one character, so offsets hold."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import starmap
from unicodedata import category

from annotation.privacy.certain.emails import find_emails
from annotation.privacy.certain.identity_codes import find_identity_codes
from annotation.privacy.certain.listed_names import find_names
from annotation.privacy.certain.phones import find_phone_numbers
from learners.messages import Message
from learners.splitting.characters import MASK

Span = tuple[int, int]

# A word processor leaves these inside words. A soft hyphen may also end a line.
INVISIBLE = re.compile("\u00ad\n?|[\u200c\u200d\u2060]|\u200b(?=[a-zåäö0-9])")
_UNSEEN = [character for character in INVISIBLE.pattern if category(character) == "Cf"]


def without_invisible(text: str) -> tuple[str, Callable[[int, int], Span]]:
    """Give the text as it looks, and a function that places a span of that in the text itself."""
    if text.isascii() or not any(map(text.__contains__, _UNSEEN)):
        return text, lambda start, end: (start, end)
    gone = [at for found in INVISIBLE.finditer(text) for at in range(*found.span())]
    shifts = [at - number for number, at in enumerate(gone)]

    def placed(start: int, end: int) -> Span:
        return start + bisect_right(shifts, start), end + bisect_left(shifts, end)

    return INVISIBLE.sub("", text), placed


def mask(text: str, names: Sequence[str] = ()) -> tuple[str, Counter[str]]:
    """The text with what is certain hidden for good, and how many there were of each kind."""
    counts: Counter[str] = Counter()
    plain, placed = without_invisible(text)
    # Hiding one number can bare the next, and masking an export again must change nothing.
    while True:
        before = counts.total()
        for kind, find in (
            ("e-mail addresses", find_emails),
            ("identity codes", find_identity_codes),
            ("phone numbers", find_phone_numbers),
            ("names", lambda text: find_names(text, names)),
        ):
            if spans := list(find(plain)):
                plain, text = hide(plain, spans), hide(text, starmap(placed, spans))
                counts[kind] += len(spans)
        if counts.total() == before:
            return text, counts


def hide(text: str, spans: Iterable[Span]) -> str:
    """Mask these spans. Line breaks stay, and with them the note's sections."""
    parts, done = [], 0
    for start, end in sorted(spans):
        lines = text[max(start, done) : end].split("\n")
        parts += [text[done:start], "\n".join([MASK * len(line) for line in lines])]
        done = max(end, done)
    return "".join([*parts, text[done:]])


def same_but_for_masks(first: str, second: str) -> bool:
    # A digest of the original would be exact, but the hidden digits could be guessed from it.
    return first == second or (
        len(first) == len(second)
        and all(a == b or MASK in (a, b) for a, b in zip(first, second, strict=True))
    )


def masked_like(phrase: str, note: str) -> str:
    """A phrase that has no offsets, with what its note hides hidden too."""
    if MASK not in note or phrase in note:
        return phrase
    pattern = "".join("(?s:.)" if c == MASK else f"[{re.escape(c)}{MASK}]" for c in phrase)
    places = (found[1] for found in re.finditer(f"(?=({pattern}))", note))
    place = min(places, key=lambda place: place.count(MASK), default=phrase)
    return "".join(MASK if MASK in pair else pair[0] for pair in zip(phrase, place, strict=True))


def wholly_masked(text: str) -> bool:
    return MASK in text and not any(map(str.isalnum, text))


def masking_remarks(counts: Counter[str]) -> list[Message]:
    listed = [_masked(kind, count) for kind, count in sorted(counts.items())]
    return [Message("masked.kinds", "Masked {kinds}.", kinds=listed)] if counts else []


def _masked(kind: str, n: int) -> Message:
    return {
        "e-mail addresses": Message("masked.emails", "e-mail addresses: {n:,}", n=n),
        "identity codes": Message("masked.identity_codes", "identity codes: {n:,}", n=n),
        "phone numbers": Message("masked.phones", "phone numbers: {n:,}", n=n),
        "names": Message("masked.names", "names: {n:,}", n=n),
        "ids in kept columns": Message("masked.kept_ids", "ids in kept columns: {n:,}", n=n),
    }[kind]


def find_words(text: str, words: str) -> list[Span]:
    """In any case and spacing, but not inside a longer word: "Ann" is not in "cannula"."""
    if not words.strip():
        return []
    spaced = r"\s+".join(map(re.escape, words.split()))
    edge = r"(?!(?<=[^\W\d_])[^\W\d_]|(?<=\d)\d)"
    return [found.span() for found in re.finditer(edge + spaced + edge, text, re.IGNORECASE)]

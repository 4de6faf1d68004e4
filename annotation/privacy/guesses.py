"""Identifiers that are found with no list. They may be wrong, so hiding one can be taken back.

Give these functions text that `mask` has been through.
"""

import re
from collections.abc import Container, Iterable, Iterator
from itertools import count, islice
from typing import NamedTuple

from annotation.kinds import GuessKind
from annotation.privacy.certain.emails import find_emails
from annotation.privacy.certain.identity_codes import find_identity_codes
from annotation.privacy.certain.phones import find_phone_numbers
from annotation.privacy.guessed.dates import find_dates
from annotation.privacy.guessed.guessed_names import find_people
from annotation.privacy.guessed.numbers import find_numbers
from annotation.privacy.guessed.patient_ids import OwnIds
from annotation.privacy.guessed.places import find_addresses, find_links
from annotation.privacy.masking import INVISIBLE, hide, mask, without_invisible
from annotation.privacy.sieve import has_signs
from learners.languages import Language
from learners.messages import Message

_NO_IDS = OwnIds()
_PLAIN_ROUNDS = 4
_LONGEST_KEY = 300
"""PostgreSQL cannot index a link of any length."""


class Guess(NamedTuple):
    start: int
    end: int
    kind: GuessKind


class Hidden(NamedTuple):
    """One guess, with what it hides."""

    start: int
    typed: str
    kind: GuessKind
    id: int = 0
    """Of its row, once it is stored."""

    @property
    def end(self) -> int:
        return self.start + len(self.typed)

    @property
    def word(self) -> str:
        return word_key(self.typed)


def find_guesses(
    text: str,
    language: Language,
    own_ids: OwnIds = _NO_IDS,
    kept: Container[str] = (),
    *,
    again: bool = False,
) -> list[Guess]:
    """What seems to identify someone, in order and with no overlaps. Each name word is one guess.

    `kept` holds the `word_key` of each guess that a lead has restored. Once the guesses are
    hidden, the text has no more of them. With `again`, more has been hidden since it was masked.
    """
    text, placed = without_invisible(text)
    guesses: list[Guess] = []
    # Hiding one thing can bare the next, and an export that comes back must not change.
    for round in count():
        if not (found := _candidates(text, language, own_ids, again or round > 0)):
            break
        new = [g for g in apart(found) if word_key(text[g.start : g.end]) not in kept]
        if not new:
            break
        if round >= _PLAIN_ROUNDS:
            # No prose does this. A row of glued dates would otherwise take a round for each.
            reach = 8**round // 8**_PLAIN_ROUNDS
            wide = (Guess(max(0, s - reach), min(len(text), e + reach), k) for s, e, k in new)
            new = list(apart(wide))
        guesses += new
        text = hide_guesses(text, new)
    return guesses and [Guess(*placed(start, end), kind) for start, end, kind in apart(guesses)]


def find_hidden(
    text: str, language: Language, own_ids: OwnIds = _NO_IDS, kept: Container[str] = ()
) -> list[Hidden]:
    """Give each of `find_guesses` with what it hides."""
    guesses = find_guesses(text, language, own_ids, kept)
    return [Hidden(start, text[start:end], kind) for start, end, kind in guesses]


def hide_guesses(text: str, guesses: Iterable[Guess | Hidden]) -> str:
    return hide(text, ((guess.start, guess.end) for guess in guesses))


def without_guesses(text: str, language: Language, own_ids: OwnIds = _NO_IDS) -> str:
    """The text with every guess hidden, for where nobody can review them."""
    return hide_guesses(text, find_guesses(text, language, own_ids))


def word_key(typed: str) -> str:
    """What the places of one guessed word share, whatever their case and spacing."""
    return " ".join(INVISIBLE.sub("", typed).casefold().split())[:_LONGEST_KEY]


def _candidates(text: str, language: Language, own_ids: OwnIds, again: bool) -> list[Guess]:
    signed = has_signs(text)
    found: dict[GuessKind, Iterable[tuple[int, int]]] = {
        "link": find_links(text) if signed else (),
        "patient id": own_ids.find(text),
        "date": find_dates(text) if signed else (),
        "address": find_addresses(text, language) if signed else (),
        "number": find_numbers(text) if signed else (),
        "name": find_people(text, language),
    }
    guesses = [Guess(start, end, kind) for kind, spans in found.items() for start, end in spans]
    return [*guesses, *_bared(text)] if again and (signed or "@" in text) else guesses


def _bared(text: str) -> Iterator[Guess]:
    """What `mask` passed over because a guess stood against it."""
    yield from (Guess(*span, "link") for span in find_emails(text))
    for find in (find_identity_codes, find_phone_numbers):
        yield from (Guess(*span, "number") for span in find(text))


def apart(guesses: Iterable[Guess]) -> Iterator[Guess]:
    """Guesses that overlap become one, of the kind of the first and longest."""
    last = None
    for guess in sorted(guesses, key=lambda guess: (guess.start, -guess.end)):
        if last and guess.start < last.end:
            last = last._replace(end=max(last.end, guess.end))
            continue
        if last:
            yield last
        last = guess
    if last:
        yield last


IDS_LOOKED_AT = 1000
"""A column's ids are all of one kind."""
OF_PATIENTS = Message(
    "ids.telling_patients",
    "Warning: the ids of the patients look like identity codes, names or other identifiers. Ids "
    "are not masked. Put study numbers in their place in the file, if you can.",
)
OF_NOTES = Message(
    "ids.telling_notes",
    "Warning: the ids of the notes look like identity codes, names or other identifiers. Ids are "
    "not masked. Put study numbers in their place in the file, if you can.",
)
# Any long number is guessed to be one, but only a national one is written in such groups.
_NATIONAL = re.compile(r"\d{3}[ -]\d{2,3}[ -]\d{4}|[A-Z]{2}(?: ?\d\d){3} ?[A-D]")


def look_like_identifiers(ids: Iterable[str], language: Language) -> bool:
    """Say whether any of the first ids is an identity code, a name, a phone number or the like."""
    return any(_identifies(key, language) for key in islice(ids, IDS_LOOKED_AT))


def _identifies(key: str, language: Language) -> bool:
    kinds = {guess.kind for guess in find_guesses(key, language)} - {"number", "date"}
    return bool(kinds or mask(key)[1] or _NATIONAL.fullmatch(key))

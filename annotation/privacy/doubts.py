"""Words that nothing shows to be harmless. Nurses see them, and they do not leave.

Give these functions text whose guesses are hidden.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import NamedTuple

from annotation.kinds import DoubtKind
from annotation.privacy.guessed.dates import find_days, find_high_ages
from annotation.privacy.guessed.doubtful_names import (
    CLINICAL,
    LIKELY,
    STRANGE,
    find_doubtful,
    name_forms,
)
from annotation.privacy.guesses import Guess, apart, find_guesses, word_key
from annotation.privacy.masking import Span, hide, without_invisible
from annotation.privacy.sieve import has_signs
from learners.languages import Language

_MOST_ROUNDS = 30
_REACH = 32
"""How far a hidden word bears on the others."""


class Doubtful(NamedTuple):
    start: int
    end: int
    kind: DoubtKind
    """A "drug" is a likely drug or other clinical word, by its look or its place."""
    likelihood: float
    """From 0 to 1. It orders the likeliest names first, and is no probability."""


class Doubting:
    """Finds the doubtful words of a study or a file. Make it once for many texts."""

    def __init__(
        self, language: Language, names: Iterable[str] = (), let_go: Iterable[str] | None = ()
    ) -> None:
        """Take the `word_key` of each word that is guessed to be a name anywhere, or is let go.

        With None, every word is let go.
        """
        self.language, self.names = language, frozenset(names)
        self.let_go = None if let_go is None else frozenset(let_go)

    def find(self, text: str) -> list[Doubtful]:
        """Find the doubtful words, in order. Hiding them bares no other, and no guess."""
        if self.let_go is None:
            return []
        plain, placed = without_invisible(text)
        hidden, found = plain, list[Doubtful]()
        # Those that are let go count until the end, or their neighbours would leave with them.
        while doubts := self._all_in(hidden):
            held = doubts
            if self.let_go:
                held = [d for d in doubts if word_key(plain[d.start : d.end]) not in self.let_go]
            if len(held) == len(doubts):
                found += held
                break
            # Beside a mask, a word that is let go may come to look like a name.
            new = held or (self._bared(plain, hidden) if found else [])
            if not new:
                break
            found += new
            hidden = hide(hidden, (doubt[:2] for doubt in new))
        return sorted(Doubtful(*placed(d.start, d.end), d.kind, d.likelihood) for d in found)

    def hide(self, text: str) -> str:
        """Mask the doubtful words."""
        return hide(text, (doubt[:2] for doubt in self.find(text)))

    @cached_property
    def _forms(self) -> frozenset[str]:
        return name_forms(self.names, self.language)

    def _in(self, text: str) -> Iterator[Doubtful]:
        if has_signs(text):
            yield from (Doubtful(*span, "date", 0.02) for span in find_days(text, self.language))
            yield from (Doubtful(*span, "age", 0.01) for span in find_high_ages(text))
        for start, end, likelihood in find_doubtful(text, self.language, self._forms):
            yield Doubtful(start, end, "drug" if likelihood == CLINICAL else "name", likelihood)

    def _all_in(self, text: str) -> list[Doubtful]:
        """Every doubtful word, with those that hiding the others bares."""
        hidden, found, new = text, list[Doubtful](), _apart(self._in(text))
        rounds = count()
        while new:
            found += new
            hidden = hide(hidden, (doubt[:2] for doubt in new))
            # Hiding a word seldom bares another, and its surroundings show that at little cost.
            near = _surroundings(hidden, found)
            if not (any(self._in(near)) or self._guesses(near)):
                break
            # No prose needs so many rounds. A long row of names would take one for each.
            seen = self._in(hidden) if next(rounds) < _MOST_ROUNDS else _every_word(hidden)
            new = _apart(seen) or self._bared(text, hidden)
        return found

    def _guesses(self, text: str) -> set[Span]:
        return {guess[:2] for guess in find_guesses(text, self.language, again=True)}

    def _bared(self, text: str, hidden: str) -> list[Doubtful]:
        """What is guessed only once the doubtful words are hidden, as when an export is read."""
        bared = self._guesses(hidden)
        return [Doubtful(*span, "name", LIKELY) for span in bared and bared - self._guesses(text)]


@dataclass
class Tally:
    """What all the places of one doubtful word say of it."""

    places: int = 0
    as_drug: int = 0
    highest: float = -1
    likeliest: DoubtKind = "name"

    def add(self, doubt: Doubtful) -> bool:
        """Count a place, and say whether it is the likeliest yet to be a name."""
        self.places += 1
        self.as_drug += doubt.kind == "drug"
        if is_likeliest := doubt.likelihood > self.highest:
            self.highest, self.likeliest = doubt.likelihood, doubt.kind
        return is_likeliest

    @property
    def kind(self) -> DoubtKind:
        """A drug has no dose beside it in many places, but nowhere does it look like a name."""
        return (
            "drug"
            if self.highest <= STRANGE and 3 * self.as_drug >= self.places
            else self.likeliest
        )

    @property
    def likelihood(self) -> float:
        return CLINICAL if self.kind == "drug" else self.highest


def _apart(seen: Iterable[Doubtful]) -> list[Doubtful]:
    """Of two that overlap, the first."""
    kept: list[Doubtful] = []
    for doubt in sorted(seen, key=lambda doubt: (doubt.start, -doubt.end)):
        if not kept or kept[-1].end <= doubt.start:
            kept.append(doubt)
    return kept


def _surroundings(text: str, places: list[Doubtful]) -> str:
    def widened(start: int, end: int) -> Guess:
        after = text.find(" ", end + _REACH)
        before = text.rfind(" ", 0, max(0, start - _REACH))
        return Guess(before + 1, len(text) if after < 0 else after, "name")

    return "\n\n".join(text[s:e] for s, e, _ in apart(widened(*place[:2]) for place in places))


def _every_word(text: str) -> Iterator[Doubtful]:
    return (Doubtful(*word.span(), "name", LIKELY) for word in re.finditer(r"[^\W_]+", text))

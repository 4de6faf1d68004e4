"""Hiding a note's guesses and cutting it into phrases, the same in a study and on files."""

from collections.abc import Callable
from typing import NamedTuple

from annotation.privacy.guesses import Hidden, hide_guesses
from annotation.privacy.masking import wholly_masked
from learners.splitting import Span
from learners.splitting.characters import MASK

Guesser = Callable[[str], list[Hidden]]


class Prepared(NamedTuple):
    hidden: str
    """The note's text with its guesses hidden."""
    guesses: list[Hidden]
    spans: list[Span]
    """Its phrases, but for those that are hidden altogether."""


def prepare_note(masked: str, guess: Guesser, spans: list[Span]) -> Prepared:
    """Hide the guesses in a note that `mask` has been through, and keep its legible phrases.

    Its `spans` are cut with the guesses in view, so that restoring one moves no phrase.
    """
    guesses = guess(masked)
    hidden = hide_guesses(masked, guesses)
    return Prepared(hidden, guesses, legible(spans, hidden))


def legible(spans: list[Span], hidden: str) -> list[Span]:
    """Leave out the phrases that are hidden altogether."""
    if MASK not in hidden:
        return spans
    return [s for s in spans if hidden[s[0]].isalnum() or not wholly_masked(hidden[s[0] : s[1]])]

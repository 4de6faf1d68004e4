"""One regular expression for all that was typed, quick enough to run over every note."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Literal, get_args

from learners.errors import WardrankError
from learners.languages import Language
from learners.text import english, finnish

Match = Literal["inflected", "inside", "exact"]
"""`inside` is inflected, and also as a part of a longer word."""
MATCHES: tuple[Match, ...] = get_args(Match)

SHORTEST_INSIDE = 4
"""Shorter forms stand in too many words by chance: "yö" is in "syö"."""

_LETTER = r"[^\W_]"
# A look behind that came first would be tried at every character, which is ten times as slow.
_BEGAN_A_WORD = rf"(?<!{_LETTER}.)"
_BETWEEN = r"[\W_]{1,5}"


def fold(text: str) -> str:
    """Put a text into lower case for a pattern, with every character still in its place."""
    return text.replace("İ", "i").lower()


def word_pattern(terms: Iterable[str], language: Language, match: Match) -> re.Pattern[str]:
    """Compile a pattern for any of the terms. A term's words stand side by side, in their order.

    Where a term's later word is inside a longer one, a group holds the letters before it.
    """
    normal = (unicodedata.normalize("NFC", term) for term in terms)
    cut = [words for term in normal if (words := re.findall(f"{_LETTER}+", term))]
    if not cut:
        raise WardrankError("search.no_word", "Type a word to search for.")
    cut.sort(key=len, reverse=True)
    return re.compile("|".join(_term(words, language, match) for words in cut))


def _term(words: list[str], language: Language, match: Match) -> str:
    def later(word: str) -> str:
        is_inside = match == "inside" and not _is_abbreviation(word, language)
        lead_in = f"({_LETTER}*?)" if is_inside else ""
        return f"{_BETWEEN}{lead_in}(?:{'|'.join(_beginnings(word, language, match))})"

    first, rest = _beginnings(words[0], language, match), "".join(map(later, words[1:]))
    # Each branch starts with a plain letter, which lets `re` skip ahead to one of those.
    return "|".join(branch + rest for branch in first)


def _is_abbreviation(typed: str, language: Language) -> bool:
    """Say whether a word is short and in capitals, or is too short to be Finnish: "VAS", "crp"."""
    word = fold(typed)
    if language == "en":
        return typed.isupper() and len(word) <= 3
    is_closed = not word.endswith(tuple("aeiouyäö"))
    longest = 2 + typed.isupper() + is_closed
    return len(word) <= longest and not finnish.is_short_word(word)


def _beginnings(typed: str, language: Language, match: Match) -> list[str]:
    """A pattern for each letter that a form can start with."""
    word = fold(typed)
    forms, end = {word}, f"(?!{_LETTER})"
    if match != "exact" and word.isalpha() and len(word) > 1:
        forms = finnish.forms(word) if language == "fi" else english.forms(word)
        end = finnish.CLITICS + end if language == "fi" else end
    if match != "exact" and _is_abbreviation(typed, language):
        # It stands alone, and takes an ending only as in "ECGs" and "CPAPilla".
        longer = f"{word}s" if language == "en" else f"{word}i"
        forms, match = {word, *(form for form in forms if form.startswith(longer))}, "inflected"
    inside = {form for form in forms if match == "inside" and len(form) >= SHORTEST_INSIDE}
    branches = []
    for letter in sorted({form[0] for form in forms}):
        whole, parts = (
            [f[1:] for f in some if f[0] == letter] for some in (forms - inside, inside)
        )
        ways = [f"{_any_of(parts)}{_LETTER}*"] if parts else []
        ways += [f"{_BEGAN_A_WORD}{_any_of(whole)}{end}"] if whole else []
        branches.append(f"{re.escape(letter)}(?:{'|'.join(ways)})")
    return branches


def _any_of(strings: Collection[str]) -> str:
    """As a trie, so that a thousand forms cost no more than a few."""
    rests = defaultdict(list)
    for string in sorted(strings, reverse=True):
        rests[string[:1]].append(string[1:])
    ways = [re.escape(first) + _any_of(rest) if first else "" for first, rest in rests.items()]
    return ways[0] if len(ways) == 1 else f"(?:{'|'.join(ways)})"

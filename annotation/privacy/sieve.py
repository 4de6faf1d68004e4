"""One pass over a text that tells which rules need to read it.

Most rules find nothing in most notes, and `re` would walk each note once for each of them. RE2
looks for the signs of all the rules at once, in a fraction of the time of one such walk.
"""

import re
from collections.abc import Collection, Iterable
from functools import cache, lru_cache

import re2

# To `re` these are digits, spaces or, in any case, Latin letters. To RE2 they are not.
_UNUSUAL = r"[^\P{Nd}0-9]|[^\PZ ]|[\v\x1c-\x1f\x85İıſ]"
_MOST_BYTES = 32_000_000
"""With the usual 8 MB, RE2 forgets its states again and again in a long file."""
_SIGNS = [_UNUSUAL]
"""A text that has the first counts as having them all."""


class Sign:
    r"""What a text must hold for a rule to find anything in it, in RE2's syntax.

    It may hold of other texts too, which costs only time. RE2's `\w` has no letters but a to z.
    """

    def __init__(self, pattern: str) -> None:
        self._number = len(_SIGNS)
        _SIGNS.append(pattern)

    def is_in(self, text: str) -> bool:
        return self._number in _signs_in(text, len(_SIGNS))


class Rule(Sign):
    """A pattern that is looked for only in the texts that have its sign."""

    def __init__(self, pattern: str, *, sign: str) -> None:
        super().__init__(sign)
        self._pattern = re.compile(pattern)

    def finditer(self, text: str) -> Iterable[re.Match[str]]:
        return self._pattern.finditer(text) if self.is_in(text) else ()


def has_signs(text: str) -> bool:
    """Say whether any rule at all needs to read the text."""
    return bool(_signs_in(text, len(_SIGNS)))


@lru_cache(maxsize=1)
def _signs_in(text: str, count: int) -> Collection[int]:
    found = _sieve(count).Match(text.replace("\u00a0", " ").encode(errors="replace"))
    # A failed search finds nothing, not even the text's end. It must not let a name through.
    return range(count) if not found or 0 in found else set(found) - {count}


@cache
def _sieve(count: int) -> re2.Set:
    """Compile the first so many signs, and then a text's end. A later import brings more."""
    options = re2.Options()
    options.max_mem = _MOST_BYTES
    sieve = re2.Set.SearchSet(options)
    for pattern in (*_SIGNS[:count], "$"):
        sieve.Add(pattern)
    sieve.Compile()
    return sieve

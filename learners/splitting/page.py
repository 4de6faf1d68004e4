"""The lines of many notes as one array of characters, so that a question is put to all at once.

Arrays settle the plain cases. A rule in Python is called only for the places that they leave open.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from learners.splitting.characters import MASK, WORD, skip_bullets

Places = NDArray[np.intp]
Flags = NDArray[np.bool_]
Test = Callable[[str], object] | str
"""Of one character: a function, or the characters that pass."""


class Ranges(NamedTuple):
    """Stretches of a page, in order and with no overlaps."""

    starts: Places
    ends: Places

    def take(self, which: Flags | Places) -> "Ranges":
        return Ranges(self.starts[which], self.ends[which])

    def pairs(self) -> Iterator[tuple[int, int]]:
        return zip(self.starts.tolist(), self.ends.tolist(), strict=True)

    def around(self, places: Places) -> Places:
        """Number the last range that starts at or before each place."""
        return self.starts.searchsorted(places, "right") - 1

    def within(self, places: Places) -> Places:
        """Keep the places that are in a range."""
        return places[places < np.append(self.ends, 0)[self.around(places)]]

    def holding(self, places: Places) -> Flags:
        """Say of each range whether any of these sorted places is in it."""
        return places.searchsorted(self.starts) < places.searchsorted(self.ends)

    def without(self, gaps: "Ranges") -> "Ranges":
        """Cut each range at the gaps in it. Some of the pieces may be empty."""
        return Ranges(merged(self.starts, gaps.ends), merged(self.ends, gaps.starts))


def merged(*parts: Places | Sequence[int]) -> Places:
    """Sort places, which is quick where each part is sorted."""
    return np.sort(np.concatenate([np.asarray(part, np.intp) for part in parts]), kind="stable")


def rows(*columns: NDArray[Any]) -> Iterator[tuple[Any, ...]]:
    return zip(*(column.tolist() for column in columns), strict=True)


class Page:
    """Lines with plain spacing. Line breaks stand round them, so every place has neighbours."""

    def __init__(self, lines: Sequence[str]) -> None:
        self.text = "\n".join(["", *lines, "\n\n"])
        self._codes = np.frombuffer(self.text.encode("utf-32-le", "surrogatepass"), "<u4")
        seen = np.zeros(self._codes.max() + 1, bool)
        seen[self._codes] = True
        self._alphabet = np.flatnonzero(seen)
        self._letters = list(map(chr, self._alphabet.tolist()))
        self._tables: dict[Test, Flags] = {}
        self.signs = np.flatnonzero(~self._table(str.isalnum).take(self._codes))
        """The places of all but letters and digits."""
        self._of_signs = self._codes[self.signs].astype(np.intp)
        breaks = self.places("\n")
        self.lines = Ranges(breaks[: len(lines)] + 1, breaks[1 : len(lines) + 1])

    def has(self, test: Test, at: Places) -> Flags:
        """Test the character at each place."""
        return self._table(test).take(self._codes.take(at))

    def places(self, signs: str) -> Places:
        return self.signs.compress(self._table(signs).take(self._of_signs))

    def read(self, ranges: Ranges) -> list[str]:
        text = self.text
        return [text[start:end] for start, end in ranges.pairs()]

    def among(self, ranges: Ranges, words: Collection[str]) -> Flags:
        """Say whether each range is one of these words, in any case."""
        # Only those with a word's length and first letter are read.
        longest = max(map(len, words))
        initials = np.zeros(self._alphabet[-1] + 1, np.uint8)
        initials[self._alphabet] = [ord(letter.lower()[0]) % 256 for letter in self._letters]
        alike = np.zeros((longest + 2, 256), bool)
        alike[list(map(len, words)), [ord(word[0]) % 256 for word in words]] = True
        lengths = np.minimum(ranges.ends - ranges.starts, longest + 1)
        found: Flags = alike[lengths, initials.take(self._codes.take(ranges.starts))]
        found[found] = [word.lower() in words for word in self.read(ranges.take(found))]
        return found

    def worded(self, ranges: Ranges) -> Flags:
        """Say whether each range holds a letter, a digit or a mask."""
        found = self.has(str.isalnum, ranges.starts) | self.has(MASK, ranges.starts)
        rest = ranges.take(~found).pairs()
        found[~found] = [WORD.search(self.text, start, end) is not None for start, end in rest]
        return found & (ranges.starts < ranges.ends)

    def past_bullets(self, ranges: Ranges) -> Ranges:
        starts = ranges.starts + (self.has(" ", ranges.starts) & (ranges.starts < ranges.ends))
        odd = ~self.has(str.isalnum, starts)
        starts[odd] = [skip_bullets(self.text, *pair) for pair in ranges.take(odd).pairs()]
        return Ranges(starts, ranges.ends)

    def _table(self, test: Test) -> Flags:
        if test not in self._tables:
            passes = test.__contains__ if isinstance(test, str) else test
            self._tables[test] = np.zeros(self._alphabet[-1] + 1, bool)
            self._tables[test][self._alphabet] = list(map(passes, self._letters))
        return self._tables[test]

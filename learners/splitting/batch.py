"""Cut many notes at once. Each distinct line is read once, and then put back in its places."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, count

import numpy as np

from learners.languages import Language
from learners.splitting.clauses import phrases
from learners.splitting.layout import plain_layout
from learners.splitting.lexicon import LEXICONS
from learners.splitting.page import Page, Places, rows
from learners.splitting.sections import headings_after, read_sentences


class Batch:
    """Notes, with each of their sentences under its heading."""

    def __init__(self, texts: Sequence[str], language: Language) -> None:
        self._language = language
        by_note = [plain_layout(text, language).split("\n") for text in texts]
        number_of: dict[str, int] = defaultdict(count().__next__)
        lines = np.fromiter(map(number_of.__getitem__, chain.from_iterable(by_note)), np.intp)
        self._page = page = Page(list(number_of))
        self._read = read = read_sentences(page, language)

        # How far each line of each note is from its place on the page.
        counts = np.fromiter(map(len, by_note), np.intp)
        notes = np.repeat(np.arange(len(texts)), counts)
        lengths = (page.lines.ends - page.lines.starts + 1)[lines]
        offsets = lengths.cumsum() - lengths
        shifts = offsets - offsets[counts.cumsum() - counts][notes] - page.lines.starts[lines]
        blanks = np.fromiter((not line.strip() for line in number_of), bool)[lines].cumsum()

        on_line, self._sentences = _parts_of(lines, read.lines, len(number_of))
        self._notes, self._shifts, self._count = notes[on_line], shifts[on_line], len(texts)
        opens_note = np.diff(self._notes, prepend=-1) > 0
        # A blank line ends a section, unless it stands right under the heading.
        follows_gap = np.diff(blanks[on_line], prepend=0) > 0
        follows_gap[1:] &= read.has_content[self._sentences[:-1]]
        change_of = read.change_of[self._sentences]
        matters = opens_note | follows_gap | (change_of > 0)
        steps = rows(opens_note[matters], follows_gap[matters], change_of[matters])
        headings = headings_after((new, gap, read.changes[at]) for new, gap, at in steps)
        self._headings = np.fromiter(headings, object)[matters.cumsum() - 1]

    def phrases(self) -> tuple[Iterator[tuple[int, int, str]], list[int]]:
        """Give each phrase's start, end and heading, and how many phrases each note has."""
        contents = self._read.contents
        found = phrases(self._page, contents, LEXICONS[self._language])
        owners, at = _parts_of(self._sentences, contents.around(found.starts), len(contents.starts))
        starts, ends = (places[at] + self._shifts[owners] for places in found)
        counts = np.bincount(self._notes[owners], minlength=self._count)
        return rows(starts, ends, self._headings[owners]), counts.tolist()

    def sentences(self) -> tuple[list[int], list[str]]:
        """Give where each sentence starts in its note, and its heading."""
        starts = self._read.starts[self._sentences] + self._shifts
        return starts.tolist(), self._headings.tolist()


def _parts_of(wanted: Places, owners: Places, count: int) -> tuple[Places, Places]:
    """List the parts of each wanted whole in turn: which of `wanted` it is for, and its number.

    `owners` has each part's whole, in order, and there are `count` wholes.
    """
    sizes = np.bincount(owners, minlength=count)
    firsts, sizes = (sizes.cumsum() - sizes)[wanted], sizes[wanted]
    which = np.repeat(np.arange(len(wanted)), sizes)
    return which, np.arange(len(which)) + (firsts - (sizes.cumsum() - sizes))[which]

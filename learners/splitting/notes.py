"""Cut notes into phrases. numpy is imported only then, since the command line starts without it."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import accumulate, groupby, islice
from typing import NamedTuple

from learners.languages import Language

_CHARACTERS_AT_ONCE = 1_500_000


class Span(NamedTuple):
    """`text[start:end]` of a note, under `heading`, which is "" outside any section."""

    start: int
    end: int
    heading: str


# In half the time that calling the class takes.
_span = partial(tuple.__new__, Span)


def split_each(texts: Sequence[str], language: Language) -> list[list[Span]]:
    """Give each note's phrases, in order and never overlapping. Offsets count code points."""
    from learners.splitting.batch import Batch

    cut: list[list[Span]] = []
    placed = zip(accumulate(map(len, texts)), texts, strict=True)
    for _, some in groupby(placed, lambda pair: pair[0] // _CHARACTERS_AT_ONCE):
        found, counts = Batch([text for _, text in some], language).phrases()
        spans = map(_span, found)
        cut += [list(islice(spans, count)) for count in counts]
    return cut


def split_note(text: str, language: Language) -> list[Span]:
    """Give one note's phrases. For many, `split_each` is ten times as quick."""
    return split_each([text], language)[0]


def headings_at(text: str, language: Language, offsets: Iterable[int]) -> list[str]:
    """Give the heading in force at each offset, from one pass over the note."""
    from learners.splitting.batch import Batch

    starts, headings = Batch([text], language).sentences()
    return [headings[at - 1] if (at := bisect_right(starts, o)) else "" for o in offsets]

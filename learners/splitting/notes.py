"""Cut notes into phrases. numpy is imported only then, since the command line starts without it."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import islice
from typing import NamedTuple

from learners.languages import Language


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

    found, counts = Batch(texts, language).phrases()
    spans = map(_span, found)
    return [list(islice(spans, count)) for count in counts]


def split_note(text: str, language: Language) -> list[Span]:
    """Give one note's phrases. For many, `split_each` is ten times as quick."""
    return split_each([text], language)[0]


def headings_at(text: str, language: Language, offsets: Iterable[int]) -> list[str]:
    """Give the heading in force at each offset, from one pass over the note."""
    from learners.splitting.batch import Batch

    starts, headings = Batch([text], language).sentences()
    return [headings[at - 1] if (at := bisect_right(starts, o)) else "" for o in offsets]

"""A patient at a glance: the few phrases that say most about each topic, with repeats folded."""

from collections import defaultdict
from dataclasses import dataclass, field
from math import ceil
from typing import NamedTuple

from annotation.patients.stay import Reading, Written
from annotation.privacy.doubts import Doubting

LINES = 16
"""Those of a screen, which its topics share."""
MOST_IN_ONE_COLUMN = 5
"""More topics stand in two columns, each under a line with its name."""
LIKELY = 2
"""The rank from which most nurses would tick the topic."""


class Place(NamedTuple):
    note: Written
    start: int
    end: int


@dataclass(frozen=True)
class Line:
    """One wording, however often it was written, with the best rank and score that it got."""

    first: Place = field(repr=False)
    last: Place = field(repr=False)
    notes: int
    is_denied: bool
    rank: int
    score: float

    @property
    def text(self) -> str:
        return self.last.note.text[self.last.start : self.last.end]

    @property
    def is_likely(self) -> bool:
        return self.rank >= LIKELY

    def on_paper(self, doubting: Doubting) -> str:
        """Give the text as it may leave the study."""
        return doubting.hide(self.last.note.text)[self.last.start : self.last.end]


@dataclass(frozen=True)
class Summary:
    lines: list[Line]
    """In the order in which they were last written."""
    more: int


def lines_about(reading: Reading, topic: str) -> list[Line]:
    """List a topic's wordings, the best first.

    Where no phrase has a rank, they are those with one of the topic's words: "no falls" has none
    if the topic counts only what is present, and yet falls are documented.
    """
    phrases = reading.phrases[reading.phrases["topic"] == list(reading.basis).index(topic)]
    ranked = phrases["rank"] > 0
    phrases = phrases[ranked if ranked.any() else phrases["has_word"]]
    notes = {note.id: note for note in reading.notes}
    alike = defaultdict[tuple[str, bool], list[tuple[Place, int, float]]](list)
    fields = phrases[["note", "start", "end", "is_denied", "rank", "score"]].tolist()
    for note, start, end, is_denied, rank, score in fields:
        wording = " ".join(notes[note].text[start:end].casefold().split()).rstrip(" .,;!")
        alike[wording, is_denied].append((Place(notes[note], start, end), rank, score))
    lines = []
    for (_, is_denied), repeats in alike.items():
        places, ranks, scores = zip(*repeats, strict=True)
        count = len({place.note.id for place in places})
        lines.append(Line(min(places), max(places), count, is_denied, max(ranks), max(scores)))
    return sorted(lines, key=lambda line: (line.rank, line.score, line.last), reverse=True)


def at_a_glance(reading: Reading) -> dict[str, Summary]:
    """Sum up each topic in its share of one screen."""
    topics = len(reading.basis)
    room = LINES // topics if topics <= MOST_IN_ONE_COLUMN else LINES // ceil(topics / 2) - 1
    return {topic: _summary(reading, topic, room) for topic in reading.basis}


def _summary(reading: Reading, topic: str, room: int) -> Summary:
    """Choose the latest of the likely lines, and then the best of the others.

    What the patient has goes before what is denied, which a ranker of mentions may score higher.
    """
    if not (lines := lines_about(reading, topic)):
        return Summary([], 0)
    latest = max(
        lines, key=lambda line: (line.is_likely, line.last.note.time is not None, line.last)
    )
    lines.sort(key=lambda line: (line is not latest, not line.is_likely, line.is_denied))
    return Summary(sorted(lines[:room], key=lambda line: line.last), len(lines[room:]))

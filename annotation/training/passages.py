"""Reading a study's phrases as the ranker sees them."""

import random
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby

from sqlalchemy import ColumnElement, exists, func, select
from sqlalchemy.orm import Session

from annotation.batches import batches
from annotation.db.tables import Note, Phrase, Study
from learners.ranking import Passage
from learners.ranking.context import note_passages

# The ranker would choose a repeat as readily as the phrase that stands for it.
_NO_REPEAT = ~Phrase.is_repeat | Phrase.opened_at.is_not(None)
TRAINING_SIDE = (
    (Phrase.split == "train")
    & _NO_REPEAT
    & ~exists().where(Note.id == Phrase.note_id, Note.split == "test")
)
"""After an import has moved a note to the test side, its phrases take a moment to follow."""


@dataclass(frozen=True)
class Draw:
    """The ids of the training notes that were drawn, and of the rest, each in random order."""

    notes: list[int]
    rest: list[int]


def draw_notes(session: Session, study: Study, phrases: int) -> Draw:
    """Notes with about so many phrases. Whole ones, since context takes cutting a note."""
    notes = training_notes(session, study)
    random.Random(0).shuffle(notes)
    drawn = 0
    for batch in batches(notes, size=10):
        if phrases <= 0:
            break
        count = select(func.count(Phrase.id)).where(Phrase.note_id.in_(batch), TRAINING_SIDE)
        phrases -= session.scalars(count).one()
        drawn += len(batch)
    return Draw(notes[:drawn], notes[drawn:])


def training_notes(session: Session, study: Study, after: int = 0) -> list[int]:
    own = select(Note.id).filter_by(study_id=study.id, split="train")
    return sorted(session.scalars(own.where(Note.id > after)))


def in_notes(session: Session, study: Study, notes: Iterable[int]) -> Iterator[tuple[int, Passage]]:
    """The training phrases of these notes of the study, with their ids."""
    for batch in batches(sorted(notes)):
        yield from _stream(session, study, Phrase.note_id.in_(batch), TRAINING_SIDE)


def with_ids(session: Session, study: Study, ids: Iterable[int]) -> Iterator[tuple[int, Passage]]:
    """These phrases of the study, with their ids."""
    for batch in batches(sorted(ids)):
        yield from _stream(session, study, Phrase.id.in_(batch))


def stream_passages(
    session: Session, study: Study, *conditions: ColumnElement[bool]
) -> Iterator[tuple[int, Passage]]:
    """The phrases that meet the conditions, with their ids. This goes through the whole study."""
    return _stream(session, study, Phrase.study_id == study.id, *conditions)


def _stream(
    session: Session, study: Study, *conditions: ColumnElement[bool]
) -> Iterator[tuple[int, Passage]]:
    rows = session.execute(
        select(Phrase.note_id, Phrase.id, Phrase.text, Phrase.start, Phrase.end)
        .where(*conditions)
        .order_by(Phrase.note_id, Phrase.id)
        .execution_options(yield_per=5000)
    )
    by_note = ((note, list(own)) for note, own in groupby(rows, key=lambda row: row[0]))
    for batch in batches(by_note, size=100):
        wanted = select(Note.id, Note.key, Note.text).where(Note.id.in_([n for n, _ in batch]))
        notes = {note: (key, text) for note, key, text in session.execute(wanted)}
        for note, own in batch:
            key, text = ("", None) if note is None else notes[note]
            placed, spans = [], []
            for _, phrase, words, start, end in own:
                if text is None or start is None or end is None:
                    yield phrase, Passage(words, note=key)
                else:
                    placed.append(phrase)
                    spans.append((start, end))
            if text is not None and placed:
                found = note_passages(text, study.language, spans, key)
                yield from zip(placed, (passage for _, passage in found), strict=True)

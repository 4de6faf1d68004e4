"""Reading a study's phrases as the ranker sees them, and their stored vectors.

That is as they leave the study, with their doubtful words hidden, so no model file holds one.
"""

import hashlib
import random
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby, zip_longest

import numpy as np
from sqlalchemy import ColumnElement, delete, exists, func, insert, select
from sqlalchemy.orm import Session

from annotation.batches import batches
from annotation.db.database import Database
from annotation.db.tables import Encoding, Note, Phrase, Study
from annotation.privacy.hiding import doubting_of
from annotation.privacy.masking import masked_like
from learners.ranking import Passage
from learners.ranking.context import note_passages
from learners.ranking.inputs import Floats
from learners.ranking.model.encoder import Encoder
from learners.splitting import split_each
from learners.splitting.characters import MASK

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
    ids = select(Note.id).filter_by(study_id=study.id, split="train")
    return sorted(session.scalars(ids.where(Note.id > after)))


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
    doubting, denials = doubting_of(session, study), bool(study.present_keys)
    rows = session.execute(
        select(Phrase.note_id, Phrase.id, Phrase.text, Phrase.start, Phrase.end)
        .where(*conditions)
        .order_by(Phrase.note_id, Phrase.id)
        .execution_options(yield_per=5000)
    )
    by_note = ((note, list(of_note)) for note, of_note in groupby(rows, key=lambda row: row[0]))
    for batch in batches(by_note, size=100):
        wanted = select(Note.id, Note.key, Note.text).where(Note.id.in_([n for n, _ in batch]))
        notes = {
            note: (key, text and doubting.hide(text)) for note, key, text in session.execute(wanted)
        }
        texts = [text for _, text in notes.values() if text is not None]
        cuts = dict(zip(texts, split_each(texts, study.language), strict=True))
        for note, of_note in batch:
            key, text = ("", None) if note is None else notes[note]
            placed, spans = [], []
            for _, phrase, words, start, end in of_note:
                if text is None or start is None or end is None:
                    yield phrase, Passage(doubting.hide(masked_like(words, text or "")), note=key)
                else:
                    placed.append(phrase)
                    spans.append((start, end))
            if text is not None and placed:
                found = note_passages(
                    text, study.language, spans, key, cut=cuts[text], denials=denials
                )
                yield from zip(placed, (passage for _, passage in found), strict=True)


def discard_stale_vectors(database: Database, study: Study) -> None:
    """Delete the study's vectors if its recipe has no encoder."""
    if study.recipe == "encoder":
        return
    with database.read() as session:
        stale = session.scalars(select(Encoding.id).join(Phrase).filter_by(study_id=study.id)).all()
    for batch in batches(stale):
        with database.write() as session:
            session.execute(delete(Encoding).where(Encoding.id.in_(batch)))


def phrase_vectors(database: Database, encoder: Encoder, texts: Mapping[int, str]) -> Floats:
    """Give a vector for each phrase, by id. A missing one is worked out and kept."""
    vectors = np.zeros((len(texts), len(encoder.probe)), dtype="<f2")
    stored = select(Encoding.phrase_id, Encoding.digest, Encoding.vector)
    for batch in batches(enumerate(texts)):
        missing = {phrase: row for row, phrase in batch}
        with database.read() as session:
            current = (Encoding.phrase_id.in_(missing), Encoding.encoder == encoder.fingerprint)
            for phrase, digest, vector in session.execute(stored.where(*current)):
                if digest == _digest(texts[phrase]):
                    vectors[missing.pop(phrase)] = np.frombuffer(vector, dtype="<f2")
        if missing:
            rows, new = list(missing.values()), {phrase: texts[phrase] for phrase in missing}
            vectors[rows] = encoder.encode(list(new.values()))
            _keep(database, encoder, new, vectors[rows])
    return vectors


def _keep(database: Database, encoder: Encoder, texts: dict[int, str], vectors: Floats) -> None:
    with database.write() as session:
        # A phrase may have been forgotten or masked while it was being encoded.
        found = session.execute(select(Phrase.id, Phrase.text).where(Phrase.id.in_(texts)))
        unchanged = {phrase for phrase, text in found if _may_leave_as(text, texts[phrase])}
        session.execute(delete(Encoding).where(Encoding.phrase_id.in_(unchanged)))
        rows = [
            {
                "phrase_id": phrase,
                "encoder": encoder.fingerprint,
                "digest": _digest(text),
                "vector": vector.tobytes(),
            }
            for (phrase, text), vector in zip(texts.items(), vectors, strict=True)
            if phrase in unchanged
        ]
        if rows:
            session.execute(insert(Encoding), rows)


def _may_leave_as(stored: str, encoded: str) -> bool:
    return all(shown in (kept, MASK) for kept, shown in zip_longest(stored, encoded))


def _digest(text: str) -> bytes:
    return hashlib.blake2b(text.encode(), digest_size=16).digest()

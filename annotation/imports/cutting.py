"""Cutting stored notes into the phrases of the pool."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import select

from annotation.batches import batches
from annotation.db.tables import Note, Phrase, Split, Study
from annotation.db.turns import Turns
from annotation.files.phrases import phrase_key
from annotation.privacy.hiding import decided_words
from annotation.privacy.masking import wholly_masked
from annotation.privacy.originals import Hidden, conceal, originals_in, reveal
from learners.splitting import split_note

Spans = list[tuple[int, int]]


class Pending(NamedTuple):
    """A note's text that is not stored yet, and where its labelled phrases will stand in it."""

    text: str
    spans: Spans


def cut_notes(
    turns: Turns,
    study: Study,
    notes: Sequence[int],
    pending: Mapping[int, Pending],
    sides: Mapping[int, Split],
    progress: Callable[[int, int | None], None],
) -> int:
    """Add a phrase wherever these notes have none, and count them."""
    # Only a phrase from a label file can have taken the id that another note's would get.
    opened = select(Phrase.key).where(Phrase.study_id == study.id, Phrase.opened_at.is_not(None))
    with turns.read() as session:
        taken = set(session.scalars(opened))
        restored = decided_words(session, study.id, "restored")
    columns = select(Note.id, Note.patient_id, Note.key, Note.text, Note.split, Note.import_id)
    placed = select(Phrase.note_id, Phrase.start, Phrase.end, Phrase.key)
    count = done = 0
    for batch in batches(notes, size=100):
        spans: dict[int | None, Spans] = defaultdict(list)
        keys = set()
        with turns.read() as session:
            stored = session.execute(columns.where(Note.id.in_(batch)).order_by(Note.id)).all()
            guesses = originals_in(session, "note", batch)
            for note_id, start, end, key in session.execute(
                placed.where(Phrase.note_id.in_(batch))
            ):
                spans[note_id] += [] if start is None or end is None else [(start, end)]
                keys.add(key)
        phrases = (
            {"split": sides.get(note.id, note.split), **phrase}
            for note in stored
            for phrase in _phrases(
                study,
                note,
                pending.get(note.id, Pending(note.text or "", spans[note.id])),
                guesses[note.id],
                restored,
            )
        )
        for rows in batches(phrases, size=5000):
            for row in rows:
                while row["key"] in taken or row["key"] in keys:
                    row["key"] += "+"
            turns.insert(Phrase, rows)
            count += len(rows)
        progress(done := done + len(batch), len(notes))
    return count


def coverage(spans: Iterable[tuple[int, int]]) -> bytearray:
    """A 1 for each character that is in a span."""
    covered = bytearray()
    for start, end in spans:
        covered.extend(bytes(max(0, end - len(covered))))
        covered[start:end] = b"\1" * (end - start)
    return covered


def _phrases(
    study: Study, note: Any, content: Pending, guesses: list[Hidden], restored: set[str]
) -> Iterator[dict[str, Any]]:
    """Cut with the guesses in view, so that restoring one moves no phrase."""
    in_view, covered = reveal(content.text, guesses), coverage(content.spans)
    text = conceal(in_view, (place for place in guesses if place.word not in restored))
    where = {"study_id": study.id, "patient_id": note.patient_id, "note_id": note.id}
    for span in split_note(in_view, study.language):
        start, end = span.start, span.end
        if 1 not in covered[start:end] and not wholly_masked(text[start:end]):
            what = {"key": phrase_key(note.key, start, end), "text": text[start:end]}
            yield {**where, **what, "start": start, "end": end, "import_id": note.import_id}

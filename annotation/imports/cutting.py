"""Cutting stored notes into the phrases of the pool."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import compress
from typing import Any, NamedTuple

from sqlalchemy import select

from annotation.batches import batches
from annotation.db.tables import Note, Phrase, Split, Study
from annotation.db.turns import Turns
from annotation.files.phrases import phrase_key
from annotation.imports.repeats import Repeats
from annotation.privacy.hiding import decided_words
from annotation.privacy.masking import wholly_masked
from annotation.privacy.originals import Hidden, conceal, originals_in, reveal
from learners.copies import context_hashes
from learners.splitting import split_note

Spans = list[tuple[int, int]]


class Pending(NamedTuple):
    """A note's text that is not stored yet, and where its labelled phrases will stand in it."""

    text: str
    spans: Spans


class Cut(NamedTuple):
    phrases: int
    repeats: int


def cut_notes(
    turns: Turns,
    study: Study,
    notes: Sequence[int],
    pending: Mapping[int, Pending],
    sides: Mapping[int, Split],
    progress: Callable[[int, int | None], None],
) -> Cut:
    """Add a phrase wherever these notes have none, and count them."""
    # Only a phrase from a label file can have taken the id that another note's would get.
    opened = select(Phrase.key).where(Phrase.study_id == study.id, Phrase.opened_at.is_not(None))
    with turns.read() as session:
        taken = set(session.scalars(opened))
        restored = decided_words(session, study.id, "restored")
    columns = select(Note.id, Note.patient_id, Note.key, Note.text, Note.split, Note.import_id)
    placed = select(Phrase.note_id, Phrase.start, Phrase.end, Phrase.key)
    repeats, count, repeated, done = Repeats(turns, study), 0, 0, 0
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
            repeated += _flag_repeats(repeats, rows)
            turns.insert(Phrase, rows)
            count += len(rows)
        progress(done := done + len(batch), len(notes))
    return Cut(count, repeated)


def _flag_repeats(repeats: Repeats, rows: list[dict[str, Any]]) -> int:
    hashes = [row.pop("context") for row in rows]
    trains = [row["split"] == "train" for row in rows]
    flags = repeats.among(list(compress(hashes, trains)))
    for row, flag in zip(compress(rows, trains), flags, strict=True):
        row["is_repeat"] = flag
    return sum(flags)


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
    where |= {"import_id": note.import_id, "is_repeat": False}
    cut = ((span.start, span.end) for span in split_note(in_view, study.language))
    new = {(s, e) for s, e in cut if 1 not in covered[s:e] and not wholly_masked(text[s:e])}
    spans = sorted([*new, *content.spans])
    for (start, end), context in zip(spans, context_hashes(text, spans), strict=True):
        if (start, end) in new:
            what = {"key": phrase_key(note.key, start, end), "text": text[start:end]}
            yield {**where, **what, "start": start, "end": end, "context": context}

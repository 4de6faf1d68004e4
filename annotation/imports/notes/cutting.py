"""Hiding the guesses in stored notes, and cutting them into the phrases of the pool."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from functools import partial
from itertools import compress
from random import random
from typing import Any, NamedTuple

from sqlalchemy import select

from annotation.batches import batches
from annotation.cores import on_cores
from annotation.db.short_transactions import Turns
from annotation.db.tables import Note, Phrase, Study
from annotation.files.phrases import phrase_key
from annotation.files.preparing import Prepared, prepare_note
from annotation.imports.notes.repeats import Repeats
from annotation.kinds import Split
from annotation.privacy.guesses import Hidden
from annotation.privacy.hiding import Hiding, originals_in, reveal
from learners.copies import context_hashes
from learners.splitting import split_each

NOTES_AT_ONCE, CHARACTERS_AT_ONCE = 400, 500_000
FEWEST_NOTES = 20_000
"""For fewer, starting the processes takes about as long as they save."""
# One process writes all the rows, and keeps up with no more.
_MOST_WORKERS = 4


Spans = list[tuple[int, int]]


class Pending(NamedTuple):
    """A note's text that is not stored yet, and where its labelled phrases will stand in it."""

    text: str
    spans: Spans


class Cut(NamedTuple):
    phrases: int
    repeats: int


class _Note(NamedTuple):
    id: int
    patient: int
    key: str
    split: Split
    import_id: int
    taken: set[str]
    """The ids of its phrases."""


class _Uncut(NamedTuple):
    note: _Note
    content: Pending
    guesses: list[Hidden]


_Piece = tuple[int, int, str, int]
"""A phrase's start, end and text, and a hash of it in its context."""


def cut_notes(
    turns: Turns,
    study: Study,
    notes: Sequence[int],
    pending: Mapping[int, Pending],
    sides: Mapping[int, Split],
    progress: Callable[[int, int | None], None],
    store_guesses: Callable[[dict[int, Prepared]], None] | None = None,
) -> Cut:
    """Add a phrase wherever these notes have none, and count them.

    With `store_guesses` the notes are new, and their guesses are found on the way.
    """
    import loky

    # Only a phrase from a label file can have taken the id that another note's would get.
    opened = select(Phrase.key).where(Phrase.study_id == study.id, Phrase.opened_at.is_not(None))
    with turns.read() as session:
        taken = set(session.scalars(opened))
        hiding = Hiding.of(session, study)
    repeats, count, repeated, done = Repeats(turns, study, notes), 0, 0, 0
    # The other cores are left alone if nurses are labelling when it begins.
    is_shared = len(notes) >= FEWEST_NOTES and not turns.is_watched
    workers = min(loky.cpu_count(), _MOST_WORKERS) if is_shared else 1
    work = partial(_cut, hiding, store_guesses is not None)
    with closing(on_cores(work, _uncut(turns, notes, pending), workers)) as results:
        for guessed, batch in results:
            if store_guesses:
                store_guesses(guessed)
            rows: list[dict[str, Any]] = []
            contexts: list[int | None] = []
            for note, pieces in batch:
                side = sides.get(note.id, note.split)
                rows += _rows(study, note, side, pieces, taken)
                contexts += (piece[3] if side == "train" else None for piece in pieces)
            repeated += _flag_repeats(repeats, rows, contexts)
            turns.insert(Phrase, rows)
            count += len(rows)
            progress(done := done + len(batch), len(notes))
    return Cut(count, repeated)


def coverage(spans: Iterable[tuple[int, int]]) -> bytearray:
    """Mark with a 1 each character that is in a span."""
    covered = bytearray()
    for start, end in spans:
        covered.extend(bytes(max(0, end - len(covered))))
        covered[start:end] = b"\1" * (end - start)
    return covered


def _uncut(
    turns: Turns, notes: Sequence[int], pending: Mapping[int, Pending]
) -> Iterator[list[_Uncut]]:
    columns = select(Note.id, Note.patient_id, Note.key, Note.split, Note.import_id, Note.text)
    placed = select(Phrase.note_id, Phrase.start, Phrase.end, Phrase.key)
    for batch in batches(notes, size=NOTES_AT_ONCE):
        spans: dict[int | None, Spans] = defaultdict(list)
        keys: dict[int | None, set[str]] = defaultdict(set)
        with turns.read() as session:
            stored = session.execute(columns.where(Note.id.in_(batch)).order_by(Note.id)).all()
            guesses = originals_in(session, "note", batch)
            for note, start, end, key in session.execute(placed.where(Phrase.note_id.in_(batch))):
                spans[note] += [] if start is None or end is None else [(start, end)]
                keys[note].add(key)
        uncut = (
            _Uncut(
                _Note(id, patient, key, split, import_id, keys[id]),
                pending.get(id) or Pending(text or "", spans[id]),
                guesses[id],
            )
            for id, patient, key, split, import_id, text in stored
        )
        yield from batches(
            uncut, lambda note: len(note.content.text), most_characters=CHARACTERS_AT_ONCE
        )


def _cut(
    hiding: Hiding, are_new: bool, notes: list[_Uncut]
) -> tuple[dict[int, Prepared], list[tuple[_Note, list[_Piece]]]]:
    """Returns the notes that have guesses, by id, and every note's new phrases."""
    texts, guessed, cut = [reveal(content.text, stored) for _, content, stored in notes], {}, []
    phrases = split_each(texts, hiding.language)
    for (note, content, stored), text, spans in zip(notes, texts, phrases, strict=True):
        guess = hiding.guess if are_new else partial(_not_restored, hiding, stored)
        prepared = prepare_note(text, guess, spans)
        if prepared.guesses:
            guessed[note.id] = prepared._replace(spans=[])
        cut.append((note, _pieces(prepared, content.spans)))
    return guessed, cut


def _not_restored(hiding: Hiding, stored: list[Hidden], _text: str) -> list[Hidden]:
    return [place for place in stored if place.word not in hiding.restored]


def _pieces(note: Prepared, labelled: Spans) -> list[_Piece]:
    text, spans = note.hidden, [(start, end) for start, end, _ in note.spans]
    if placed := set(labelled):
        covered = coverage(placed)
        spans = sorted([*((s, e) for s, e in spans if 1 not in covered[s:e]), *placed])
    return [
        (start, end, text[start:end], context)
        for (start, end), context in zip(spans, context_hashes(text, spans), strict=True)
        if (start, end) not in placed
    ]


def _rows(
    study: Study, note: _Note, side: Split, pieces: list[_Piece], taken: set[str]
) -> Iterator[dict[str, Any]]:
    """With every default written out, which lets them be inserted quickly."""
    where = {"study_id": study.id, "patient_id": note.patient, "note_id": note.id, "split": side}
    fresh = {"is_repeat": False, "answer_count": 0, "use": "study"}
    shared = {**where, **fresh, "import_id": note.import_id}
    for start, end, text, _ in pieces:
        key = phrase_key(note.key, start, end)
        while key in taken or key in note.taken:
            key += "+"
        yield {**shared, "key": key, "start": start, "end": end, "text": text, "lot": random()}


def _flag_repeats(repeats: Repeats, rows: list[dict[str, Any]], contexts: list[int | None]) -> int:
    trains = [row for row, context in zip(rows, contexts, strict=True) if context is not None]
    flags = repeats.among([context for context in contexts if context is not None])
    for row in compress(trains, flags):
        row["is_repeat"] = True
    return sum(flags)

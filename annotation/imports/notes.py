"""Importing notes, and cutting them into phrases, a batch at a time."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sqlalchemy import Row, insert, select
from sqlalchemy.orm import Session

from annotation.batches import batches
from annotation.db.tables import Note, Patient, Phrase, Study
from annotation.files.formats.source import Source
from annotation.files.notes import SuppliedNote, clash, open_notes
from annotation.files.offsets import locate
from annotation.files.phrases import phrase_key
from annotation.imports.ids import patient_ids, with_real_ids
from annotation.patients.redaction import follow_note
from annotation.privacy.masking import masking_remarks, same_but_for_masks
from annotation.study.holdout import hold_out, take_census
from learners.splitting import split_note

Progress = Callable[[int, int | None], None]
"""Told how many notes have been read, with no total, and then how many of all have been cut."""
Stored = Row[*tuple[Any, ...]]


@dataclass
class NotesImported:
    patients: int = 0
    notes: int = 0
    phrases: int = 0
    known_notes: int = 0
    """Notes that the study had already."""
    empty_notes: int = 0
    """Notes with no text. They are left out, since holding one out would test nothing."""
    masked: Counter[str] = field(default_factory=Counter)
    on_file: list[str] = field(default_factory=list)

    def remarks(self) -> list[str]:
        remarks = [
            f"Added notes: {self.notes:,}, patients: {self.patients:,}, phrases: {self.phrases:,}.",
            *masking_remarks(self.masked),
        ]
        if self.known_notes:
            remarks.append(f"Notes that the study had already: {self.known_notes:,}.")
        if self.empty_notes:
            remarks.append(f"Notes left out because their text is empty: {self.empty_notes:,}.")
        return remarks + self.on_file


def import_notes(
    session: Session, study: Study, file: Path | Source, progress: Progress | None = None
) -> NotesImported:
    with open_notes(with_real_ids(session, study, file), study.masked_names) as opened:
        result = add_notes(session, study, opened.notes, progress)
    result.on_file = opened.remarks
    return result


def add_notes(
    session: Session, study: Study, notes: Iterable[SuppliedNote], progress: Progress | None = None
) -> NotesImported:
    """Store the notes, draw the test patients, and only then cut phrases, each on its side."""
    progress = progress or (lambda done, total: None)
    result = NotesImported()
    before = take_census(session, study)
    added, arrivals, read = array("q"), set[int](), 0
    for batch in batches(notes, lambda note: len(note.text)):
        written = [note for note in batch if note.text.strip()]
        result.empty_notes += len(batch) - len(written)
        stored = find_stored(session, study, written, before.last_note)
        new: dict[str, SuppliedNote] = {}
        for note in written:
            known = stored.get(note.key)
            if known and known.text is not None:
                result.known_notes += known.id <= before.last_note
            elif (first := new.setdefault(note.key, note)) is note:
                result.masked.update(note.masked)
            elif (first.patient, first.text) != (note.patient, note.text):
                raise clash(note, first.patient, first.row.place)
        patients = patient_ids(session, study, (note.patient for note in new.values()))
        arrivals.update(patients.values())
        added.extend(_store(session, study, list(new.values()), stored, patients))
        progress(read := read + len(batch), None)
    if added:
        hold_out(session, study, before, arrivals)
        result.patients, result.notes = len(arrivals - before.patients), len(added)
        result.phrases = _cut(session, study, added, progress)
        study.changed(phrases=True, patients=True)
    return result


def find_stored(
    session: Session, study: Study, notes: Sequence[SuppliedNote], last_note: int | None = None
) -> dict[str, Stored]:
    """The study's notes with these ids, which must be the same notes."""
    rows = session.execute(
        select(Note.id, Note.key, Note.text, Patient.key.label("patient"))
        .join(Note.patient)
        .where(Note.study_id == study.id, Note.key.in_([note.key for note in notes]))
    )
    stored: dict[str, Stored] = {row.key: row for row in rows}
    for note in notes:
        if (known := stored.get(note.key)) and (
            known.patient != note.patient
            or not (known.text is None or same_but_for_masks(known.text, note.text))
        ):
            earlier = last_note is not None and known.id > last_note
            raise clash(note, known.patient, "an earlier row" if earlier else "the study")
    return stored


def _store(
    session: Session,
    study: Study,
    notes: list[SuppliedNote],
    stored: dict[str, Stored],
    patients: dict[str, int],
) -> Iterator[int]:
    """Gives the ids of the notes."""
    rows = []
    for note in notes:
        if note.key in stored:
            _give_text(session, session.get_one(Note, stored[note.key].id), note)
            yield stored[note.key].id
        else:
            where = {"study_id": study.id, "patient_id": patients[note.patient], "key": note.key}
            what = {"text": note.text, "shifts": note.shifts, "written_at": note.written_at}
            rows.append(where | what | {"split": "train"})
    if rows:
        yield from sorted(session.connection().scalars(insert(Note).returning(Note.id), rows))


def _give_text(session: Session, note: Note, given: SuppliedNote) -> None:
    """The note's labels came before it, and their offsets can be checked at last."""
    note.text, note.shifts, note.written_at = given.text, given.shifts, given.written_at
    phrases = session.scalars(select(Phrase).filter_by(note_id=note.id).order_by(Phrase.id)).all()
    placed = [phrase for phrase in phrases if phrase.start is not None]
    spans = locate(given.text, given.shifts, [(p.start or 0, p.end or 0, p.text) for p in placed])
    for phrase, span in zip(placed, spans, strict=True):
        if span is None:
            raise given.row.error(
                f"the labelled phrase '{phrase.key}' is not what this note holds at its offsets, "
                f"{phrase.start} to {phrase.end}."
            )
        phrase.start, phrase.end = span
    for phrase in phrases:
        follow_note(session, phrase, given.text)


def _cut(session: Session, study: Study, notes: Sequence[int], progress: Progress) -> int:
    # Only a phrase from a label file can stand in a new note's way, by its span or by its id.
    taken, labelled = set(), defaultdict(list)
    for key, note, start, end in session.execute(
        select(Phrase.key, Phrase.note_id, Phrase.start, Phrase.end).where(
            Phrase.study_id == study.id, Phrase.opened_at.is_not(None)
        )
    ):
        taken.add(key)
        if start is not None and end is not None:
            labelled[note].append((start, end))
    count = done = 0
    columns = select(Note.id, Note.patient_id, Note.key, Note.text, Note.split).order_by(Note.id)
    for batch in batches(notes, size=100):
        phrases = (
            phrase
            for note in session.execute(columns.where(Note.id.in_(batch))).all()
            for phrase in _phrases(study, note, labelled.get(note.id, []), taken)
        )
        for rows in batches(phrases, size=5000):
            session.connection().execute(insert(Phrase), rows)
            count += len(rows)
        progress(done := done + len(batch), len(notes))
    return count


def _phrases(
    study: Study, note: Stored, labelled: list[tuple[int, int]], taken: set[str]
) -> Iterator[dict[str, object]]:
    covered = coverage(labelled)
    shared = {"study_id": study.id, "patient_id": note.patient_id, "note_id": note.id}
    shared["split"] = note.split
    for span in split_note(note.text, study.language):
        if 1 not in covered[span.start : span.end]:
            key = phrase_key(note.key, span.start, span.end)
            while key in taken:
                key += "+"
            text = note.text[span.start : span.end]
            yield {**shared, "key": key, "start": span.start, "end": span.end, "text": text}


def coverage(spans: Iterable[tuple[int, int]]) -> bytearray:
    """A 1 for each character that is in a span."""
    covered = bytearray()
    for start, end in spans:
        covered.extend(bytes(max(0, end - len(covered))))
        covered[start:end] = b"\1" * (end - start)
    return covered

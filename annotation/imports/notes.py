"""Importing notes, and cutting them into phrases."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import insert, select
from sqlalchemy.orm import Session

from annotation.files.notes import SuppliedNote, read_notes
from annotation.files.offsets import locate
from annotation.files.phrases import phrase_key
from annotation.holdout import hold_out
from annotation.imports.register import Register
from annotation.tables import Note, Patient, Phrase, Study
from learners.splitting import split_note


@dataclass(frozen=True)
class NotesImported:
    patients: int
    notes: int
    phrases: int
    known_notes: int
    """Notes that the study had already."""
    empty_notes: int
    """Notes with no text. They are left out, since holding one out would test nothing."""


def import_notes(session: Session, study: Study, path: Path) -> NotesImported:
    everything = read_notes(path).values()
    supplied = [note for note in everything if note.text.strip()]
    empty = len(everything) - len(supplied)
    register = Register(session, study)
    labelled = _awaiting_text(session, study)
    added = []
    for given in supplied:
        note = register.note(given.row, given.key, given.patient)
        if note.text is None:
            note.text, note.shifts, note.written_at = given.text, given.shifts, given.written_at
            _map_offsets(labelled.get(note.id, []), given)
            added.append(note)
        elif note.text != given.text:
            raise given.row.error("the study has a note with this note_id and other text.")
    if not added:
        return NotesImported(0, 0, 0, len(supplied), empty)

    hold_out(session, study, register.new)
    taken = set(session.scalars(select(Phrase.key).filter_by(study_id=study.id)))
    phrases = [
        phrase
        for note in added
        for phrase in _automatic_phrases(study, note, labelled.get(note.id, []), taken)
    ]
    if phrases:
        session.execute(insert(Phrase), phrases)
    study.changed(phrases=True, patients=True)
    patients = sum(isinstance(unit, Patient) for unit in register.new)
    return NotesImported(patients, len(added), len(phrases), len(supplied) - len(added), empty)


def _awaiting_text(session: Session, study: Study) -> dict[int | None, list[Phrase]]:
    """Phrases whose labels came before their notes, by the note's id."""
    phrases = defaultdict(list)
    for phrase in session.scalars(
        select(Phrase)
        .join(Note, Phrase.note_id == Note.id)
        .where(Note.study_id == study.id, Note.text.is_(None), Phrase.start.is_not(None))
    ):
        phrases[phrase.note_id].append(phrase)
    return phrases


def _map_offsets(phrases: list[Phrase], note: SuppliedNote) -> None:
    spans = locate(note.text, note.shifts, [(p.start or 0, p.end or 0, p.text) for p in phrases])
    for phrase, span in zip(phrases, spans, strict=True):
        if span is None:
            raise note.row.error(
                f"the labelled phrase '{phrase.key}' is not what this note holds at its offsets, "
                f"{phrase.start} to {phrase.end}."
            )
        phrase.start, phrase.end = span


def _automatic_phrases(
    study: Study, note: Note, labelled: list[Phrase], taken: set[str]
) -> list[dict[str, object]]:
    text = note.text or ""
    covered = {at for phrase in labelled for at in range(phrase.start or 0, phrase.end or 0)}
    phrases: list[dict[str, object]] = []
    for span in split_note(text, study.language):
        if covered and not covered.isdisjoint(range(span.start, span.end)):
            continue
        key = phrase_key(note.key, span.start, span.end)
        # A label file may have given this id to a phrase with other offsets, or none.
        while key in taken:
            key += "+"
        phrases.append(
            {
                "study_id": study.id,
                "patient_id": note.patient_id,
                "note_id": note.id,
                "key": key,
                "start": span.start,
                "end": span.end,
                "text": text[span.start : span.end],
                "split": note.split,
            }
        )
    return phrases

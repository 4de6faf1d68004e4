"""The words of a study's notes, which the worker keeps so that new codes read no note again."""

from collections.abc import Hashable
from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from annotation.db.tables import Note, Patient, Study
from annotation.files.language import language_warnings
from learners.icd.cohort import by_patient
from learners.icd.documents import ByNote, read_by_note
from learners.messages import Message

MOST_STUDIES = 3


@dataclass(frozen=True, repr=False)
class Memory:
    """The patients who have notes, sorted as in a cohort."""

    keys: list[str]
    ids: list[int]
    note_ids: list[list[int]]
    words: ByNote
    warnings: list[Message]


_kept: dict[Hashable, Memory] = {}


def drop_outdated(session: Session) -> None:
    """Whatever has been masked, forgotten or deleted since it was read leaves the memory too."""
    for basis in _kept.keys() - set(map(_basis, session.scalars(select(Study)))):
        del _kept[basis]


def recall(session: Session, study: Study) -> Memory:
    memory = _kept.pop(_basis(study), None) or _read(session, study)
    _kept[_basis(study)] = memory
    for idle in list(_kept)[:-MOST_STUDIES]:
        del _kept[idle]
    return memory


def _basis(study: Study) -> Hashable:
    notes_revision = study.patients_revision - study.codes_revision
    return study.secret, study.id, study.language, notes_revision, study.text_revision


def _read(session: Session, study: Study) -> Memory:
    rows = session.execute(
        select(Patient.key, Note.written_at, Note.id, Note.patient_id, Note.text)
        .join(Note.patient)
        .where(Note.study_id == study.id, Note.text.is_not(None))
        .order_by(Note.id)
    )
    patients = by_patient((row.key, row.written_at, row) for row in rows)
    texts = [[note.text for note in notes] for notes in patients.values()]
    return Memory(
        keys=list(patients),
        ids=[notes[0].patient_id for notes in patients.values()],
        note_ids=[[note.id for note in notes] for notes in patients.values()],
        words=read_by_note(texts, study.language),
        warnings=language_warnings([text for notes in texts for text in notes], study.language),
    )

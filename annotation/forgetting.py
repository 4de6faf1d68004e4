"""Removing a patient, and the copies of text that has been masked afterwards."""

import re
from dataclasses import dataclass

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from annotation import audit
from annotation.files.offsets import normalise
from annotation.pseudonyms import pseudonym
from annotation.redaction import find_words, mask_names, redact
from annotation.releases.snapshots import snapshots_of, withdraw
from annotation.studio.stale import retire_seats
from annotation.tables import (
    Answer,
    Event,
    Note,
    Patient,
    Phrase,
    Prediction,
    Study,
    Training,
    Upload,
)
from learners.errors import WardrankError


@dataclass(frozen=True)
class Forgotten:
    withdrawn: list[str]
    """The snapshots that held the patient."""
    out_of_reach: list[Event]
    """The downloads and backups that were made before, and may hold the patient."""


def find_patient(session: Session, study: Study, name: str) -> Patient:
    """By the patient's own id, or by the pseudonym that exports use."""
    patients = select(Patient).filter_by(study_id=study.id)
    patient = session.scalar(patients.filter_by(key=name)) or next(
        (p for p in session.scalars(patients).all() if pseudonym(study, "patient", p.key) == name),
        None,
    )
    if patient is None:
        raise WardrankError(f"'{study.name}' has no patient '{name}'.")
    return patient


def forget(session: Session, study: Study, patient: Patient, actor: str) -> Forgotten:
    """After the commit, `Database.scrub` removes what is left in free pages and the log."""
    held = [
        s for s in snapshots_of(session, study) if not s.withdrawn_at and patient.id in s.patients
    ]
    for snapshot in held:
        withdraw(session, snapshot, actor)
    copies = select(Event).where(Event.study_id == study.id, Event.action.in_(audit.COPIES))
    forgotten = Forgotten([s.name for s in held], list(session.scalars(copies.order_by(Event.id))))
    audit.record(
        session, study.id, actor, "Forgot a patient", pseudonym(study, "patient", patient.key)
    )
    phrases = select(Phrase.id).filter_by(patient_id=patient.id)
    session.execute(delete(Answer).where(Answer.phrase_id.in_(phrases)))
    for table in (Phrase, Note):
        session.execute(delete(table).where(table.patient_id == patient.id))
    session.delete(patient)
    session.flush()
    _discard_copies(session, study)
    return forgotten


def redact_words(session: Session, study: Study, note: Note, typed: str, actor: str) -> int:
    """Mask each place in one note where the words stand, and count the places."""
    places = find_words(note.text or "", normalise(typed))
    if not places:
        raise WardrankError("Those words are not in this note. Select or type whole words.")
    for start, end in places:
        redact(session, study, note, start, end)
    audit.record(session, study.id, actor, "Redacted", pseudonym(study, "note", note.key))
    _discard_copies(session, study)
    return len(places)


def mask_listed_names(session: Session, study: Study, typed: str, actor: str) -> int:
    """Mask names, given one on a line or with commas, now and in later imports."""
    names = [name.strip() for name in re.split(r"[,;\n]", normalise(typed)) if name.strip()]
    count = mask_names(session, study, names)
    audit.record(session, study.id, actor, "Listed names to mask", f"Names: {len(names)}")
    if count:
        _discard_copies(session, study)
    return count


def discard_models(session: Session, study: Study) -> None:
    """Those being trained too. The workers then train new ones."""
    runs = Training.study_id == study.id
    session.execute(delete(Training).where(runs, Training.state == "running"))
    session.execute(update(Training).where(runs).values(model=None, report=None, quality=None))
    patients = select(Patient.id).filter_by(study_id=study.id)
    session.execute(delete(Prediction).where(Prediction.patient_id.in_(patients)))
    study.changed(phrases=True, patients=True)


def _discard_copies(session: Session, study: Study) -> None:
    discard_models(session, study)
    session.execute(delete(Upload).filter_by(study_id=study.id))
    retire_seats(session, study, "stale")

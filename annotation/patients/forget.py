"""Removing a patient."""

from dataclasses import dataclass

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from annotation.db import audit
from annotation.db.tables import Answer, Event, Note, Patient, Phrase, Study
from annotation.exports.snapshots import snapshots_of, withdraw
from annotation.patients.redaction import discard_copies
from annotation.privacy.pseudonyms import pseudonym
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


def forget_patient(session: Session, study: Study, patient: Patient, actor: str) -> Forgotten:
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
    discard_copies(session, study)
    return forgotten

"""Removing a patient."""

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from annotation.batches import batches
from annotation.db import actions, audit
from annotation.db.tables import Answer, Note, Original, Patient, Phrase, Removal, Study
from annotation.db.visibility import seeing
from annotation.exports.snapshots import snapshots_of
from annotation.patients.forgotten import remember
from annotation.patients.quotations import erase_quotations
from annotation.patients.removals import begin_removal
from annotation.privacy.own_ids import id_key
from annotation.privacy.pseudonyms import prefix, pseudonym
from learners.errors import CommandError
from learners.messages import verbatim


def find_patient(session: Session, study: Study, name: str) -> Patient:
    """By the patient's own id, or by the pseudonym that exports use.

    Finding a pseudonym hashes every id, so do that before taking the write lock.
    """
    patients = select(Patient).filter_by(study_id=study.id)
    patient = session.scalar(patients.filter_by(key=name))
    if patient is None and name.startswith(prefix(study, "patient")):
        keys = session.scalars(select(Patient.key).filter_by(study_id=study.id)).all()
        key = next((key for key in keys if pseudonym(study, "patient", key) == name), None)
        patient = session.scalar(patients.filter_by(key=key))
    if patient is None:
        raise CommandError(f"'{study.name}' has no patient '{name}'.")
    return patient


def forget_patient(session: Session, study: Study, patient: Patient, actor: str) -> Removal:
    """Her rows go at once. The removal takes what is left of them out of the files."""
    held = [s.name for s in snapshots_of(session, study) if patient.id in s.patients]
    alias = pseudonym(study, "patient", patient.key)
    audit.record(session, study.id, actor, actions.FORGOT_A_PATIENT, verbatim(alias))
    erase_quotations(session, study, patient)
    remember(session, study, patient, actor)
    with seeing(session):
        _erase_her_id(session, study, patient)
        phrases = select(Phrase.id).filter_by(patient_id=patient.id)
        session.execute(delete(Answer).where(Answer.phrase_id.in_(phrases)))
        for table in (Phrase, Note):
            session.execute(delete(table).where(table.patient_id == patient.id))
    session.delete(patient)
    session.flush()
    return begin_removal(session, study, "patient", actor, held)


def _erase_her_id(session: Session, study: Study, patient: Patient) -> None:
    """Another patient's note may name her. Before she joined, that was guessed to be a number."""
    her_id = id_key(patient.key)
    alike = Original.word.startswith(her_id.partition(" ")[0])
    words = session.scalars(
        select(Original.word).filter_by(study_id=study.id).where(alike).distinct()
    )
    for batch in batches([word for word in words if id_key(word) == her_id]):
        session.execute(
            delete(Original).filter_by(study_id=study.id).where(Original.word.in_(batch))
        )

"""The list of a study's patients, and what it holds on each."""

from dataclasses import dataclass

import numpy as np
from sqlalchemy import bindparam, case, exists, func, select
from sqlalchemy.orm import Session

from annotation.db import audit
from annotation.db.actions import Action
from annotation.db.tables import Diagnosis, Note, Patient, Phrase, Prediction, Study
from annotation.findings.scores import note_scores
from annotation.labelling.sides import only_for_test
from annotation.patients.glance import LIKELY
from annotation.patients.predictions import note_sighting
from annotation.privacy.pseudonyms import pseudonym
from learners.messages import verbatim

_CODED = exists().where(Diagnosis.patient_id == Patient.id)


@dataclass(frozen=True)
class Listed:
    patient: Patient
    notes: int
    coded: bool
    prediction: Prediction | None
    about: int | None = None
    """How many of her notes are likely about the topic that was asked for, if that is known."""


def list_patients(
    session: Session,
    study: Study,
    limit: int,
    offset: int = 0,
    *,
    search: str = "",
    uncoded: bool = False,
    topic: str | None = None,
    group: str | None = None,
) -> list[Listed]:
    """List the patients by id, by their notes about a topic, or by a group's probability.

    The `uncoded` ones come most uncertain first, since their codes would teach the model most. A
    test-only patient's codes teach nothing, so she is left out of those.
    """
    query = (
        select(Patient.id)
        .outerjoin(Prediction)
        .where(Patient.study_id == study.id, Patient.key.icontains(search.strip(), autoescape=True))
    )
    if group:
        # Her place in the list would give a hidden prediction away.
        shown = case((_CODED | Patient.prediction_seen, Prediction.probabilities[group].as_float()))
        query = query.order_by(shown.desc().nulls_last())
    if uncoded:
        query = query.where(~_CODED).order_by(Prediction.uncertainty.desc().nulls_last())
        # Written into the statement, since they may be more than it can have parameters.
        kept_out = list(only_for_test(session, study.id))
        query = query.where(Patient.id.not_in(bindparam(None, kept_out, literal_execute=True)))
    query, about = query.order_by(Patient.key), _about(session, study, topic) if topic else {}
    if about:
        everyone = session.scalars(query).all()
        ids = sorted(everyone, key=lambda n: about.get(n, (-1, 0)), reverse=True)[offset:][:limit]
    else:
        ids = list(session.scalars(query.limit(limit).offset(offset)))
    notes = select(func.count()).where(Note.patient_id == Patient.id, Note.text.is_not(None))
    details = select(Patient, notes.scalar_subquery(), _CODED, Prediction).outerjoin(Prediction)
    rows = {row[0].id: row for row in session.execute(details.where(Patient.id.in_(ids)))}
    return [Listed(*rows[n], about[n][0] if n in about else None) for n in ids]


def _about(session: Session, study: Study, topic: str) -> dict[int, tuple[int, float]]:
    """Give each scored patient's count of notes that are likely about it, and her best score."""
    if (scores := note_scores(session, study)) is None or scores.basis[topic] == "nothing":
        return {}
    column = scores.topics.index(topic)
    patients, places = np.unique(scores.patients, return_inverse=True)
    counts = np.bincount(places[scores.ranks[:, column] >= LIKELY], minlength=len(patients))
    np.maximum.at(best := np.full(len(patients), -np.inf), places, scores.scores[:, column])
    pairs = zip(counts.tolist(), best.tolist(), strict=True)
    return dict(zip(patients.tolist(), pairs, strict=True))


def view_patient(session: Session, study: Study, patient: Patient, actor: str) -> str:
    """Record that someone is about to read the patient's notes. Returns her pseudonym."""
    alias = pseudonym(study, "patient", patient.key)
    audit.record(session, study.id, actor, Action.VIEWED_A_PATIENT, verbatim(alias))
    note_sighting(session, patient)
    return alias


def phrases_without_notes(session: Session, patient: Patient) -> list[str]:
    """What came with imported labels, which a lead must be able to check for names too."""
    texts = select(Phrase.text).outerjoin(Phrase.note).where(Phrase.patient_id == patient.id)
    return list(session.scalars(texts.where(Note.text.is_(None)).order_by(Phrase.id)))

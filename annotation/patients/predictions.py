"""A patient's codes and predicted groups. A lead sees no prediction until she codes or asks."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from sqlalchemy import delete, exists, select
from sqlalchemy.orm import Session

from annotation import limits
from annotation.db import audit
from annotation.db.actions import Action
from annotation.db.tables import Change, Diagnosis, Patient, Prediction, Study, now
from annotation.db.visibility import including_unpublished
from annotation.files.diagnoses import DiagnosesFile, unknown_codes
from annotation.privacy.pseudonyms import pseudonym
from learners.errors import WardrankError
from learners.icd.codes import Code, parse_codes, split_codes
from learners.icd.groups import GROUPS
from learners.messages import Message, joined, verbatim

LEAST_MOVE = 0.1


@dataclass(frozen=True)
class Move:
    group: str
    before: float
    after: float


@dataclass(frozen=True)
class Course:
    """How a patient's probabilities moved from note to note."""

    lines: dict[str, list[float]]
    """By learnable group, its probability after each note."""
    moves: dict[int, list[Move]]
    """By the id of each note that moved a group by `LEAST_MOVE` or more, the largest first."""


def prediction_for(session: Session, patient: Patient) -> Prediction | None:
    return session.scalar(select(Prediction).filter_by(patient_id=patient.id))


def note_sighting(session: Session, patient: Patient) -> None:
    """A coded patient's prediction is on her page and in the list, so it counts as seen."""
    coded = select(exists(select(Diagnosis.id).filter_by(patient_id=patient.id)))
    if session.scalar(coded) and prediction_for(session, patient):
        patient.prediction_seen = True


def reveal_prediction(session: Session, study: Study, patient: Patient, actor: str) -> None:
    """Show it from now on. Codes that are entered afterwards record that."""
    patient.prediction_seen = True
    alias = pseudonym(study, "patient", patient.key)
    audit.record(session, study.id, actor, Action.ASKED_FOR_A_PREDICTION, verbatim(alias))


def course_of(prediction: Prediction) -> Course | None:
    """None for a patient with one note."""
    if not prediction.course or not prediction.notes or len(prediction.notes) < 2:
        return None
    table = np.frombuffer(prediction.course, "<f4").reshape(-1, len(GROUPS))
    lines = {
        group: line
        for group, line in zip(GROUPS, table.T.tolist(), strict=True)
        if prediction.probabilities[group] is not None
    }
    moves = {}
    for place, note in enumerate(prediction.notes[1:]):
        found = [Move(group, *line[place : place + 2]) for group, line in lines.items()]
        if large := [move for move in found if abs(move.after - move.before) >= LEAST_MOVE]:
            moves[note] = sorted(large, key=lambda move: -abs(move.after - move.before))
    return Course(lines, moves)


def set_codes(
    session: Session,
    study: Study,
    patient: Patient,
    typed: Mapping[str, str],
    actor: str,
    ask: Callable[[Message], None] = lambda question: None,
) -> Message:
    """Replace her codes with those `typed` in each system, and say what was done.

    With none, she is uncoded again. `ask` is first given a question on new codes that no table
    knows. A new code records the actor, and whether the prediction had been seen.
    """
    if sum(map(len, typed.values())) > limits.PASTED_CHARACTERS:
        raise WardrankError(
            "coding.too_long", "Enter at most {most:,} characters.", most=limits.PASTED_CHARACTERS
        )
    read, stored = DiagnosesFile(language=study.language), entries_of(session, patient)
    for system, text in typed.items():
        for word in dict.fromkeys(split_codes(text)):
            read.add(patient.key, parse_codes(word, system, study.language))
    wanted = sorted(read.by_patient.get(patient.key, ()))
    if not (wanted or stored):
        nothing = Message(
            "coding.empty", "There is no code to save. Type one, or find it by its title."
        )
        raise WardrankError(joined([nothing, *read.left_out()]))
    for doubt in unknown_codes(set(wanted) - set(stored), study.language):
        ask(joined([doubt, Message("coding.save_anyway", "Save them as they are?")]))
    if set(wanted) != set(stored):
        note_sighting(session, patient)
        origins = {code: (row.entered_by, row.prediction_seen) for code, row in stored.items()}
        with including_unpublished(session):
            session.execute(delete(Diagnosis).filter_by(patient_id=patient.id))
        for code in wanted:
            row = Diagnosis(patient_id=patient.id, code=code.icd9, icd10=code.icd10)
            row.entered_by, row.prediction_seen = origins.get(
                code, (actor, patient.prediction_seen)
            )
            session.add(row)
        study.changed(Change.CODES)
        study.coded_at = now()
    alias = pseudonym(study, "patient", patient.key)
    audit.record(session, study.id, actor, Action.ENTERED_CODES, verbatim(alias))
    saved = Message("coding.saved", "The codes are saved.")
    removed = Message("coding.removed", "The codes are removed, so the patient is uncoded again.")
    return joined([saved if wanted else removed, *read.left_out()])


def codes_of(session: Session, patient: Patient) -> list[Code]:
    return list(entries_of(session, patient))


def entries_of(session: Session, patient: Patient) -> dict[Code, Diagnosis]:
    rows = session.scalars(select(Diagnosis).filter_by(patient_id=patient.id))
    found = {Code(row.code, row.icd10): row for row in rows}
    return {code: found[code] for code in sorted(found, key=str)}

"""Importing diagnoses. They add to a patient's codes, and may come before her notes."""

from dataclasses import dataclass, field
from pathlib import Path

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from annotation.batches import batches
from annotation.db.tables import Change, Diagnosis, Import, Note, Patient, Study
from annotation.files.diagnoses import DiagnosesFile, read_diagnoses
from annotation.files.formats.remarks import listing
from annotation.files.formats.source import Source
from annotation.imports.ids import patient_ids, with_real_ids
from annotation.imports.last_turn import LastStep
from annotation.imports.staging import Staging
from learners.icd.codes import Code
from learners.messages import Message


@dataclass(frozen=True)
class DiagnosesImported:
    file: DiagnosesFile
    codes: int
    patients: int
    """Patients who gained codes."""
    without_notes: int
    uncoded: int
    """The study's patients who have notes, and still no code."""
    on_file: list[Message] = field(default_factory=list)

    def remarks(self) -> list[Message]:
        known = sum(map(len, self.file.by_patient.values())) - self.codes
        return [
            Message(
                "imported.codes",
                "Added codes: {codes:,}, for patients: {patients:,}.",
                codes=self.codes,
                patients=self.patients,
            ),
            *self.file.remarks(),
            *listing(
                (Message("imported.known_codes", "Codes that the study had already"), known),
                (
                    Message("imported.without_notes", "Patients who have codes but no notes yet"),
                    self.without_notes,
                ),
                (
                    Message("imported.uncoded", "Patients who have notes but are still uncoded"),
                    self.uncoded,
                ),
            ),
            *self.on_file,
        ]


def stage_diagnoses(
    staging: Staging, file: Path | Source, codes: str = "icd9"
) -> DiagnosesImported:
    source = with_real_ids(staging, staging.study, file)
    return add_diagnoses(staging, read_diagnoses(source, codes, staging.study.language))


def add_diagnoses(staging: Staging, file: DiagnosesFile) -> DiagnosesImported:
    study, codes, gained = staging.study, 0, 0
    with staging.read() as session:
        latest = session.scalar(select(func.max(Diagnosis.id))) or 0
    for batch in batches(file.by_patient):
        ids = patient_ids(staging, batch)
        columns = select(Diagnosis.patient_id, Diagnosis.code, Diagnosis.icd10)
        with staging.read() as session:
            stored = columns.where(Diagnosis.patient_id.in_(ids.values()))
            known = {(patient, Code(*code).key) for patient, *code in session.execute(stored)}
        rows = [
            {"patient_id": ids[key], "code": code.icd9, "icd10": code.icd10}
            for key in batch
            for code in sorted(file.by_patient[key])
            if (ids[key], code.key) not in known
        ]
        staging.insert(Diagnosis, rows)
        codes += len(rows)
        gained += len({row["patient_id"] for row in rows})

    if codes:
        staging.last_turn.steps.append(AddCodes(latest))
    with staging.read() as session:
        noted = patients_with_notes(session, study)
        coded = select(Patient.key).filter_by(study_id=study.id).join(Diagnosis).distinct()
        uncoded = noted.difference(session.scalars(coded))
    return DiagnosesImported(file, codes, gained, len(file.by_patient.keys() - noted), len(uncoded))


@dataclass(frozen=True)
class AddCodes(LastStep):
    """Leaves out the codes that a lead has typed meanwhile."""

    latest: int
    """The id of the latest code when the import began."""

    def take(self, session: Session, study: Study, record: Import) -> None:
        typed = select(Diagnosis).where(Diagnosis.id > self.latest, Diagnosis.import_id == 0)
        for entered in session.scalars(typed).all():
            same = delete(Diagnosis).filter_by(patient_id=entered.patient_id, code=entered.code)
            session.execute(same.filter_by(icd10=entered.icd10, import_id=record.id))
        study.changed(Change.CODES)


def patients_with_notes(session: Session, study: Study) -> set[str]:
    notes = select(Note.id).where(Note.patient_id == Patient.id, Note.text.is_not(None))
    return set(
        session.scalars(select(Patient.key).where(Patient.study_id == study.id, notes.exists()))
    )

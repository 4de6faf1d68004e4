"""The patients and notes that an import's rows name."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from annotation.files.rows import Row
from annotation.tables import Note, Patient, Study


class Register:
    """Finds patients and notes by their ids, and adds those that the study lacks."""

    def __init__(self, session: Session, study: Study) -> None:
        self._session = session
        self._study = study
        self.patients = {
            patient.key: patient
            for patient in session.scalars(select(Patient).filter_by(study_id=study.id))
        }
        self.notes = {
            note.key: note for note in session.scalars(select(Note).filter_by(study_id=study.id))
        }
        self.new: set[Patient | Note] = set()

    def patient(self, key: str) -> Patient:
        if key not in self.patients:
            self.patients[key] = Patient(study_id=self._study.id, key=key, split="train")
            self._add(self.patients[key])
        return self.patients[key]

    def note(self, row: Row, key: str, patient: str) -> Note:
        if key not in self.notes:
            if not patient:
                # Without her, it is unknown whether the phrase may train.
                raise row.error(
                    "the study has no note with this note_id. "
                    "Import the notes first, or give the row a patient_id."
                )
            self.notes[key] = Note(
                study_id=self._study.id, patient=self.patient(patient), key=key, split="train"
            )
            self._add(self.notes[key])
        if patient and self.notes[key].patient.key != patient:
            raise row.error("this note_id already belongs to another patient.")
        return self.notes[key]

    def _add(self, unit: Patient | Note) -> None:
        self._session.add(unit)
        self.new.add(unit)

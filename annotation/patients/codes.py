"""The codes that a lead enters for one patient."""

import re

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from annotation import limits
from annotation.db import audit
from annotation.db.tables import Diagnosis, Patient, Study
from annotation.db.visibility import seeing
from annotation.files.diagnoses import DiagnosesFile, check_system
from annotation.privacy.pseudonyms import pseudonym
from learners.errors import WardrankError
from learners.icd.codes import Code, parse_codes


def set_codes(
    session: Session, study: Study, patient: Patient, typed: str, actor: str, codes: str = "icd9"
) -> list[str]:
    """Replace her codes, and return remarks on them. With none, she is uncoded again."""
    check_system(codes)
    if len(typed) > limits.PASTED_CHARACTERS:
        raise WardrankError(f"Enter at most {limits.PASTED_CHARACTERS:,} characters.")
    read, stored = DiagnosesFile(), codes_of(session, patient)
    # A drug after "# " would do as a diagnosis.
    for word in dict.fromkeys(re.findall(r"[^\s,;]+", re.sub(r" ?# ?", "#", typed.upper()))):
        # The form shows her codes in both systems, whichever is added to them.
        kept = [code for code in stored if str(code) == word]
        read.add(patient.key, kept or parse_codes(word, codes))
    wanted = sorted(read.by_patient.get(patient.key, ()))
    if set(wanted) != set(stored):
        with seeing(session):
            session.execute(delete(Diagnosis).filter_by(patient_id=patient.id))
        session.add_all(
            Diagnosis(patient_id=patient.id, code=code.icd9, icd10=code.icd10) for code in wanted
        )
        study.changed(patients=True)
    audit.record(
        session, study.id, actor, "Entered codes", pseudonym(study, "patient", patient.key)
    )
    return read.remarks()


def codes_of(session: Session, patient: Patient) -> list[Code]:
    hers = select(Diagnosis.code, Diagnosis.icd10).filter_by(patient_id=patient.id)
    return sorted((Code(*row) for row in session.execute(hers)), key=str)

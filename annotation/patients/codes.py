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
from learners.icd.groups import dotted


def set_codes(
    session: Session, study: Study, patient: Patient, typed: str, actor: str, codes: str = "icd9"
) -> list[str]:
    """Replace her codes, and return remarks on them. With none, she is uncoded again."""
    check_system(codes)
    if len(typed) > limits.PASTED_CHARACTERS:
        raise WardrankError(f"Enter at most {limits.PASTED_CHARACTERS:,} characters.")
    read, stored = DiagnosesFile(), codes_of(session, patient)
    for code in re.findall(r"[^\s,;]+", typed):
        # The form shows her codes in ICD-9, whichever system is added to them.
        read.add(patient.key, code, "icd9" if code in stored else codes)
    wanted = read.by_patient.get(patient.key, set())
    if read.unmatched and not wanted:
        raise WardrankError("None of these codes has a match in ICD-9, so nothing was changed.")
    if sorted(map(dotted, wanted)) != stored:
        with seeing(session):
            session.execute(delete(Diagnosis).filter_by(patient_id=patient.id))
        session.add_all(Diagnosis(patient_id=patient.id, code=code) for code in sorted(wanted))
        study.changed(patients=True)
    audit.record(
        session, study.id, actor, "Entered codes", pseudonym(study, "patient", patient.key)
    )
    return read.remarks()


def codes_of(session: Session, patient: Patient) -> list[str]:
    codes = session.scalars(select(Diagnosis.code).filter_by(patient_id=patient.id))
    return sorted(map(dotted, codes))

"""Diagnosis files: one row per patient and code."""

import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from annotation.files.formats.headers import Columns, MissingColumns
from annotation.files.formats.reading import open_table
from annotation.files.formats.rows import Date, Number, Row
from annotation.files.formats.source import Source
from learners.errors import WardrankError
from learners.icd.groups import LooksLikeIcd10, group_of, parse_code
from learners.icd.icd10 import parse_icd10, to_icd9

DIAGNOSIS_COLUMNS = ("patient_id", "icd9_code")
CODE_SYSTEMS = ("icd9", "icd10")
_NAMED = 10
_MANY = 300
"""Among so many codes, some begin with 0 unless something has removed the zeros."""


@dataclass
class DiagnosesFile:
    by_patient: dict[str, set[str]] = field(default_factory=dict)
    """ICD-9 codes without their dots. A patient with no code is uncoded, and is not here."""
    unmatched: Counter[str] = field(default_factory=Counter)
    """ICD-10 codes that the tables have no match for."""
    empty: int = 0
    zeros_lost: bool = False
    headings: tuple[str, ...] = ()

    def add(self, patient: str, typed: str, codes: str) -> None:
        if codes == "icd9":
            found = [parse_code(typed)]
        else:
            matches = {code: to_icd9(code) for code in parse_icd10(typed)}
            self.unmatched.update(code for code, match in matches.items() if not match)
            found = [icd9 for match in matches.values() for icd9 in match]
        if found:
            self.by_patient.setdefault(patient, set()).update(found)

    def add_row(self, row: Row, patient: str, codes: str) -> bool:
        """Whether the row has a code."""
        if typed := _code_in(row, f"{codes}_code"):
            try:
                self.add(patient, typed, codes)
            except WardrankError as error:
                raise type(error)(row.error(str(error))) from None
        return bool(typed)

    def counts(self) -> dict[str, int]:
        """What teaches the classifier nothing, where there is any."""
        codes = (code for own in self.by_patient.values() for code in own)
        counts = {
            "Codes from 760 to 779, which belong to no group": sum(not group_of(c) for c in codes),
            "ICD-10 codes left out because they have no match in ICD-9": self.unmatched.total(),
            "Rows left out because their code is empty": self.empty,
        }
        return {label: count for label, count in counts.items() if count}

    def remarks(self) -> list[str]:
        return [f"{label}: {count:,}." for label, count in self.counts().items()] + self.advice()

    def advice(self) -> list[str]:
        remarks = []
        if self.unmatched:
            commonest = (code for code, _ in self.unmatched.most_common(_NAMED))
            named = ", ".join(f"{code[:3]}.{code[3:]}".rstrip(".") for code in commonest)
            remarks.append(
                f"The commonest with no match: {named}. A patient who has other codes counts as "
                "lacking their groups."
            )
        if self.zeros_lost:
            remarks.append(
                "No code begins with 0. If a spreadsheet has removed the zeros, 038.9 has become "
                "389, which is in another group. Check the file against its source."
            )
        return remarks


def read_diagnoses(file: Path | Source, codes: str = "icd9") -> DiagnosesFile:
    check_system(codes)
    column = f"{codes}_code"
    # The layout's own heading serves for ICD-10 too, but ICD-10 is never read as ICD-9.
    columns = Columns(["patient_id", column], aliases={column: ["icd9_code", "code"]})
    read = DiagnosesFile()
    try:
        with open_table(file, columns) as table:
            for row in table.rows:
                read.headings = read.headings or tuple(row.cells)
                read.empty += not read.add_row(row, row.key("patient_id", required=True), codes)
    except MissingColumns as error:
        if codes == "icd9" and Columns(["icd10_code"]).find(error.headings):
            raise LooksLikeIcd10(f"{error} It has icd10_code.") from error
        raise
    found = [code for own in read.by_patient.values() for code in own]
    read.zeros_lost = codes == "icd9" and len(found) >= _MANY and min(found) >= "1"
    return read


def check_system(codes: str) -> None:
    if codes not in CODE_SYSTEMS:
        raise WardrankError(f"Codes are {' or '.join(CODE_SYSTEMS)}, not '{codes}'.")


def _code_in(row: Row, column: str) -> str:
    typed = row.value(column)
    if isinstance(row.cells[column], Number | Date) or re.fullmatch(r"\d{1,3},\d\d?", typed):
        raise row.error(
            f"{column} has been turned into a number or a date, which loses zeros: 038.9 becomes "
            "38.9, and 0389 another disease. Save the file again from its source, with that "
            "column formatted as text."
        )
    return typed

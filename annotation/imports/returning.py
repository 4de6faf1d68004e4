"""Recognising a study's own pseudonyms, so that an export that comes back doubles nothing."""

from dataclasses import replace
from functools import cache
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from annotation.files.rows import Row
from annotation.files.source import Source
from annotation.pseudonyms import SIMULATED, Kind, prefix, pseudonym
from annotation.tables import Member, Note, Patient, Phrase, Study

_KINDS: dict[str, Kind] = {
    "patient_id": "patient",
    "note_id": "note",
    "phrase_id": "phrase",
    "annotator": "nurse",
}


def with_real_ids(session: Session, study: Study, file: Path | Source) -> Source:
    prefixes = {column: prefix(study, kind) for column, kind in _KINDS.items()}

    @cache
    def real_ids(kind: Kind) -> dict[str, str]:
        query = {
            "patient": select(Patient.key),
            "note": select(Note.key),
            # No other phrase can have been exported.
            "phrase": select(Phrase.key).where(Phrase.opened_at.is_not(None)),
            "nurse": select(Member.name),
        }[kind]
        keys = session.scalars(query.filter_by(study_id=study.id))
        return {pseudonym(study, kind, key): key for key in keys}

    def rewrite(row: Row) -> Row:
        for column, kind in _KINDS.items():
            if prefixes[column] in row.cells.get(column, "").lower():
                key = real_ids(kind).get(row.word(column).lower().removeprefix(SIMULATED))
                if key is None:
                    raise row.error(
                        f"{column} is one of this study's pseudonyms, for a {kind} that the study "
                        "no longer has. Remove the row."
                    )
                row = Row(row.place, {**row.cells, column: key})
        return row

    return replace(Source.of(file), rewrite=rewrite)

"""Finding the patients and notes that an import's rows name."""

from collections.abc import Iterable, Mapping
from typing import TypeVar

from sqlalchemy import insert, select
from sqlalchemy.orm import Session

from annotation.batches import batches
from annotation.files.rows import Row
from annotation.tables import Note, Patient, Phrase, Study

Keyed = TypeVar("Keyed", Patient, Note, Phrase)


def by_key(
    session: Session, study: Study, table: type[Keyed], keys: Iterable[str]
) -> dict[str, Keyed]:
    """Those that the study has."""
    return {
        found.key: found
        for batch in batches(dict.fromkeys(filter(None, keys)))
        for found in session.scalars(
            select(table).where(table.study_id == study.id, table.key.in_(batch))
        )
    }


def patient_ids(session: Session, study: Study, keys: Iterable[str]) -> dict[str, int]:
    """Adds the patients that the study lacks."""
    ids: dict[str, int] = {}
    for batch in batches(dict.fromkeys(filter(None, keys))):
        query = select(Patient.key, Patient.id).where(
            Patient.study_id == study.id, Patient.key.in_(batch)
        )
        ids.update(session.execute(query).all())
        if new := [
            {"study_id": study.id, "key": key, "split": "train"} for key in batch if key not in ids
        ]:
            session.execute(insert(Patient), new)
            ids.update(session.execute(query).all())
    return ids


def refuse_lookalikes(session: Session, study: Study, strangers: Mapping[int, Row]) -> None:
    """Under a second id, a test patient's text could train, and would outlive `forget`."""
    everyone = select(Patient.id, Patient.key).filter_by(study_id=study.id)
    plain = {patient: key.casefold().lstrip("0") for patient, key in session.execute(everyone)}
    known = {key for patient, key in plain.items() if patient not in strangers}
    for patient, row in strangers.items():
        if plain[patient] in known:
            raise row.error(
                "patient_id differs from one of the study's only in its case or leading zeros. "
                "Correct it or, if this is someone else, import her notes first."
            )

"""Making a snapshot."""

import hashlib
import io
import json
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import select
from sqlalchemy.orm import Session

from annotation.agreement.pairs import measure_agreement
from annotation.db import audit
from annotation.db.database import Database
from annotation.db.tables import Member, Patient, Snapshot, Study
from annotation.exports.card import data_card
from annotation.exports.snapshots import AGREEMENT_FILE, MODEL_FILES
from annotation.exports.tables import TABLES, table_rows
from annotation.files.formats.writing import write_table
from annotation.labelling.answers import lock_answers
from annotation.study.settings import checked_name
from annotation.training.runs import latest_model
from learners.errors import WardrankError


def release_snapshot(database: Database, lead: Member, name: str, *, names_checked: bool) -> None:
    """Freeze the study as it is now. Nurses go on labelling while the files are made."""
    name = checked_name(name, "snapshot")
    if not names_checked:
        raise WardrankError(
            "Confirm that you have checked the notes for names. They are not found automatically."
        )
    with database.read() as session:
        study = session.get_one(Study, lead.study_id)
        _check_name_is_free(session, study, name)
        files = _files(session, study, name)
        patients = list(session.scalars(select(Patient.id).filter_by(study_id=study.id)))
    bundle = _zipped(name, files)
    with database.write() as session:
        if session.get_one(Study, study.id).phrases_revision != study.phrases_revision:
            raise WardrankError("The notes changed while the snapshot was being made. Try again.")
        _check_name_is_free(session, study, name)
        session.add(
            Snapshot(
                study_id=study.id,
                name=name,
                patients=patients,
                sha256=hashlib.sha256(bundle).hexdigest(),
                size=len(bundle),
                card=files["README.md"].decode(),
                bundle=bundle,
            )
        )
        lock_answers(session, study)
        detail = f"{name}, having checked for names"
        audit.record(session, study.id, lead.name, "Released a snapshot", detail)


def _check_name_is_free(session: Session, study: Study, name: str) -> None:
    if session.scalar(select(Snapshot.id).filter_by(study_id=study.id, name=name)):
        raise WardrankError(f"There has been a snapshot called '{name}'. Choose another name.")


def _files(session: Session, study: Study, name: str) -> dict[str, bytes]:
    files, rows = {}, {}
    with TemporaryDirectory() as folder:
        for table in TABLES:
            path = Path(folder) / f"{table}.parquet"
            rows[table] = write_table(path, *table_rows(session, study, table))
            files[path.name] = path.read_bytes()
    for kind in ("ranker", "icd"):
        if model := latest_model(session, study.id, kind):
            files[MODEL_FILES[kind]] = model
    agreement = {
        key: measure_agreement(session, study, all_phrases=every, pseudonyms=True).as_json()
        for key, every in (("headline", False), ("all_phrases", True))
    }
    files[AGREEMENT_FILE] = json.dumps(agreement, indent=2).encode()
    files["README.md"] = data_card(session, study, name, rows, list(files)).encode()
    sums = (f"{hashlib.sha256(data).hexdigest()}  {file}\n" for file, data in files.items())
    return files | {"SHA256SUMS": "".join(sums).encode()}


def _zipped(folder: str, files: dict[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(f"{folder}/{name}", data)
    return buffer.getvalue()

"""Finding, reading and withdrawing released snapshots."""

import io
import zipfile

from sqlalchemy import select
from sqlalchemy.orm import Session

from annotation.db import audit
from annotation.db.tables import Kind, Member, Snapshot, Study, now
from annotation.training.runs import latest_model
from learners.errors import WardrankError

MODEL_FILES = {"ranker": "ranker.model", "icd": "icd.model"}
AGREEMENT_FILE = "agreement.json"


def snapshots_of(session: Session, study: Study) -> list[Snapshot]:
    """The latest first, withdrawn ones included."""
    query = select(Snapshot).filter_by(study_id=study.id).order_by(Snapshot.id.desc())
    return list(session.scalars(query))


def find_snapshot(session: Session, study: Study, name: str) -> Snapshot | None:
    query = select(Snapshot).filter_by(study_id=study.id, name=name, withdrawn_at=None)
    return session.scalar(query)


def download(session: Session, member: Member, snapshot: Snapshot) -> bytes:
    assert snapshot.bundle is not None
    audit.record(
        session, member.study_id, member.name, audit.DOWNLOADED, f"Snapshot {snapshot.name}"
    )
    return snapshot.bundle


def released_file(session: Session, study: Study, name: str) -> bytes | None:
    """A file of the latest snapshot, if it has that file."""
    snapshot = next((s for s in snapshots_of(session, study) if not s.withdrawn_at), None)
    if snapshot is None or snapshot.bundle is None:
        raise WardrankError("The study's lead has not released a snapshot yet.")
    file = zipfile.Path(io.BytesIO(snapshot.bundle), f"{snapshot.name}/{name}")
    return file.read_bytes() if file.exists() else None


def withdraw(session: Session, snapshot: Snapshot, actor: str) -> None:
    """Its name stays taken, so that a citation never comes to mean other data."""
    snapshot.bundle, snapshot.card, snapshot.patients = None, None, []
    snapshot.withdrawn_at = now()
    audit.record(session, snapshot.study_id, actor, "Withdrew a snapshot", snapshot.name)


def download_model(session: Session, member: Member, kind: Kind) -> tuple[bytes, str] | None:
    """The study's live model, if it has one, and a name for its file."""
    if (model := latest_model(session, member.study_id, kind)) is None:
        return None
    name = f"{member.study.name}-{MODEL_FILES[kind]}"
    audit.record(session, member.study_id, member.name, audit.DOWNLOADED, name)
    return model, name

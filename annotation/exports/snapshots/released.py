"""Finding, reading and withdrawing released snapshots."""

import io
import zipfile
from collections.abc import Collection

from sqlalchemy import select
from sqlalchemy.orm import Session

from annotation.db import audit
from annotation.db.actions import Action
from annotation.db.blobs import read_blob
from annotation.db.database import Database
from annotation.db.tables import Kind, Member, Snapshot, Study, now
from annotation.exports.models import leaving_run
from annotation.exports.outgoing import outgoing
from learners.errors import WardrankError
from learners.messages import Message, verbatim

MODEL_FILES = {"ranker": "ranker.model", "icd": "icd.model"}
AGREEMENT_FILE = "agreement.json"
NO_SUCH_SNAPSHOT = Message(
    "snapshot.no_such", "The study has no snapshot of that name, or it has been withdrawn."
)


def snapshots_of(session: Session, study: Study) -> list[Snapshot]:
    """The latest first, withdrawn ones included."""
    query = select(Snapshot).filter_by(study_id=study.id).order_by(Snapshot.id.desc())
    return list(session.scalars(query))


def standing_snapshots(session: Session, study: Study) -> list[Snapshot]:
    """List those that have not been withdrawn, the latest first."""
    return [snapshot for snapshot in snapshots_of(session, study) if not snapshot.withdrawn_at]


def find_snapshot(session: Session, study: Study, name: str) -> Snapshot | None:
    query = select(Snapshot).filter_by(study_id=study.id, name=name, withdrawn_at=None)
    return session.scalar(query)


def download(database: Database, member: Member, name: str) -> bytes | None:
    """Give a snapshot's zip file, and record the copy. None if there is no such snapshot."""
    with outgoing(database, member.study_id, member.name) as out:
        if (snapshot := find_snapshot(out.session, out.study, name)) is None:
            return None
        zipped = bundle_of(out.session, snapshot)
        detail = Message("snapshot.named", "Snapshot {name}", name=name)
        with out.recording(Action.DOWNLOADED, detail) as session:
            # It may have been withdrawn while it was read.
            named_or_latest(session, out.study, name)
    return zipped


def bundle_of(session: Session, snapshot: Snapshot) -> bytes:
    assert snapshot.blob is not None
    return b"".join(read_blob(session, snapshot.blob))


def named_or_latest(session: Session, study: Study, name: str | None) -> Snapshot:
    standing = standing_snapshots(session, study)
    if snapshot := next((s for s in standing if name in (None, s.name)), None):
        return snapshot
    if name is None:
        raise WardrankError(
            "snapshot.none_yet", "The study's lead has not released a snapshot yet."
        )
    raise WardrankError(NO_SUCH_SNAPSHOT)


def released_file(session: Session, snapshot: Snapshot, name: str) -> bytes | None:
    file = zipfile.Path(io.BytesIO(bundle_of(session, snapshot)), f"{snapshot.name}/{name}")
    return file.read_bytes() if file.exists() else None


def withdraw(session: Session, snapshot: Snapshot, actor: str) -> None:
    """Its name stays taken, so that a citation never comes to mean other data.

    Its parts then belong to nothing, and the release job deletes them in short turns.
    """
    snapshot.blob, snapshot.card, snapshot.doubts, snapshot.patients = None, None, None, []
    snapshot.withdrawn_at = now()
    audit.record(
        session, snapshot.study_id, actor, Action.WITHDREW_A_SNAPSHOT, verbatim(snapshot.name)
    )


def withdraw_named(session: Session, study: Study, names: Collection[str], actor: str) -> None:
    for snapshot in snapshots_of(session, study):
        if snapshot.name in names:
            withdraw(session, snapshot, actor)


def download_model(database: Database, member: Member, kind: Kind) -> tuple[bytes, str]:
    """Give the study's live model and a name for its file, and record the copy."""
    with outgoing(database, member.study_id, member.name) as out:
        run = leaving_run(out.session, out.study, kind)
        model, name = run.model or b"", f"{out.study.name}-{MODEL_FILES[kind]}"
        out.record(Action.DOWNLOADED, verbatim(name))
    return model, name

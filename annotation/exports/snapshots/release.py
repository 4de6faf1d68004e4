"""Releasing a snapshot: a lead asks, and a worker makes it while nurses go on answering.

The worker stores the bundle in short turns, under a name that no snapshot has yet, and then
publishes it at once. Each turn checks that the release still has that name. Whatever takes it
away thus stops the attempt, and leaves parts that belong to nothing and are deleted.
"""

import io
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from annotation.db import audit
from annotation.db.actions import Action
from annotation.db.blobs import delete_blob, write_blob
from annotation.db.database import Database
from annotation.db.jobs import run_job
from annotation.db.short_transactions import Turns
from annotation.db.tables import (
    Answer,
    BlobPart,
    Member,
    Note,
    Release,
    Snapshot,
    Study,
    new_key,
)
from annotation.exports.models import is_awaiting_classifier
from annotation.exports.outgoing import HELD_STUDIES, HeldBack
from annotation.exports.snapshots.bundle import Bundle, check_not_empty, make_bundle
from annotation.exports.snapshots.card import checked_description
from annotation.labelling.answers import lock_answers, lock_checks, lock_in_turns
from annotation.privacy.unreviewed import count_unreviewed
from annotation.study.progress import count_rows
from annotation.study.settings import checked_name, same_name
from learners.errors import WardrankError
from learners.messages import Message, joined, verbatim

_MAKING = Message("release.doing", "Making the snapshot")


class _Unwanted(Exception):
    """The release has been cancelled, or has to begin again."""


class _Attempt(Turns):
    """Turns that are taken only while the release is as the worker found it."""

    def __init__(self, database: Database, release: Release) -> None:
        super().__init__(database)
        self._unchanged = select(Release.id).filter_by(id=release.id, blob=release.blob)

    @contextmanager
    def write(self) -> Iterator[Session]:
        with super().write() as session:
            if not session.scalar(self._unchanged):
                raise _Unwanted
            yield session


def request_release(session: Session, lead: Member, name: str, description: str = "") -> None:
    """`work_on` then makes the snapshot."""
    name, study = checked_name(name, "snapshot"), session.get_one(Study, lead.study_id)
    if same_name(name, session.scalars(select(Snapshot.name).filter_by(study_id=study.id))):
        raise WardrankError(
            "release.name_taken",
            "There has been a snapshot called '{name}'. Choose another name.",
            name=name,
        )
    if (earlier := release_of(session, study.id)) and not earlier.failure:
        raise WardrankError(
            "release.under_way",
            "'{name}' is being made. Wait for it, or cancel it.",
            name=earlier.name,
        )
    check_not_empty(session, study)
    session.execute(delete(Release).filter_by(study_id=study.id))
    notes = count_rows(session, study, Note, Note.text.is_not(None))
    release = Release(study_id=study.id, name=name, actor=lead.name, notes_checked=notes)
    release.description = checked_description(description)
    session.add(release)
    detail = joined([name, count_unreviewed(session, study).message], ". ")
    audit.record(session, study.id, lead.name, Action.ASKED_FOR_A_SNAPSHOT, detail)


def release_of(session: Session, study_id: int) -> Release | None:
    """The one under way, or else the last one if it failed."""
    return session.scalar(select(Release).filter_by(study_id=study_id))


def cancel_release(session: Session, lead: Member, release_id: int) -> None:
    release = release_of(session, lead.study_id)
    if release is None or release.id != release_id:
        raise WardrankError(
            "release.not_under_way",
            "That snapshot is no longer being made. If it has been released, you can withdraw it.",
        )
    session.delete(release)
    audit.record(
        session, lead.study_id, lead.name, Action.CANCELLED_A_SNAPSHOT, verbatim(release.name)
    )


def studies_due(session: Session) -> list[int]:
    wanted = (
        select(Study).join(Release).where(Release.failure.is_(None), Study.id.not_in(HELD_STUDIES))
    )
    asked = session.scalars(wanted).all()
    ready = {study.id for study in asked if not is_awaiting_classifier(session, study)}
    return sorted(ready.union(int(name.split("-")[1]) for name in _left_over(session)))


def release_lease(study_id: int) -> str:
    """Held for as long as a worker has the snapshot's files on its disk."""
    return f"release-{study_id}"


def work_on(database: Database, study_id: int) -> None:
    """Make the snapshot that is asked for. If the worker dies on the way, it is still due."""
    begin, attempt = partial(_begin, study_id=study_id), partial(_attempt, database)
    run_job(database, [release_lease(study_id)], _MAKING, begin, attempt, _fail)
    delete_left_over(Turns(database), study_id)


def delete_left_over(turns: Turns, study_id: int) -> None:
    """Delete the bundles of withdrawn snapshots and of stopped attempts."""
    with turns.read() as session:
        names = _left_over(session, study_id)
    for name in names:
        delete_blob(turns, name)


def _left_over(session: Session, study_id: int | None = None) -> list[str]:
    """The names of bundles that are neither released nor being stored."""
    ours = BlobPart.name.startswith(f"snapshot-{study_id}-" if study_id else "snapshot-")
    unowned = (~select(t.id).where(t.blob == BlobPart.name).exists() for t in (Snapshot, Release))
    return list(session.scalars(select(BlobPart.name).where(ours, *unowned).distinct()))


def _begin(session: Session, study_id: int) -> Release | None:
    release = release_of(session, study_id)
    if release is None or release.failure or study_id in session.scalars(HELD_STUDIES).all():
        return None
    release.blob = f"snapshot-{study_id}-{new_key()}"
    return release


def _attempt(database: Database, release: Release) -> None:
    turns = _Attempt(database, release)
    with suppress(_Unwanted):
        with suppress(HeldBack):
            if bundle := make_bundle(database, release):
                _publish(turns, release, bundle)
                return
        with turns.write() as session:
            session.execute(update(Release).filter_by(id=release.id).values(blob=None, attempts=0))


def _fail(session: Session, release: Release, cause: Message, _error: Exception) -> None:
    if stored := session.scalar(select(Release).filter_by(id=release.id, blob=release.blob)):
        stored.blob, stored.failure = None, cause
        name = verbatim(stored.name)
        audit.record(session, stored.study_id, stored.actor, Action.A_SNAPSHOT_FAILED, name)


def _publish(turns: Turns, release: Release, bundle: Bundle) -> None:
    write_blob(turns, str(release.blob), io.BytesIO(bundle.zipped))
    newest = lock_in_turns(turns, release.study_id)
    with turns.write() as session:
        bundle.out.check(session)
        study = session.get_one(Study, release.study_id)
        # Among these may be the correction of an answer that the snapshot holds.
        lock_answers(session, study, Answer.id > newest)
        lock_checks(session, study)
        session.execute(delete(Release).filter_by(id=release.id))
        session.add(
            Snapshot(
                study_id=study.id,
                name=release.name,
                blob=release.blob,
                patients=bundle.patients,
                sha256=bundle.sha256,
                size=len(bundle.zipped),
                card=bundle.card,
            )
        )
        detail = verbatim(release.name)
        if bundle.later_notes:
            detail = Message(
                "release.later_notes",
                "{name}. Notes that came after the request: {notes:,}",
                name=release.name,
                notes=bundle.later_notes,
            )
        audit.record(session, study.id, release.actor, Action.RELEASED_A_SNAPSHOT, detail)

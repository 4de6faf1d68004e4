"""Files that a lead sends from her browser: checked, previewed, and then imported by a worker."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from datetime import timedelta
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from annotation.db.database import Database
from annotation.db.tables import Study, Upload, now
from annotation.failures import log_failure
from annotation.imports import ImportOptions, MissingColumns, import_file, preview_file
from learners.errors import WardrankError

KEPT = timedelta(hours=2)
"""How long a file, which is not masked yet, waits for its lead to go on."""
MOST_ATTEMPTS = 3
AT_WORK = ("checking", "importing")


def uploads_due(session: Session) -> list[int]:
    return list(session.scalars(select(Upload.id).where(Upload.state.in_(AT_WORK))))


def expired_uploads(session: Session) -> list[int]:
    old = (Upload.created_at < now() - KEPT, Upload.state.not_in(AT_WORK))
    return list(session.scalars(select(Upload.id).where(*old)))


def discard(session: Session, upload_id: int) -> None:
    session.execute(delete(Upload).filter_by(id=upload_id))


def check_again(upload: Upload, columns: dict[str, str]) -> None:
    """With the lead's choice of which of the file's columns is which."""
    if upload.state == "refused" and upload.preview:
        upload.options = {**upload.options, "columns": upload.options.get("columns", {}) | columns}
        upload.state, upload.attempts = "checking", 0


def confirm(upload: Upload) -> None:
    if upload.state == "checked":
        upload.state, upload.attempts = "importing", 0


def work_on(
    database: Database, upload_id: int, progress: Callable[[int, int | None], None]
) -> None:
    """Take an upload one step on. If the worker dies on the way, it is still due."""
    # A second worker that is given the same job must not count as another attempt.
    with database.lease("uploads") as held:
        if held:
            _step(database, upload_id, progress)


def _step(database: Database, upload_id: int, progress: Callable[[int, int | None], None]) -> None:
    with database.write() as session:
        upload = session.get(Upload, upload_id)
        if upload is None or upload.state not in AT_WORK:
            return
        upload.attempts += 1
    try:
        if upload.attempts > MOST_ATTEMPTS:
            raise WardrankError("The worker stopped each time it read this file. Is it too large?")
        if upload.state == "checking":
            _check(database, upload_id)
        else:
            _import(database, upload_id, progress)
    except MissingColumns as error:
        choices = {"headings": error.headings, "needed": error.needed}
        _update(database, upload_id, state="refused", message=str(error), preview=choices)
    except Exception as error:
        known = isinstance(error, WardrankError)
        message = str(error) if known else log_failure("Reading the file", error)
        _update(database, upload_id, state="refused", message=message, preview=None, data=None)


def _check(database: Database, upload_id: int) -> None:
    with database.read() as session, _as_file(upload := session.get_one(Upload, upload_id)) as path:
        study, options = session.get_one(Study, upload.study_id), ImportOptions(**upload.options)
        preview = preview_file(session, study, upload.table, path, options, name=upload.name)
    _update(database, upload_id, state="checked", message=None, preview=asdict(preview))


def _import(
    database: Database, upload_id: int, progress: Callable[[int, int | None], None]
) -> None:
    with database.write() as session:
        upload = session.get_one(Upload, upload_id)
        if upload.state != "importing":
            return
        with _as_file(upload) as path:
            said = import_file(
                session,
                session.get_one(Study, upload.study_id),
                upload.table,
                path,
                ImportOptions(**upload.options),
                actor=upload.actor,
                name=upload.name,
                progress=progress,
            )
        upload = session.get_one(Upload, upload_id)
        upload.state, upload.message = "imported", "\n".join(said)
        upload.data = upload.preview = None


def _update(database: Database, upload_id: int, **values: Any) -> None:
    with database.write() as session:
        # A worker that was cut off may come back after another has finished its job.
        unfinished = update(Upload).where(Upload.id == upload_id, Upload.state.in_(AT_WORK))
        session.execute(unfinished.values(**values))


@contextmanager
def _as_file(upload: Upload) -> Iterator[Path]:
    with TemporaryDirectory() as folder:
        path = Path(folder) / f"upload{PurePosixPath(upload.name).suffix}"
        path.write_bytes(upload.data or b"")
        yield path

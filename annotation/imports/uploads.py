"""Files that a lead sends from her browser: checked, previewed, and then imported by a worker."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from datetime import timedelta
from functools import partial
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import IO, Literal, get_args

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from annotation.db import audit
from annotation.db.actions import Action
from annotation.db.blobs import erase_blob, read_blob, write_blob
from annotation.db.database import Database
from annotation.db.jobs import MOST_ATTEMPTS, run_job
from annotation.db.short_transactions import Turns
from annotation.db.tables import BlobPart, Member, Study, Upload, now
from annotation.imports.cleanup import clean_up_imports
from annotation.imports.mapping import Choices, check_uses, chosen_options, refusal, screen_of
from annotation.imports.notes.run import Progress
from annotation.imports.run import ImportOptions, import_file, preview, stage_file
from annotation.imports.staging import publish_staged, unpublished_import
from learners.errors import WardrankError
from learners.messages import Message, joined

KEPT = timedelta(hours=2)
"""How long a file, which is not masked yet, waits for its lead to go on."""
_READING = Message("upload.reading", "Reading the file")
Table = Literal["notes", "labels", "diagnoses"]
TABLES: tuple[Table, ...] = get_args(Table)
AT_WORK = ("checking", "importing")


def upload_lease(study_id: int) -> str:
    """Held for as long as a worker has one of the study's files on its disk."""
    return f"uploads-{study_id}"


def receive(
    database: Database,
    lead: Member,
    table: Table,
    name: str,
    file: IO[bytes],
    codes: str = "icd9",
    *,
    test_only: bool = False,
) -> Upload:
    """Store a file for a worker to check."""
    upload = Upload(study_id=lead.study_id, actor=lead.name, table=table, name=name)
    upload.options, upload.state = {"codes": codes, "test_only": test_only}, "receiving"
    with database.write() as session:
        session.add(upload)
    write_blob(Turns(database), upload.blob, file)
    with database.write() as session:
        if (kept := session.get(Upload, upload.id)) is None:
            raise WardrankError(
                "upload.text_removed",
                "Text was removed from the study meanwhile. Send the file again.",
            )
        kept.state = "checking"
        audit.record(session, lead.study_id, lead.name, Action.named(f"sent a file of {table}"))
    return upload


def uploads_due(session: Session) -> list[int]:
    return list(session.scalars(select(Upload.id).where(Upload.state.in_(AT_WORK))))


def unfinished_uploads(session: Session, study: Study) -> list[Upload]:
    """List the study's files that are being read, or wait for a lead to go on with them."""
    sent = select(Upload).filter_by(study_id=study.id).order_by(Upload.id)
    return [upload for upload in session.scalars(sent) if _needs_its_file(upload)]


def _needs_its_file(upload: Upload) -> bool:
    # One that was refused can still be read in another way.
    return upload.state not in ("imported", "refused") or bool(upload.preview)


def discard(session: Session, upload: Upload, actor: str) -> None:
    if upload.state in ("importing", "imported"):
        raise WardrankError(
            "upload.confirmed", "This file has been confirmed for import. Undo the import instead."
        )
    session.delete(upload)
    audit.record(
        session, upload.study_id, actor, Action.named(f"discarded a file of {upload.table}")
    )


def delete_spent_files(database: Database) -> None:
    """Erase the files that have been imported, refused, discarded or left waiting."""
    old = (Upload.created_at < now() - KEPT, Upload.state.not_in(AT_WORK))
    with database.read() as session:
        stored = select(BlobPart.name).where(BlobPart.name.startswith("upload-")).distinct()
        spent = set(session.scalars(stored))
        expired = set(session.scalars(select(Upload.id).where(*old)))
        recent = session.scalars(select(Upload).where(Upload.id.not_in(expired)))
        spent -= {upload.blob for upload in recent if _needs_its_file(upload)}
    if expired:
        with database.write() as session:
            session.execute(delete(Upload).where(Upload.id.in_(expired)))
    for name in spent:
        erase_blob(database, name)


def clean_up_previews(database: Database, study_id: int) -> None:
    """Clean up after imports, but for a preview that awaits its lead. Hold the corpus's lease."""
    clean_up_imports(Turns(database), study_id, spare_previews=True)
    # A discarded file's rows have outlasted the file. Erasing even an empty one clears the log.
    with database.write() as session:
        session.add(BlobPart(name="upload-rows", data=b""))
    delete_spent_files(database)


def check_again(upload: Upload, choices: Choices) -> None:
    """With the lead's choices of how to read the file."""
    if upload.state in ("refused", "checked") and (screen := (upload.preview or {}).get("screen")):
        upload.options = chosen_options(ImportOptions(**upload.options), screen, choices)
        upload.state, upload.attempts, upload.message = "checking", 0, None
        upload.staged_id = upload.staged = None


def confirm(upload: Upload, choices: Choices | None = None) -> None:
    """If her form holds other choices than were previewed, it is previewed again instead."""
    if upload.state != "checked":
        return
    screen, options = (upload.preview or {}).get("screen"), ImportOptions(**upload.options)
    if choices and screen and chosen_options(options, screen, choices) != upload.options:
        check_again(upload, choices)
        upload.message = Message(
            "upload.choices_changed",
            "The choices had changed, so nothing is imported yet. See the new preview.",
        )
    else:
        upload.state, upload.attempts = "importing", 0


def work_on(database: Database, upload_id: int, progress: Progress) -> None:
    """Take an upload one step on. If the worker dies on the way, it is still due."""

    def step(upload: Upload) -> None:
        progress(0, None)  # The preview has counted to the end.
        (_check if upload.state == "checking" else _import)(database, upload, progress)

    with database.read() as session:
        study_id = session.scalar(select(Upload.study_id).filter_by(id=upload_id))
    if study_id is not None:
        begin = partial(_at_work, upload_id=upload_id)
        run_job(database, [upload_lease(study_id)], _READING, begin, step, _refuse)
        delete_spent_files(database)


def _at_work(session: Session, upload_id: int) -> Upload | None:
    return session.scalar(select(Upload).where(Upload.id == upload_id, Upload.state.in_(AT_WORK)))


def _refuse(session: Session, upload: Upload, cause: Message, error: Exception) -> None:
    if stored := _at_work(session, upload.id):
        stored.state, stored.message = "refused", cause
        stored.options, stored.preview = upload.options, None
        stored.staged_id = stored.staged = None
        screen = upload.attempts <= MOST_ATTEMPTS and (upload.preview or {}).get("screen")
        # She may yet put it right on the screen.
        if screen and isinstance(error, WardrankError):
            stored.preview = {"screen": screen, **refusal(error)}
        # Its name and the cause may name a patient.
        action = Action.named(f"had a file of {upload.table} refused")
        audit.record(session, upload.study_id, upload.actor, action)


def _check(database: Database, upload: Upload, progress: Progress) -> None:
    with _as_file(database, upload) as path:
        options = ImportOptions(**upload.options)
        with database.read() as session:
            study = session.get_one(Study, upload.study_id)
            screen, options = screen_of(session, study, upload.table, path, upload.name, options)
        upload.options, upload.preview = asdict(options), {"screen": screen}
        check_uses(screen)
        with unpublished_import(database, study.id, upload.table, upload.actor) as staging:
            outcome = stage_file(staging, upload.table, path, options, upload.name, progress)
            shown = upload.preview | asdict(preview(staging, outcome))
            with staging.write() as session:
                if stored := _at_work(session, upload.id):
                    stored.state, stored.options, stored.preview = "checked", upload.options, shown
                    staging.leave_with(stored, outcome.remarks())


def _import(database: Database, upload: Upload, progress: Progress) -> None:
    def finish(session: Session, said: list[Message]) -> None:
        kept = session.get(Upload, upload.id)
        if kept is None or kept.state != "importing":
            raise WardrankError("upload.discarded", "The file has been discarded.")
        kept.state, kept.message, kept.preview = "imported", joined(said, "\n"), None
        kept.staged_id = kept.staged = None

    if publish_staged(database, upload, finish):
        return
    with database.read() as session:
        study = session.get_one(Study, upload.study_id)
    with _as_file(database, upload) as path:
        import_file(
            database,
            study,
            upload.table,
            path,
            ImportOptions(**upload.options),
            actor=upload.actor,
            name=upload.name,
            progress=progress,
            when_published=finish,
        )


@contextmanager
def _as_file(database: Database, upload: Upload) -> Iterator[Path]:
    with TemporaryDirectory() as folder:
        path = Path(folder) / f"upload{PurePosixPath(upload.name).suffix}"
        with database.read() as session, path.open("wb") as file:
            file.writelines(read_blob(session, upload.blob))
        yield path

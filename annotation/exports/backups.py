"""Backups: the tables, copied between the live database and a SQLite file.

The file's format version is its Alembic revision. Its header also holds a mark and a checksum, in
the two fields that SQLite leaves to applications.
"""

import os
import sqlite3
import zlib
from collections.abc import Collection, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import (
    URL,
    ColumnElement,
    Connection,
    NullPool,
    Table,
    TableClause,
    column,
    create_engine,
    delete,
    event,
    func,
    insert,
    inspect,
    select,
)
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.orm import Session

from annotation.db import audit
from annotation.db.actions import Action
from annotation.db.database import Database, migration_config, upgrade
from annotation.db.ownership import belongs_to
from annotation.db.short_transactions import insert_rows
from annotation.db.sqlite import check_keys
from annotation.db.tables import (
    Base,
    BlobPart,
    Deletion,
    Event,
    Import,
    Invitation,
    OldProject,
    Receipt,
    Release,
    Seat,
    SignIn,
    Snapshot,
    Study,
    Training,
    Upload,
    User,
)
from annotation.exports.outgoing import outgoing_backup
from annotation.files.formats.atomic_write import clear_drafts, draft_beside, replacing
from learners.errors import CommandError
from learners.messages import Message, verbatim

LEFT_OUT = {
    table.__tablename__
    for table in (SignIn, Invitation, Receipt, Seat, OldProject, Upload, Release)
}
"""Ways in that may since have been closed, Label Studio's cache, and work under way."""
_HEAVY = {BlobPart.__tablename__, Training.__tablename__}
"""One row of these may be hundreds of megabytes."""
_UNPUBLISHED = select(Import.id).filter_by(state="writing").correlate(None)
_COUNTERS = TableClause("sqlite_sequence", column("name"), column("seq"))
_OURS = {"alembic_version", "studies", "phrases", "answers", "offers"}

_HEADER, _CHECKSUM_AT, _MARK_AT, _MARK = 100, 60, 68, b"Ward"
_BLOCK = 2**22


def back_up(database: Database, path: Path, actor: str) -> list[str]:
    """Write the database as it is at one moment, and return the names of its studies."""
    _check_destination(database, path)
    clear_drafts(path.parent)
    recorded = outgoing_backup(database, actor, _named(path))
    with recorded, replacing(path) as file, ExitStack() as stack:
        os.fchmod(file.fileno(), 0o600)
        # SQLite opens files by name, and a file that has lost its name can never get one again.
        name = draft_beside(path)
        name.touch(0o600, exist_ok=False)
        stack.callback(name.unlink, missing_ok=True)
        draft = stack.enter_context(name.open("r+b"))
        with _sqlite(name, f"{path}: cannot write it") as copy:
            _migrate(copy)
            with database.read() as session:
                deleted = session.scalars(select(Study.id).filter_by(state="deleted")).all()
                _copy(session.connection(), copy, without=deleted)
            names = list(copy.scalars(select(Study.name).order_by(Study.name)))
        marks = ((_CHECKSUM_AT, _checksum(draft)), (_MARK_AT, _MARK))
        _move(draft, file)
        for offset, value in marks:
            file.seek(offset)
            file.write(value)
    return names


def clear_backup_drafts(database: Database, study_id: int) -> None:
    """Delete what killed backups have left where the file system gave their drafts a name."""
    with database.read() as session:
        made = select(Event.detail).filter_by(study_id=study_id, action=Action.BACKED_UP)
        folders = {Path(path).parent for path in session.scalars(made)}
    for folder in folders:
        clear_drafts(folder)


def _move(source: BinaryIO, target: BinaryIO) -> None:
    """From the end, so that the disk never holds it twice."""
    for start in reversed(range(0, source.seek(0, os.SEEK_END), _BLOCK)):
        source.seek(start)
        target.seek(start)
        target.write(source.read(_BLOCK))
        source.truncate(start)


def restore(database: Database, path: Path, scratch: Path, actor: str) -> list[str]:
    """Fill an empty database from a backup, all or nothing, and return the studies' names.

    The backup is checked and migrated as a copy in `scratch`, and is itself never changed.
    """
    with database.read() as session:
        _check_empty(session)
    with _checked_copy(path, scratch) as copy, database.write() as session:
        _check_empty(session)
        # A server that was started while it was empty has printed a link for the first lead.
        session.execute(delete(Invitation))
        _copy(copy, session.connection())
        for study_id in session.scalars(select(Study.id).where(Study.state != "deleted")).all():
            audit.record(session, study_id, actor, Action.RESTORED, _named(path))
        return list(session.scalars(select(Study.name).order_by(Study.name)))


def _check_destination(database: Database, path: Path) -> None:
    live = database.engine.url.database if database.engine.name == "sqlite" else None
    for own in (Path(f"{live}{end}") for end in ("", "-wal", "-shm", "-journal") if live):
        if path.resolve() == own.resolve() or (
            path.exists() and own.exists() and path.samefile(own)
        ):
            raise CommandError(f"{path} is the live database. Name another file.")
    if path.exists() and not (path.is_file() and (path.stat().st_size == 0 or _is_marked(path))):
        raise CommandError(f"{path} exists, and is not an earlier backup. Name another file.")


def _named(path: Path) -> Message:
    return verbatim(str(path.parent.resolve() / path.name))


def _check_empty(session: Session) -> None:
    if any(session.scalar(select(table.id).limit(1)) for table in (Study, User, Deletion)):
        raise CommandError(
            "This installation has studies or people already, and a backup is never merged. "
            "Set WARDRANK_HOME to an empty folder, or WARDRANK_DATABASE_URL to an empty database."
        )


def _copy(source: Connection, target: Connection, without: Collection[int] = ()) -> None:
    """`without` names studies to leave out."""
    for table in Base.metadata.sorted_tables:
        if table.name in LEFT_OUT:
            continue
        query = select(table).order_by(table.c.id)
        if without and (theirs := belongs_to(table, without)) is not None:
            query = query.where(~theirs)
        # A file that nobody has confirmed yet may still be discarded.
        if "import_id" in table.c or table.name == Import.__tablename__:
            query = query.where(table.c.get("import_id", table.c.id).not_in(_UNPUBLISHED))
        if table.name == Training.__tablename__:
            query = query.where(table.c.state != "running")
        if table.name == BlobPart.__tablename__:
            passing = table.c.name.startswith("upload-") | table.c.name.startswith("snapshot-")
            query = query.where(~passing | table.c.name.in_(select(Snapshot.blob)))
        size = 1 if table.name in _HEAVY else 500
        with source.execute(query.execution_options(yield_per=size)) as rows:
            names = list(rows.keys())
            for batch in rows.partitions(size):
                insert_rows(target, table, [dict(zip(names, row, strict=True)) for row in batch])
        _continue_numbering(target, table, _last_id(source, table))


def _last_id(connection: Connection, table: Table) -> int:
    """Give the highest id that a table has given out, also if that row has been deleted."""
    if connection.dialect.name == "postgresql":
        given = select(func.pg_sequence_last_value(_sequence(table)))
    else:
        given = select(_COUNTERS.c.seq).where(_COUNTERS.c.name == table.name)
    kept = connection.scalar(select(func.max(table.c.id)))
    return max(connection.scalar(given) or 0, kept or 0)


def _continue_numbering(connection: Connection, table: Table, last: int) -> None:
    """Give no id twice. A new note with a removed one's id would seem to be in an earlier draw."""
    last = max(last, _last_id(connection, table))
    if connection.dialect.name == "postgresql":
        connection.execute(select(func.setval(_sequence(table), max(last, 1), last > 0)))
    else:
        connection.execute(delete(_COUNTERS).where(_COUNTERS.c.name == table.name))
        connection.execute(insert(_COUNTERS).values(name=table.name, seq=last))


def _sequence(table: Table) -> ColumnElement[str]:
    return func.pg_get_serial_sequence(table.name, "id")


@contextmanager
def _checked_copy(path: Path, scratch: Path) -> Iterator[Connection]:
    damaged = f"{path} is damaged, so nothing was restored"
    foreign = CommandError(f"{path} is not a Wardrank backup.")
    if not _header(path).startswith(b"SQLite format 3\0"):
        raise foreign
    with TemporaryDirectory(dir=scratch) as folder:
        draft = Path(folder) / "backup.sqlite3"
        try:
            # SQLite's own copy, since a database that was copied by hand has answers in its log.
            with (
                closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as source,
                closing(sqlite3.connect(draft)) as target,
            ):
                source.backup(target)
        except sqlite3.OperationalError as error:
            raise CommandError(f"{path}: cannot copy it to {scratch}: {error}.") from error
        except sqlite3.DatabaseError as error:
            raise CommandError(f"{damaged}.") from error
        with _sqlite(draft, damaged) as copy:
            if not _OURS.issubset(inspect(copy).get_table_names()):
                raise CommandError(f"{damaged}.") if _is_marked(path) else foreign
            revision = MigrationContext.configure(copy).get_current_revision()
            known = ScriptDirectory.from_config(migration_config()).walk_revisions()
            if revision and revision not in {script.revision for script in known}:
                raise CommandError(f"{path} was written by a newer Wardrank. Upgrade to open it.")
            if not revision or not _is_whole(path, copy):
                raise CommandError(f"{damaged}.")
            _migrate(copy)
            yield copy


def _is_whole(path: Path, copy: Connection) -> bool:
    # SQLite's own check does not notice a changed letter or tick.
    with path.open("rb") as file:
        if _is_marked(path) and _header(path)[_CHECKSUM_AT : _CHECKSUM_AT + 4] != _checksum(file):
            return False
    return copy.exec_driver_sql("PRAGMA integrity_check(1)").scalar() == "ok"


@contextmanager
def _sqlite(path: Path, failure: str) -> Iterator[Connection]:
    """A draft that is thrown away if anything fails, and so needs no journal on disk.

    It loses its name once it is open, so it also goes if the process is killed.
    """
    engine = create_engine(
        URL.create("sqlite", database=str(path)), hide_parameters=True, poolclass=NullPool
    )

    @event.listens_for(engine, "handle_error")
    def name_the_file(context: ExceptionContext) -> None:
        error = context.original_exception
        # SQLite's messages are safe to show. Those of Python's driver may quote a note.
        if hasattr(error, "sqlite_errorcode"):
            raise CommandError(f"{failure}: {error}.")
        if isinstance(error, Exception):
            raise CommandError(f"{failure}.")

    with engine.begin() as connection:
        connection.exec_driver_sql("PRAGMA journal_mode=MEMORY")
        path.unlink(missing_ok=True)
        yield connection


def _migrate(copy: Connection) -> None:
    """A draft has its foreign keys off, as a migration needs."""
    upgrade(copy)
    check_keys(copy)


def _header(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_HEADER)


def _is_marked(path: Path) -> bool:
    """A backup that has been put to use as a live database is in WAL mode, and is one no more."""
    header = _header(path)
    return header[_MARK_AT : _MARK_AT + 4] == _MARK and header[18] == 1


def _checksum(file: BinaryIO) -> bytes:
    crc = 0
    file.seek(_HEADER)
    while block := file.read(_BLOCK):
        crc = zlib.crc32(block, crc)
    return crc.to_bytes(4)

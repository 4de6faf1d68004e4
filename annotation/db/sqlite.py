"""A database in one file, on one machine."""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from filelock import FileLock, Timeout
from sqlalchemy import URL, Connection, Engine, create_engine, event

from learners.errors import WardrankError


def connect(url: URL, patience: float) -> tuple[Engine, Engine]:
    """An engine for readers, and one for writers."""
    engine = create_engine(
        url, connect_args={"timeout": patience}, hide_parameters=True, max_overflow=-1
    )
    event.listen(engine, "connect", _configure)
    event.listen(engine, "begin", _begin)
    return engine, engine.execution_options(writes=True)


@contextmanager
def lease(engine: Engine, name: str) -> Iterator[bool]:
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(f"{engine.url.database}-{name}.lock", timeout=0))
        except Timeout:
            held = False
        else:
            held = True
        yield held


@contextmanager
def migrating(writer: Engine) -> Iterator[Connection]:
    """A transaction in which tables can be rebuilt.

    SQLite alters a table by copying and dropping it. With foreign keys on, the drop would delete
    the rows that refer to it, or fail. So they are off, and are checked before the commit.
    """
    with writer.connect() as connection:
        try:
            # Inside a transaction, this setting is ignored.
            connection.connection.cursor().execute("PRAGMA foreign_keys=OFF")
            with connection.begin():
                yield connection
                check_keys(connection)
        finally:
            connection.invalidate()


def check_keys(connection: Connection) -> None:
    if broken := connection.exec_driver_sql("PRAGMA foreign_key_check").first():
        raise WardrankError(
            f"Rows of {broken.table} would refer to {broken.parent} that do not exist, "
            "so the upgrade was undone and nothing was changed."
        )


def scrub(engine: Engine, _patience: float) -> None:
    with closing(engine.raw_connection()) as connection:
        cursor = connection.cursor()
        # `secure_delete` misses what SQLite leaves in a page when it moves a row.
        cursor.execute("VACUUM")
        for _ in range(10):
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            busy, *_ = cursor.fetchall()[0]
            if not busy:
                return
    raise WardrankError(
        "The text is deleted, but a long-running reader keeps it in the database's log. "
        "Restart the server to clear it."
    )


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    # The driver would begin transactions only at the first write; `_begin` does it instead.
    connection.isolation_level = None
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON"):
        connection.execute(f"PRAGMA {pragma}")


def _begin(connection: Connection) -> None:
    # A writer takes the lock before it reads, so two nurses cannot both take the last place.
    writes = connection.get_execution_options().get("writes")
    connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")

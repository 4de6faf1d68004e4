"""A database in one file, on one machine."""

import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import Any
from weakref import WeakSet

from filelock import FileLock, Timeout
from sqlalchemy import URL, Connection, Engine, create_engine, event
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.exc import OperationalError

from annotation.db.errors import Busy
from learners.errors import CommandError

_MOMENT = 0.02


class _Connection(sqlite3.Connection):
    """A result that is left half read would keep its transaction's view open after the rollback."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._cursors: WeakSet[sqlite3.Cursor] = WeakSet()

    def cursor(self, *arguments: Any) -> Any:
        self._cursors.add(cursor := super().cursor(*arguments))
        return cursor

    def rollback(self) -> None:
        self._close_cursors()
        super().rollback()

    def commit(self) -> None:
        self._close_cursors()
        super().commit()

    def _close_cursors(self) -> None:
        while self._cursors:
            self._cursors.pop().close()


def connect(url: URL, patience: float) -> tuple[Engine, Engine]:
    """An engine for readers, and one for writers."""
    engine = create_engine(
        url,
        connect_args={"timeout": patience, "factory": _Connection},
        execution_options={"patience": patience},
        hide_parameters=True,
        pool_size=10,
        max_overflow=-1,
    )
    event.listen(engine, "connect", _configure)
    event.listen(engine, "begin", _begin)
    event.listen(engine, "handle_error", _name_busy)
    return engine, engine.execution_options(writes=True)


@contextmanager
def lease(holder: Connection, name: str) -> Iterator[bool]:
    with ExitStack() as stack:
        try:
            path = f"{holder.engine.url.database}-{name}.lock"
            stack.enter_context(FileLock(path, timeout=0, mode=0o600))
        except Timeout:
            held = False
        else:
            held = True
        yield held


@contextmanager
def watch(engine: Engine) -> Iterator[Callable[[], object]]:
    # The number is a connection's own, and counts the commits of the others.
    with engine.connect() as connection:

        def mark() -> object:
            with connection.begin():
                return connection.exec_driver_sql("PRAGMA data_version").scalar()

        yield mark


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
        raise CommandError(
            f"Rows of {broken.table} would refer to {broken.parent} that do not exist, "
            "so the upgrade was undone and nothing was changed."
        )


def scrub(engine: Engine) -> None:
    with _impatient(engine) as connection:
        # `secure_delete` misses what SQLite leaves in a page when it moves a row.
        while not _vacuum(connection):
            time.sleep(_MOMENT)
    while not empty_log(engine):
        time.sleep(_MOMENT)


def empty_log(engine: Engine) -> bool:
    # TRUNCATE holds the write lock while it copies and waits for readers. PASSIVE does neither,
    # so it goes first, until no reader needs an older page.
    with _impatient(engine) as connection:
        busy, logged, copied = connection.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchone()
        if busy or copied < logged:
            return False
        return not connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]


@contextmanager
def _impatient(engine: Engine) -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(str(engine.url.database))) as connection:
        _configure(connection, None)
        connection.execute(f"PRAGMA busy_timeout={_MOMENT * 1000:.0f}")
        yield connection


def _vacuum(connection: sqlite3.Connection) -> bool:
    try:
        connection.execute("VACUUM")
    except sqlite3.OperationalError as error:
        if not _is_busy(error):
            raise OperationalError("VACUUM", None, error) from None
        return False
    return True


def _is_busy(error: BaseException) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY


def _name_busy(context: ExceptionContext) -> None:
    if _is_busy(context.original_exception):
        raise Busy


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    # The driver would begin transactions only at the first write; `_begin` does it instead.
    connection.isolation_level = None
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON"):
        connection.execute(f"PRAGMA {pragma}")


def _begin(connection: Connection) -> None:
    options, cursor = connection.get_execution_options(), connection.connection.cursor()
    cursor.execute(f"PRAGMA query_only={not options.get('writes')}")
    cursor.execute(f"PRAGMA busy_timeout={options['patience'] * 1000:.0f}")
    # A writer takes the lock before it reads, so two nurses cannot both take the last place.
    connection.exec_driver_sql("BEGIN IMMEDIATE" if options.get("writes") else "BEGIN")

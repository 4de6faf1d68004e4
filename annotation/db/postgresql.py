"""A database that several machines share, made to behave as SQLite does: one writer at a time."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event, text
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.exc import DBAPIError

from annotation.db.errors import Busy, LeaseLost
from annotation.db.tables import Base
from learners.errors import CommandError, WardrankError
from learners.messages import Message

OLDEST = 14
"""The first version with `idle_session_timeout`."""

_WRITERS, _LEASES = 0x57520001, 0x57520002
"""The first halves of our advisory locks' keys."""

PATIENCE = 60
"""The seconds for which a scrub waits for a standby or another program to let go of old rows."""

_SESSION = {
    # With a limit that a rewrite exceeds, a removal would never end.
    "statement_timeout": "0",
    "transaction_timeout": "0",
    # A machine that vanishes closes no connection. These free its locks within a minute.
    "tcp_keepalives_idle": "15",
    "tcp_keepalives_interval": "5",
    "tcp_keepalives_count": "3",
    "tcp_user_timeout": "60000",
    # Training holds a snapshot, and a lease holds a connection, for as long as a run takes.
    "idle_in_transaction_session_timeout": "0",
    "idle_session_timeout": "0",
}
_CLIENT = {
    "application_name": "wardrank",
    "client_encoding": "utf8",
    "connect_timeout": "10",
    "keepalives_idle": "15",
    "keepalives_interval": "5",
    "keepalives_count": "3",
    # No keepalive is sent while a statement is still on its way.
    "tcp_user_timeout": "30000",
}
IS_OWNER = "SELECT pg_has_role(datdba, 'USAGE') FROM pg_database WHERE datname = current_database()"
_HOLDERS = """
    SELECT kind, name, patience FROM (
        SELECT CASE WHEN datname IS NULL THEN 'standby' ELSE 'session' END, CAST(pid AS text),
            CASE WHEN application_name = current_setting('application_name')
                THEN CAST('Infinity' AS float) ELSE :patience END,
            greatest(age(backend_xid), CASE WHEN coalesce(datname = current_database(), true)
                THEN age(backend_xmin) END),
            pid IN (SELECT pid FROM pg_locks WHERE relation = to_regclass(:table))
                AND datname = current_database()
        FROM pg_stat_activity WHERE usesysid IS NOT NULL AND pid != pg_backend_pid()
        UNION ALL
        SELECT 'slot', slot_name, CASE WHEN active THEN :patience ELSE 0 END,
            greatest(age(xmin), age(catalog_xmin)), false FROM pg_replication_slots
        UNION ALL
        SELECT 'prepared', gid, :patience, age(transaction),
            to_regclass(:table) IN (SELECT relation FROM pg_locks WHERE pid IS NULL)
        FROM pg_prepared_xacts
    ) AS holders (kind, name, patience, oldest, locks)
    WHERE locks OR oldest > age(CAST(:marker AS xid)) ORDER BY patience
"""
"""Who can see rows from before the marker, or locks the table. Wardrank's own transactions end."""
_REWRITTEN = """
    SELECT relfilenode, age(relfrozenxid) <= age(CAST(:marker AS xid))
    FROM pg_class WHERE oid = to_regclass(:table)
"""
"""A rewrite gives a table a new file, frozen up to the oldest transaction that holds rows."""
_RETYPINGS = """
    SELECT relname, format(
        'ALTER TABLE %I ALTER %I TYPE %s', relname, a.attname, format_type(atttypid, atttypmod)
    )
    FROM pg_stats s
    JOIN pg_class c ON c.oid = to_regclass(quote_ident(s.tablename))
    JOIN pg_attribute a ON a.attrelid = c.oid AND a.attname = s.attname
    WHERE s.schemaname = current_schema() AND reltuples = 0 AND attlen < 0
        AND relname = ANY(:tables)
"""
"""For each column of text or bytes that has samples though its table is empty."""


def connect(url: URL, patience: float) -> tuple[Engine, Engine]:
    """An engine for readers, and one for writers."""
    engine = create_engine(
        url.set(drivername="postgresql+psycopg", query={**_CLIENT, **url.query}),
        isolation_level="REPEATABLE READ",
        hide_parameters=True,
        pool_size=10,
        max_overflow=-1,
        pool_pre_ping=True,
        # The best plan depends on the study, so none is prepared for all.
        connect_args={"prepare_threshold": None},
    )

    def configure(connection: Any, _record: object) -> None:
        check_version(connection.info.server_version)
        # Only version 17 and later have `transaction_timeout`.
        change = "SELECT set_config(%s, %s, false) WHERE current_setting(%s, true) IS NOT NULL"
        for name, value in (_SESSION | {"lock_timeout": f"{patience * 1000:.0f}"}).items():
            connection.execute(change, (name, value, name))
        connection.commit()

    event.listen(engine, "connect", configure, insert=True)
    event.listen(engine, "handle_error", _name_busy)
    # A snapshot would be taken before the wait for the lock, and miss the last writer's work.
    writer = engine.execution_options(isolation_level="READ COMMITTED", patience=patience)
    event.listen(writer, "begin", _wait_for_turn)
    return engine.execution_options(postgresql_readonly=True), writer


@contextmanager
def lease(holder: Connection, name: str) -> Iterator[bool]:
    def call(function: str) -> bool:
        with holder.execution_options(patience=0).begin():
            statement = text(f"SELECT {function}({_LEASES}, hashtext(:name))")
            return bool(holder.scalar(statement, {"name": name}))

    # PostgreSQL would grant a connection the same lock twice.
    names = holder.info.setdefault("leases", set())
    if name in names or not call("pg_try_advisory_lock"):
        yield False
        return
    names.add(name)
    try:
        yield True
    finally:
        names.remove(name)
        # A connection that has broken holds no lock.
        with suppress(DBAPIError, LeaseLost):
            call("pg_advisory_unlock")


@contextmanager
def watch(engine: Engine) -> Iterator[Callable[[], object]]:
    def mark() -> object:
        with engine.connect() as connection:
            return connection.scalar(text("SELECT CAST(pg_current_snapshot() AS text)"))

    yield mark


def migrating(writer: Engine) -> AbstractContextManager[Connection]:
    """PostgreSQL alters tables in place, and keeps their keys meanwhile."""
    return writer.begin()


def scrub(engine: Engine) -> None:
    """Rewrite the tables, their indexes and the planner's samples. The WAL is out of reach.

    Raises WardrankError if PostgreSQL keeps deleted rows, which it does without an error.
    """
    with _outside_transactions(engine) as connection:
        if not connection.scalar(text(IS_OWNER)):
            raise _kept("owner")
        # Nurses queue behind a rewrite that waits for its table, so it waits only for a moment.
        connection.exec_driver_sql("SET lock_timeout = '20ms'")
        try:
            _rewrite(connection, Base.metadata.tables)
            # ANALYZE leaves an emptied table's samples alone. Setting a column's type drops them.
            emptied = _patiently(connection, _RETYPINGS, tables=list(Base.metadata.tables))
            for table, change in emptied:
                _patiently(connection, change, table=table)
            _rewrite(connection, ["pg_statistic"])
        finally:
            connection.invalidate()


def empty_log(_engine: Engine) -> bool:
    """PostgreSQL's log is out of reach, so there is nothing to wait for."""
    return True


def _rewrite(connection: Connection, tables: Iterable[str]) -> None:
    """Rewrite the tables without the rows that have been deleted so far, and prove it."""

    def is_rewritten(table: str) -> bool:
        ((before, _),) = _patiently(connection, _REWRITTEN, table=table, marker=marker)
        _patiently(connection, f'VACUUM (FULL, ANALYZE) "{table}"', table=table)
        ((after, is_clean),) = _patiently(connection, _REWRITTEN, table=table, marker=marker)
        return bool(is_clean and after != before)

    ((marker,),) = _patiently(connection, "SELECT CAST(xid(pg_current_xact_id()) AS text)")
    began = time.monotonic()
    # A table of one row shows at no cost to nurses whether something unlisted holds rows back.
    while _is_held(connection, began, marker=marker) or not (
        is_rewritten("alembic_version") or time.monotonic() - began > PATIENCE
    ):
        time.sleep(0.2)
    if not all(map(is_rewritten, tables)):
        raise _kept("unknown")


def _patiently(connection: Connection, statement: str, **values: Any) -> Sequence[Any]:
    """Try a statement until it gets its locks. `table` names the one that may be in use."""
    began = time.monotonic()
    while True:
        with suppress(Busy):
            result = connection.execute(text(statement), values)
            return result.all() if result.returns_rows else []
        with suppress(Busy):
            _is_held(connection, began, table=values.get("table"))
        time.sleep(0.2)


def _is_held(
    connection: Connection, since: float, marker: str | None = None, table: str | None = None
) -> bool:
    """Raises once the holder has been waited for long enough."""
    values = {"marker": marker, "table": table, "patience": PATIENCE}
    holder = connection.execute(text(_HOLDERS), values).first()
    if holder and time.monotonic() - since >= holder.patience:
        raise _kept(holder.kind, holder.name)
    return holder is not None


def _kept(kind: str, name: str = "") -> WardrankError:
    causes = {
        "owner": Message("scrub.owner", "Wardrank's user must be made the owner of the database"),
        "session": Message("scrub.session", "process {name} must end its transaction", name=name),
        "standby": Message(
            "scrub.standby",
            "a standby with hot_standby_feedback (process {name}) must end its queries",
            name=name,
        ),
        "slot": Message(
            "scrub.slot", "the replication slot '{name}' must catch up or be dropped", name=name
        ),
        "prepared": Message(
            "scrub.prepared", "the prepared transaction '{name}' must be ended", name=name
        ),
        "unknown": Message(
            "scrub.unknown", "a standby or vacuum_defer_cleanup_age keeps deleted rows"
        ),
    }
    return WardrankError(
        "scrub.kept",
        "The text is still in PostgreSQL's files. Tell its administrator that {cause}.",
        cause=causes[kind],
    )


def check_version(number: int) -> None:
    """`number` is as the server gives it: 150018 for 15.18."""
    if number // 10_000 < OLDEST:
        raise CommandError(
            f"Wardrank needs PostgreSQL {OLDEST} or later, and this is version {number // 10_000}."
        )


def _name_busy(context: ExceptionContext) -> None:
    # lock_not_available, and deadlock_detected
    if getattr(context.original_exception, "sqlstate", None) in ("55P03", "40P01"):
        raise Busy


def _outside_transactions(engine: Engine) -> Connection:
    return engine.connect().execution_options(isolation_level="AUTOCOMMIT")


def _wait_for_turn(connection: Connection) -> None:
    # Taking a lease has no patience, and needs no turn.
    if patience := connection.get_execution_options()["patience"]:
        connection.exec_driver_sql(
            f"SET LOCAL lock_timeout = {patience * 1000:.0f}; "
            f"SELECT pg_advisory_xact_lock({_WRITERS}, 0)"
        )

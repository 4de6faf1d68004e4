"""Opening and migrating the database, and its transactions."""

import importlib.util
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import URL, Connection, Engine, event, inspect, make_url, text
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import Session, sessionmaker

from annotation.db import postgresql, sqlite
from annotation.db.errors import LeaseLost
from annotation.db.tables import Base
from annotation.db.visibility import hide_unpublished
from learners.errors import CommandError


class _Open(threading.local):
    def __init__(self) -> None:
        self.sessions: dict[Session, URL] = {}
        self.leaseholders: dict[URL, Connection] = {}


_open = _Open()


class Database:
    """A SQLite file or a PostgreSQL URL, brought up to date when it is opened.

    Its engines hide parameters, which are patient text, from errors and so from logs.
    """

    def __init__(self, location: Path | str, patience: float = 30, *, migrate: bool = True) -> None:
        """`patience` is how many seconds a writer waits for its turn."""
        is_file = isinstance(location, Path)
        url = URL.create("sqlite", database=str(location)) if is_file else make_url(str(location))
        self._kind = sqlite if is_file else postgresql
        self.engine, self._writer = self._kind.connect(url, patience)
        self._patience = patience
        event.listen(self.engine, "handle_error", _guard_leases)
        self._sessions = sessionmaker(expire_on_commit=False, close_resets_only=False)
        event.listen(self._sessions, "do_orm_execute", hide_unpublished)
        try:
            if migrate and not self.is_current():
                self._migrate()
        except BaseException:
            self.close()
            raise

    def read(self) -> AbstractContextManager[Session]:
        """A consistent view that waits for nobody, and cannot write."""
        return self._session(self.engine)

    @contextmanager
    def write(self, patience: float | None = None) -> Iterator[Session]:
        """A transaction that runs alone, and commits unless it raises. Nurses wait for it."""
        self._refuse_within_transaction()
        writer = _open.leaseholders.get(self.engine.url, self._writer)
        writer = writer.execution_options(patience=patience or self._patience)
        with self._session(writer) as session, session.begin():
            yield session

    def probe(self, patience: float) -> None:
        """Write something that changes nothing, and so raise whatever a save would."""
        with self.write(patience) as session:
            version = session.scalar(text("SELECT version_num FROM alembic_version"))
            change = text("UPDATE alembic_version SET version_num = :version")
            session.execute(change, [{"version": ""}, {"version": version}])

    @contextmanager
    def lease(self, *names: str) -> Iterator[bool]:
        """Take the names without waiting, and give whether that worked. Each has one holder.

        Meanwhile this thread writes only through the connection that holds them. So once they are
        lost with it, as in a restart of PostgreSQL, it cannot commit, and gets `LeaseLost`.
        """
        with ExitStack() as stack:
            holder = _open.leaseholders.get(self.engine.url)
            holder = holder or stack.enter_context(self._new_leaseholder())
            yield all(stack.enter_context(self._kind.lease(holder, name)) for name in names)

    @contextmanager
    def claim(self, name: str) -> Iterator[bool]:
        """Take a name as `lease` does, but for work that may go on writing if it is lost."""
        with self._writer.connect() as holder, self._kind.lease(holder, name) as held:
            yield held

    @contextmanager
    def wait_for_lease(self, name: str) -> Iterator[None]:
        self._refuse_within_transaction()
        while True:
            with self.lease(name) as held:
                if held:
                    yield
                    return
            time.sleep(0.1)

    def watch(self) -> AbstractContextManager[Callable[[], object]]:
        """Gives a cheap function whose value changes whenever any process has written."""
        watch: AbstractContextManager[Callable[[], object]] = self._kind.watch(self.engine)
        return watch

    def scrub(self) -> None:
        """Leave no deleted text in the files that are within reach.

        Writers wait for the rewrite itself. Readers are waited for with no lock held. Raises
        WardrankError, which names the cause, if PostgreSQL keeps the text.
        """
        self._refuse_within_transaction()
        self._kind.scrub(self.engine)

    def empty_log(self) -> bool:
        """Drop older versions of rows from SQLite's log. False if a reader still needs them."""
        return bool(self._kind.empty_log(self.engine))

    def close(self) -> None:
        self.engine.dispose()

    def is_current(self) -> bool:
        """Whether it needs no migration."""
        scripts = ScriptDirectory.from_config(migration_config())
        with self.engine.connect() as connection:
            current = MigrationContext.configure(connection).get_current_revision()
        if current and current not in {script.revision for script in scripts.walk_revisions()}:
            raise CommandError(
                f"{self.engine.url.database} was written by a newer Wardrank. Upgrade to open it."
            )
        return current == scripts.get_current_head()

    @contextmanager
    def _session(self, engine: Engine | Connection) -> Iterator[Session]:
        sessions = _open.sessions
        with self._sessions(bind=engine) as session:
            sessions[session] = self.engine.url
            try:
                yield session
            finally:
                del sessions[session]

    @contextmanager
    def _new_leaseholder(self) -> Iterator[Connection]:
        def refuse_if_lost(_holder: Connection) -> None:
            # SQLAlchemy would connect anew, without the leases.
            if holder.invalidated or holder.connection is not original:
                raise LeaseLost

        with self._writer.connect() as holder:
            original = holder.connection
            event.listen(holder, "begin", refuse_if_lost)
            _open.leaseholders[self.engine.url] = holder
            try:
                yield holder
            finally:
                del _open.leaseholders[self.engine.url]

    def _refuse_within_transaction(self) -> None:
        """Whoever holds the lock may be waiting for that transaction to end."""
        for session, url in _open.sessions.items():
            if url == self.engine.url and session.in_transaction():
                raise RuntimeError("End the open transaction before waiting for the write lock.")

    def _migrate(self) -> None:
        with self._kind.migrating(self._writer) as connection:
            upgrade(connection)


def _guard_leases(context: ExceptionContext) -> None:
    if context.is_disconnect and context.connection in _open.leaseholders.values():
        if not isinstance(context.original_exception, KeyboardInterrupt):
            raise LeaseLost
        # SQLAlchemy would drop the connection on Ctrl-C, and its leases are needed to clean up.
        context.is_disconnect = False


def upgrade(connection: Connection) -> None:
    config = migration_config()
    config.attributes["connection"] = connection
    if inspect(connection).has_table("alembic_version"):
        command.upgrade(config, "head")
    else:
        Base.metadata.create_all(connection, checkfirst=False)
        command.stamp(config, "head")


def cause_of(error: DBAPIError) -> str:
    """The driver's first line. PostgreSQL's later ones quote rows."""
    return str(error.orig).partition("\n")[0].rstrip(".")


def migration_config() -> Config:
    env = importlib.util.find_spec("wardrank_migrations.env")
    assert env is not None
    assert env.origin is not None
    config = Config()
    config.set_main_option("script_location", str(Path(env.origin).parent).replace("%", "%%"))
    return config

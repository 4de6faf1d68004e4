"""Opening and migrating the database, and its transactions."""

import importlib.util
import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import URL, Connection, create_engine, event
from sqlalchemy.orm import Session, sessionmaker

from learners.errors import WardrankError


class Database:
    """A SQLite file, brought up to date when it is opened."""

    def __init__(self, path: Path, patience: float = 30) -> None:
        """`patience` is how many seconds a writer waits for its turn."""
        # Parameters are patient text, and would otherwise be quoted in errors and so in logs.
        self.engine = create_engine(
            URL.create("sqlite", database=str(path)),
            connect_args={"timeout": patience},
            hide_parameters=True,
            max_overflow=-1,
        )
        event.listen(self.engine, "connect", _configure)
        event.listen(self.engine, "begin", _begin)
        self._writer = self.engine.execution_options(writes=True)
        self._sessions = sessionmaker(expire_on_commit=False)
        try:
            self._migrate()
        except BaseException:
            self.close()
            raise

    def read(self) -> AbstractContextManager[Session]:
        """A consistent view that waits for nobody."""
        return self._sessions(bind=self.engine)

    @contextmanager
    def write(self) -> Iterator[Session]:
        """A transaction that runs alone, and commits unless it raises."""
        with self._sessions(bind=self._writer) as session, session.begin():
            yield session

    def scrub(self) -> None:
        """Leave no deleted text in the file or its log. Nobody can write meanwhile."""
        with closing(self.engine.raw_connection()) as connection:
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

    def close(self) -> None:
        self.engine.dispose()

    def _migrate(self) -> None:
        config = migration_config()
        scripts = ScriptDirectory.from_config(config)
        with self.engine.connect() as connection:
            current = MigrationContext.configure(connection).get_current_revision()
        if current == scripts.get_current_head():
            return
        if current and current not in {script.revision for script in scripts.walk_revisions()}:
            raise WardrankError(
                f"{self.engine.url.database} was written by a newer Wardrank. Upgrade to open it."
            )
        with self._writer.begin() as connection:
            config.attributes["connection"] = connection
            command.upgrade(config, "head")


def migration_config() -> Config:
    env = importlib.util.find_spec("wardrank_migrations.env")
    assert env is not None
    assert env.origin is not None
    config = Config()
    config.set_main_option("script_location", str(Path(env.origin).parent).replace("%", "%%"))
    return config


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    # The driver would begin transactions only at the first write; `_begin` does it instead.
    connection.isolation_level = None
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON"):
        connection.execute(f"PRAGMA {pragma}")


def _begin(connection: Connection) -> None:
    # A writer takes the lock before it reads, so two nurses cannot both take the last place.
    writes = connection.get_execution_options().get("writes")
    connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")

"""Long work as many short transactions, between which nurses' answers are saved."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from operator import itemgetter
from typing import Any, TypeVar

from sqlalchemy import (
    Boolean,
    Connection,
    Float,
    Integer,
    String,
    bindparam,
    delete,
    insert,
    select,
    update,
)
from sqlalchemy.orm import Session

from annotation.batches import batches
from annotation.db.database import Database
from annotation.db.tables import Base, Offer, now

Item = TypeVar("Item")

SHORT, LONGER, LONG = 0.004, 0.03, 0.1
"""The seconds of work in a turn: the least and the most while nurses are labelling in any study,
and those while none is."""
MOST_ITEMS = 20_000
PATIENCE = 3600
"""Long work is not given up because the database is being rewritten."""
_PLAIN = (Boolean, Float, Integer, String)


class Turns:
    """Given a session in place of the database, every turn is a part of that one transaction."""

    def __init__(self, target: Database | Session) -> None:
        self._target = target
        self._length = SHORT
        self._resting_until = 0.0

    @property
    def is_watched(self) -> bool:
        """Whether nurses may be labelling, as of the last turn."""
        return self._length < LONG

    @contextmanager
    def read(self) -> Iterator[Session]:
        if isinstance(self._target, Session):
            yield self._target
            return
        with self._target.read() as session:
            yield session

    @contextmanager
    def write(self) -> Iterator[Session]:
        if isinstance(self._target, Session):
            yield self._target
            self._target.flush()
            return
        # SQLite has no queue of writers: those who wait look now and then, and must find a gap.
        time.sleep(max(0.0, self._resting_until - time.monotonic()))
        asked = time.monotonic()
        with self._target.write(PATIENCE) as session:
            latest = session.scalar(select(Offer.held_until).order_by(Offer.id.desc()).limit(1))
            watched = latest is not None and latest > now()
            # On PostgreSQL it is the first statement that waits for the lock.
            began = time.monotonic()
            yield session
            worked = time.monotonic() - began
        ended = time.monotonic()
        # Where getting and committing a turn is slow, shorter ones would hardly get anything done.
        self._length = min(max(ended - asked - worked, SHORT), LONGER) if watched else LONG
        self._resting_until = ended + min(ended - began, LONG) * (1 if watched else 0.25)

    def each(
        self, items: Sequence[Item], work: Callable[[Session, Sequence[Item]], object]
    ) -> None:
        """Give `work` the items, as many at a time as it gets through in a turn."""
        done = 0
        pace = 16 / SHORT
        while done < len(items):
            some = items[done : done + min(max(1, int(pace * self._length)), MOST_ITEMS)]
            with self.write() as session:
                began = time.perf_counter()
                work(session, some)
                session.flush()
                pace = min(len(some) / (time.perf_counter() - began), 8 * pace)
            done += len(some)

    def insert(self, table: type[Base], rows: Sequence[dict[str, Any]]) -> None:
        self.each(rows, lambda session, some: _insert(session.connection(), table, some))

    def delete(self, table: type[Base], ids: Sequence[int]) -> None:
        def remove(session: Session, some: Sequence[int]) -> None:
            for batch in batches(some):
                session.connection().execute(delete(table).where(table.id.in_(batch)))

        self.each(ids, remove)


def _insert(connection: Connection, table: type[Base], rows: Sequence[dict[str, Any]]) -> None:
    """Rows that need no default and no conversion go straight to the driver, in half the time."""
    names, columns = list(rows[0]), table.__table__.columns
    if len(names) < 2 or not all(
        isinstance(column.type, _PLAIN) if column.name in names else column.default is None
        for column in columns
    ):
        connection.execute(insert(table), rows)
        return
    listed = ", ".join(map(connection.dialect.identifier_preparer.quote, names))
    marks = ", ".join(["?" if connection.dialect.paramstyle == "qmark" else "%s"] * len(names))
    connection.exec_driver_sql(
        f"INSERT INTO {table.__tablename__} ({listed}) VALUES ({marks})",
        list(map(itemgetter(*names), rows)),
    )


def update_rows(session: Session, table: type[Base], rows: Sequence[dict[str, Any]]) -> None:
    """Set columns of the rows with these ids, in one call. A row that has gone is passed over."""
    if rows:
        change = update(table).where(table.id == bindparam("row"))
        values = [{"row" if name == "id" else name: row[name] for name in row} for row in rows]
        session.flush()
        session.connection().execute(change, values)
        for loaded in session:
            if isinstance(loaded, table):
                session.expire(loaded, rows[0].keys() - {"id"})

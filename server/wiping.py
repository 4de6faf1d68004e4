"""Getting removed text out of every file of the data folder."""

import shutil
import time

from filelock import FileLock, Timeout

from annotation.database import Database
from annotation.studio.stale import mark_wiped, stale_seats
from learners.errors import WardrankError
from server.children.supervision import Child
from server.home import Home

PATIENCE = 60


def wipe_studio(home: Home, database: Database, studio: Child | None = None) -> None:
    """If Label Studio holds text that must go, end it and delete its folder. It starts afresh."""
    with database.read() as session:
        stale = stale_seats(session)
    if not stale:
        return
    if studio is not None:
        studio.stop()
    shutil.rmtree(home.studio, ignore_errors=True)
    with database.write() as session:
        mark_wiped(session, stale)


def finish_removal(home: Home, database: Database) -> None:
    """Return once the database's free pages and log, and Label Studio's folder, are clean."""
    database.scrub()
    deadline = time.monotonic() + PATIENCE
    while time.monotonic() < deadline:
        with database.read() as session:
            if not stale_seats(session):
                return
        try:
            with FileLock(home.lock, timeout=0):
                wipe_studio(home, database)
        except Timeout:
            # `serve` is running, and does it within a moment.
            time.sleep(0.2)
    raise WardrankError("Label Studio's copy of the text is still there. Restart the server.")

"""What the routes work with."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from typing import TypeVar

from flask import abort, current_app, g
from limits.storage import MemoryStorage
from limits.strategies import FixedWindowRateLimiter, RateLimiter
from sqlalchemy.orm import Session

from annotation.db.database import Database
from annotation.db.tables import (
    CheckDraw,
    Member,
    Note,
    Patient,
    Phrase,
    Removal,
    Sending,
    Study,
    Upload,
)
from annotation.exports.outgoing import Outgoing, outgoing
from annotation.labelling.studio.client import Studio
from learners.messages import Message
from server.home import Home
from server.jobs import Jobs

Row = TypeVar("Row", CheckDraw, Member, Note, Patient, Phrase, Removal, Sending, Upload)


@dataclass(frozen=True)
class Services:
    home: Home
    database: Database
    studio: Studio
    jobs: Jobs
    upgraded: set[int] = field(default_factory=set)
    """The studies that are known to wait for no upgrade."""
    limiter: RateLimiter = field(default_factory=lambda: FixedWindowRateLimiter(MemoryStorage()))


def services() -> Services:
    found: Services = current_app.extensions["wardrank"]
    return found


@contextmanager
def reading() -> Iterator[tuple[Session, Study]]:
    """Read the study that the request is about. Only a lead's pages get its wording whole."""
    with services().database.read() as session:
        is_lead = g.member.role == "lead"
        yield session, session.get_one(Study, g.member.study_id) if is_lead else g.member.study


def leaving() -> AbstractContextManager[Outgoing]:
    """Read what is to leave the study that the request is about."""
    return outgoing(services().database, g.member.study_id, g.member.name)


@contextmanager
def writing() -> Iterator[tuple[Session, Study]]:
    """A transaction on the study that the request is about."""
    with services().database.write() as session:
        yield session, session.get_one(Study, g.member.study_id)


_REMOVED = Message("error.removed", "That is not in the study. It may have been removed.")
_GONE: dict[type, Message] = {
    Upload: Message(
        "error.upload_gone",
        "That upload has been discarded, or has expired. The Import page lists what was imported, "
        "and takes the file again.",
    )
}


def owned(session: Session, table: type[Row], row_id: int) -> Row:
    """The row that a path names. One of another study does not exist."""
    row = session.get(table, row_id) if row_id < 2**31 else None
    if row is None or row.study_id != g.member.study_id:
        abort(404, _GONE.get(table, _REMOVED))
    return row

"""The audit trail."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from annotation.db.actions import COMMAND_LINE as COMMAND_LINE
from annotation.db.tables import Event
from learners.messages import Message


def record(
    session: Session, study_id: int, actor: str, action: Message, detail: Message | None = None
) -> None:
    """`detail` names a patient by pseudonym only, and never quotes a note."""
    session.add(Event(study_id=study_id, actor=actor, action=action, detail=detail or ""))


def trail(session: Session, study_id: int, limit: int, offset: int = 0) -> list[Event]:
    query = select(Event).filter_by(study_id=study_id).order_by(Event.id.desc())
    return list(session.scalars(query.limit(limit).offset(offset)))

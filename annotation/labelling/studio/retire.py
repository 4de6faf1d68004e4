"""Seats that no longer fit their study, or whose projects must go."""

from typing import Literal

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from annotation.db.tables import Member, Seat, Study


def retire_seats(session: Session, study: Study, state: Literal["stale", "gone"]) -> None:
    """Open screens move to new seats. `stale` also has the server delete the old ones' projects."""
    members = select(Member.id).filter_by(study_id=study.id)
    seats = update(Seat).where(Seat.member_id.in_(members), Seat.state != "stale")
    session.execute(seats.values(state=state))


def stale_seats(session: Session) -> list[Seat]:
    return list(session.scalars(select(Seat).filter_by(state="stale")))


def mark_wiped(session: Session, seats: list[Seat]) -> None:
    session.execute(update(Seat).where(Seat.id.in_(s.id for s in seats)).values(state="gone"))

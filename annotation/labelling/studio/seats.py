"""A nurse's seat: her account in Label Studio, and the topics that her screen asks about."""

from sqlalchemy import select, update
from sqlalchemy.orm import Session, joinedload

from annotation.db.database import Database
from annotation.db.tables import Member, Seat, Study, new_key
from annotation.labelling.studio.client import SeatLost, Studio


def take_seat(database: Database, studio: Studio, member: Member) -> Seat:
    """Give the nurse's seat, made anew if she has none that Label Studio knows."""
    with database.read() as session:
        seat = session.scalar(
            select(Seat).filter_by(member_id=member.id).order_by(Seat.id.desc()).limit(1)
        )
    if seat is not None and is_current(seat, member.study):
        try:
            studio.get(seat.cookie, "api/current-user/whoami")
        except SeatLost:
            pass
        else:
            return seat
    key = new_key()
    cookie = studio.create_account(key)
    seat = Seat(member_id=member.id, key=key, cookie=cookie, topics=list(member.study.topic_keys))
    with database.write() as session:
        session.add(seat)
    return seat


def is_current(seat: Seat, study: Study) -> bool:
    """Tell whether a seat's screen may go on without a reload.

    One that was being made while the topics changed is live, but asks the old question.
    """
    return seat.state == "live" and tuple(seat.topics) == study.topic_keys


def find_seat(session: Session, key: str) -> Seat | None:
    """Find a seat by its key. An old one is found too, since its page may still send an answer."""
    query = select(Seat).filter_by(key=key)
    return session.scalar(query.options(joinedload(Seat.member).joinedload(Member.study)))


def retire_seats(session: Session, study: Study) -> None:
    """Make the study's open screens reload, and take new seats."""
    members = select(Member.id).filter_by(study_id=study.id)
    session.execute(update(Seat).where(Seat.member_id.in_(members)).values(state="gone"))

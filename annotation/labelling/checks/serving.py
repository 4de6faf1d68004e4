"""Which drawn note a nurse checks next."""

from sqlalchemy import Select, exists, func, select, update
from sqlalchemy.orm import Session

from annotation.db.tables import CheckDraw, DrawnNote, Member, Offer, Stratum, now


def _unread(study_id: int) -> Select[int]:
    """Select the ids of the notes that want a reader, in the draws that are not paused."""
    return (
        select(DrawnNote.note_id)
        .join(Stratum)
        .join(CheckDraw)
        .where(DrawnNote.study_id == study_id, DrawnNote.lacking > 0, ~CheckDraw.is_paused)
    )


def readings_wanted(session: Session, study_id: int) -> dict[int, int]:
    """Give the number of readers that each of those notes lacks, by its id."""
    return dict(session.execute(_unread(study_id).add_columns(DrawnNote.lacking)).all())


def count_readings_wanted(session: Session, study_id: int) -> int:
    lacking = _unread(study_id).add_columns(DrawnNote.lacking).distinct().subquery()
    return session.scalar(select(func.sum(lacking.c.lacking))) or 0


def _with_a_place(member: Member) -> Select[int]:
    held = select(func.count()).where(
        Offer.note_id == DrawnNote.note_id,
        Offer.member_id != member.id,
        Offer.state == "open",
        Offer.held_until > now(),
    )
    return _unread(member.study_id).where(held.scalar_subquery() < DrawnNote.lacking)


def next_note(session: Session, member: Member) -> int | None:
    """Find the first drawn note that has a place for a nurse, and that she has not had."""
    had = exists().where(Offer.note_id == DrawnNote.note_id, Offer.member_id == member.id)
    return session.scalar(_with_a_place(member).where(~had).order_by(DrawnNote.id).limit(1))


def has_place(session: Session, offer: Offer) -> bool:
    """Tell whether a note that waits for a nurse still has a place for her."""
    place = _with_a_place(offer.member).where(DrawnNote.note_id == offer.note_id)
    return session.scalar(place.limit(1)) is not None


def readers_lacking(session: Session, offer: Offer) -> int:
    return session.scalar(select(DrawnNote.lacking).filter_by(note_id=offer.note_id).limit(1)) or 0


def count_reader(session: Session, offer: Offer) -> None:
    rows = update(DrawnNote).where(DrawnNote.note_id == offer.note_id, DrawnNote.lacking > 0)
    session.execute(rows.values(lacking=DrawnNote.lacking - 1))

"""Which drawn note a nurse checks next."""

from sqlalchemy import Select, case, exists, func, select, update
from sqlalchemy.orm import Session

from annotation.batches import batches
from annotation.db.statements import NOW, built_once
from annotation.db.tables import Check, CheckDraw, DrawnNote, Member, Note, Offer, Stratum, Study
from annotation.labelling.follow_ups import lacks_a_topic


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


@built_once
def _with_a_place(study_id: int, member_id: int) -> Select[int]:
    held = (
        select(func.count())
        .select_from(Offer)
        .correlate(DrawnNote)
        .where(
            Offer.note_id == DrawnNote.note_id,
            Offer.member_id != member_id,
            Offer.state == "open",
            Offer.held_until > NOW,
        )
    )
    return _unread(study_id).where(held.scalar_subquery() < DrawnNote.lacking)


def next_note(session: Session, member: Member) -> int | None:
    """Find the first drawn note that has a place for a nurse, and that she has not had."""
    return session.scalar(_first_new(member.study_id, member.id))


@built_once
def _first_new(study_id: int, member_id: int) -> Select[int]:
    had = exists().where(Offer.note_id == DrawnNote.note_id, Offer.member_id == member_id)
    return _with_a_place(study_id, member_id).where(~had).order_by(DrawnNote.id).limit(1)


def has_place(session: Session, offer: Offer) -> bool:
    """Tell whether a note that waits for a nurse still has a place for her."""
    notes = _with_a_place(offer.member.study_id, offer.member_id)
    return session.scalar(notes.where(DrawnNote.note_id == offer.note_id).limit(1)) is not None


def readers_lacking(session: Session, offer: Offer) -> int:
    return session.scalar(select(func.max(DrawnNote.lacking)).filter_by(note_id=offer.note_id)) or 0


def count_reader(session: Session, offer: Offer) -> None:
    rows = update(DrawnNote).where(DrawnNote.note_id == offer.note_id, DrawnNote.lacking > 0)
    session.execute(rows.values(lacking=DrawnNote.lacking - 1))


def ask_again(session: Session, study: Study, draw_id: int | None = None) -> None:
    """Have whole patients' notes that were read before a topic was added read again for it.

    Otherwise only the patients with none of those would count, and they are the short stays.
    This covers a new draw's patients or, with no `draw_id`, all who still have an unread note.
    """
    whole = select(DrawnNote.id).join(Stratum).join(CheckDraw)
    whole = whole.where(DrawnNote.study_id == study.id, CheckDraw.whole_patients)
    current = exists().where(Check.note_id == DrawnNote.note_id, Check.replaced_at.is_(None))
    if draw_id is None:
        of_patients = whole.join(Note, Note.id == DrawnNote.note_id)
        unfinished = of_patients.with_only_columns(Note.patient_id).where(~current)
        rows = of_patients.where(Note.patient_id.in_(unfinished.correlate(None)))
    else:
        rows = whole.where(CheckDraw.id == draw_id)
    complete = current.where(~lacks_a_topic(len(study.topics), Check))
    ids = session.scalars(rows.where(current, ~complete)).all()
    lacking = case((DrawnNote.lacking == 0, 1), else_=DrawnNote.lacking)
    for batch in batches(ids):
        again = update(DrawnNote).where(DrawnNote.id.in_(batch))
        session.execute(again.values(is_asked_again=True, lacking=lacking))


def _own_to_read_again(topics: int, member_id: int, notes: Select[int]) -> Select[Offer]:
    hers = (Check.note_id == Offer.note_id) & (Check.member_id == Offer.member_id)
    return (
        select(Offer)
        .join(Check, hers)
        .where(Offer.member_id == member_id, Offer.state == "answered")
        .where(lacks_a_topic(topics, Check))
        .where(Offer.note_id.in_(notes.where(DrawnNote.is_asked_again).correlate(None)))
    )


def own_notes_again(session: Session, study: Study, member: Member, count: int) -> list[Offer]:
    """Give the next of the notes that a nurse has checked, and is to read for a new topic."""
    return list(session.scalars(_first_again(study.id, len(study.topics), member.id, count)))


@built_once
def _first_again(study_id: int, topics: int, member_id: int, count: int) -> Select[Offer]:
    offers = _own_to_read_again(topics, member_id, _with_a_place(study_id, member_id))
    return offers.order_by(Offer.id).limit(count)


def is_asked_again(session: Session, study: Study, offer: Offer) -> bool:
    """Tell whether a nurse's check of this note awaits her answer about a new topic."""
    wanted = select(DrawnNote.note_id).filter_by(note_id=offer.note_id).where(DrawnNote.lacking > 0)
    again = _own_to_read_again(len(study.topics), offer.member_id, wanted)
    return session.scalar(again) is not None

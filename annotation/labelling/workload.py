"""How far a nurse's own share of the work has come. It tells her nothing of the others' work."""

import math
from typing import Literal, NamedTuple

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from annotation.db.tables import Answer, Check, Member, Offer, Phrase, Study
from annotation.kinds import Split
from annotation.labelling.answers import count_given
from annotation.labelling.checks.sample import count_checks
from annotation.labelling.checks.serving import count_readings_wanted, next_note
from annotation.labelling.follow_ups import count_own_follow_ups, own_follow_ups
from annotation.labelling.queue import TRAINING_PER_TEST
from annotation.labelling.ranks import answers_wanted


class Share(NamedTuple):
    done: int
    total: int | None
    """Her even part of what is planned. She may go past it. None if nothing is planned."""
    of: Literal["phrases", "notes", "follow_ups"]
    """What both count."""


def own_share(session: Session, member: Member) -> Share:
    """Measure her share of the kind of work that waits for her."""
    study = session.get_one(Study, member.study_id)
    present = (Member.study_id == study.id, Member.role == "nurse", Member.user_id.is_not(None))
    nurses = session.scalars(select(func.count()).where(*present)).one()
    waiting = select(Offer).filter_by(member_id=member.id, state="open").order_by(Offer.id)
    offer = session.scalar(waiting.limit(1))
    if offer is None and own_follow_ups(session, study, member, 1):
        return Share(*count_own_follow_ups(session, study, member), "follow_ups")
    if offer.is_check if offer else next_note(session, member):
        done = count_given(session, member, Check)
        readings = count_checks(session, study) + count_readings_wanted(session, study.id)
        return Share(done, max(math.ceil(readings / max(nurses, 1)), done + 1), "notes")
    sides: dict[Split, int] = {"test": 1, "train": TRAINING_PER_TEST}
    total = 0.0
    for side, per_test in sides.items():
        usable = select(Phrase.id).filter_by(study_id=study.id, split=side, is_repeat=False)
        planned = usable.limit(per_test * study.test_size).subquery()
        phrases = session.scalars(select(func.count()).select_from(planned)).one()
        total += phrases * answers_wanted(study, side) / max(nurses, answers_wanted(study, side))
    return Share(count_given(session, member, Answer), math.ceil(total) or None, "phrases")

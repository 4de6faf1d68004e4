"""A nurse's marks that she was unsure, with her words to the lead."""

import unicodedata
from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from annotation.db.tables import Member, Offer, Study, Unsure
from annotation.privacy.masking import mask
from learners.errors import WardrankError

LONGEST_REMARK = 300


@dataclass(frozen=True)
class Marked:
    """It has none of her ticks, so a lead can read it while others have yet to answer."""

    offer: Offer
    nurse: str
    words: str


def mark_unsure(session: Session, offer: Offer, words: str | None) -> None:
    """Mark an offer as unsure, with or without words. None takes the mark off."""
    if words is None:
        offer.unsure = None
        return
    printable = (" " if unicodedata.category(c) in ("Cc", "Cs") else c for c in words)
    words = " ".join(unicodedata.normalize("NFC", "".join(printable)).split())
    if len(words) > LONGEST_REMARK:
        raise WardrankError(
            "unsure.too_long", "Write at most {most:,} characters.", most=LONGEST_REMARK
        )
    study = session.get_one(Study, offer.member.study_id)
    offer.unsure = offer.unsure or Unsure()
    offer.unsure.words, _ = mask(words, study.masked_names)


def unsure_marks(session: Session, study: Study, limit: int, offset: int = 0) -> list[Marked]:
    """List a study's marks, the latest first."""
    marks = select(Offer, Member.name, Unsure.words).join_from(Unsure, Offer).join(Member)
    marks = marks.where(Member.study_id == study.id).order_by(Unsure.id.desc())
    return [Marked(*row) for row in session.execute(marks.limit(limit).offset(offset))]

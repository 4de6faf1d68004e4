"""A study's phrases as the ranker sees them."""

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from annotation.tables import Note, Phrase, Study
from learners.ranking import Passage


def stored_passages(
    session: Session, study: Study, *conditions: ColumnElement[bool]
) -> dict[int, Passage]:
    """The phrases that meet the conditions, by id and in its order."""
    rows = session.execute(
        select(Phrase.id, Phrase.text, Note.key)
        .outerjoin(Note, Phrase.note_id == Note.id)
        .where(Phrase.study_id == study.id, *conditions)
        .order_by(Phrase.id)
    )
    return {phrase: Passage(text, note=note or "") for phrase, text, note in rows}

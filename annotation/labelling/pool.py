"""Drawing at random from the phrases that nobody has been given."""

import math
from string import punctuation, whitespace

from sqlalchemy import ColumnElement, Select, Subquery, exists, func, literal, select, union_all
from sqlalchemy.orm import Session

from annotation.db.statements import built_once
from annotation.db.tables import Import, Note, Phrase, Study
from annotation.kinds import Split
from learners.splitting.characters import MASK

# As an equality, so that the pool's index takes it.
_UNASKED = Phrase.opened_at.is_(None) & (Phrase.is_repeat == literal(False))
# After an import has moved a note to the other side, its phrases take a moment to follow.
_IN_POOL: ColumnElement[bool] = _UNASKED & ~exists().where(
    Note.id == Phrase.note_id, Note.split != Phrase.split
)

READABLE: ColumnElement[bool] = ~Phrase.text.contains(MASK) | (
    func.ltrim(Phrase.text, f"{MASK}{punctuation}{whitespace}\xa0–—’“”•…") != ""
)
"""A phrase that guesses hid wholly after it was handed out waits until a word is restored."""


def lowest_lot(session: Session, study: Study, split: Split) -> Phrase | None:
    """The next phrase of one side: the lowest among each import's lowest."""
    return session.scalar(_lowest(study.id, split))


@built_once
def _lowest(study_id: int, split: Split) -> Select[Phrase]:
    imports = _imports(study_id)
    lowest = (
        select(Phrase.id)
        .where(Phrase.study_id == study_id, Phrase.split == split, _IN_POOL)
        .where(Phrase.import_id == imports.c.id)
        .order_by(Phrase.lot)
        .limit(1)
        .correlate(imports)
    )
    firsts = select(lowest.scalar_subquery()).select_from(imports)
    return select(Phrase).where(Phrase.id.in_(firsts)).order_by(Phrase.lot).limit(1)


def from_pool(session: Session, phrase_id: int, split: Split) -> Phrase | None:
    """That phrase, if it is still in that side's pool."""
    return session.scalar(select(Phrase).filter_by(id=phrase_id, split=split).where(_IN_POOL))


def lowest_lots(session: Session, study: Study, split: Split, count: int) -> list[float]:
    """Those of one side's next phrases."""
    side = select(Phrase.lot).filter_by(study_id=study.id, split=split).where(_IN_POOL)
    return sorted(
        lot
        for one in session.scalars(select(_imports(study.id))).all()
        for lot in session.scalars(side.filter_by(import_id=one).order_by(Phrase.lot).limit(count))
    )[:count]


def lowest_lot_above(session: Session, study: Study, import_id: int, lot: float) -> float:
    """Find the next lot among one import's test phrases, or infinity if none is left."""
    side = select(Phrase.lot).filter_by(study_id=study.id, split="test", import_id=import_id)
    left = side.where(_IN_POOL, Phrase.lot > float(lot)).order_by(Phrase.lot).limit(1)
    return session.scalar(left) or math.inf


def count_pool(session: Session, study: Study, split: Split, most: int) -> int:
    """How many phrases one side has left. Counting stops at `most`."""
    side = select(Phrase.id).filter_by(study_id=study.id, split=split).where(_UNASKED)
    return session.scalars(select(func.count()).select_from(side.limit(most).subquery())).one()


def _imports(study_id: int) -> Subquery:
    shown = Import.state.in_(["settling", "published"])
    return union_all(
        select(literal(0).label("id")), select(Import.id).where(Import.study_id == study_id, shown)
    ).subquery()

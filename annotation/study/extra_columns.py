"""The extra columns, such as the ward, that were kept with a study's notes.

Under pseudonyms a value leaves only once a lead has seen it, and approved it for its column.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import ColumnElement, exists, func, select, update
from sqlalchemy.orm import Session

from annotation.batches import batches
from annotation.db import audit
from annotation.db.actions import Action
from annotation.db.short_transactions import Turns
from annotation.db.tables import KeptCell, Note, Study
from annotation.study.derived import restart_release
from learners.errors import WardrankError
from learners.messages import Message, verbatim

MOST_TO_APPROVE = 500
"""Of one column's values. Nobody reads more, and so many are likely to be ids."""


class Column(NamedTuple):
    name: str
    approved: list[str]
    waiting: list[str] | None
    """The values that are not approved. None if they are too many to look through."""


def kept_names(session: Session, study: Study) -> list[str]:
    """List the columns in the order in which they first came."""
    names = select(KeptCell.name).filter_by(study_id=study.id).group_by(KeptCell.name)
    return list(session.scalars(names.order_by(func.min(KeptCell.id))))


def kept_values(session: Session, study: Study, most: int) -> dict[str, list[str]]:
    """Give each column's first values, in alphabetical order."""
    values = select(KeptCell.value).filter_by(study_id=study.id).distinct().order_by(KeptCell.value)
    return {
        name: list(session.scalars(values.filter_by(name=name).limit(most)))
        for name in kept_names(session, study)
    }


def extra_columns(session: Session, study: Study) -> list[Column]:
    """List each column with its values, in alphabetical order."""
    columns = []
    for name in kept_names(session, study):
        values = select(KeptCell.value).filter_by(study_id=study.id, name=name).distinct()
        values = values.order_by(KeptCell.value)
        approved = list(session.scalars(values.where(KeptCell.is_approved)))
        first = session.scalars(values.limit(len(approved) + MOST_TO_APPROVE + 1))
        waiting = sorted(set(first).difference(approved))
        columns.append(Column(name, approved, waiting if len(waiting) <= MOST_TO_APPROVE else None))
    return columns


def has_unapproved(session: Session, study: Study, name: str) -> bool:
    """Tell whether any of a column's values would stay behind under pseudonyms."""
    cells = select(KeptCell.id).filter_by(study_id=study.id, name=name, is_approved=False)
    return session.scalar(cells.limit(1)) is not None


def approve(turns: Turns, study: Study, name: str, seen: Collection[str], actor: str) -> None:
    """Let the values that a lead was shown leave. Any that has come since still waits."""
    with turns.read() as session:
        cells = _cells(session, study, name, KeptCell.value.in_(seen))
    detail = Message("kept.approved", "{name}. Values: {count:,}", name=name, count=len(seen))
    with turns.write() as session:
        audit.record(session, study.id, actor, Action.APPROVED_AN_EXTRA_COLUMN, detail)
    _mark(turns, cells, is_approved=True)


def withhold(turns: Turns, study: Study, name: str, actor: str) -> None:
    """Keep a column out of what leaves under pseudonyms from now on."""
    with turns.read() as session:
        cells = _cells(session, study, name, KeptCell.is_approved.is_(True))
    _mark(turns, cells, is_approved=False)
    with turns.write() as session:
        restart_release(session, study)
        audit.record(session, study.id, actor, Action.WITHHELD_AN_EXTRA_COLUMN, verbatim(name))


def _cells(session: Session, study: Study, name: str, which: ColumnElement[bool]) -> Sequence[int]:
    column = select(KeptCell.id).filter_by(study_id=study.id, name=name)
    if session.scalar(column.limit(1)) is None:
        raise WardrankError("kept.unknown", "The study has no extra column '{name}'.", name=name)
    return session.scalars(column.where(which)).all()


def _mark(turns: Turns, cells: Sequence[int], *, is_approved: bool) -> None:
    def mark(session: Session, some: Sequence[int]) -> None:
        for batch in batches(some):
            change = update(KeptCell).where(KeptCell.id.in_(batch)).values(is_approved=is_approved)
            session.execute(change)

    turns.each(cells, mark)


def kept_by_note(session: Session, patient_id: int) -> dict[str, dict[str, str]]:
    """Give the values of one patient's notes, by each note's own id."""
    values = select(Note.key, KeptCell.name, KeptCell.value).join_from(Note, KeptCell)
    cells: dict[str, dict[str, str]] = defaultdict(dict)
    for note, name, value in session.execute(
        values.where(Note.patient_id == patient_id).order_by(KeptCell.id)
    ):
        cells[note][name] = value
    return cells


def having(values: Mapping[str, str]) -> list[ColumnElement[bool]]:
    """Give the conditions that a note has all of these values."""
    return [
        exists(
            select(KeptCell.id).filter_by(name=name, value=value).where(KeptCell.note_id == Note.id)
        )
        for name, value in values.items()
    ]

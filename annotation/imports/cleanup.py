"""Cleaning up after an import has been published, refused, killed or undone."""

from array import array
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from sqlalchemy import delete, exists, func, select, update
from sqlalchemy.orm import Session

from annotation.db.short_transactions import Turns
from annotation.db.tables import (
    Answer,
    Change,
    Diagnosis,
    Import,
    KeptCell,
    Member,
    Note,
    Original,
    Patient,
    Phrase,
    Removal,
    Study,
    Upload,
)
from annotation.db.visibility import including_unpublished, refresh_hidden_imports
from annotation.imports.notes.cutting import cut_notes
from annotation.imports.notes.repeats import review_repeats
from annotation.labelling.sides import SIDE_OF_NOTE, follow_notes

UNFINISHED = ("writing", "settling", "withdrawn")
_IS_PREVIEWED = exists().where(Upload.staged_id == Import.id)


def corpus_lease(study_id: int) -> str:
    """Name the lease that is held by whoever imports into a study, or finishes a removal in it."""
    return f"corpus-{study_id}"


def studies_to_clean_up(session: Session) -> list[int]:
    """List the studies with an unfinished import, also a running one. The lease tells which."""
    unfinished = select(Import.study_id).where(Import.state.in_(UNFINISHED), ~_IS_PREVIEWED)
    # A removal that has failed has its own time for trying again.
    failing = select(Removal.study_id).where(Removal.failed_at.is_not(None))
    return list(session.scalars(unfinished.where(Import.study_id.not_in(failing)).distinct()))


def clean_up_imports(turns: Turns, study_id: int, *, spare_previews: bool = False) -> None:
    """Settle or purge unfinished imports. Hold the lease, so that none of them is running."""
    with turns.read() as session:
        study = session.get_one(Study, study_id)
        unfinished = session.execute(
            select(Import.id, Import.state, Import.notes, _IS_PREVIEWED)
            .where(Import.study_id == study_id, Import.state.in_(UNFINISHED))
            .order_by(Import.id.desc())
        ).all()
    for import_id, state, notes, is_previewed in unfinished:
        if state == "settling":
            _settle(turns, study, import_id)
        elif not is_previewed:
            _purge(turns, study, import_id, notes)
        elif not spare_previews:
            # First, or a purge that is killed would leave half a file to be published.
            with turns.write() as session:
                waiting = update(Upload).filter_by(staged_id=import_id)
                session.execute(waiting.values(staged_id=None, staged=None))
            _purge(turns, study, import_id, notes)


def _settle(turns: Turns, study: Study, import_id: int) -> None:
    """Put the pool's phrases on the side of their notes, and see which of them now repeat."""
    astray = select(Phrase.id).where(Phrase.study_id == study.id, Phrase.split != SIDE_OF_NOTE)
    with turns.read() as session:
        phrases = array("q", session.scalars(astray.order_by(Phrase.id)))

    turns.each(phrases, lambda session, some: follow_notes(session, Phrase.id.in_(some)))
    review_repeats(turns, study)
    with turns.write() as session:
        settled = update(Import).filter_by(id=import_id, state="settling")
        session.execute(settled.values(state="published"))
        session.get_one(Study, study.id).changed(Change.PHRASES_REWORKED)


def _purge(turns: Turns, study: Study, import_id: int, notes: list[int]) -> None:
    for table in (Original, Answer, Diagnosis, KeptCell, Phrase, Note, Member, Patient):
        added = select(table.id).filter_by(import_id=import_id).order_by(table.id)
        with turns.read() as session, including_unpublished(session):
            ids = array("q", session.scalars(added.execution_options(yield_per=10_000)))
        turns.delete(table, ids)
    gaps = cut_again(turns, study, notes) if notes else 0
    with turns.write() as session:
        session.execute(delete(Import).filter_by(id=import_id))
        refresh_hidden_imports(session)
        if gaps:
            session.get_one(Study, study.id).changed(Change.PHRASES_REWORKED)


def cut_again(turns: Turns, study: Study, notes: list[int]) -> int:
    while True:
        with suppress(_TextRemoved):
            return cut_notes(
                _UntilRemoval(turns, study), study, notes, {}, {}, lambda *_: None
            ).phrases


class _TextRemoved(Exception):
    """The notes must be read again."""


class _UntilRemoval(Turns):
    """Turns that store nothing that was read before a lead masked or removed text."""

    def __init__(self, turns: Turns, study: Study) -> None:
        super().__init__(turns._target)
        self._latest = select(func.max(Removal.id)).where(Removal.study_id == study.id)
        with self.read() as session:
            self._known = session.scalar(self._latest)

    @contextmanager
    def write(self) -> Iterator[Session]:
        with super().write() as session:
            if session.scalar(self._latest) != self._known:
                raise _TextRemoved
            yield session

"""What an import leaves for the turn that publishes it. It is data, so it can await a lead."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from datetime import datetime
from importlib.metadata import version
from typing import Any

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from annotation.db.actions import Action
from annotation.db.tables import Event, Import, Note, Patient, Phrase, Study
from annotation.kinds import Split
from annotation.labelling.sides import put_on_sides


class Overtaken(Exception):
    """The study has changed in a way that the import must be worked out again for."""


class LastStep(ABC):
    """A change to rows that were there before. Each kind is a dataclass of plain values."""

    @abstractmethod
    def take(self, session: Session, study: Study, record: Import) -> None:
        """Make the change, or raise `Overtaken` if nurses have contradicted it meanwhile."""


@dataclass(repr=False)
class LastTurn:
    basis: list[int | str | None]
    """The `basis_of` the import when it began."""
    steps: list[LastStep] = field(default_factory=list)
    filled: list[int] = field(default_factory=list)
    """The notes that were known from labels alone, and get their text."""
    file_name: str = ""
    must_settle: bool = False
    """Whether it moves older notes, or answers phrases whose copies nurses then need not."""
    is_empty: bool = True

    def stored(self) -> dict[str, Any]:
        """Give it as JSON, for `restored`."""
        from pydantic import TypeAdapter

        steps = [(type(s).__name__, TypeAdapter(type(s)).dump_json(s).decode()) for s in self.steps]
        return vars(self) | {"steps": steps}

    @staticmethod
    def restored(stored: dict[str, Any]) -> "LastTurn":
        from pydantic import TypeAdapter

        kinds = {kind.__name__: kind for kind in LastStep.__subclasses__()}
        steps = [TypeAdapter(kinds[name]).validate_json(step) for name, step in stored["steps"]]
        return replace(LastTurn(**stored), steps=steps)


def basis_of(session: Session, record: Import) -> list[int | str | None]:
    """Give a mark that changes with anything that could make an import come out otherwise.

    Whatever a lead does leaves a line in the audit trail, so nothing has to be listed here.
    Nurses leave none: their answers count for labels, and each `LastStep` looks for the rest.
    """
    study = session.get_one(Study, record.study_id)
    deeds = (Event.study_id == study.id, Event.action.not_in([Action.SIGNED_IN, Action.SIGNED_OUT]))
    return [
        version("wardrank"),
        session.scalar(select(func.max(Event.id)).where(*deeds)),
        study.phrases_revision,
        study.patients_revision,
        study.revision if record.table == "labels" else None,
    ]


@dataclass(frozen=True)
class MoveOlder(LastStep):
    """Puts the patients and notes that were there before on their new sides."""

    began: datetime
    patients: dict[int, Split | None]
    notes: dict[int, Split]
    placed: list[list[Any]]
    moved: list[list[Any]]

    def take(self, session: Session, study: Study, record: Import) -> None:
        drawn = select(Phrase.note_id).where(
            Phrase.study_id == study.id,
            Phrase.split.in_(["train", "test"]),
            Phrase.opened_at >= self.began,
            Phrase.import_id != record.id,
        )
        if self.notes and not self.notes.keys().isdisjoint(session.scalars(drawn)):
            raise Overtaken
        put_on_sides(session, Patient, sorted(self.patients), self.patients)
        put_on_sides(session, Note, sorted(self.notes), self.notes)
        record.placed, record.moved = self.placed, self.moved

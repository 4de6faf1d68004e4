"""An import's rows are written in short turns, hidden, and then published at once.

New rows carry the import's id, which hides them. Changes to rows that were there before wait for
the last turn, which also checks that nurses have done nothing meanwhile that contradicts them.
A preview stops before that turn, which can be taken later if the study is still as it was.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, Literal, TypeVar

from sqlalchemy import select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from annotation.batches import batches
from annotation.db import audit
from annotation.db.actions import Action
from annotation.db.database import Database
from annotation.db.short_transactions import Turns
from annotation.db.tables import Base, Import, Note, Patient, Study, Upload, now
from annotation.db.visibility import including_unpublished, refresh_hidden_imports
from annotation.files.formats.mistakes import AT_ONCE
from annotation.imports.cleanup import clean_up_imports, corpus_lease
from annotation.imports.last_turn import LastTurn, MoveOlder, Overtaken, basis_of
from annotation.imports.mask_new_ids import Mentions
from annotation.labelling.sides import Moves, placed_patients, put_on_sides
from annotation.privacy.masking import mask
from learners.errors import WardrankError
from learners.messages import Message

Result = TypeVar("Result")
Target = Database | Session
"""With a session, the whole import is a part of its transaction."""
Table = Literal["notes", "labels", "diagnoses", "MIMIC-III"]

ATTEMPTS = 3


class Staging(Turns):
    """Turns that see one import's rows, and what that import has left for its last turn."""

    def __init__(self, target: Target, study: Study, record: Import, last_turn: LastTurn) -> None:
        super().__init__(target)
        self.study, self.record, self.id, self.last_turn = study, record, record.id, last_turn
        self.mistakes = AT_ONCE
        """Where a check notes what is wrong with a row, so that the others are checked too."""

    @staticmethod
    def begin(target: Target, study_id: int, table: Table, actor: str) -> "Staging":
        with Turns(target).write() as session:
            study = session.get_one(Study, study_id)
            session.add(
                record := Import(study_id=study_id, actor=actor, table=table, state="writing")
            )
            refresh_hidden_imports(session)
            return Staging(target, study, record, LastTurn(basis_of(session, record)))

    @contextmanager
    def read(self) -> Iterator[Session]:
        with super().read() as session, including_unpublished(session, self.id):
            yield session

    @contextmanager
    def write(self) -> Iterator[Session]:
        with super().write() as session, including_unpublished(session, self.id):
            if session.connection().scalar(select(Import.state).filter_by(id=self.id)) != "writing":
                raise WardrankError(
                    "import.stopped",
                    "The import was stopped, because text was masked or removed in the study "
                    "meanwhile. Import the file again.",
                )
            yield session

    def insert(self, table: type[Base], rows: Sequence[dict[str, Any]]) -> None:
        self.last_turn.is_empty &= not rows
        super().insert(table, [{**row, "import_id": self.id} for row in rows])

    def move(self, moves: Moves, *, undoable: bool = True) -> None:
        """Put the import's own patients and notes on their sides now, and the others at the end.

        If the moves are `undoable`, undoing the import takes them back.
        """
        with self.read() as session:
            patients = self._own(session, Patient, moves.patients)
            notes = self._own(session, Note, moves.notes)
            places_anew = moves.placed.items() - placed_patients(session, self.study.id).items()
        self.last_turn.is_empty &= not places_anew
        self.each(
            patients, lambda session, some: put_on_sides(session, Patient, some, moves.patients)
        )
        self.each(notes, lambda session, some: put_on_sides(session, Note, some, moves.notes))
        older = MoveOlder(
            self.record.created_at,
            {patient: moves.patients[patient] for patient in moves.patients.keys() - patients},
            {note: moves.notes[note] for note in moves.notes.keys() - notes},
            [list(pair) for pair in moves.placed.items()],
            [list(move) for move in moves.older] if undoable else [],
        )
        self.last_turn.steps.insert(0, older)
        self.last_turn.is_empty &= not older.notes
        self.last_turn.must_settle |= bool(older.notes)

    @contextmanager
    def publishing(self, summary: Message, *, has_waited: bool = False) -> Iterator[Session]:
        """Take the last turn. What the caller writes in it is committed with the import."""
        mentions, left = Mentions(self, self.study, self.id), self.last_turn
        with self.write() as session:
            study, record = session.get_one(Study, self.study.id), session.get_one(Import, self.id)
            if has_waited and left.basis != basis_of(session, record):
                raise Overtaken
            try:
                for step in left.steps:
                    step.take(session, study, record)
                mentions.hide(session, study, record.actor)
                session.flush()
            except IntegrityError:
                raise Overtaken from None
            record.state = "settling" if left.must_settle else "published"
            record.summary, record.notes, record.created_at = summary, left.filled, now()
            record.file_name = mask(left.file_name, study.masked_names)[0]
            # A file may be named after its patient, so the trail holds the counts alone.
            action = Action.named(f"imported {record.table}")
            audit.record(session, study.id, record.actor, action, summary)
            if left.is_empty and not left.filled:
                session.delete(record)
            refresh_hidden_imports(session)
            yield session

    def leave_with(self, upload: Upload, remarks: list[Message]) -> None:
        """Keep the hidden rows for `publish_staged`, for as long as the upload names them."""
        upload.staged_id = self.id
        upload.staged = {"last_turn": self.last_turn.stored(), "remarks": remarks}

    def _own(
        self, session: Session, table: type[Patient | Note], ids: Mapping[int, object]
    ) -> list[int]:
        added = select(table.id).filter_by(import_id=self.id)
        return [
            unit
            for batch in batches(sorted(ids))
            for unit in session.scalars(added.where(table.id.in_(batch)))
        ]


def run_import(
    target: Target,
    study_id: int,
    table: Table,
    actor: str,
    work: Callable[[Staging], Result],
    summary: Callable[[Result], Message],
    when_published: Callable[[Session, Result], None] = lambda session, result: None,
) -> Result:
    """Import all or nothing, also when killed. A study takes one import at a time."""
    with _alone(target, study_id):
        for _ in range(ATTEMPTS):
            try:
                staging = Staging.begin(target, study_id, table, actor)
                result = work(staging)
                with staging.publishing(summary(result)) as session:
                    when_published(session, result)
                return result
            except Overtaken:
                continue
            finally:
                clean_up_imports(Turns(target), study_id)
    raise WardrankError(
        "import.overtaken",
        "Nurses kept being given phrases that this file is about. Pause the study, and try again.",
    )


@contextmanager
def unpublished_import(
    target: Target, study_id: int, table: Table, actor: str
) -> Iterator[Staging]:
    """Begin an import, whose rows are deleted at the end unless they are left with an upload."""
    with _alone(target, study_id):
        try:
            yield Staging.begin(target, study_id, table, actor)
        finally:
            clean_up_imports(Turns(target), study_id, spare_previews=True)


def publish_staged(
    database: Database, upload: Upload, when_published: Callable[[Session, list[Message]], None]
) -> bool:
    """Publish the rows that an upload's preview left. False if they have gone, or are outdated."""
    with database.wait_for_lease(corpus_lease(upload.study_id)):
        with database.read() as session:
            left = select(Import, Upload.staged).join(Upload, Upload.staged_id == Import.id)
            found = session.execute(left.where(Upload.id == upload.id)).first()
            record, staged = found or (None, None)
            if not (record and staged):
                return False
            # Another version's steps may not even be readable.
            if staged["last_turn"]["basis"] != basis_of(session, record):
                return False
            study = session.get_one(Study, upload.study_id)
        staging = Staging(database, study, record, LastTurn.restored(staged["last_turn"]))
        try:
            with staging.publishing(staged["remarks"][0], has_waited=True) as session:
                when_published(session, staged["remarks"])
        except Overtaken:
            return False
        clean_up_imports(Turns(database), upload.study_id)
        return True


def _alone(target: Target, study_id: int) -> AbstractContextManager[object]:
    return nullcontext() if isinstance(target, Session) else _leased(target, study_id)


@contextmanager
def _leased(database: Database, study_id: int) -> Iterator[None]:
    with database.wait_for_lease(corpus_lease(study_id)):
        # One that was killed or previewed has left rows with the ids that this one may bring.
        clean_up_imports(Turns(database), study_id)
        yield

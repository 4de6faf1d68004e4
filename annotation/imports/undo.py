"""Taking one of a study's imports back."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import ColumnElement, delete, exists, func, or_, select, update
from sqlalchemy.orm import Session

from annotation.batches import batches
from annotation.db import audit
from annotation.db.actions import Action
from annotation.db.tables import (
    Answer,
    Check,
    Import,
    Member,
    Note,
    Offer,
    Original,
    Phrase,
    Seat,
    Study,
    new_key,
)
from annotation.db.visibility import refresh_hidden_imports
from annotation.exports.snapshots.released import standing_snapshots
from annotation.files.formats.remarks import tallies
from annotation.imports.moved_patients import MovingBack, plan_moving_back
from annotation.imports.undo_dependencies import built_on, hand_over
from annotation.labelling.checks.draw import withdraw_notes
from annotation.labelling.sides import keep_a_test, move_at_once
from annotation.privacy.hiding import keep_doubtful
from learners.errors import WardrankError
from learners.messages import Message, joined, verbatim

TABLE_NAMES = {
    "notes": Message("import.of_notes", "notes"),
    "labels": Message("import.of_labels", "labels"),
    "diagnoses": Message("import.of_diagnoses", "diagnoses"),
    "MIMIC-III": verbatim("MIMIC-III"),
}
_SHOWN = Import.state.in_(["settling", "published"])
_GIVEN_HERE = Answer.import_id == 0


@dataclass(frozen=True)
class Undoing:
    """What would go with an import, besides what it brought."""

    record: Import
    answers: dict[str, int]
    """Those that were given here on its phrases, practice answers and checks too, by nurse."""
    snapshots: list[str]
    later: list[Import]
    first: list[Import]
    """Those of the later imports that must be undone before it, in this order."""
    moving_back: MovingBack

    def obstacle(self) -> Message:
        first, *others = (
            Message(
                "undo.import",
                "import {number} ({table})",
                number=one.id,
                table=TABLE_NAMES[one.table],
            )
            for one in self.first
        )
        order = [first, *(Message("undo.then", "then {other}", other=other) for other in others)]
        return Message(
            "undo.obstacle",
            "Later imports build on its notes or phrases. First undo {imports}.",
            imports=order,
        )

    def losses(self) -> Message:
        said = [
            Message(
                "undo.lost_answers",
                "These answers were given on its phrases, and go with it: {nurses}.",
                nurses=tallies(self.answers.items()),
            )
            if self.answers
            else Message("undo.no_lost_answers", "No answer that was given here goes with it.")
        ]
        if self.snapshots:
            said.append(
                Message(
                    "undo.lost_snapshots",
                    "These snapshots hold it, and are withdrawn: {names}.",
                    names=self.snapshots,
                )
            )
        return joined(said)

    def rest(self) -> Message:
        """Say what becomes of the patients that it moved, and of the later imports."""
        later = Message(
            "undo.later_stay",
            "Later imports stay, with their patients. If a later file repeated some of its rows, "
            "those go too: import that file again to get them back.",
        )
        return joined([*self.moving_back.remarks, later if self.later else ""])


def past_imports(
    session: Session, study: Study, limit: int | None = None, offset: int = 0
) -> list[Import]:
    """The latest first."""
    query = select(Import).where(Import.study_id == study.id, _SHOWN).order_by(Import.id.desc())
    return list(session.scalars(query.limit(limit).offset(offset)))


def describe(record: Import) -> str:
    when = f"{record.created_at:%Y-%m-%d %H:%M} UTC"
    what = f"{record.table} from {record.file_name}" if record.file_name else record.table
    return f"Import {record.id}, {when}, {what}. {record.summary}"


def plan_undoing(session: Session, study: Study, import_id: int | None = None) -> Undoing:
    """Of the latest import, unless one is named."""
    imports = past_imports(session, study)
    record = next((one for one in imports if import_id in (None, one.id)), None)
    if record is None:
        raise WardrankError(
            Message(
                "undo.no_import", "'{study}' has no import that can be undone.", study=study.name
            )
            if import_id is None
            else Message(
                "undo.no_such_import",
                "'{study}' has no import {number} that can be undone.",
                study=study.name,
                number=import_id,
            )
        )
    later = [other for other in imports if other.id > record.id]
    by_nurse = (
        select(Member.name, func.count())
        .join_from(Answer, Member)
        .where(Member.study_id == study.id, Answer.replaced_at.is_(None), _GIVEN_HERE)
        .group_by(Member.name)
    )
    practised = (
        select(Member.name, func.count())
        .join_from(Offer, Member)
        .join(Offer.phrase)
        .where(Member.study_id == study.id, Offer.practice_ticks.is_not(None))
        .group_by(Member.name)
    )
    checked = (
        select(Member.name, func.count())
        .join_from(Check, Member)
        .join(Note, Note.id == Check.note_id)
        .where(Member.study_id == study.id, Check.replaced_at.is_(None))
        .group_by(Member.name)
    )
    queries = [by_nurse.where(_is_on(record)), practised.where(_is_its(record))]
    queries.append(checked.where(Note.import_id == record.id))
    for batch in batches(record.notes):
        made = select(Phrase.id).where(_made_in(batch, record)).correlate(None)
        queries.append(by_nurse.where(Answer.phrase_id.in_(made)))
        queries.append(practised.where(Phrase.note_id.in_(batch), ~_is_its(record)))
        queries.append(checked.where(Note.id.in_(batch), Note.import_id != record.id))
    answers = sum(
        (Counter(dict(session.execute(query).all())) for query in queries), Counter[str]()
    )
    held = [s.name for s in standing_snapshots(session, study) if s.last_import >= record.id]
    first = built_on(session, record, later)
    moving_back = plan_moving_back(
        session, record, ~(_is_its(record) | _opened_by_it_alone(record))
    )
    return Undoing(record, dict(sorted(answers.items())), held, later, first, moving_back)


def withdraw_import(
    session: Session, study: Study, import_id: int, actor: str, answers: int | None = None
) -> Undoing:
    """Hide all that it brought, at once. The removal then deletes it, and cuts its notes again.

    `answers` is how many answers the lead was told that she would lose. If she was told none, and
    there are some now, nothing is undone.
    """
    plan = plan_undoing(session, study, import_id)
    record = plan.record
    if plan.first:
        raise WardrankError(plan.obstacle())
    # Its hidden rows may be of patients that this one has taken over.
    going = select(Import.id).filter_by(study_id=study.id, state="withdrawn")
    if session.scalar(going.where(Import.id < record.id).limit(1)):
        raise WardrankError(
            "undo.busy", "An earlier import is still being undone. Try again when that is done."
        )
    if answers == 0 and plan.answers:
        raise WardrankError(
            "undo.answered_since",
            "Nurses have answered since this page was shown. {losses}",
            losses=plan.losses(),
        )
    ours = select(Member.id).filter_by(study_id=study.id)
    keep_doubtful(session, Original.study_id == study.id)
    _adopt_phrases(session, study, record)
    session.execute(delete(Answer).where(Answer.member_id.in_(ours), _GIVEN_HERE, _is_on(record)))
    brought = exists().where(Phrase.id == Offer.phrase_id, Phrase.import_id == record.id)
    session.execute(delete(Offer).where(Offer.member_id.in_(ours), brought))
    its_notes = select(Note.id).filter_by(study_id=study.id, import_id=record.id)
    withdraw_notes(session, study, its_notes, record.notes)
    for batch in batches(record.notes):
        session.execute(
            update(Note)
            .where(Note.id.in_(batch))
            .values(text=None, shifts=[], written_at=None, position=0)
        )
        session.execute(delete(Original).where(Original.note_id.in_(batch)))
        # Without its note, a phrase cannot be shown.
        unshown = select(Phrase.id).where(Phrase.note_id.in_(batch))
        session.execute(delete(Offer).where(Offer.phrase_id.in_(unshown)))
    record.notes = _take_answers_back(session, record) if record.table == "labels" else []
    hand_over(session, record, plan.later)
    _release_members(session, record)
    record.state, record.file_name = "withdrawn", ""
    refresh_hidden_imports(session)
    move_at_once(session, plan.moving_back.moves)
    keep_a_test(session, study, actor)
    # An earlier release's summary is plain text.
    audit.record(
        session,
        study.id,
        actor,
        Action.named(f"undid an import of {record.table}"),
        joined([record.summary]),
    )
    return plan


def _is_on(record: Import) -> ColumnElement[bool]:
    return exists().where(Phrase.id == Answer.phrase_id, _is_its(record))


def _is_its(record: Import) -> ColumnElement[bool]:
    """Whether a phrase is one of the import's, or one that a lead made of them."""
    in_its_note = exists().where(Note.id == Phrase.note_id, Note.import_id == record.id)
    return or_(Phrase.import_id == record.id, in_its_note)


def _opened_by_it_alone(record: Import) -> ColumnElement[bool]:
    """Whether a phrase has the import's answers, and nobody else has answered or been given it."""
    answered = exists().where(Answer.phrase_id == Phrase.id)
    return (
        Phrase.id.in_(select(Answer.phrase_id).filter_by(import_id=record.id))
        & ~answered.where(Answer.import_id != record.id)
        & ~exists().where(Offer.phrase_id == Phrase.id)
        & (Phrase.use == "study")
    )


def _adopt_phrases(session: Session, study: Study, record: Import) -> None:
    """Those that were split or merged in its notes, or cut again in the notes that it filled."""
    adopt = update(Phrase).values(import_id=record.id).where(Phrase.import_id != record.id)
    its_note = exists().where(Note.id == Phrase.note_id, Note.import_id == record.id)
    opened = (Phrase.split.in_(["train", "test"]), Phrase.opened_at.is_not(None))
    session.execute(adopt.where(Phrase.study_id == study.id, *opened, its_note))
    for batch in batches(record.notes):
        session.execute(adopt.where(_made_in(batch, record)))


def _made_in(filled: Sequence[int], record: Import) -> ColumnElement[bool]:
    """Whether a phrase was made later, in one of these notes that the import gave their text."""
    labelled = exists().where(Answer.phrase_id == Phrase.id, Answer.imported).correlate(Phrase)
    return Phrase.note_id.in_(filled) & (Phrase.import_id != record.id) & ~labelled


def _take_answers_back(session: Session, record: Import) -> list[int]:
    """Returns the notes in which phrases go, and leave gaps."""
    labelled = Phrase.id.in_(select(Answer.phrase_id).filter_by(import_id=record.id))
    notes = session.scalars(select(Phrase.note_id).where(labelled).distinct()).all()
    others = (Answer.phrase_id == Phrase.id, Answer.import_id != record.id)
    left = select(func.count()).where(*others, Answer.replaced_at.is_(None)).scalar_subquery()
    older = update(Phrase).where(labelled, Phrase.import_id != record.id)
    # Its id and its place in the test set came from the file, so it is cut anew.
    session.execute(older.where(_opened_by_it_alone(record)).values(import_id=record.id))
    session.execute(older.values(answer_count=left))
    return sorted(filter(None, notes))


def _release_members(session: Session, record: Import) -> None:
    """An annotator who has since become a nurse here stays. The others' names are free again."""
    for member in session.scalars(select(Member).filter_by(import_id=record.id)).all():
        traces = (select(table.id).filter_by(member_id=member.id) for table in (Offer, Seat))
        answered = select(Answer.id).where(Answer.member_id == member.id, _GIVEN_HERE)
        if member.user_id or any(session.scalar(query.limit(1)) for query in (*traces, answered)):
            member.import_id = 0
        else:
            member.name = new_key()

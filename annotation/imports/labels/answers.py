"""Storing a label file's rows as answers, and what they change in the phrases that were there."""

import sys
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import bindparam, case, delete, exists, func, or_, select, update
from sqlalchemy.orm import Session, aliased

from annotation.batches import batches
from annotation.db.short_transactions import update_rows
from annotation.db.tables import (
    Answer,
    Candidate,
    Change,
    Import,
    Member,
    Note,
    Offer,
    Original,
    Phrase,
    Study,
    new_key,
    now,
)
from annotation.files.formats.mistakes import Mistakes
from annotation.files.labels import Label
from annotation.imports.ids import ids_by_key
from annotation.imports.labels.phrases import Answerable
from annotation.imports.last_turn import LastStep, Overtaken
from annotation.imports.staging import Staging
from annotation.kinds import Chosen, Plan
from annotation.labelling.ranks import Said
from annotation.people.members import members_of
from annotation.privacy.hiding import original_rows
from annotation.privacy.pseudonyms import SIMULATED
from annotation.study.derived import look_for_doubts_again
from learners.errors import WardrankError
from learners.messages import Message

_FIRST_LOT = 0.0
"""A labelled phrase takes a place in the test set ahead of all that are still to be drawn."""


class AnswerWriter:
    def __init__(self, staging: Staging, *, of_project: bool) -> None:
        self._staging, self._of_project = staging, of_project
        # A project is fetched whole each time, so one clash there would stop every later import.
        self.clashes = Mistakes(most=sys.maxsize) if of_project else staging.mistakes
        """What disagrees with a phrase or an answer of the study. A file is refused for it."""
        self.known = 0
        """How many of the answers the study had already."""
        with staging.read() as session:
            self._members = {_plain(m.name): m for m in members_of(session, staging.study)}
            latest = session.scalar(select(func.max(Answer.id))) or 0
        self.last_step = AddAnswers(_terms(staging.study), latest)
        self.guessed: Counter[str] = Counter()

    def add(self, phrases: Sequence[Answerable]) -> tuple[int, int]:
        """Add the answers that the study lacks. Counts the phrases that gain any, and them."""
        mistakes = self._staging.mistakes
        given = [(p, *named) for p in phrases for row in p.rows for named in row.labels.items()]
        labels = list(mistakes.map(lambda g: (g[0], self._annotator(*g[1:]), g[2]), given))
        with self._staging.read() as session:
            history = _history(session, [phrase.id for phrase in phrases if phrase.id])
        for phrase in phrases:
            phrase.answer_count += self.last_step.gains.get(phrase.id or 0, 0)
        study, new = self._staging.study, []
        for phrase, member, label in labels:
            with self.clashes if phrase.id else mistakes:
                earlier = history[phrase.id or phrase.key, member]
                # In a project, a choice that was added later seems to have been asked of everyone.
                if not _is_new(label, label.ticks if self._of_project else label.asked, earlier):
                    self.known += 1
                    continue
                _check_has_room(study, phrase, label)
                earlier.append(label)
                phrase.answer_count += 1
                new.append((phrase, member, label))
                if phrase.id:
                    self.last_step.gains[phrase.id] = self.last_step.gains.get(phrase.id, 0) + 1
                    self.last_step.origins[phrase.id] = phrase.chosen, _plan(study, phrase)
                    if weight := phrase.origin.given.sampling_weight:
                        self.last_step.weights[phrase.id] = weight
        self.last_step.keys |= {
            phrase.id: phrase.key for phrase in phrases if phrase.id and phrase.renamed
        }
        self._insert([phrase for phrase in phrases if phrase.id is None])
        self._staging.insert(Answer, [_answer(*each) for each in new])
        self.last_step.adds_answers |= bool(new)
        self.last_step.guesses_names = self.guessed["name"] > 0
        return len({phrase.id for phrase, _, _ in new}), len(new)

    def _annotator(self, name: str, label: Label) -> int:
        if name not in self._members:
            # Until it is published, a lead may give the name to someone else.
            member = Member(study_id=self._staging.study.id, name=new_key(), role="nurse")
            member.simulated, member.import_id = name.startswith(SIMULATED), self._staging.id
            with self._staging.write() as session:
                session.add(member)
            self._members[name], self.last_step.names[member.id] = member, label.annotator
        if (member := self._members[name]).role != "nurse":
            raise label.row.error(
                Message(
                    "labels.annotator_is_lead",
                    "the annotator has the name of the study's lead, who cannot answer. If this "
                    "is someone else, use another name.",
                )
                if member.role == "lead"
                else Message(
                    "labels.annotator_is_modeller",
                    "the annotator has the name of the study's modeller, who cannot answer. If "
                    "this is someone else, use another name.",
                )
            )
        return member.id

    def _insert(self, phrases: list[Answerable]) -> None:
        # A phrase that gives way has its id until the last turn.
        keyed = {new_key() if p.key in self.last_step.displaced else p.key: p for p in phrases}
        study = self._staging.study
        self._staging.insert(Phrase, [_row(study, key, phrase) for key, phrase in keyed.items()])
        for key, number in ids_by_key(self._staging, study, Phrase, keyed).items():
            keyed[key].id = number
            if key != keyed[key].key:
                self.last_step.keys[number] = keyed[key].key
        originals = [
            row
            for phrase in phrases
            for row in original_rows(
                study.id, "phrase", phrase.id or 0, phrase.origin.given.guesses
            )
        ]
        self._staging.insert(Original, originals)
        self.guessed.update(row["kind"] for row in originals)


@dataclass(repr=False)
class AddAnswers(LastStep):
    """Counts the answers on the older phrases, names the new annotators, and makes room."""

    terms: tuple[tuple[str, ...], int, Plan]
    latest: int
    """The id of the latest answer when the import began."""
    names: dict[int, str] = field(default_factory=dict)
    """The new annotators', by id. The next four are by the ids of phrases."""
    keys: dict[int, str] = field(default_factory=dict)
    gains: dict[int, int] = field(default_factory=dict)
    origins: dict[int, tuple[Chosen, Plan]] = field(default_factory=dict)
    weights: dict[int, float] = field(default_factory=dict)
    displaced: dict[str, int] = field(default_factory=dict)
    """The ids of the phrases that give way, by key."""
    adds_answers: bool = False
    guesses_names: bool = False

    def take(self, session: Session, study: Study, record: Import) -> None:
        """Whatever nurses have done meanwhile counts as done before the import."""
        check_takes_answers(study)
        if _terms(study) != self.terms or self._answered_twice(session, record):
            raise Overtaken
        if self.names and {*map(_plain, self.names.values())} & {
            _plain(member.name) for member in members_of(session, study)
        }:
            raise Overtaken
        update_rows(session, Member, [{"id": id, "name": n} for id, n in self.names.items()])
        self._open_phrases(session, study)
        for batch in batches(self.displaced.values()):
            unanswered = (Phrase.answer_count == 0, Phrase.use == "study")
            session.execute(delete(Phrase).where(Phrase.id.in_(batch), *unanswered))
        update_rows(session, Phrase, [{"id": id, "key": key} for id, key in self.keys.items()])
        _withdraw_offers(session, study)
        if self.adds_answers or self.displaced:
            # The ranker chooses anew, among what is left on the training side.
            session.execute(delete(Candidate).filter_by(study_id=study.id))
            study.changed(Change.PHRASES_REWORKED)
            look_for_doubts_again(study)
        if self.guesses_names:
            study.changed(Change.DOUBTS)

    def _answered_twice(self, session: Session, record: Import) -> bool:
        ours = aliased(Answer)
        same = (ours.phrase_id == Answer.phrase_id) & (ours.member_id == Answer.member_id)
        since = select(Answer.id).where(Answer.id > self.latest, Answer.import_id == 0)
        twice = since.where(exists().where(same, ours.import_id == record.id))
        return session.scalar(twice.limit(1)) is not None

    def _open_phrases(self, session: Session, study: Study) -> None:
        side = select(Note.split).where(Note.id == Phrase.note_id)
        # A phrase that is in use keeps the weight that it has.
        if rows := [{"row": row, "weight": weight} for row, weight in self.weights.items()]:
            unused = update(Phrase).where(Phrase.id == bindparam("row"), Phrase.opened_at.is_(None))
            session.connection().execute(unused.values(given_weight=bindparam("weight")), rows)
        alike = defaultdict(list)
        for phrase, gain in self.gains.items():
            alike[gain, *self.origins[phrase]].append(phrase)
        for (gain, chosen, plan), phrases in alike.items():
            opening = update(Phrase).values(
                answer_count=Phrase.answer_count + gain,
                split=func.coalesce(side.scalar_subquery(), Phrase.split),
                chosen=func.coalesce(Phrase.chosen, chosen),
                plan=case((Phrase.answer_count == 0, plan), else_=Phrase.plan),
                opened_at=func.coalesce(Phrase.opened_at, now()),
                lot=case((Phrase.opened_at.is_(None), _FIRST_LOT), else_=Phrase.lot),
                draw_size=case((Phrase.opened_at.is_not(None), Phrase.draw_size)),
            )
            has_room = Phrase.answer_count + gain <= study.panel
            for batch in batches(phrases, size=5000):
                ours = opening.where(Phrase.id.in_(batch), Phrase.use == "study", has_room)
                if len(session.scalars(ours.returning(Phrase.id)).all()) != len(batch):
                    raise Overtaken


def check_takes_answers(study: Study) -> None:
    if study.state == "closed":
        raise WardrankError(
            "labels.study_closed",
            "'{study}' is closed, and takes no answers. Open it first.",
            study=study.name,
        )


def _plain(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _terms(study: Study) -> tuple[tuple[str, ...], int, Plan]:
    """What the file's rows were checked against."""
    return study.topic_keys, study.panel, study.plan


def _plan(study: Study, phrase: Answerable) -> Plan:
    return phrase.origin.given.plan or study.plan


def _answer(phrase: Answerable, member: int, label: Label) -> dict[str, Any]:
    return {
        **{"phrase_id": phrase.id, "member_id": member, "imported": True},
        **{"ticks": label.ticks, "asked": label.asked, "seconds": label.seconds},
        **{"guideline_version": label.guideline_version, "given_at": label.given_at},
    }


def _row(study: Study, key: str, phrase: Answerable) -> dict[str, Any]:
    origin = phrase.origin
    start, end = origin.given.span or (None, None)
    return {
        **{"study_id": study.id, "patient_id": origin.patient, "note_id": origin.note},
        **{"key": key, "start": start, "end": end, "text": origin.given.text},
        **{"split": phrase.split, "chosen": phrase.chosen, "answer_count": phrase.answer_count},
        **{"plan": _plan(study, phrase), "opened_at": now(), "lot": _FIRST_LOT},
        "given_weight": origin.given.sampling_weight,
    }


def _history(session: Session, phrases: list[int]) -> dict[tuple[int | str, int], list[Said]]:
    history: dict[tuple[int | str, int], list[Said]] = defaultdict(list)
    answers = select(Answer.phrase_id, Answer.member_id, Answer.ticks, Answer.asked)
    for batch in batches(phrases):
        for answer in session.execute(answers.where(Answer.phrase_id.in_(batch))):
            history[answer.phrase_id, answer.member_id].append(answer)
    return history


def _agree(label: Label, said: Said) -> bool:
    """Whether they tick the same, of the topics that both were asked about."""
    return set(said.ticks) & set(label.asked) == set(label.ticks) & set(said.asked)


def _is_new(label: Label, surely_asked: Sequence[str], earlier: list[Said]) -> bool:
    unasked: list[str] = []
    for said in earlier:
        # An export from before she corrected her answer is old news, and no conflict.
        if _agree(label, said):
            unasked = [topic for topic in surely_asked if topic not in said.asked]
            if not unasked:
                return False
    if unasked:
        raise label.row.error(
            "labels.adds_topic",
            "the study has this annotator's answer to this phrase, which was not asked about "
            "{topic}. An import cannot add a topic to an answer. If that answer came in an "
            "import, undo it first.",
            topic=label.row.heading(unasked[0]),
        )
    if earlier:
        raise label.row.error(
            "labels.study_has_other_ticks",
            "the study has other ticks from this annotator for this phrase.",
        )
    return True


def _check_has_room(study: Study, phrase: Answerable, label: Label) -> None:
    if phrase.answer_count >= study.panel:
        raise label.row.error(
            "labels.panel_full",
            "this phrase would have more than {panel} annotators in the study. Raise the "
            "study's panel first, or leave answers out.",
            panel=study.panel,
        )


def _withdraw_offers(session: Session, study: Study) -> None:
    """Take a phrase off a nurse's screen if the file has filled her place."""
    complete = exists().where(Phrase.id == Offer.phrase_id, Phrase.answer_count == study.panel)
    answered = exists().where(
        Answer.phrase_id == Offer.phrase_id, Answer.member_id == Offer.member_id
    )
    members = select(Member.id).filter_by(study_id=study.id)
    session.execute(
        delete(Offer).where(
            Offer.member_id.in_(members), Offer.state == "open", or_(complete, answered)
        )
    )

"""A patient's notes in time order, and what the ranker finds in them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import select
from sqlalchemy.orm import Session

from annotation.db.tables import Note, Patient, Study
from annotation.db.tables.corpus import TIME_ORDER
from annotation.findings.relevant import PHRASE, relevant_phrases
from annotation.findings.scores import note_scores, scoring_status
from annotation.privacy.hiding import doubting_of
from annotation.training.highlights import highlighter
from learners.messages import Message, counted
from learners.ranking.model.ranker import Basis

SCORED_AT_ONCE = 60_000
"""Characters. More would keep a page waiting, so their stored scores are used."""


class Written(NamedTuple):
    """A note, with its number among the patient's."""

    number: int
    id: int
    key: str
    time: datetime | None
    text: str


def stay_of(session: Session, patient: Patient) -> list[Written]:
    """List the patient's notes that have a text. Those without a time come last."""
    notes = select(Note.id, Note.key, Note.written_at, Note.text).filter_by(patient_id=patient.id)
    rows = session.execute(notes.where(Note.text.is_not(None)).order_by(*TIME_ORDER))
    return [Written._make((number, *row)) for number, row in enumerate(rows, start=1)]


def last_day(stay: Sequence[Written]) -> list[Written]:
    """Give the notes of the 24 hours that end with the last dated one."""
    dated = [(note.time, note) for note in stay if note.time]
    return [note for when, note in dated if dated[-1][0] - when < timedelta(hours=24)]


def has_clock_times(stay: Sequence[Written]) -> bool:
    """Tell notes that have a time of day from those that have only a date, stored as midnight."""
    return any(note.time and note.time.time() != time() for note in stay)


def first_from(stay: Sequence[Written], day: date) -> Written | None:
    """Find the first note of that day or later, or else the last dated one."""
    dated = [(note.time.date(), note) for note in stay if note.time]
    return next((note for when, note in dated if when >= day), dated[-1][1] if dated else None)


@dataclass(frozen=True, eq=False)
class Reading:
    """What one ranker found in some notes."""

    notes: Sequence[Written] = field(repr=False)
    basis: dict[str, Basis]
    """What each topic rests on, in the order that `phrases` counts them."""
    phrases: NDArray[np.void] = field(repr=False)
    unread: int = 0
    """How many of the notes are still to be scored."""
    notices: Sequence[Message] = ()
    scored_at: datetime | None = None
    """None if they were scored just now."""
    is_behind: bool = False
    """Whether the study has changed since then, as by a new topic."""


def read_notes(session: Session, study: Study, notes: Sequence[Written]) -> Reading:
    """Score a few notes with today's ranker, or look many up in the scores of the whole study."""
    basis: dict[str, Basis] = dict.fromkeys(study.topic_keys, "nothing")
    phrases: NDArray[np.void] = np.zeros(0, PHRASE)
    unread, scored_at = len(notes), None
    if sum(len(note.text) for note in notes) <= SCORED_AT_ONCE:
        if ranker := highlighter(session, study):
            texts, basis = {note.id: note.text for note in notes}, ranker.basis
            phrases = relevant_phrases(ranker, ranker.score, texts, doubting_of(session, study))
        return Reading(notes, basis, phrases)
    if scores := note_scores(session, study):
        ids, basis, scored_at = [note.id for note in notes], scores.basis, scores.scored_at
        phrases = scores.phrases[np.isin(scores.phrases["note"], ids)]
        unread -= int(np.isin(ids, scores.notes).sum())
    lacking = counted(
        "stay.unread",
        "{count:,} of these notes is still to be scored, so this is incomplete. Come back later.",
        "{count:,} of these notes are still to be scored, so this is incomplete. Come back later.",
        unread,
    )
    status = scoring_status(session, study)
    notices = [lacking, *status.progress] if unread else []
    return Reading(notes, basis, phrases, unread, notices, scored_at, not status.is_current)

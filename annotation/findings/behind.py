"""The notes or patients behind a figure, each with its best phrase."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session, joinedload

from annotation.db import audit
from annotation.db.actions import Action
from annotation.db.tables import Note, Study
from annotation.findings.evidence import Evidence
from annotation.findings.question import Group, Question
from annotation.privacy.pseudonyms import pseudonym
from learners.intervals import Integers
from learners.messages import Message


class Best(NamedTuple):
    """A note's best phrase for a topic. It is empty where there is no phrase, or no score."""

    start: int
    end: int
    score: float | None
    rank: int | None


class Listed(NamedTuple):
    note: Note
    best: Best


def behind(evidence: Evidence, topic: str, question: Question, group: Group) -> Integers:
    """Give the places of a group's notes, the highest score first. A patient has only her best."""
    scores = evidence.scores.scores[:, evidence.scores.topics.index(topic)]
    places = np.flatnonzero(evidence.notes(question.by).having(group))
    places = places[np.argsort(-scores[places], kind="stable")]
    if question.of == "patients":
        places = places[np.sort(np.unique(evidence.patients[places], return_index=True)[1])]
    return places


def best_phrases(evidence: Evidence, topic: str, places: Integers) -> dict[int, Best]:
    """Give the best phrase of the notes at these places, by each note's id."""
    scores, column = evidence.scores, evidence.scores.topics.index(topic)
    parts = (scores.starts, scores.ends, scores.scores, scores.ranks)
    rows = zip(*(part[places, column].tolist() for part in parts), strict=True)
    return {
        note: Best(*row) if row[-1] >= 0 else Best(0, 0, None, None)
        for note, row in zip(scores.notes[places].tolist(), rows, strict=True)
    }


def with_notes(session: Session, best: dict[int, Best]) -> list[Listed]:
    """Fetch a page's worth of notes, in the order given."""
    query = select(Note).where(Note.id.in_(best), Note.text.is_not(None))
    notes = {note.id: note for note in session.scalars(query.options(joinedload(Note.patient)))}
    return [Listed(notes[note], phrase) for note, phrase in best.items() if note in notes]


def record_listing(session: Session, study: Study, shown: Sequence[Listed], actor: str) -> None:
    """Put in the trail whose text a lead was shown."""
    keys = dict.fromkeys(each.note.patient.key for each in shown)
    whose = [pseudonym(study, "patient", key) for key in keys]
    detail = Message(
        "findings.shown", "Notes shown: {notes}, of {patients}", notes=len(shown), patients=whose
    )
    audit.record(session, study.id, actor, Action.LISTED_NOTES, detail)

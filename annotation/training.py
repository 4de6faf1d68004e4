"""Retraining a study's ranker, and queueing the phrases that it is least sure of."""

from dataclasses import asdict, dataclass
from typing import Any

from sqlalchemy import delete, func, insert, literal, select
from sqlalchemy.orm import Session

from annotation.database import Database
from annotation.passages import stored_passages
from annotation.runs import run_training
from annotation.sheet import read_sheet, tally
from annotation.tables import PLACES, Candidate, Phrase, Study, Training
from learners.errors import WardrankError
from learners.ranking import (
    Labelled,
    Ranker,
    choose_uncertain,
    dump_ranker,
    evaluate_ranker,
    train_ranker,
)

FEWEST_PHRASES = 10
QUEUE_LENGTH = 60
"""Enough to keep nurses busy through a slow run. After that they get random phrases."""


@dataclass(frozen=True)
class Outcome:
    ranker: Ranker
    phrases: int
    candidates: list[int]
    quality: dict[str, Any]


def retrain(database: Database, study_id: int) -> None:
    """Bring a study's ranker up to date."""
    run_training(database, study_id, "ranker", _train, _store)


def _train(session: Session, study: Study) -> Outcome:
    trains = Phrase.split == "train"
    counts = tally(read_sheet(session, study, trains))
    if len(counts.phrases) < FEWEST_PHRASES:
        raise WardrankError(
            f"The ranker starts at {FEWEST_PHRASES} answered training phrases; "
            f"there are {len(counts.phrases)}."
        )
    answered = stored_passages(session, study, trains, Phrase.answer_count > 0)
    labelled = Labelled(list(answered.values()), study.topic_keys, counts.ticks, counts.answers)
    ranker = train_ranker(labelled, study.language)
    return Outcome(
        ranker,
        len(answered),
        _choose(session, study, ranker, labelled),
        _test(session, study, ranker),
    )


def _choose(session: Session, study: Study, ranker: Ranker, labelled: Labelled) -> list[int]:
    unanswered = (Phrase.split == "train", Phrase.answer_count == 0)
    pool = stored_passages(session, study, *unanswered, Phrase.opened_at.is_(None))
    pending = stored_passages(session, study, *unanswered, Phrase.opened_at.is_not(None))
    # The queue is replaced after a few phrases, so the turn of topics has to outlive it.
    turn = select(func.count()).where(Phrase.study_id == study.id, Phrase.chosen == "uncertainty")
    picks = choose_uncertain(
        ranker,
        labelled,
        list(pool.values()),
        QUEUE_LENGTH,
        pending=list(pending.values()),
        first_topic=session.scalars(turn).one(),
    )
    ids = list(pool)
    return [ids[pick] for pick in picks]


def _test(session: Session, study: Study, ranker: Ranker) -> dict[str, Any]:
    tests = (Phrase.split == "test", Phrase.answer_count == PLACES)
    patients = session.scalars(
        select(Phrase.patient_id).where(Phrase.study_id == study.id, *tests).order_by(Phrase.id)
    )
    quality = evaluate_ranker(
        ranker,
        list(stored_passages(session, study, *tests).values()),
        tally(read_sheet(session, study, *tests)).ticks,
        [None if patient is None else str(patient) for patient in patients],
    )
    return {key: asdict(figures) for key, figures in quality.items()}


def _store(session: Session, run: Training, outcome: Outcome) -> None:
    run.size, run.quality = outcome.phrases, outcome.quality
    run.model = dump_ranker(outcome.ranker)
    session.execute(delete(Candidate).filter_by(study_id=run.study_id))
    for phrase in outcome.candidates:
        # Selected afresh, because an import may have displaced it meanwhile.
        still_there = select(Phrase.study_id, Phrase.id, literal("uncertainty")).filter_by(
            id=phrase, study_id=run.study_id
        )
        session.execute(
            insert(Candidate).from_select(["study_id", "phrase_id", "chosen"], still_there)
        )

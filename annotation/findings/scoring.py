"""The job that scores all of a study's notes with one ranker.

It follows the ranker's runs, and works in slices, between which its queue's other jobs get their
turn. A removal deletes a study's scorings, and that stops the one under way.
"""

import math
import time
from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import partial

import numpy as np
from sqlalchemy import func, select, update
from sqlalchemy.orm import Load, Session, aliased

from annotation.db.cache import StudyCache
from annotation.db.database import Database
from annotation.db.jobs import run_job
from annotation.db.short_transactions import Turns
from annotation.db.tables import Note, ScoredPart, Scoring, Study, Training, now
from annotation.findings.relevant import relevant_phrases
from annotation.findings.scores import (
    NOTE,
    count_written_notes,
    has_same_text,
    latest_scoring,
    written_notes,
)
from annotation.privacy.hiding import doubting_of
from annotation.training.highlights import highlighter
from annotation.training.runs import current_run, latest_run, training_lease
from learners.errors import WardrankError
from learners.messages import Message
from learners.ranking import Passage, Ranker, dump_ranker, load_ranker
from learners.ranking.inputs import Floats

SLICE_SECONDS = 3.0
PART_SECONDS = 0.5
FIRST_PART, LARGEST_PART = 8, 500
"""Notes. A part grows for as long as it is scored within `PART_SECONDS` of processor time.
By the clock, a busy machine would shrink the parts until their fixed cost was all the work."""
REST = 20
"""After new answers, the job rests so many times as long as it last took, within these bounds."""
SHORTEST_REST, LONGEST_REST = timedelta(seconds=10), timedelta(minutes=30)
RETRY_AFTER = timedelta(minutes=2)

_SCORING = Message("scoring.doing", "Scoring the notes")


@dataclass
class _Work:
    """What a worker keeps between the slices of a scoring."""

    notes: list[int]
    scorer: tuple[Ranker, Callable[[Sequence[Passage]], Floats]] | None
    size: int = FIRST_PART


_work = StudyCache[_Work](4)


def studies_to_score(session: Session) -> list[int]:
    """List the studies whose scoring is due, in one query: it is asked five times a second."""
    scorings = aliased(Scoring)
    latest = select(func.max(scorings.id)).where(scorings.study_id == Study.id)
    run = select(Training.revision).where(Training.study_id == Study.id, Training.kind == "ranker")
    run = run.where(Training.state.not_in(("running", "failed"))).order_by(Training.id.desc())
    studies = (
        select(Study, Scoring, run.limit(1).correlate(Study).scalar_subquery())
        .outerjoin(Scoring, Scoring.id == latest.correlate(Study).scalar_subquery())
        .where(Study.state != "deleted")
        .options(Load(Study).lazyload("*"))
        .order_by(Study.id)
    )
    return [row[0].id for row in session.execute(studies) if _is_due(*row)]


def _is_due(study: Study, latest: Scoring | None, learned: int | None) -> bool:
    """`learned` is the study's revision as far as the ranker has come."""
    if latest and latest.state == "running":
        return True
    # The ranker has yet to read the notes as they are now.
    if learned is None or learned < study.doubts_revision:
        return False
    if latest is None or latest.ended_at is None:
        return True
    rested = abs(now() - latest.ended_at)
    if latest.state == "failed":
        return rested >= RETRY_AFTER
    if not has_same_text(latest, study):
        return learned > latest.revision
    rest = min(max(REST * (latest.ended_at - latest.started_at), SHORTEST_REST), LONGEST_REST)
    return learned > latest.revision and rested >= rest


def score_some(database: Database, study_id: int) -> None:
    """Do one slice of a study's scoring, if it is due. The job stays due until it has ended."""
    _run(database, study_id, lambda session: study_id in studies_to_score(session), SLICE_SECONDS)


def score_now(database: Database, study_id: int) -> None:
    """Bring the ranker and the scores up to the study as it is now, with or without workers."""
    # The learner is slow to import, and most processes need none of it.
    from annotation.training.ranker import catch_up

    # A worker may be in the middle of an older run, or be the one to take the next.
    for _ in range(2):
        catch_up(database, study_id)
        with database.wait_for_lease(training_lease(study_id, "ranker")):
            pass
    with database.read() as session:
        study, learned = session.get_one(Study, study_id), _learned(session, study_id)

    def is_behind(session: Session) -> bool:
        last = latest_scoring(session, study_id, "finished")
        return session.get_one(Study, study_id).state != "deleted" and (
            last is None
            or last.revision < learned
            or last.text_revision < study.text_revision
            or last.doubts_revision < study.doubts_revision
        )

    while True:
        if failure := _run(database, study_id, is_behind, math.inf):
            raise WardrankError(failure)
        with database.wait_for_lease(_lease(study_id)), database.read() as session:
            if not is_behind(session):
                return


def _lease(study_id: int) -> str:
    return f"score-{study_id}"


def _learned(session: Session, study_id: int) -> int:
    run = latest_run(session, study_id, "trained", "waiting")
    return run.revision if run else 0


def _run(
    database: Database, study_id: int, is_due: Callable[[Session], bool], seconds: float
) -> Message | None:
    def begin(session: Session) -> Scoring | None:
        if not is_due(session):
            return None
        if (scoring := latest_scoring(session, study_id, "running")) is None:
            # The row comes before any text is read, so that no removal can miss it.
            session.add(scoring := Scoring(study_id=study_id, state="running"))
        return scoring

    def fail(session: Session, scoring: Scoring, cause: Message, _error: Exception) -> None:
        _change(session, scoring, state="failed", failure=cause, ended_at=now())

    work = partial(_score, database, until=time.monotonic() + seconds)
    return run_job(database, [_lease(study_id)], _SCORING, begin, work, fail)


def _change(session: Session, scoring: Scoring, **values: object) -> None:
    """Set a scoring's columns, unless a removal has deleted it."""
    session.execute(update(Scoring).filter_by(id=scoring.id).values(**values))


def _score(database: Database, scoring: Scoring, until: float) -> None:
    turns = Turns(database)
    if not scoring.basis:
        _choose_ranker(turns, scoring)
    while _score_part(turns, scoring) and time.monotonic() < until:
        pass


def _choose_ranker(turns: Turns, scoring: Scoring) -> None:
    """Give the scoring its own copy of the ranker. If the last scores are by that, they stand."""
    with turns.read() as session:
        study = session.get_one(Study, scoring.study_id)
        ranker, run = highlighter(session, study), current_run(session, study.id, "ranker")
        model = dump_ranker(ranker) if ranker else b""
        basis = ranker.basis if ranker else dict.fromkeys(study.topic_keys, "nothing")
        trained = run if "answers" in basis.values() else None
        chosen = {
            "revision": _learned(session, study.id),
            "text_revision": study.text_revision,
            "doubts_revision": study.doubts_revision,
            "run": trained.id if trained else None,
            "learned_from": trained.size if trained else 0,
        }
        notes = count_written_notes(session, study.id)
        last = latest_scoring(session, study.id, "finished")
        standing = last if last and has_same_text(last, study) and last.model == model else None
    with turns.write() as session:
        if standing:
            _change(session, standing, **chosen)
        else:
            _change(session, scoring, **chosen, notes=notes, basis=basis, model=model)
    if standing:
        _delete_others(turns, standing)


def _score_part(turns: Turns, scoring: Scoring) -> bool:
    """Score the next notes, or end the scoring. Returns whether there is more to do."""
    with turns.read() as session:
        if session.get(Scoring, scoring.id) is None:
            return False
        study = session.get_one(Study, scoring.study_id)
        work = _work.get_or_load(study, scoring.id, partial(_load, session, scoring))
        last = select(ScoredPart.last_note).filter_by(scoring_id=scoring.id)
        first = bisect_right(
            work.notes, session.scalar(last.order_by(ScoredPart.id.desc()).limit(1)) or 0
        )
        wanted = work.notes[first : first + work.size]
        notes = select(Note.id, Note.patient_id, Note.written_at, Note.text).order_by(Note.id)
        rows = session.execute(notes.where(Note.id.in_(wanted))).all()
        doubting = doubting_of(session, study)
    if not wanted:
        _work.evict(study)
        with turns.write() as session:
            _change(session, scoring, state="finished", ended_at=now())
        _delete_others(turns, scoring)
        return False
    texts, began = {row.id: row.text or "" for row in rows}, time.thread_time()
    part = ScoredPart(
        scoring_id=scoring.id,
        size=len(rows),
        last_note=wanted[-1],
        notes=np.array([tuple(row)[:3] for row in rows], NOTE).tobytes(),
        phrases=relevant_phrases(*work.scorer, texts, doubting).tobytes() if work.scorer else b"",
    )
    growth = PART_SECONDS / max(time.thread_time() - began, PART_SECONDS / 4)
    work.size = min(math.ceil(work.size * growth), LARGEST_PART)
    with turns.write() as session:
        if session.get(Scoring, scoring.id):
            session.add(part)
    return True


def _load(session: Session, scoring: Scoring) -> _Work:
    model = session.get_one(Scoring, scoring.id).model
    ranker = load_ranker(model) if model else None
    notes = sorted(session.scalars(written_notes(scoring.study_id)))
    return _Work(notes, (ranker, ranker.scorer()) if ranker else None)


def _delete_others(turns: Turns, kept: Scoring) -> None:
    """Delete the study's other scorings, a few parts in a turn."""
    others = select(Scoring.id).where(Scoring.study_id == kept.study_id, Scoring.id != kept.id)
    with turns.read() as session:
        scorings = session.scalars(others).all()
        parts = session.scalars(
            select(ScoredPart.id).where(ScoredPart.scoring_id.in_(others))
        ).all()
    turns.delete(ScoredPart, parts)
    turns.delete(Scoring, scorings)

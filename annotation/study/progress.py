"""How far a study has come, and the nurses' hours: those spent and those still needed."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np
from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from annotation.db.tables import Check, Member, Note, Offer, Patient, Phrase, Study
from annotation.labelling.answer_matrix import AnswerMatrix, read_matrix
from annotation.labelling.pool import count_pool
from annotation.labelling.queue import TRAINING_PER_TEST
from annotation.labelling.ranks import answers_wanted
from annotation.labelling.sides import HAS_TEXT
from annotation.labelling.testset import complete_tests, next_test_phrase, still_to_test
from annotation.people.members import nurses_of
from learners.messages import Message

LAG = 20
"""A nurse is behind when the busiest has answered this many more, and a quarter more."""


@dataclass(frozen=True)
class NurseProgress:
    member: Member
    answered: int
    checked: int
    skipped: int
    """Phrases that count. The practice round and the checks list their own skips."""
    latest: datetime | None

    @property
    def given(self) -> int:
        return self.answered + self.checked


@dataclass(frozen=True)
class Progress:
    nurses: list[NurseProgress]
    patients: int
    test_patients: int
    notes_held_out: bool
    """Whether some patient has notes on both sides, so the test is not on new patients alone."""
    notes: int
    phrases: int
    complete: int
    incomplete: int
    """Answered phrases that wait for more answers."""
    training_only: int
    """Training phrases that are not complete, and of which the `ranker` plan asks no more."""
    answered_again: int
    """Training phrases that have kept more than the one answer that the `ranker` plan asks for."""
    run_out: bool
    """Whether every training phrase has been handed out."""
    test_size_reached: bool
    """Whether test phrases are left over only because the test set is full."""
    ranks: dict[str, list[int]]
    """For each topic, how many phrases have each rank, from 0 to the panel."""

    @property
    def behind(self) -> list[NurseProgress]:
        present = [nurse for nurse in self.nurses if nurse.member.user_id]
        most = max((nurse.given for nurse in present), default=0)
        return [n for n in present if most >= max(n.given + LAG, 1.25 * n.given)]


def count_rows(
    session: Session,
    study: Study,
    table: type[Patient | Note | Phrase],
    *conditions: ColumnElement[bool],
) -> int:
    query = select(func.count()).where(table.study_id == study.id, *conditions)
    return session.scalars(query).one()


def measure_progress(session: Session, study: Study) -> Progress:
    matrix = read_matrix(session, study)
    tally = matrix.tally()
    held_out = matrix.held_out[matrix.starts()]
    wanted = np.where(held_out, answers_wanted(study, "test"), answers_wanted(study, "train"))
    complete, waiting = tally.answers == study.panel, tally.answers < wanted
    phrases, spare = count_rows(session, study, Phrase), count_pool(session, study, "test", 1)
    return Progress(
        nurses=[_nurse_progress(session, matrix, nurse) for nurse in nurses_of(session, study)],
        patients=count_rows(session, study, Patient, HAS_TEXT),
        test_patients=count_rows(session, study, Patient, Patient.split == "test", HAS_TEXT),
        notes_held_out=count_rows(session, study, Patient, Patient.split.is_(None), HAS_TEXT) > 0,
        notes=count_rows(session, study, Note, Note.text.is_not(None)),
        phrases=phrases,
        complete=int(complete.sum()),
        incomplete=int(waiting.sum()),
        training_only=int((~complete & ~waiting).sum()),
        answered_again=int((tally.answers > wanted).sum()),
        run_out=phrases > 0 and not count_pool(session, study, "train", 1),
        test_size_reached=bool(spare) and not next_test_phrase(session, study),
        ranks={
            key: [int(n) for n in np.bincount(ranks, minlength=study.panel + 1)]
            for key, ranks in zip(study.topic_keys, tally.ranks(study.panel), strict=True)
        },
    )


def _nurse_progress(session: Session, matrix: AnswerMatrix, nurse: Member) -> NurseProgress:
    times = matrix.times[matrix.members == nurse.id]
    skips = select(func.count()).join_from(Offer, Phrase).where(Phrase.use == "study")
    skips = skips.where(Offer.member_id == nurse.id, Offer.state == "skipped")
    hers = (Check.member_id == nurse.id, Check.replaced_at.is_(None))
    checks = select(func.count(), func.max(Check.given_at)).where(*hers)
    checked, last_check = session.execute(checks).one()
    last_answer = times.max().item() if len(times) else None
    latest = max(filter(None, [last_answer, last_check]), default=None)
    return NurseProgress(nurse, len(times), checked, session.scalars(skips).one(), latest)


FEWEST_TIMED = 20
"""The first few answers are too slow, and too unlike each other, to estimate from."""
USUAL_SECONDS = 6.0
"""A guess at an answer's time, which stands until one is planned or measured."""
HOUR = 3600


@dataclass(frozen=True)
class Hours:
    timed: int
    untimed: int
    spent: float
    """On the timed answers."""
    complete: int
    """The test phrases that have a rank, for the topic that has fewest."""
    missing: int
    """The test phrases that must come from more notes. Their answers count in the next two."""
    test_answers: int
    """How many the test set lacks."""
    training_answers: int
    """How many the queue will ask for between those."""
    planned_seconds: float | None
    planned_answers: int
    """For the whole test set, and the training that comes with it."""

    @property
    def pace(self) -> float | None:
        """The mean of an answer's seconds."""
        return self.spent * HOUR / self.timed if self.timed >= FEWEST_TIMED else None

    @property
    def planned(self) -> float | None:
        return self.planned_seconds and self.planned_answers * self.planned_seconds / HOUR

    @property
    def seconds(self) -> float:
        """An answer's time: the nurses' pace or, until that is known, the plan's or a usual one."""
        return (self.planned_seconds or USUAL_SECONDS) if self.pace is None else self.pace

    @property
    def left(self) -> float:
        """The hours until the test set is full."""
        return self.test_answers and self.needed_for(self.test_answers + self.training_answers)

    def needed_for(self, answers: int) -> float:
        return answers * self.seconds / HOUR


def measure_hours(session: Session, study: Study) -> Hours:
    matrix, wanted = read_matrix(session, study), answers_wanted(study, "train")
    untimed = int(np.isnan(matrix.seconds).sum())
    undrawn, missing, lacking = still_to_test(session, study)
    test_answers = (undrawn + missing) * study.panel + lacking
    between = count_pool(session, study, "train", undrawn * TRAINING_PER_TEST)
    # A nurse who is behind also gets the training phrases that the others have begun.
    starts = matrix.starts()
    given = np.diff(starts, append=len(matrix.ids))[~matrix.held_out[starts]]
    begun = int(np.maximum(wanted - given, 0).sum()) if test_answers else 0
    return Hours(
        timed=len(matrix.ids) - untimed,
        untimed=untimed,
        spent=float(np.nansum(matrix.seconds)) / HOUR,
        complete=int(complete_tests(session, study).tally().ranked(study.panel).sum(axis=0).min()),
        missing=missing,
        test_answers=test_answers,
        training_answers=(between + missing * TRAINING_PER_TEST) * wanted + begun,
        planned_seconds=study.planned_seconds,
        planned_answers=study.test_size * (study.panel + TRAINING_PER_TEST * wanted),
    )


def duration(hours: float, *, about: bool = False) -> Message:
    minutes = round(hours * 60)
    if hours and not minutes:
        return Message("duration.under_a_minute", "under 1 min")
    time = (
        Message("duration.hours", "{hours:,.1f} h", hours=hours)
        if minutes >= 60
        else Message("duration.minutes", "{minutes} min", minutes=minutes)
    )
    return Message("duration.about", "about {time}", time=time) if about else time

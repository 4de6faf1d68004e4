"""How far a study has come."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np
from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from annotation.agreement import nurses_of
from annotation.queue import next_test_phrase
from annotation.sheet import read_sheet, tally
from annotation.tables import PLACES, Answer, Member, Note, Offer, Patient, Phrase, Study


@dataclass(frozen=True)
class NurseProgress:
    member: Member
    answered: int
    skipped: int
    latest: datetime | None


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
    complete_test: int
    test_size_reached: bool
    """Whether test phrases are left over only because the test set is full."""
    ranks: dict[str, list[int]]
    """For each topic, how many complete phrases have the ranks 0 to 3."""


def measure_progress(session: Session, study: Study) -> Progress:
    def count(table: type[Patient | Note | Phrase], *conditions: ColumnElement[bool]) -> int:
        query = select(func.count()).where(table.study_id == study.id, *conditions)
        return session.scalars(query).one()

    counts = tally(read_sheet(session, study))
    ranks = counts.ticks[counts.complete]
    spare_test = count(Phrase, Phrase.split == "test", Phrase.opened_at.is_(None))
    return Progress(
        nurses=[_nurse_progress(session, nurse) for nurse in nurses_of(session, study)],
        patients=count(Patient),
        test_patients=count(Patient, Patient.split == "test"),
        notes_held_out=count(Patient, Patient.split.is_(None)) > 0,
        notes=count(Note, Note.text.is_not(None)),
        phrases=count(Phrase),
        complete=len(ranks),
        incomplete=len(counts.phrases) - len(ranks),
        complete_test=count(Phrase, Phrase.split == "test", Phrase.answer_count == PLACES),
        test_size_reached=spare_test > 0 and next_test_phrase(session, study) is None,
        ranks={
            key: [int(n) for n in np.bincount(column, minlength=PLACES + 1)]
            for key, column in zip(study.topic_keys, ranks.T, strict=True)
        },
    )


def _nurse_progress(session: Session, nurse: Member) -> NurseProgress:
    answered, latest = session.execute(
        select(func.count(), func.max(Answer.given_at)).where(
            Answer.member_id == nurse.id, Answer.replaced_at.is_(None)
        )
    ).one()
    skips = select(func.count()).where(Offer.member_id == nurse.id, Offer.state == "skipped")
    return NurseProgress(nurse, answered, session.scalars(skips).one(), latest)

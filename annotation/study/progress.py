"""How far a study has come."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np
from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from annotation.db.tables import PLACES, Member, Note, Offer, Patient, Phrase, Study
from annotation.labelling.answer_matrix import AnswerMatrix, read_matrix
from annotation.labelling.queue import next_test_phrase
from annotation.people.members import nurses_of
from annotation.study.holdout import HAS_TEXT

LAG = 20
"""A nurse is behind when the busiest has answered this many more, and a quarter more."""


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
    test_size_reached: bool
    """Whether test phrases are left over only because the test set is full."""
    ranks: dict[str, list[int]]
    """For each topic, how many complete phrases have the ranks 0 to 3."""

    @property
    def behind(self) -> list[NurseProgress]:
        present = [nurse for nurse in self.nurses if nurse.member.user_id]
        most = max((nurse.answered for nurse in present), default=0)
        return [n for n in present if most >= max(n.answered + LAG, 1.25 * n.answered)]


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
    ranks = tally.ranks
    spare = select(Phrase.id).filter_by(study_id=study.id, split="test", opened_at=None).limit(1)
    return Progress(
        nurses=[_nurse_progress(session, matrix, nurse) for nurse in nurses_of(session, study)],
        patients=count_rows(session, study, Patient, HAS_TEXT),
        test_patients=count_rows(session, study, Patient, Patient.split == "test", HAS_TEXT),
        notes_held_out=count_rows(session, study, Patient, Patient.split.is_(None), HAS_TEXT) > 0,
        notes=count_rows(session, study, Note, Note.text.is_not(None)),
        phrases=count_rows(session, study, Phrase),
        complete=len(ranks),
        incomplete=len(tally.answers) - len(ranks),
        test_size_reached=bool(session.scalar(spare)) and not next_test_phrase(session, study),
        ranks={
            key: [int(n) for n in np.bincount(column, minlength=PLACES + 1)]
            for key, column in zip(study.topic_keys, ranks.T, strict=True)
        },
    )


def _nurse_progress(session: Session, matrix: AnswerMatrix, nurse: Member) -> NurseProgress:
    times = matrix.times[matrix.members == nurse.id]
    skips = select(func.count()).where(Offer.member_id == nurse.id, Offer.state == "skipped")
    latest = times.max().item() if len(times) else None
    return NurseProgress(nurse, len(times), session.scalars(skips).one(), latest)

"""The nurses' hours: those spent, and an estimate of those that the test set still needs."""

from dataclasses import dataclass

import numpy as np
from sqlalchemy.orm import Session

from annotation.db.tables import Study
from annotation.labelling.answer_matrix import read_matrix
from annotation.labelling.plans import answers_wanted
from annotation.labelling.pool import count_pool
from annotation.labelling.queue import TRAINING_PER_TEST
from annotation.labelling.testset import still_to_test
from learners.messages import Message

FEWEST_TIMED = 20
"""The first few answers are too slow, and too unlike each other, to estimate from."""
HOUR = 3600


@dataclass(frozen=True)
class Hours:
    timed: int
    untimed: int
    spent: float
    """On the timed answers."""
    test_answers: int
    """How many the test set lacks."""
    training_answers: int
    """How many the queue will ask for between those."""

    @property
    def pace(self) -> float | None:
        """The mean of an answer's seconds."""
        return self.spent * HOUR / self.timed if self.timed >= FEWEST_TIMED else None

    def needed_for(self, answers: int) -> float | None:
        return None if self.pace is None else answers * self.pace / HOUR


def measure_hours(session: Session, study: Study) -> Hours:
    seconds = read_matrix(session, study).seconds
    untimed = int(np.isnan(seconds).sum())
    undrawn, lacking = still_to_test(session, study)
    between = count_pool(session, study, "train", undrawn * TRAINING_PER_TEST)
    return Hours(
        timed=len(seconds) - untimed,
        untimed=untimed,
        spent=float(np.nansum(seconds)) / HOUR,
        test_answers=undrawn * study.panel + lacking,
        training_answers=between * answers_wanted(study, "train"),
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

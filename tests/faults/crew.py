"""Nurses who go on answering through faults, and the count of what is left afterwards."""

import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass

from sqlalchemy import select

from annotation.db.tables import Answer, Member, Phrase, Study, Training
from annotation.training.runs import latest_run

PATIENCE = 300


@dataclass(frozen=True)
class Tally:
    acknowledged: int
    resent: int
    resent_though_stored: int
    """Saves whose reply was lost: the ones that could have counted twice."""
    interrupted_runs: int
    faults: dict[str, int]

    def __str__(self):
        lines = [
            f"answers acknowledged: {self.acknowledged}",
            f"saves sent again: {self.resent}, {self.resent_though_stored} already stored",
            f"training runs cut off: {self.interrupted_runs}",
        ]
        return "\n".join([*lines, *(f"{fault}: {n}" for fault, n in self.faults.items())])


class Crew:
    def __init__(self, screens, threads):
        self.screens = screens
        self._shifts = [threads.submit(screen.work) for screen in screens]

    def __str__(self):
        return f"{sum(len(screen.acknowledged) for screen in self.screens)} answers"

    def wait_for_answers(self):
        """The first two may be to phrases from before the last fault."""
        goals = {screen: len(screen.acknowledged) + 3 for screen in self.screens}
        self._wait(lambda: all(len(s.acknowledged) >= goal for s, goal in goals.items()))

    def wait_for_a_save(self):
        before = [screen.saves_begun for screen in self.screens]
        self._wait(lambda: [screen.saves_begun for screen in self.screens] != before)

    def finish(self):
        for screen in self.screens:
            screen.finishing = True
        for shift in self._shifts:
            shift.result(PATIENCE)

    def _wait(self, check):
        deadline = time.monotonic() + PATIENCE
        while not check():
            for shift in self._shifts:
                if shift.done():
                    shift.result()
            assert time.monotonic() < deadline, "The nurses never got to answer again"
            time.sleep(0.005)


@contextmanager
def answering(screens):
    with ThreadPoolExecutor(len(screens)) as threads:
        try:
            yield Crew(screens, threads)
        finally:
            for screen in screens:
                screen.abandoned = True


def has_learned_everything(database, study):
    with database.read() as session:
        run = latest_run(session, study.id, "trained", "waiting")
        return run and run.revision == session.get_one(Study, study.id).revision


def tally(database, study, screens):
    with database.read() as session:
        # Replaced answers too: nobody corrects, so one of those would have been counted twice.
        rows = session.execute(
            select(Member.name, Phrase.text, Answer.ticks, Answer.given_at)
            .join(Answer.phrase)
            .join(Answer.member)
        ).all()
        phrases = select(Phrase.text, Phrase.answer_count).filter_by(study_id=study.id)
        counts = dict(session.execute(phrases).all())
        runs = select(Training.study_id, Training.kind, Training.revision)
        trained = Counter(session.execute(runs.filter_by(state="trained")).all())
        failures = session.scalars(select(Training.reason).filter_by(state="failed")).all()
    given = [(screen.name, answer) for screen in screens for answer in screen.acknowledged]
    acknowledged = Counter((name, answer.phrase, answer.ticks) for name, answer in given)
    stored = Counter((name, phrase, tuple(ticks)) for name, phrase, ticks, _ in rows)
    stored_at = {(name, phrase): at for name, phrase, _, at in rows}
    answers_to = Counter(answer.phrase for _, answer in given)
    resent = [(stored_at.get((n, a.phrase)), a.failed_at) for n, a in given if a.failed_at]
    interrupted = sum("worker stopped" in reason for reason in failures)
    return Tally(
        acknowledged=len(given),
        resent=len(resent),
        resent_though_stored=sum(at is not None and at < failed for at, failed in resent),
        interrupted_runs=interrupted,
        faults={
            "answers lost or changed": (acknowledged - stored).total(),
            "answers doubled or never given": (stored - acknowledged).total(),
            "phrases with a wrong count": sum(answers_to[p] != n for p, n in counts.items()),
            "requests that crashed": sum(screen.crashes for screen in screens),
            "training runs that crashed": len(failures) - interrupted,
            "training runs stored twice": trained.total() - len(trained),
        },
    )

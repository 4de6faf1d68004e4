"""Killing a server's processes at random while three nurses answer, and counting what is left."""

import random
import socket
import subprocess
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice

from sqlalchemy import select, text

from annotation.db.database import Database
from annotation.db.tables import Answer, Member, Phrase, Study, Training
from annotation.training.runs import latest_run
from tests.faults.screens import Screen
from tests.making import NURSES, invented_notes, make_study
from tests.running import Server, eventually

KINDS = ("web", "studio", "worker")
PATIENCE = 300


@dataclass(frozen=True)
class Outcome:
    kills: Counter
    acknowledged: int
    resent: int
    resent_though_stored: int
    """Saves whose reply was lost: the ones that could have counted twice."""
    interrupted_runs: int
    faults: dict[str, int]


def kill_at_random(home, kills, seed, tell=lambda line: None):
    """Each kill comes during a save, once all the nurses are answering again."""
    # Closed at once, since an open connection would spare SQLite its recovery after a kill.
    with closing(Database(home.database)) as database, database.write() as session:
        study = make_study(session, notes=invented_notes(20 + kills, 40))
    draw, begun = random.Random(seed), time.monotonic()
    killed, dead = Counter(), []
    with ExitStack() as stack:
        port = stack.enter_context(_reserved_port())
        server = stack.enter_context(closing(Server(home, "serve", "--port", port)))
        crew = stack.enter_context(_answering([Screen(server, study, n, seed) for n in NURSES]))
        for kind, name, pause in islice(_victims(draw), kills):
            crew.wait_for_answers()
            victim = eventually(partial(_find, server, name, dead), PATIENCE)
            crew.wait_for_a_save()
            # A save takes some hundredths of a second.
            time.sleep(pause * 0.05)
            victim.kill()
            dead.append(victim)
            if kind == "web":
                _start_again(server)
            killed[kind] += 1
            tell(f"{time.monotonic() - begun:5.0f} s  kill {len(dead)}: {name}; {crew}")
        crew.wait_for_answers()
        crew.finish()
        with closing(Database(home.database)) as database:
            eventually(lambda: _has_learned_everything(database, study), PATIENCE)
            return _count(database, crew.screens, killed)


def kill_if(worker, is_at_work):
    """It is stopped before the second look, so that it cannot finish between look and kill."""
    if not is_at_work():
        return False
    worker.suspend()
    caught = False
    try:
        caught = is_at_work()
    finally:
        (worker.kill if caught else worker.resume)()
    return caught


def _victims(draw):
    """Every kind in each six. Workers come oftener, since nobody waits for one to start."""
    while True:
        for kind in draw.sample(["web", "studio"], 2):
            for queue in draw.choices(["ranker", "icd"], weights=[3, 1], k=2):
                yield "worker", queue, draw.random()
            yield kind, kind, draw.random()


def _find(server, name, dead):
    """A process takes a moment to die, and must not be taken for its successor."""
    assert server.process.poll() is None, server.output.read_text()
    found = server.process if name == "web" else server.child(name)
    return None if found in dead else found


def _start_again(server):
    """As a service manager would, without waiting for it to be ready."""
    server.process.wait()
    with server.output.open("a") as output:
        server.process = subprocess.Popen(
            server.process.args, env=server.environment, stdout=output, stderr=output
        )


@contextmanager
def _reserved_port():
    """Bound but not listening, so that nothing else is given the port between two starts."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        yield str(holder.getsockname()[1])


class _Crew:
    def __init__(self, screens, threads):
        self.screens = screens
        self._shifts = [threads.submit(screen.work) for screen in screens]

    def __str__(self):
        return f"{sum(len(screen.acknowledged) for screen in self.screens)} answers"

    def wait_for_answers(self):
        """The first two may be to phrases from before the last kill."""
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
def _answering(screens):
    with ThreadPoolExecutor(len(screens)) as threads:
        try:
            yield _Crew(screens, threads)
        finally:
            for screen in screens:
                screen.abandoned = True


def _has_learned_everything(database, study):
    with database.read() as session:
        run = latest_run(session, study.id, "trained", "waiting")
        return run and run.revision == session.get_one(Study, study.id).revision


def _count(database, screens, killed):
    with database.read() as session:
        # Replaced answers too: nobody corrects, so one of those would have been counted twice.
        rows = session.execute(
            select(Member.name, Phrase.text, Answer.ticks, Answer.given_at)
            .join(Answer.phrase)
            .join(Answer.member)
        ).all()
        counts = dict(session.execute(select(Phrase.text, Phrase.answer_count)).all())
        failures = session.scalars(select(Training.reason).filter_by(state="failed")).all()
        damage = session.scalars(text("PRAGMA integrity_check")).all()
    given = [(screen.name, answer) for screen in screens for answer in screen.acknowledged]
    acknowledged = Counter((name, answer.phrase, answer.ticks) for name, answer in given)
    stored = Counter((name, phrase, tuple(ticks)) for name, phrase, ticks, _ in rows)
    stored_at = {(name, phrase): at for name, phrase, _, at in rows}
    answers_to = Counter(answer.phrase for _, answer in given)
    resent = [(stored_at.get((n, a.phrase)), a.failed_at) for n, a in given if a.failed_at]
    interrupted = sum("worker stopped" in reason for reason in failures)
    return Outcome(
        kills=killed,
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
            "damage to the database": sum(line != "ok" for line in damage),
        },
    )

"""Thirty nurses in ten studies, each answering every three seconds, while training runs.

One study holds 1,000,000 phrases. The nurses make the requests that their screens make.

Usage: python -m benchmarks.load DATA_FOLDER [--phrases N] [--seconds S]
"""

import argparse
import random
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import psutil
from sqlalchemy import func, select

from annotation.db.database import Database
from annotation.db.tables import Answer, Offer, Study, Training
from annotation.imports import import_file
from annotation.training.runs import latest_run
from benchmarks.rank_queue import PHRASES_PER_NOTE, ticks, write_notes
from server.home import Home
from tests.making import NURSES, answer_next, make_study, member
from tests.running import Server, Visitor, eventually

STUDIES = 10
INTERVAL = 3


@dataclass
class Tally:
    seconds: list[float] = field(default_factory=list)
    given: dict[str, list[str]] = field(default_factory=dict)
    errors: list[int] = field(default_factory=list)


def create_studies(database: Database, data: Path, folder: Path, phrases: int) -> list[Study]:
    studies = []
    for number, size in enumerate([phrases, *[2000] * (STUDIES - 1)]):
        write_notes(data, folder / "notes.csv", size // PHRASES_PER_NOTE)
        with database.write() as session:
            studies.append(make_study(session, f"s{number}", language="fi", notes={}))
            import_file(session, studies[-1], "notes", folder / "notes.csv")
            for name in NURSES:
                answer_next(session, member(session, studies[-1], name), 100, ticks)
    return studies


def label(nurse: Visitor, seconds: float, tally: Tally) -> None:
    time.sleep(random.uniform(0, INTERVAL))
    end = time.monotonic() + seconds
    while not (first := nurse.next_task()).is_success:
        tally.errors.append(first.status_code)
        if time.monotonic() > end:
            return
        time.sleep(INTERVAL)
    task, end = first.json(), time.monotonic() + seconds
    while (began := time.monotonic()) < end:
        answer = ticks(task["data"]["phrase"])
        saved = nurse.save(task, *answer or "-")
        tally.seconds.append(time.monotonic() - began)
        if saved.status_code == 201:
            tally.given[task["data"]["offer"]] = answer
            task = saved.json()["next"] or task
        else:
            tally.errors.append(saved.status_code)
        time.sleep(max(0, began + INTERVAL - time.monotonic()))


def processor_seconds(server: Server) -> Counter[str]:
    processes = {name: server.child(name) for name in ("studio", "ranker", "icd")}
    processes["web"] = psutil.Process(server.process.pid)
    return Counter({name: sum(p.cpu_times()[:2]) for name, p in processes.items()})


def runs(database: Database) -> int:
    with database.read() as session:
        return session.scalars(select(func.count()).where(Training.state == "trained")).one()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--phrases", type=int, default=1_000_000)
    parser.add_argument("--seconds", type=float, default=90)
    options = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        home = Home.at(folder / "home")
        database = stack.enter_context(closing(Database(home.database)))
        studies = create_studies(database, options.data, folder, options.phrases)
        server = stack.enter_context(closing(Server(home)))
        nurses = [
            stack.enter_context(closing(Visitor(server, f"{study.name}-{name}")))
            for study in studies
            for name in NURSES
        ]

        def all_have_models() -> bool:
            with database.read() as session:
                return all(latest_run(session, study.id, "trained") for study in studies)

        eventually(all_have_models, 900)
        tally, runs_before, before = Tally(), runs(database), processor_seconds(server)
        with ThreadPoolExecutor(len(nurses)) as pool:
            list(pool.map(lambda nurse: label(nurse, options.seconds, tally), nurses))
        used, trained = processor_seconds(server) - before, runs(database) - runs_before
        with database.read() as session:
            hers = (Answer.phrase_id == Offer.phrase_id) & (Answer.member_id == Offer.member_id)
            stored = dict(session.execute(select(Offer.key, Answer.ticks).join(Answer, hers)).all())

    lost = sum(stored.get(offer) != answer for offer, answer in tally.given.items())
    print(
        f"{len(tally.given)} answers, {len(tally.errors)} errors, {lost} lost; {trained} trainings"
    )
    if tally.errors:
        print(f"Errors by status: {dict(Counter(tally.errors))}")
    median, slow = 1000 * np.quantile(tally.seconds, [0.5, 0.95])
    print(f"A save with the next phrase: median {median:.0f} ms, 95th percentile {slow:.0f} ms")
    for name, seconds in used.most_common():
        print(f"Processor time for each answer, {name}: {1000 * seconds / len(tally.given):.0f} ms")


if __name__ == "__main__":
    main()

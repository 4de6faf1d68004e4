"""From an answer to a fresh queue, through `retrain` on a real database.

The notes are invented from the words of the Finnish data sets, so nearly every phrase is distinct.

Usage: python -m benchmarks.rank_queue DATA_FOLDER [--pool N]... [--labelled N]
"""

import argparse
import csv
import multiprocessing
import re
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
from sqlalchemy import event, func, select
from threadpoolctl import threadpool_limits

from annotation.db.database import Database
from annotation.db.tables import DEFAULT_PANEL, Answer, Member, Phrase, Study, now
from annotation.imports import import_notes
from annotation.labelling.answers import save_answer
from annotation.labelling.queue import open_offers
from annotation.study.settings import create_study
from annotation.training.ranker import retrain
from annotation.training.runs import latest_run
from benchmarks.memory import peak_gigabytes
from learners.ranking.learner import SEARCH_AFTER_SHARE

HEADINGS = ("HENGITYS", "HEMODYNAMIIKKA", "TAJUNTA", "DIUREESI")
CUES = {"breathing": "hap|hen|lim", "circulation": "rr|syk|ver|pul", "pain": "kip|kiv|sär"}
PHRASES_PER_NOTE = 20
ANSWERS = 15


def ticks(text: str) -> list[str]:
    return [topic for topic, cue in CUES.items() if re.search(cue, text.lower())]


def write_notes(data: Path, path: Path, notes: int) -> None:
    def words(name: str) -> list[str]:
        with (data / name).open(encoding="utf-8", newline="") as file:
            text = " ".join(row["text"] for row in csv.DictReader(file))
        return re.findall(r"[a-zåäö]{2,20}", text.lower())

    sources = [words("icu-fi/notes.csv"), words("finnsentiment/labels-more.csv")]
    rng = np.random.default_rng(0)

    def phrase() -> str:
        drawn = (sources[i % 2][int(x * len(sources[i % 2]))] for i, x in enumerate(rng.random(4)))
        return " ".join(drawn).capitalize() + "."

    with path.open("w", encoding="utf-8", newline="") as file:
        rows = csv.writer(file)
        rows.writerow(["patient_id", "note_id", "text"])
        for note in range(notes):
            each = range(PHRASES_PER_NOTE // len(HEADINGS))
            text = "\n".join(f"{h}: {' '.join(phrase() for _ in each)}" for h in HEADINGS)
            rows.writerow([note // 10, note, text])


def add_answers(database: Database, split: str, count: int) -> None:
    with database.write() as session:
        study = session.scalars(select(Study)).one()
        nurses = session.scalars(select(Member.id)).all()
        pool = select(Phrase).filter_by(split=split, opened_at=None).order_by(Phrase.lot)
        for phrase in session.scalars(pool.limit(count)).all():
            phrase.opened_at, phrase.chosen, phrase.answer_count = now(), "random", DEFAULT_PANEL
            given = ticks(phrase.text)
            said = {"ticks": given, "asked": list(study.topic_keys)}
            session.add_all(Answer(phrase=phrase, member_id=n, **said) for n in nurses)
        study.changed()


def build(data: Path, folder: Path, pool: int, labelled: int) -> None:
    # A quarter of the patients are held out.
    write_notes(data, folder / "notes.csv", (pool + labelled) * 4 // 3 // PHRASES_PER_NOTE)
    with closing(Database(folder / "db")) as database:
        with database.write() as session:
            study = create_study(session, "ward", "fi", [])
            import_notes(session, study, folder / "notes.csv")
            session.add_all(Member(study_id=study.id, name=name, role="nurse") for name in "abc")
        add_answers(database, "train", labelled)
        add_answers(database, "test", study.test_size)


def timed_run(database: Database, study_id: int) -> list[float]:
    """Seconds and CPU seconds until the queue is committed, then until the run has ended."""
    marks: list[tuple[float, float]] = []
    stored = False

    def mark() -> None:
        marks.append((time.perf_counter(), time.process_time()))

    def on_insert(_connection: object, _cursor: object, statement: str, *_: object) -> None:
        nonlocal stored
        stored |= statement.startswith("INSERT INTO candidates")

    def on_release(*_: object) -> None:
        if stored and len(marks) == 1:
            mark()

    listeners = {"after_cursor_execute": on_insert, "checkin": on_release}
    for name, listener in listeners.items():
        event.listen(database.engine, name, listener)
    mark()
    retrain(database, study_id)
    mark()
    for name, listener in listeners.items():
        event.remove(database.engine, name, listener)
    with database.read() as session:
        run = latest_run(session, study_id)
        if run is None or run.state != "trained" or len(marks) != 3:
            sys.exit("The run stored no queue or no model.")
    return (np.array(marks[1:]) - marks[0]).ravel().tolist()


def measure(folder: Path, labelled: int) -> list[float]:
    def show(name: str, seconds: list[float]) -> None:
        line = "  {:<22} queue {:6.2f} s ({:6.2f} s of CPU), whole run {:6.2f} s ({:6.2f})"
        print(line.format(name, *seconds), flush=True)

    with threadpool_limits(1), closing(Database(folder / "db")) as database:
        with database.read() as session:
            study_id = session.scalars(select(Study.id)).one()
            pool = select(func.count(Phrase.id)).filter_by(split="train", opened_at=None)
            print(f"{session.scalar(pool):,} phrases in the pool, {labelled:,} labelled")
        show("first run", timed_run(database, study_id))
        runs = []
        while len(runs) < ANSWERS:
            with database.write() as session:
                nurse = session.scalars(select(Member).order_by(Member.id).limit(1)).one()
                offer = open_offers(session, nurse)[0]
                save_answer(session, offer, ticks(offer.phrase.text))
            if offer.phrase.split == "train":
                runs.append(timed_run(database, study_id))
        median: list[float] = np.median(runs, axis=0).tolist()
        show(f"an answer, median of {ANSWERS}", median)
        show("an answer, slowest", np.max(runs, axis=0).tolist())
        add_answers(database, "train", int(labelled * SEARCH_AFTER_SHARE))
        show("a full search", timed_run(database, study_id))
    print(f"  peak memory {peak_gigabytes():.2f} GB")
    return median[:2]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data_folder", type=Path)
    parser.add_argument("--pool", type=int, action="append", help="100000 and 1000000 by default")
    parser.add_argument("--labelled", type=int, default=2700)
    arguments = parser.parse_args()
    medians = []
    # A process for each step, so that the peak memory is the worker's own.
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as steps:
        for pool in arguments.pool or (100_000, 1_000_000):
            with tempfile.TemporaryDirectory() as scratch:
                folder, labelled = Path(scratch), arguments.labelled
                steps.submit(build, arguments.data_folder, folder, pool, labelled).result()
                medians.append(steps.submit(measure, folder, labelled).result())
    if len(medians) > 1:
        wall, cpu = np.divide(medians[-1], medians[0])
        print(f"The last pool's queue takes {wall:.1f} times the first's, {cpu:.1f} by CPU time.")


if __name__ == "__main__":
    main()

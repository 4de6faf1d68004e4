"""From an answer to a fresh queue, through the worker's code on a real database.

The notes are invented from the words of the Finnish data sets, so nearly every phrase is distinct.

Usage: python -m benchmarks.rank_queue DATA_FOLDER [--phrases N ...] [--labelled N]
"""

import argparse
import csv
import multiprocessing
import re
import sqlite3
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from itertools import islice
from pathlib import Path
from random import random
from unittest.mock import patch

import numpy as np
from sqlalchemy import event, select
from threadpoolctl import threadpool_limits

from annotation.batches import batches
from annotation.db.database import Database
from annotation.db.tables import DEFAULT_PANEL, Answer, Change, Member, Phrase, Study, now
from annotation.files.formats.writing import write_table
from annotation.imports import import_file
from annotation.labelling.answers import save_answer
from annotation.labelling.queue import open_offers
from annotation.labelling.skips import drop
from annotation.study.settings import create_study
from annotation.training import sweep
from annotation.training.ranker import catch_up
from annotation.training.ranker_cache import MEMORIES
from annotation.training.runs import latest_run
from benchmarks.memory import peak_gigabytes
from learners.ranking.model.learner import SEARCH_AFTER_SHARE

HEADINGS = ("HENGITYS", "HEMODYNAMIIKKA", "TAJUNTA", "DIUREESI")
CUES = {"breathing": "hap|hen|lim", "circulation": "rr|syk|ver|pul", "pain": "kip|kiv|sär"}
PHRASES_PER_NOTE = 20
ANSWERS = 15


def ticks(text: str) -> list[str]:
    return [topic for topic, cue in CUES.items() if re.search(cue, text.lower())]


def invented_notes(data: Path, seed: int) -> Iterator[tuple[str, list[tuple[int, str]]]]:
    """Each note's text, and its phrases with their starts."""

    def words(name: str) -> list[str]:
        with (data / name).open(encoding="utf-8", newline="") as file:
            text = " ".join(row["text"] for row in csv.DictReader(file))
        return re.findall(r"[a-zåäö]{2,20}", text.lower())

    ward, forum = words("icu-fi/notes.csv"), words("finnsentiment/labels-more.csv")
    every, rng = np.array(ward + forum, dtype=object), np.random.default_rng(seed)
    lows, highs = [0, len(ward)] * 2, [len(ward), len(every)] * 2
    shape = (100, len(HEADINGS), PHRASES_PER_NOTE // len(HEADINGS), 4)
    while True:
        for lines in every[rng.integers(lows, highs, shape)].tolist():
            text, phrases = "", []
            for heading, line in zip(HEADINGS, lines, strict=True):
                text += f"{heading}: "
                for own in line:
                    phrases.append((len(text), phrase := " ".join(own).capitalize()))
                    text += f"{phrase}. "
                text = f"{text[:-1]}\n"
            yield text, phrases


def write_notes(data: Path, path: Path, count: int) -> None:
    notes = enumerate(islice(invented_notes(data, seed=0), count))
    rows = ([number // 10, number, text] for number, (text, _) in notes)
    write_table(path, ["patient_id", "note_id", "text"], rows)


def fill(path: Path, data: Path, study_id: int, notes: int) -> None:
    """Straight into the file, since importing so many would take far longer than measuring."""

    def side(patient: int) -> str:
        return "train" if patient % 4 else "test"

    def insert(table: str, columns: str, rows: Iterable[tuple[object, ...]]) -> None:
        marks = ", ".join("?" * len(columns.split()))
        file.executemany(
            f"INSERT INTO {table} (study_id, {columns}) VALUES ({study_id}, {marks})", rows
        )

    indexes = "SELECT name, sql FROM sqlite_master WHERE tbl_name = 'phrases' AND type = 'index'"
    with closing(sqlite3.connect(path)) as file:
        file.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
        file.executescript("PRAGMA cache_size = -1000000; PRAGMA threads = 2")
        later = file.execute(f"{indexes} AND sql IS NOT NULL").fetchall()
        for name, _ in later:
            file.execute(f"DROP INDEX {name}")
        patients = range(1, notes // 10 + 2)
        insert("patients", "id, key, split", ((p, f"p{p}", side(p)) for p in patients))
        for batch in batches(enumerate(islice(invented_notes(data, 0), notes), 1)):
            own = [(n, n // 10 + 1, side(n // 10 + 1), f"{n:07}", *note) for n, note in batch]
            columns = "id, patient_id, split, key, text, shifts"
            insert("notes", columns, ((*note[:5], "[]") for note in own))
            insert(
                "phrases",
                "note_id, patient_id, split, key, start, end, text, lot, answer_count, use",
                (
                    (n, p, split, f"{key}:{at}", at, at + len(text), text, random(), 0, "study")
                    for n, p, split, key, _, phrases in own
                    for at, text in phrases
                ),
            )
        for _, creation in later:
            file.execute(creation)
        file.commit()
        file.execute("PRAGMA journal_mode = WAL")


def add_answers(database: Database, split: str, count: int) -> None:
    with database.write() as session:
        study = session.scalars(select(Study)).one()
        nurses = session.scalars(select(Member.id)).all()
        pool = select(Phrase).filter_by(study_id=study.id, split=split, opened_at=None, import_id=0)
        for phrase in session.scalars(pool.order_by(Phrase.lot).limit(count)).all():
            phrase.opened_at, phrase.chosen, phrase.answer_count = now(), "random", DEFAULT_PANEL
            given = ticks(phrase.text)
            said = {"ticks": given, "asked": list(study.topic_keys)}
            session.add_all(Answer(phrase=phrase, member_id=n, **said) for n in nurses)
        study.changed(Change.ANSWERS)


def build(data: Path, folder: Path, phrases: int, labelled: int) -> None:
    with closing(Database(folder / "db")) as database, database.write() as session:
        study = create_study(session, "ward", "fi", [], draw="uniform")
        session.add_all(Member(study_id=study.id, name=name, role="nurse") for name in "abc")
    fill(folder / "db", data, study.id, phrases // PHRASES_PER_NOTE)
    with closing(Database(folder / "db")) as database:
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
    catch_up(database, study_id)
    mark()
    for name, listener in listeners.items():
        event.remove(database.engine, name, listener)
    with database.read() as session:
        run = latest_run(session, study_id)
        if run is None or run.state != "trained" or len(marks) != 3:
            sys.exit("The run stored no queue or no model.")
    return (np.array(marks[1:]) - marks[0]).ravel().tolist()


def timed_sweep(database: Database, seconds: float) -> None:
    """Until it has used so much CPU time, or seen every note."""
    with database.read() as session:
        ((_, memory),) = MEMORIES.held(session)
    marks, before = [time.process_time()], memory.unread.due

    def time_is_up(*_: object) -> bool:
        marks.append(time.process_time())
        return marks[-1] - marks[0] > seconds

    with patch.object(sweep, "studies_behind", time_is_up):
        sweep.sweep(database)
    if notes := before - memory.unread.due:
        spent, slices = time.process_time() - marks[0], np.diff(marks[1:])
        print(
            f"  sweep: {notes * PHRASES_PER_NOTE / spent:,.0f} phrases a CPU second, "
            f"{notes / before:.0%} of a round in {spent:.0f} s; a slice {np.median(slices):.2f} s, "
            f"at most {slices.max():.2f}; {len(memory.phrases):,} phrases held"
        )


def measure(data: Path, folder: Path, labelled: int, sweep_seconds: float) -> None:
    def show(name: str, seconds: list[float]) -> None:
        line = "  {:<26} queue {:6.2f} s ({:6.2f} s of CPU), whole run {:6.2f} s ({:6.2f})"
        print(line.format(name, *seconds), flush=True)

    with threadpool_limits(1), closing(Database(folder / "db")) as database:
        with database.read() as session:
            study_id = session.scalars(select(Study.id)).one()
        show("first run", timed_run(database, study_id))
        timed_sweep(database, sweep_seconds)
        runs = []
        while len(runs) < ANSWERS:
            with database.write() as session:
                nurse = session.scalars(select(Member).order_by(Member.id).limit(1)).one()
                offer = open_offers(session, nurse)[0]
                save_answer(session, offer, ticks(offer.phrase.text))
            if offer.phrase.split == "train":
                runs.append(timed_run(database, study_id))
        show(f"an answer, median of {ANSWERS}", np.median(runs, axis=0).tolist())
        show("an answer, slowest", np.max(runs, axis=0).tolist())

        add_answers(database, "train", 3)
        show("3 random phrases answered", timed_run(database, study_id))
        with database.write() as session:
            answered = select(Phrase).filter_by(study_id=study_id, split="train", answer_count=3)
            phrase = session.scalars(answered.limit(1)).one()
            drop(session, session.get_one(Study, study_id), phrase, "lead")
        show("a phrase dropped", timed_run(database, study_id))
        add_answers(database, "train", int(labelled * SEARCH_AFTER_SHARE))
        show("a full search", timed_run(database, study_id))
        with (folder / "notes.csv").open("w", encoding="utf-8", newline="") as file:
            notes = enumerate(islice(invented_notes(data, 1), 20))
            rows = ((f"new{n}", f"new{n}", text) for n, (text, _) in notes)
            csv.writer(file).writerows([("patient_id", "note_id", "text"), *rows])
        with database.write() as session:
            import_file(session, session.get_one(Study, study_id), "notes", folder / "notes.csv")
        show("20 notes imported", timed_run(database, study_id))
    print(f"  peak memory {peak_gigabytes():.2f} GB", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data_folder", type=Path)
    parser.add_argument("--phrases", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--labelled", type=int, default=2700)
    parser.add_argument("--sweep", type=float, default=30, help="the most CPU seconds for it")
    arguments = parser.parse_args()
    data, labelled = arguments.data_folder, arguments.labelled
    # A process for each step, so that the peak memory is the worker's own.
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as steps:
        for phrases in arguments.phrases:
            with tempfile.TemporaryDirectory() as scratch:
                steps.submit(build, data, Path(scratch), phrases, labelled).result()
                print(f"{phrases:,} phrases, {labelled:,} labelled", flush=True)
                steps.submit(measure, data, Path(scratch), labelled, arguments.sweep).result()


if __name__ == "__main__":
    main()

"""Scoring all notes while a nurse answers, and the pages that read the scores.

The scoring process is killed once. One patient has a stay of 5,000 notes.

Usage: python -m benchmarks.scores [--phrases 1000000]
"""

import argparse
import csv
import multiprocessing
import os
import random
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
from sqlalchemy import select

from annotation.db.database import Database
from annotation.db.tables import Patient, Study
from annotation.findings import scores
from annotation.findings.scoring import score_some, studies_to_score
from annotation.imports import ImportOptions, import_file
from annotation.labelling.studio.client import Studio
from annotation.training.ranker import catch_up
from benchmarks.files import notes
from server.home import Home
from server.jobs import Jobs
from server.web.app import create_app
from server.web.services import Services
from tests.making import PASSWORD, answer_next, make_study, member
from tests.server.leading import form_on

LONG_STAY = 5000
CUES = {"breathing": "Hengitys", "circulation": "Syke", "pain": "Kipu"}


def write_notes(path: Path, phrases: int) -> None:
    began, lot = datetime.fromisoformat("2026-01-01"), random.Random(0)
    with path.open("w", newline="", encoding="utf-8") as file:
        rows = csv.writer(file)
        rows.writerow(["patient_id", "note_id", "written_at", "text"])
        for n, (patient, note, lines) in enumerate(notes(phrases)):
            text = "\n".join(f"Ei {line.lower()}" if lot.random() < 0.1 else line for line in lines)
            time_of_note = began + timedelta(hours=2 * (n % LONG_STAY))
            rows.writerow(["long" if n < LONG_STAY else patient, note, time_of_note, text])


def answer(database: Database) -> float:
    began = time.perf_counter()
    with database.write() as session:
        nurse = member(session, session.get_one(Study, 1), random.choice("abc"))
        answer_next(session, nurse, 1, lambda text: [t for t, cue in CUES.items() if cue in text])
    return time.perf_counter() - began


def answer_until(database: Database, is_over: Callable[[list[float]], bool]) -> list[float]:
    waits: list[float] = []
    while not is_over(waits):
        waits.append(answer(database))
        time.sleep(0.2)
    return waits


def work(path: Path) -> None:
    """Score as the worker does, until the first scoring has ended."""
    os.nice(15)
    with closing(Database(path)) as database:
        while True:
            with database.read() as session:
                if scores.latest_scoring(session, 1, "finished") or not studies_to_score(session):
                    break
            score_some(database, 1)
    print(f"  The second process scored the rest in {time.process_time():.0f} s of CPU.")


def score_beside_a_nurse(database: Database, path: Path) -> None:
    def status() -> scores.ScoringStatus:
        with database.read() as session:
            return scores.scoring_status(session, session.get_one(Study, 1))

    alone = answer_until(database, lambda waits: len(waits) == 150)
    catch_up(database, 1)
    first, second = (
        multiprocessing.get_context("spawn").Process(target=work, args=[path]) for _ in "12"
    )
    first.start()
    beside = answer_until(database, lambda _: status().done > status().total / 10)
    first.kill()
    first.join()
    print(f"  Killed after {status().done:,} of {status().total:,} notes.")
    second.start()
    beside += answer_until(database, lambda _: not second.is_alive())
    for name, waits in (("alone", alone), ("beside the scoring", beside)):
        median, high, worst = 1000 * np.percentile(waits, [50, 95, 100])
        print(f"An answer {name}: median {median:.0f} ms, 95% {high:.0f} ms, worst {worst:.0f} ms")


def measure(home: Home, database: Database) -> None:
    with database.read() as session:
        study = session.get_one(Study, 1)
        began = time.process_time()
        found = scores.note_scores(session, study)
        assert found is not None
        print(f"Reading {len(found.notes):,} notes' scores: {time.process_time() - began:.2f} s")
        assert (
            len(np.unique(found.notes))
            == len(found.notes)
            == scores.count_written_notes(session, 1)
        )
        long, short = (
            session.scalars(select(Patient.id).order_by(key)).first()
            for key in (Patient.key, Patient.key.desc())
        )
    pages = {
        "Summary of the long stay": f"patients/{long}",
        "Its last 24 hours": f"patients/{long}?span=day",
        "Its top phrases": f"patients/{long}/phrases",
        "A page of its notes": f"patients/{long}/notes",
        "Summary of 20 notes": f"patients/{short}",
        "Patients by topic": "patients?order=topic:pain",
    }
    with ExitStack() as stack:
        # These pages never call Label Studio.
        studio = stack.enter_context(closing(Studio("http://127.0.0.1:0", "")))
        jobs = stack.enter_context(closing(Jobs(home, database)))
        lead = create_app("secret", Services(home, database, studio, jobs)).test_client()
        form_on(lead, "/login", "main form").send(username="ward-lead", password=PASSWORD)
        for name, address in pages.items():
            seconds = []
            for _ in range(4):
                began = time.process_time()
                assert lead.get(f"/studies/ward/{address}").status_code == 200
                seconds.append(time.process_time() - began)
            print(f"{name}: {seconds[0]:.2f} s of CPU, then {np.median(seconds[1:]):.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--phrases", type=int, default=1_000_000)
    phrases = parser.parse_args().phrases
    with tempfile.TemporaryDirectory() as folder:
        home, file = Home.at(Path(folder) / "home"), Path(folder) / "notes.csv"
        with closing(Database(home.database)) as database:
            with database.write() as session:
                study = make_study(session, language="fi", notes={})
            write_notes(file, phrases)
            import_file(database, study, "notes", file, ImportOptions(any_language=True))
            score_beside_a_nurse(database, home.database)
            measure(home, database)


if __name__ == "__main__":
    main()

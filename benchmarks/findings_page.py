"""The Findings page and its downloads, in a study of generated notes on 12 wards over two years.

Usage: python -m benchmarks.findings_page [--phrases 1000000] [--keep FOLDER]
"""

import argparse
import random
import tempfile
import time
from contextlib import ExitStack, closing
from datetime import date, timedelta
from pathlib import Path
from statistics import median

from annotation.batches import batches
from annotation.db import cache
from annotation.db.database import Database
from annotation.db.short_transactions import Turns
from annotation.db.tables import Study
from annotation.files.formats.writing import write_table
from annotation.findings.scoring import score_now
from annotation.imports import ImportOptions, import_file
from annotation.labelling.checks.draw import Spread, draw_checks, plan_draw
from annotation.labelling.studio.client import Studio
from annotation.study.extra_columns import approve
from benchmarks.files import notes
from benchmarks.findings import PHRASES_IN_A_NOTE
from server.demo.studies import SAMPLES, simulate_checks
from server.home import Home
from server.jobs import Jobs
from server.web.app import create_app
from server.web.services import Services
from tests.making import PASSWORD, make_study
from tests.server.leading import form_on

WARDS, FIRST_DAY, DAYS, CHECKS, REPEATS = [*"ABCDEFGHIJKL"], date(2025, 1, 1), 730, 600, 5
ASKED = "topic=pain&of=notes&by=ward&change_at=2026-03-01&per="
REQUESTS = {
    "The page, by ward and month": f"?{ASKED}month",
    "By ward and week": f"?{ASKED}week",
    "The notes behind a figure": f"/notes?{ASKED}&value=A",
    "The table, by ward and month": f"/download.csv?{ASKED}month",
    "The table, by ward and week": f"/download.csv?{ASKED}week",
}


def create_study(database: Database, folder: Path, phrases: int) -> None:
    sentences = (sentence for *_, note in notes(phrases) for sentence in note)
    texts = [*map("\n".join, batches(sentences, size=PHRASES_IN_A_NOTE))]
    lot = random.Random(0)
    stays = [(lot.choice(WARDS), FIRST_DAY + timedelta(lot.randrange(DAYS))) for _ in texts]
    rows = (
        [f"p{n // 10}", f"n{n}", str(stays[n // 10][1] + timedelta(n % 4)), stays[n // 10][0], text]
        for n, text in enumerate(texts)
    )
    write_table(folder / "wards.csv", ["patient_id", "note_id", "written_at", "ward", "text"], rows)
    with database.write() as session:
        study = make_study(session, language="fi", notes={})
    import_file(database, study, "notes", folder / "wards.csv", ImportOptions(keep=["ward"]))
    approve(Turns(database), study, "ward", WARDS, "lead")
    with database.write() as session:
        study = session.get_one(Study, study.id)
        plan = plan_draw(session, study, Spread("ward", date(2026, 3, 1)), CHECKS)
        draw_checks(session, study, plan, "lead")
        simulate_checks(session, study, SAMPLES / "simulation.toml")
    began = time.process_time()
    score_now(database, study.id)
    print(f"Training and scoring {len(texts):,} notes: {time.process_time() - began:.0f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--phrases", type=int, default=1_000_000)
    parser.add_argument("--keep", type=Path, help="Make the study here once, and use it again.")
    options = parser.parse_args()
    with ExitStack() as stack:
        folder = options.keep or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        home = Home.at(folder / "home")
        database = stack.enter_context(closing(Database(home.database)))
        if not (folder / "wards.csv").exists():
            create_study(database, folder, options.phrases)
        # This page never calls Label Studio.
        studio = stack.enter_context(closing(Studio("http://127.0.0.1:0", "")))
        jobs = stack.enter_context(closing(Jobs(home, database)))
        lead = create_app("secret", Services(home, database, studio, jobs)).test_client()
        form_on(lead, "/login", "main form").send(username="ward-lead", password=PASSWORD)
        with database.read() as session:
            study = session.get_one(Study, 1)

        def seconds(path: str, *, is_kept: bool) -> float:
            for each in () if is_kept else cache._caches:
                each.evict(study)
            began = time.process_time()
            assert lead.get(f"/studies/ward/findings{path}").status_code == 200
            return time.process_time() - began

        print("Processor time, the median: with nothing of the study in memory, and from then on")
        for name, path in REQUESTS.items():
            cold, warm = (
                median(seconds(path, is_kept=kept) for _ in range(REPEATS))
                for kept in (False, True)
            )
            print(f"{name}: {cold:.2f} s, {warm:.2f} s", flush=True)


if __name__ == "__main__":
    main()

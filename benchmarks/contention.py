"""How long a save takes while a lead does her longest work, beside how long it takes when idle.

Six nurses in two studies answer about once a second each, while the ranker retrains.

Usage: python -m benchmarks.contention [--phrases 1000000] [--postgresql]
"""

import argparse
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

import numpy as np
from sqlalchemy import select

from annotation.db.database import Database
from annotation.db.tables import Import, Removal
from benchmarks.files import notes
from server.home import Home
from server.settings import Settings
from tests.daemons import run_postgres
from tests.faults.contention import Answering, Lead
from tests.making import NURSES, invented_notes
from tests.running import Server, eventually

IDLE_SECONDS = 40
NAME = "Quillonby"


def note_rows(phrases: int) -> Iterator[tuple[str, str, str]]:
    """One note in ten has the name."""
    yield "patient_id", "note_id", "text"
    for number, (patient, note, sentences) in enumerate(notes(phrases)):
        sentences[-1] += f" {NAME}" * (number % 10 == 0)
        yield patient, note, "\n".join(sentences)


def watch_rewrites(database: Database, moments: list[float], stopping: threading.Event) -> None:
    """Note the moments at which a removal has nothing left to do but rewrite the database."""
    while not stopping.wait(0.1):
        with database.read() as session:
            scrubbing = session.scalar(select(Removal.id).filter_by(state="scrubbing"))
            purging = session.scalar(select(Import.id).filter_by(state="withdrawn"))
        moments.append(time.monotonic() * (1 if scrubbing and not purging else -1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--phrases", type=int, default=1_000_000)
    parser.add_argument("--postgresql", action="store_true")
    options = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        home = Home.at(folder / "home")
        if options.postgresql:
            url = stack.enter_context(stack.enter_context(run_postgres(fsync=True)).database())
            home = replace(home, settings=Settings(database_url=url))
        database = stack.enter_context(closing(Database(home.database_location)))
        server = stack.enter_context(closing(Server(home)))
        pool = invented_notes(100, 40)
        studies = [server.study(database, language="fi", notes=pool) for _ in range(2)]
        lead = stack.enter_context(closing(Lead(server, database, studies[0], folder)))
        names = [f"{study.name}-{nurse}" for study in studies for nurse in NURSES]
        nurses = stack.enter_context(Answering(server, names, pause=1))
        moments: list[float] = []
        stopping = threading.Event()
        watcher = threading.Thread(target=watch_rewrites, args=[database, moments, stopping])
        watcher.start()
        stack.callback(watcher.join)
        stack.callback(stopping.set)
        eventually(lambda: len(nurses.saves) > 60)
        work: dict[str, Callable[[], object]] = {
            "Idle": lambda: time.sleep(IDLE_SECONDS),
            "Uploading and importing": lambda: lead.upload("notes", note_rows(options.phrases)),
            "Masking a name": lambda: lead.list_names(NAME),
            "Releasing": lambda: lead.release("v1"),
            "Backing up": lead.back_up,
            "Undoing the import": lead.undo,
        }
        idle, rewriting = 0.0, []
        for name, action in work.items():
            began = time.monotonic()
            action()
            took = time.monotonic() - began
            time.sleep(2)
            at, seconds = np.abs(moments), []
            for save in (save for save in nurses.saves if began <= save.began < began + took):
                first, last = at.searchsorted([save.began, save.began + save.seconds])
                held = max(moments[max(first - 1, 0) : last + 1]) > 0
                (rewriting if held else seconds).append(1000 * save.seconds)
            ends = sorted(s.began for s in nurses.saves if began <= s.began < began + took)
            slow = float(np.quantile(seconds, 0.95))
            idle = idle or slow
            print(
                f"{name:24} {took:4.0f} s, {len(seconds):4} saves: median {np.median(seconds):3.0f}"
                f" ms, 95th percentile {slow:3.0f} ms ({slow / idle:.1f} × idle), "
                f"worst {max(seconds):.0f} ms; "
                f"longest between two saves {np.diff([began, *ends, began + took]).max():.1f} s",
                flush=True,
            )
        print(f"While the database was rewritten: worst {max(rewriting, default=0):.0f} ms")
        print(f"Faults: {len(nurses.faults)}, lost: {len(nurses.wrongly_stored(database))}")


if __name__ == "__main__":
    main()

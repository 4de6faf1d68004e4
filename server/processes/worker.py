"""A Huey worker of one queue: `python -m server.processes.worker QUEUE NAME`."""

import logging
import os
import shutil
import sys
import tempfile
import threading

from server.processes.supervisor import exit_with_parent


def main(queue: str, name: str) -> None:
    from annotation.db.database import Database
    from server.home import Home
    from server.jobs import QUEUES, Jobs

    kind = next(kind for kind in QUEUES if kind == queue)
    # Nurses' screens come first, and their queue next.
    os.nice({"ranker": 10, "study": 12, "icd": 15}[kind])
    logging.basicConfig(format="%(asctime)s %(message)s")
    home = Home.from_environment()
    # The worker before this one may have died with an unmasked file in hand.
    scratch = home.scratch / name
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir(parents=True)
    tempfile.tempdir = os.environ["TMPDIR"] = str(scratch)
    # A finished model is worth waiting for the longest rewrite.
    jobs = Jobs(home, Database(home.database_location, patience=3600))
    threading.Thread(target=jobs.keep_reporting, args=[kind], daemon=True).start()
    # SQLite is polled. Redis wakes the worker, so there the delay is only that after an error.
    delay = 5 if home.settings.redis_url else {"ranker": 0.05, "study": 0.2, "icd": 1}[kind]
    jobs.queues[kind].create_consumer(periodic=False, initial_delay=0.05, max_delay=delay).run()


if __name__ == "__main__":
    exit_with_parent()
    main(*sys.argv[1:])

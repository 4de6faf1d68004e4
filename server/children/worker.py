"""The Huey worker of one queue: `python -m server.children.worker FOLDER QUEUE`."""

import logging
import os
import sys
from pathlib import Path

from server.children.tether import exit_with_parent


def main(folder: Path, queue: str) -> None:
    from annotation.database import Database
    from annotation.runs import fail_interrupted_runs
    from server.home import Home
    from server.jobs import QUEUES, Jobs

    kind = next(kind for kind in QUEUES if kind == queue)
    # Nurses' screens come first, and their queue next.
    os.nice(5 if kind == "ranker" else 15)
    logging.basicConfig(format="%(asctime)s %(message)s")
    home = Home.at(folder)
    # A finished model is worth waiting for the longest import.
    database = Database(home.database, patience=3600)
    with database.write() as session:
        fail_interrupted_runs(session, kind)
    consumer = (
        Jobs(home, database)
        .queues[kind]
        .create_consumer(
            periodic=False, initial_delay=0.05, max_delay=0.05 if kind == "ranker" else 1
        )
    )
    consumer.run()


if __name__ == "__main__":
    exit_with_parent()
    main(Path(sys.argv[1]), sys.argv[2])

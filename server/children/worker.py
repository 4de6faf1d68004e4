"""The Huey worker: `python -m server.children.worker FOLDER`."""

import logging
import os
import sys
from pathlib import Path

from server.children.tether import exit_with_parent


def main(folder: Path) -> None:
    from annotation.database import Database
    from annotation.runs import fail_interrupted_runs
    from server.home import Home
    from server.jobs import Jobs

    # Nurses' screens come first.
    os.nice(10)
    logging.basicConfig(format="%(asctime)s %(message)s")
    home = Home.at(folder)
    database = Database(home.database)
    with database.write() as session:
        fail_interrupted_runs(session, "ranker")
    Jobs(home, database).huey.create_consumer(periodic=False, max_delay=0.2).run()


if __name__ == "__main__":
    exit_with_parent()
    main(Path(sys.argv[1]))

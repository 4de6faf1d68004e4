"""Does what the server does for a file of notes that a lead sends, previews and confirms.

`import_speed` runs it as a program, on whichever checkout is on PYTHONPATH. It prints the
processor time before and after the confirmation. Start-up is left out, as a server is running.
"""

import os
import sys
from pathlib import Path

from annotation.db.database import Database
from annotation.db.tables import Member, Upload
from annotation.imports import uploads
from server.home import Home
from server.jobs import Jobs


def main(notes: Path) -> None:
    home = Home.from_environment()
    database = Database(home.database_location)
    job = next(job for job in Jobs(home, database).kinds if job.name == "import")
    began = sum(os.times()[:4])
    with notes.open("rb") as file:
        sent = uploads.receive(database, Member(study_id=1, name="lead"), "notes", notes.name, file)
    job.run(sent.id)
    with database.write() as session:
        uploads.confirm(session.get_one(Upload, sent.id))
    previewed = sum(os.times()[:4])
    job.run(sent.id)
    with database.read() as session:
        assert session.get_one(Upload, sent.id).state == "imported"
    print(previewed - began, sum(os.times()[:4]) - previewed)


if __name__ == "__main__":
    main(Path(sys.argv[1]))

"""The background jobs, on Huey. The ICD-9 classifier has a queue of its own, as it is slow."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Literal

from huey import SqliteHuey
from sqlalchemy.orm import Session

from annotation import uploads
from annotation.database import Database
from annotation.runs import studies_behind
from annotation.tables import Kind
from server.home import Home

QUEUES: tuple[Kind, ...] = ("ranker", "icd")


@dataclass(frozen=True)
class Job:
    queue: Kind
    name: Literal["import", "retrain"]
    due: Callable[[Session], list[int]]
    run: Callable[[int], None]


class Jobs:
    def __init__(self, home: Home, database: Database) -> None:
        self._database = database
        self.queues = {
            name: SqliteHuey(name, filename=str(home.jobs), results=False) for name in QUEUES
        }
        jobs = (
            Job("ranker", "import", uploads.uploads_due, self._work_on_upload),
            self._training("ranker", "annotation.training"),
            self._training("icd", "annotation.icd.training"),
        )
        self._tasks = {job: self.queues[job.queue].task(name=job.name)(job.run) for job in jobs}

    def queue_due(self) -> None:
        """The database says what is due, so nothing is missed when a job or a process is lost."""
        for job, enqueue in self._tasks.items():
            queued = {t.args[0] for t in self.queues[job.queue].pending() if t.name == job.name}
            with self._database.read() as session:
                due = job.due(session)
            for subject in due:
                if subject not in queued:
                    enqueue(subject)

    def progress(self, upload_id: int) -> tuple[int, int | None] | None:
        """Kept with the queue, since the import itself is one transaction."""
        latest = self.queues["ranker"].get("progress", peek=True)
        return latest[1:] if latest and latest[0] == upload_id else None

    def _work_on_upload(self, upload_id: int) -> None:
        def report(done: int, total: int | None) -> None:
            self.queues["ranker"].put("progress", (upload_id, done, total))

        uploads.work_on(self._database, upload_id, report)

    def _training(self, kind: Kind, module: str) -> Job:
        def run(study_id: int) -> None:
            # Only this queue's worker needs these learners in memory.
            import_module(module).retrain(self._database, study_id)

        return Job(kind, "retrain", lambda session: studies_behind(session, kind), run)

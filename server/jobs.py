"""The background jobs, on Huey. Each model has a queue, and what leads ask for has a third.

A queue holds the names of jobs and the numbers of rows, and nothing that the database lacks.
"""

import sqlite3
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Any, Literal

from huey import RedisHuey, SqliteHuey
from huey.serializer import JSONSerializer
from redis import ConnectionPool, RedisError, SSLConnection
from sqlalchemy import select
from sqlalchemy.orm import Session

from annotation.db.cache import evict_outdated, evicting_afterwards
from annotation.db.database import Database
from annotation.db.tables import Kind, Upload
from annotation.exports.snapshots import release
from annotation.failures import log_failure
from annotation.findings.scoring import score_some, studies_to_score
from annotation.imports import uploads
from annotation.imports.cleanup import studies_to_clean_up
from annotation.patients.possible_names import look_for_doubts, studies_with_doubts_due
from annotation.removal.job import run_pending_removals
from annotation.removal.records import studies_with_removals
from annotation.training.draw_sizes import size_test_phrases, studies_to_size
from annotation.training.runs import studies_behind
from learners.errors import CommandError
from server.home import Home

Queue = Literal["ranker", "study", "icd"]
QUEUES: tuple[Queue, ...] = ("ranker", "study", "icd")
WORKERS: dict[Queue, int] = {"ranker": 1, "study": 2, "icd": 1}
"""How many processes take from each queue, on each machine that serves it."""
QUEUE_ERRORS = (RedisError, sqlite3.Error)
REPORT_EVERY = 5


@dataclass(frozen=True)
class Job:
    queue: Queue
    name: str
    due: Callable[[Session], list[int]]
    work: Callable[[int], None]

    def run(self, subject: int) -> None:
        try:
            with evicting_afterwards():
                self.work(subject)
        except Exception as error:
            # Huey would log the message, which may quote a note.
            log_failure(f"The job '{self.name}'", error)


class Jobs:
    def __init__(self, home: Home, database: Database) -> None:
        self._database = database
        self.queues = {name: open_queue(home, name) for name in QUEUES}
        self.kinds = (
            self._for_leads("finish", _studies_to_finish, _finish),
            Job("study", "import", uploads.uploads_due, self._work_on_upload),
            self._for_leads("release", release.studies_due, release.work_on),
            self._for_leads("doubts", studies_with_doubts_due, look_for_doubts),
            self._for_leads("draw", studies_to_size, size_test_phrases),
            self._training("ranker", "annotation.training.ranker"),
            self._training("icd", "annotation.training.icd"),
            # Nothing that a nurse or a removal needs waits in this queue.
            Job("icd", "score", studies_to_score, partial(score_some, database)),
        )
        self._tasks = {j: self.queues[j.queue].task(name=j.name)(j.run) for j in self.kinds}

    def close(self) -> None:
        for queue in self.queues.values():
            close_queue(queue)

    def queue_due(self) -> None:
        """The database says what is due, so nothing is missed when a job or a process is lost.

        A job that is queued twice, by two web processes or while it runs, is done once.
        """
        for job, enqueue in self._tasks.items():
            queued = {t.args[0] for t in self.queues[job.queue].pending() if t.name == job.name}
            with self._database.read() as session:
                due = job.due(session)
            for subject in due:
                if subject not in queued:
                    enqueue(subject)

    def progress(self, upload: Upload) -> tuple[int, int | None] | None:
        """Kept with the queue, so that telling it takes no turn from nurses."""
        with suppress(*QUEUE_ERRORS):
            latest = self.queues["study"].get(f"progress-{upload.study_id}", peek=True)
            if latest and latest[0] == upload.id:
                return latest[1], latest[2]
        return None

    def keep_reporting(self, queue: Queue) -> None:
        """Show that the queue has a worker, and evict removed text, until the process ends."""
        while True:
            with suppress(*QUEUE_ERRORS):
                self.queues[queue].put("worker", time.time())
            # Whatever keeps the database away, the next look must still come.
            with suppress(Exception):
                evict_outdated(self._database)
            time.sleep(REPORT_EVERY)

    def _for_leads(
        self, name: str, due: Callable[[Session], list[int]], work: Callable[[Database, int], None]
    ) -> Job:
        def run(study_id: int) -> None:
            self._unless_busy(study_id, partial(work, self._database, study_id))

        return Job("study", name, due, run)

    def _work_on_upload(self, upload_id: int) -> None:
        def report(done: int, total: int | None) -> None:
            with suppress(*QUEUE_ERRORS):
                self.queues["study"].put(f"progress-{study_id}", (upload_id, done, total))

        with self._database.read() as session:
            study_id = session.scalar(select(Upload.study_id).filter_by(id=upload_id))
        if study_id is not None:
            self._unless_busy(study_id, partial(uploads.work_on, self._database, upload_id, report))

    def _unless_busy(self, study_id: int, work: Callable[[], None]) -> None:
        """Let a study have one worker at a time, so that other studies find one free.

        A job that is passed over is still due, and is queued again.
        """
        with self._database.claim(f"worker-{study_id}") as is_free:
            if is_free:
                work()

    def _training(self, kind: Kind, module: str) -> Job:
        def work(study_id: int) -> None:
            # Only this queue's worker needs these learners in memory.
            import_module(module).retrain(self._database, study_id)

        return Job(kind, "retrain", lambda session: studies_behind(session, kind), work)


def _finish(database: Database, study_id: int) -> None:
    run_pending_removals(database, study_id, at_once=False)


def _studies_to_finish(session: Session) -> list[int]:
    return sorted({*studies_with_removals(session), *studies_to_clean_up(session)})


def open_queue(home: Home, name: Queue) -> Any:
    # With Huey's default, pickle, whoever can write to the queue can run code in a worker.
    options = {"name": f"wardrank_{name}", "results": False, "serializer": JSONSerializer()}
    if url := home.settings.redis_url:
        return RedisHuey(connection_pool=redis_pool(url), **options)
    return SqliteHuey(filename=str(home.jobs), **options)


def close_queue(queue: Any) -> None:
    queue.storage.close()
    if isinstance(queue, RedisHuey):
        queue.storage.pool.disconnect()


def redis_pool(url: str) -> ConnectionPool:
    try:
        pool: ConnectionPool = ConnectionPool.from_url(  # type: ignore[no-untyped-call]
            url, socket_connect_timeout=2, socket_timeout=3
        )
        if pool.connection_class is SSLConnection:
            # The client would accept a certificate that was made for any other host.
            options = pool.connection_kwargs
            options.setdefault("ssl_check_hostname", options.get("ssl_cert_reqs") != "none")
        pool.connection_class(**pool.connection_kwargs)
    except (TypeError, ValueError):
        raise CommandError("WARDRANK_REDIS_URL has an option that is not understood.") from None
    return pool


def worker_last_seen(queue: Any) -> float | None:
    """How many seconds ago a worker of this queue last reported."""
    reported: float | None = queue.get("worker", peek=True)
    return None if reported is None else time.time() - reported

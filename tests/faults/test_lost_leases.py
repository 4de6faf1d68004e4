"""A job whose connection to PostgreSQL breaks has lost its leases, and must store nothing more."""

import io
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from types import SimpleNamespace
from unittest.mock import patch

import pytest
from sqlalchemy import event, func, select
from sqlalchemy.exc import OperationalError

from annotation.db.database import Database
from annotation.db.errors import Busy, LeaseLost
from annotation.db.jobs import MOST_ATTEMPTS
from annotation.db.tables import Base, Note, Phrase, Scoring, Study, Upload
from annotation.exports.snapshots.release import request_release
from annotation.imports import uploads
from annotation.imports.staging import Staging
from annotation.removal.job import run_pending_removals
from annotation.removal.redact import redact_words
from annotation.study.derived import look_for_doubts_again
from server.jobs import Jobs
from tests.making import NURSES, answer_next, as_csv, invented_notes, make_study, member

CUT_OFF = (
    "SELECT pg_terminate_backend(pid, 5000) FROM pg_locks "
    "WHERE locktype = 'advisory' AND database = (SELECT oid FROM pg_database WHERE datname = '{}')"
)
NOTES = as_csv(invented_notes(1200, 1))


def count(database, table):
    with database.read() as session:
        return session.scalar(select(func.count(table.id)))


def send(database, content):
    with database.read() as session:
        lead = member(session, session.get_one(Study, 1), "lead")
    return uploads.receive(database, lead, "notes", "notes.csv", io.BytesIO(content)).id


@pytest.fixture
def cut_off(database, postgres):
    """End the connections that hold leases, and no other."""
    return lambda: postgres.administer(CUT_OFF.format(database.engine.url.database))


@pytest.fixture
def empty_study(database):
    with database.write() as session:
        make_study(session, notes={})


@pytest.fixture
def confirmed(database, empty_study):
    """Its preview is outdated, so the file is read again."""
    upload = send(database, NOTES)
    uploads.work_on(database, upload, lambda *_: None)
    with database.write() as session:
        session.get_one(Upload, upload).staged = None
        uploads.confirm(session.get_one(Upload, upload))
    return upload


@pytest.fixture
def midway(monkeypatch):
    """Have something happen once, when an import has stored a third of its notes."""

    def arrange(happen):
        insert, waiting = Staging.insert, [happen]

        def interrupted(staging, table, rows):
            third = len(rows) // 3 if table is Note and waiting else 0
            if third:
                insert(staging, table, rows[:third])
                waiting.pop()()
            insert(staging, table, rows[third:])

        monkeypatch.setattr(Staging, "insert", interrupted)

    return arrange


@pytest.fixture
def restart(database, postgres):
    """The worker then takes the import for a dead one, and has so far deleted only its rows."""

    def restart():
        postgres.restart()
        last_step = patch("annotation.imports.cleanup.refresh_hidden_imports", side_effect=Busy)
        with last_step, ThreadPoolExecutor() as worker:
            assert worker.submit(run_pending_removals, database, 1).exception()

    return restart


@pytest.mark.services
def test_no_kind_of_job_commits_once_its_lease_is_lost(home, database, cut_off, monkeypatch):
    def contents():
        with database.read() as session:
            return [session.execute(select(table)).all() for table in Base.metadata.sorted_tables]

    @contextmanager
    def then_cut_off(database, *patience):
        with write(database, *patience) as session:
            yield session
        if not when_lost:
            assert cut_off()
            when_lost.append(contents())

    notes = {"p": "Seen by Quixote, who gave Zorblax", **invented_notes(4, 10)}
    with database.write() as session:
        study = make_study(session, notes=notes)
        for nurse in NURSES:
            answer_next(session, member(session, study, nurse), 10)
        redact_words(session, study, session.get_one(Note, 1), "Quixote", "lead")
        request_release(session, member(session, study, "lead"), "v1")
        look_for_doubts_again(study)
        study.sizing_due = True
        session.add(Scoring(study_id=study.id, state="running"))
    send(database, as_csv(invented_notes(2, 2, first=10)))
    write, when_lost = Database.write, []
    # It would take the leases anew, as the job's next holder.
    monkeypatch.setattr("annotation.db.jobs._give_back", lambda *_: None)
    monkeypatch.setattr(Database, "write", then_cut_off)
    with closing(Jobs(home, database)) as jobs:
        for job in jobs.kinds:
            with database.read() as session:
                assert job.due(session) == [1], f"Make the job '{job.name}' due above"
            when_lost.clear()
            with pytest.raises(LeaseLost):
                job.work(1)
            assert when_lost == [contents()], job.name


@pytest.mark.services
def test_a_lost_lease_bars_writing_until_it_is_let_go(database, cut_off):
    with database.lease("job"):
        cut_off()
        with pytest.raises(LeaseLost):
            database.probe(1)
        with pytest.raises(LeaseLost), database.lease("another"):
            pass
        with pytest.raises(LeaseLost):
            database.probe(1)
    with database.lease("job") as held:
        assert held
        database.probe(1)


@pytest.mark.services
def test_a_server_goes_on_writing_when_its_claim_is_lost(database, cut_off):
    with database.claim("server") as held:
        assert held
        assert cut_off()
        database.probe(1)


def test_a_lease_has_one_holder_and_outlasts_a_busy_turn(database):
    def is_free():
        with database.lease("job") as held:
            return held

    with ThreadPoolExecutor(1) as job:
        lease = database.lease("job")
        with database.write() as session:
            session.scalar(select(Study.id))
            assert job.submit(lease.__enter__).result()
            assert isinstance(job.submit(database.probe, 0.05).exception(), Busy)
        job.submit(database.probe, 1).result()
        assert not is_free()
        assert not job.submit(is_free).result()
        job.submit(lease.__exit__, None, None, None).result()
    assert is_free()


def test_a_job_that_is_interrupted_within_a_statement_can_still_clean_up(database):
    def interrupt(*_):
        raise KeyboardInterrupt

    with database.lease("job"):
        with pytest.raises(KeyboardInterrupt), database.write() as session:  # noqa: PT012
            session.connection()
            event.listen(database.engine, "do_execute", interrupt)
            session.scalar(select(Study).filter_by(id=1))
        event.remove(database.engine, "do_execute", interrupt)
        database.probe(1)


@pytest.mark.services
def test_a_restart_during_a_commands_import_publishes_nothing_and_is_reported(
    database, empty_study, wardrank, tmp_path, midway, restart
):
    (file := tmp_path / "notes.csv").write_bytes(NOTES)
    midway(restart)
    said = wardrank("import", "notes", "ward", file, fails=True).output
    assert "The connection to the database was lost" in said
    assert count(database, Note) == 0
    wardrank("import", "notes", "ward", file)
    assert count(database, Note) == count(database, Phrase) == 1200


@pytest.mark.services
def test_an_upload_is_imported_whole_however_often_the_connection_drops(
    database, confirmed, midway, restart, cut_off
):
    for mishap in [restart, *[cut_off] * MOST_ATTEMPTS]:
        midway(mishap)
        with pytest.raises(LeaseLost):
            uploads.work_on(database, confirmed, lambda *_: None)
        assert count(database, Note) == 0
        with database.read() as session:
            assert uploads.uploads_due(session) == [confirmed]
    uploads.work_on(database, confirmed, lambda *_: None)
    assert count(database, Note) == count(database, Phrase) == 1200


@pytest.mark.services
def test_an_attempt_is_not_counted_when_postgresql_is_down_for_a_while(
    database, postgres, confirmed, midway, monkeypatch
):
    midway(postgres.running.close)
    monkeypatch.setattr(
        "annotation.db.jobs.time", SimpleNamespace(sleep=lambda _: postgres.start())
    )
    with pytest.raises(OperationalError):
        uploads.work_on(database, confirmed, lambda *_: None)
    with database.read() as session:
        upload = session.get_one(Upload, confirmed)
    assert (upload.state, upload.attempts) == ("importing", 0)

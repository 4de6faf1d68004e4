"""Moving between SQLite and PostgreSQL, and starting on an empty PostgreSQL."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from sqlalchemy import select

from annotation.db.database import Database
from annotation.db.tables import Base
from annotation.exports import backups
from annotation.training.ranker import retrain
from tests.daemons import PASSWORD
from tests.making import answer_next, make_study, member
from tests.running import COMMAND

pytestmark = pytest.mark.services


def rows(database):
    """All but the audit trail, which gains a line at each step."""
    with database.read() as session:
        tables = [table for table in Base.metadata.sorted_tables if table.name != "events"]
        return {t.name: session.execute(select(t).order_by(t.c.id)).all() for t in tables}


def test_a_study_moves_from_sqlite_to_postgresql_and_back_unchanged(database, tmp_path):
    file = tmp_path / "backup"
    with (
        closing(Database(tmp_path / "first")) as first,
        closing(Database(tmp_path / "last")) as last,
    ):
        with first.write() as session:
            study = make_study(session)
            for name in "abc":
                answer_next(session, member(session, study, name), 30)
        retrain(first, study.id)
        for source, target in ((first, database), (database, last)):
            backups.back_up(source, file, "test")
            backups.restore(target, file, tmp_path, "test")
        assert rows(first)["trainings"][0].model
        assert rows(first) == rows(database) == rows(last)
    with database.write() as session:
        assert len(answer_next(session, member(session, study, "a"), 2)) == 2
        assert make_study(session, "second").id > study.id


def test_processes_that_start_together_migrate_an_empty_database_once(postgres, home):
    with postgres.database("template0") as url, ThreadPoolExecutor(3) as threads:
        environment = {**os.environ, "WARDRANK_DATABASE_URL": url}

        def create(name):
            command = [COMMAND, "study", "create", name, "--language", "fi"]
            return subprocess.run(command, env=environment, capture_output=True, text=True).stderr

        assert list(threads.map(create, "abc")) == [""] * 3
        with closing(Database(url)) as database:
            assert sorted(study.name for study in rows(database)["studies"]) == ["a", "b", "c"]


def test_a_wrong_password_is_one_message_that_does_not_quote_it(home, wardrank, monkeypatch):
    wrong = home.settings.database_url.replace(PASSWORD, "mistyped-secret")
    monkeypatch.setenv("WARDRANK_DATABASE_URL", wrong)
    said = wardrank("agreement", "ward", fails=True).stderr
    assert said.startswith("Error: PostgreSQL (WARDRANK_DATABASE_URL)")
    assert "password authentication failed" in said
    assert "mistyped-secret" not in said

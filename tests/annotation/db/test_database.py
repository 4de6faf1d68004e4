from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import delete, select, text
from sqlalchemy.exc import DBAPIError, InvalidRequestError

from annotation.db.database import Database, migration_config
from annotation.db.errors import Busy
from annotation.db.postgresql import check_version
from annotation.db.tables import Base, Phrase, Study
from learners.errors import WardrankError
from tests.making import answer_next, make_study, member, stored_answers


def test_the_migrations_match_the_tables(database, home):
    with database.write() as session:
        Base.metadata.drop_all(connection := session.connection())
        connection.execute(text("DROP TABLE alembic_version"))
        config = migration_config()
        config.attributes["connection"] = connection
        command.upgrade(config, "0001")
    with closing(Database(home.database_location)) as migrated, migrated.read() as session:
        context = MigrationContext.configure(session.connection())
        assert compare_metadata(context, Base.metadata) == []


def test_a_newer_database_is_refused(database, home):
    with database.write() as session:
        session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(WardrankError, match="newer Wardrank"):
        Database(home.database_location)


@pytest.mark.parametrize("holding", ["read", "write"])
def test_nobody_can_wait_for_the_write_lock_inside_a_transaction(database, home, holding):
    with closing(Database(home.database_location)) as other, getattr(database, holding)() as held:
        held.scalar(select(Study.id))
        for wait in (database.scrub, lambda: database.probe(1), lambda: other.probe(1)):
            with pytest.raises(RuntimeError, match="End the open transaction"):
                wait()
    database.probe(1)


def test_a_reader_can_neither_write_nor_be_used_after_its_end(database):
    with database.read() as session, pytest.raises(DBAPIError, match=r"read-?only"):
        session.execute(delete(Study))
    with pytest.raises(InvalidRequestError):
        session.scalar(select(Study.id))


def test_a_writer_whose_turn_does_not_come_is_told_that_it_is_busy(database):
    with database.write() as session, ThreadPoolExecutor() as pool:
        session.scalar(select(Study.id))
        assert isinstance(pool.submit(database.probe, 0.05).exception(), Busy)


def test_answers_are_saved_while_scrubbing_waits_for_a_reader(database):
    with database.write() as session:
        study = make_study(session)

    def answer():
        for _ in range(20):
            with database.write(patience=10) as session:
                answer_next(session, member(session, study, "a"))

    with ThreadPoolExecutor() as pool:
        with database.read() as session:
            session.scalar(select(Study.id))
            scrubbing = pool.submit(database.scrub)
            pool.submit(answer).result()
            assert not scrubbing.done()
        scrubbing.result()
    assert len(stored_answers(database, study, "a")) == 20


def test_an_old_postgresql_is_refused_by_its_version():
    check_version(140000)
    with pytest.raises(WardrankError, match="PostgreSQL 14 or later, and this is version 13"):
        check_version(130023)


@pytest.mark.sqlite
def test_a_result_that_is_left_half_read_holds_up_nobody(database, home):
    with database.write() as session:
        make_study(session)
    with database.read() as session:
        rows = session.connection().execute(select(Phrase.id))
        next(rows)
    with closing(Database(home.database)) as other:
        other.probe(1)
    database.probe(1)

from contextlib import closing

import pytest
from sqlalchemy import delete, select

from annotation.db.database import Database
from annotation.db.tables import Note, Phrase
from tests.making import add_notes, make_study

pytestmark = pytest.mark.services


def test_postgresql_keeps_no_samples_of_a_table_that_was_emptied(postgres):
    with postgres.database() as url, closing(Database(url)) as database:
        name = url.rpartition("/")[2]
        ((oid,),) = postgres.administer(f"SELECT oid FROM pg_database WHERE datname = '{name}'")

        def is_in_the_files():
            postgres.administer("CHECKPOINT")
            files = (postgres.folder / "base" / str(oid)).iterdir()
            return any(b"zanzibarian" in path.read_bytes() for path in files)

        with database.write() as session:
            study = make_study(session, notes=dict.fromkeys("pq", "The zanzibarian pulse"))
        postgres.administer("ANALYZE", name)
        with database.write() as session:
            session.execute(delete(Phrase))
            session.execute(delete(Note))
        assert is_in_the_files()
        database.scrub()
        assert not is_in_the_files()
        with database.write() as session:
            add_notes(session, session.merge(study), {"r": "Slept well"})
            assert session.scalars(select(Phrase.text)).all() == ["Slept well"]

"""A file that a lead sends is not masked, so nothing of it may stay in SQLite's files."""

import io
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from sqlalchemy import select

from annotation.db.tables import BlobPart, Study, Upload
from annotation.imports import uploads
from tests.making import answer_next, make_study, member

pytestmark = pytest.mark.sqlite
UNUSED = b"zanzibarian"


@pytest.fixture(params=[1, 8000])
def checked(database, request):
    """A file in a page or in many, with a word that is far enough down for no preview to show."""
    with database.write() as session:
        lead = member(session, make_study(session), "lead")
    rows = [b"p,n%d,Slept,\n" % n for n in range(50)]
    rows.append(b"q,last,Ate," + b" ".join([UNUSED] * request.param))
    file = io.BytesIO(b"patient_id,note_id,text,remark\n" + b"".join(rows))
    uploads.work_on(database, uploads.receive(database, lead, "notes", "n.csv", file).id, print)
    return lead


def holding(home):
    return [path.name for path in home.path.glob("*sqlite3*") if UNUSED in path.read_bytes()]


@pytest.mark.parametrize("end", ["imported", "discarded", "expired", "refused"])
def test_a_spent_file_is_in_neither_the_database_nor_its_log(
    home, database, checked, end, monkeypatch
):
    assert holding(home)
    with database.write() as session:
        upload = session.get_one(Upload, 1)
        if end == "discarded":
            uploads.discard(session, upload, "lead")
        elif end == "expired":
            upload.created_at -= uploads.KEPT + timedelta(minutes=1)
        else:
            uploads.confirm(upload)
    if end == "refused":
        monkeypatch.setattr(uploads, "publish_staged", lambda *_, **__: 1 / 0)
    uploads.work_on(database, 1, print)
    uploads.delete_spent_files(database)
    assert holding(home) == []


def test_a_reader_delays_the_erasing_and_no_answer(home, database, checked):
    def discard_and_answer():
        with database.write() as session:
            uploads.discard(session, session.get_one(Upload, 1), "lead")
        uploads.delete_spent_files(database)
        with database.write() as session:
            return answer_next(session, member(session, session.get_one(Study, 1), "a"))

    with ThreadPoolExecutor() as others, database.read() as session:
        assert checked.study_id == session.scalar(select(Upload.study_id))
        assert others.submit(discard_and_answer).result()
        assert holding(home)
    uploads.delete_spent_files(database)
    assert holding(home) == []
    with database.read() as session:
        assert session.scalar(select(BlobPart.id)) is None

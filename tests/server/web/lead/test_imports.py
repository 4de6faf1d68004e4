import io

import pytest
from sqlalchemy import func, select

from annotation.db.tables import Answer, BlobPart, Note
from annotation.imports import uploads
from tests.making import make_study
from tests.server.leading import form_on, post


@pytest.fixture
def lead(database, sign_in):
    with database.write() as session:
        make_study(session, notes={})
        make_study(session, "other", notes={})
    return sign_in("ward-lead")


def work(database, lead):
    uploads.work_on(database, 1, lambda *_: None)
    return lead.get("/studies/ward/import/1").text


def send(lead, text):
    post(lead, "import", table="notes", file=(io.BytesIO(text.encode("cp1252")), "teho.csv"))


def stored(database):
    with database.read() as session:
        return session.scalar(select(func.count(Note.id))), session.scalar(select(BlobPart.data))


def test_a_file_is_mapped_and_previewed_before_anything_is_imported(database, lead, sign_in):
    send(lead, "Potilas;note_id;text\r\n007;1;Yö rauhallinen, soitti 040 1234567\r\n")
    assert "Which column is" in work(database, lead)
    post(lead, "import/1", action="map", ours="patient_id", theirs="Potilas")
    preview = work(database, lead)
    assert "Yö rauhallinen" in preview
    assert "1234567" not in preview
    assert stored(database)[0] == 0
    assert sign_in("other-lead").get("/studies/other/import/1").status_code == 404
    post(lead, "import/1", action="import")
    assert "To the overview" in work(database, lead)
    assert stored(database) == (1, None)


def test_a_topic_with_no_column_can_be_mapped_or_left_as_not_asked(database, lead):
    file = io.BytesIO(b"phrase_id,text,annotator,breathing,Ache\n1,Ouch,X,0,1\n")
    post(lead, "import", table="labels", file=(file, "labels.csv"))
    assert "not asked about them: circulation, pain." in work(database, lead)
    form_on(lead, "import/1", "main form").send(action="map", theirs=["", "ache"])
    assert "not asked about them: circulation." in work(database, lead)
    post(lead, "import/1", action="import")
    work(database, lead)
    with database.read() as session:
        stored = session.execute(select(Answer.ticks, Answer.asked)).one()
    assert stored == (["pain"], ["breathing", "pain"])


def test_a_bad_file_is_named_with_its_row_and_is_not_kept(database, lead):
    send(lead, "patient_id,note_id,text\np,1,Slept\n,2,Ate\n")
    assert "teho.csv, row 3" in work(database, lead)
    post(lead, "import/1", action="import")
    work(database, lead)
    assert stored(database) == (0, None)
    trail = lead.get("/studies/ward/audit").text
    assert "Had a file of notes refused" in trail
    assert "teho" not in trail


def test_a_file_that_kills_the_worker_is_given_up(database, lead, monkeypatch):
    def die(*_, **__):
        raise SystemExit

    send(lead, "patient_id,note_id,text\np,1,Slept\n")
    monkeypatch.setattr(uploads, "preview_file", die)
    for _ in range(uploads.MOST_ATTEMPTS):
        with pytest.raises(SystemExit):
            work(database, lead)
    assert "The worker stopped each time" in work(database, lead)

import io

import pytest
from sqlalchemy import func, select
from xlsxwriter import Workbook

from annotation.db.errors import Busy
from annotation.db.jobs import MOST_ATTEMPTS
from annotation.db.tables import Answer, BlobPart, KeptCell, Note, Patient, Phrase
from annotation.imports import uploads
from tests.making import make_study
from tests.server.leading import form_on, post, soup


@pytest.fixture
def lead(database, sign_in):
    with database.write() as session:
        make_study(session, notes={})
        make_study(session, "other", notes={})
    return sign_in("ward-lead")


def work(database, lead, number=1):
    uploads.work_on(database, number, lambda *_: None)
    return lead.get(f"/studies/ward/import/{number}").text


def send(lead, text, table="notes", encoding="cp1252", name="teho.csv"):
    data = text if isinstance(text, bytes) else text.encode(encoding)
    post(lead, "import", table=table, file=(io.BytesIO(data), name))


def choose(database, lead, action="map", number=1, **choices):
    form_on(lead, f"import/{number}", "main form").send(action=action, **choices)
    return work(database, lead, number)


def uses(lead, number=1):
    return form_on(lead, f"import/{number}", "main form").fields.getlist("use")


def stored(database):
    with database.read() as session:
        return session.scalar(select(func.count(Note.id))), session.scalar(select(BlobPart.data))


def test_a_file_is_mapped_and_previewed_before_anything_is_imported(database, lead, sign_in):
    send(lead, "Kuka;note_id;text\r\n007;1;Yö rauhallinen, soitti 040 1234567\r\n")
    assert "Choose which column is “Patient”." in work(database, lead)
    preview = choose(database, lead, use=["patient_id", "note_id", "text"])
    assert "Yö rauhallinen" in preview
    assert "1234567" not in preview
    assert stored(database)[0] == 0
    assert sign_in("other-lead").get("/studies/other/import/1").status_code == 404
    post(lead, "import/1", action="import")
    assert "To the overview" in work(database, lead)
    assert stored(database) == (1, None)


def test_a_preview_that_she_has_left_is_listed_until_it_is_imported(database, lead):
    def listed():
        links = soup(lead.get("/studies/ward/import")).select("#unfinished a")
        return [(link.text, link["href"]) for link in links]

    send(lead, "patient_id;text\n1;Nukkunut hyvin\n")
    work(database, lead)
    assert listed() == [("teho.csv", "/studies/ward/import/1")]
    choose(database, lead, "import")
    assert listed() == []


def test_a_date_and_a_time_are_mapped_from_two_columns(database, lead):
    send(lead, "Potilas;Dag;Tid;Teksti\n7;5.6.2025;6.30;Ate\n7;5.6.2025;21.15;Ate\n")
    work(database, lead)
    choose(database, lead, use=["patient_id", "written_at", "clock_time", "text"])
    post(lead, "import/1", action="import")
    work(database, lead)
    with database.read() as session:
        times = sorted(map(str, session.scalars(select(Note.written_at))))
    assert times == ["2025-06-05 06:30:00", "2025-06-05 21:15:00"]


def test_a_topic_with_no_column_can_be_mapped_or_left_as_not_asked(database, lead):
    file = io.BytesIO(b"phrase_id,text,annotator,breathing,Ache\n1,Ouch,X,0,1\n")
    post(lead, "import", table="labels", file=(file, "labels.csv"))
    assert "not asked about them: Circulation, Pain." in work(database, lead)
    said = choose(database, lead, use=[*uses(lead)[:-1], "pain"])
    assert "not asked about them: Circulation." in said
    post(lead, "import/1", action="import")
    work(database, lead)
    with database.read() as session:
        stored = session.execute(select(Answer.ticks, Answer.asked)).one()
    assert stored == (["pain"], ["breathing", "pain"])


def test_a_bad_file_is_named_with_its_row_and_is_not_kept_once_discarded(database, lead):
    send(lead, "patient_id,note_id,text\np,1,Slept\n,2,Ate\n")
    assert "teho.csv, row 3" in work(database, lead)
    post(lead, "import/1", action="import")
    work(database, lead)
    post(lead, "import/1", action="discard")
    uploads.delete_spent_files(database)
    assert stored(database) == (0, None)
    trail = lead.get("/studies/ward/audit").text
    assert "Had a file of notes refused" in trail
    assert "teho" not in trail


def test_a_file_that_kills_the_worker_is_given_up(database, lead, monkeypatch):
    def die(*_, **__):
        raise SystemExit

    send(lead, "patient_id,note_id,text\np,1,Slept\n")
    monkeypatch.setattr(uploads, "stage_file", die)
    for _ in range(MOST_ATTEMPTS):
        with pytest.raises(SystemExit):
            work(database, lead)
    assert "The worker stopped each time" in work(database, lead)


def test_a_busy_database_costs_an_upload_no_attempt(database, lead, monkeypatch):
    def busy(*_, **__):
        raise Busy

    send(lead, "patient_id,note_id,text\np,1,Slept\n")
    with monkeypatch.context() as patched:
        patched.setattr(uploads, "stage_file", busy)
        for _ in range(MOST_ATTEMPTS + 1):
            with pytest.raises(Busy):
                work(database, lead)
    assert "What would be added" in work(database, lead)


def test_finnish_headings_are_guessed_and_lose_no_patient_note_or_offset(database, lead):
    heading = "Potilas;Kirjaus;Aika;Teksti;Osasto;Vuoro"
    send(lead, f"{heading}\n031;a;2.5.2026 6.30;Calm. No pain;T1;y\n")
    assert "Columns that are not used: Osasto, Vuoro." in work(database, lead)
    assert uses(lead) == ["patient_id", "note_id", "written_at", "text", "", ""]
    assert "not used: Vuoro." in choose(database, lead, use=[*uses(lead)[:4], "+", ""])
    choose(database, lead, "import")
    heading = "Tunniste;Potilas;Kirjaus;Alku;Loppu;Ilmaus;Arvioija;Kipu"
    send(lead, f"{heading}\n1;031;a;6;13;No pain;X;1\n", "labels")
    work(database, lead, 2)
    choose(database, lead, "import", 2)
    with database.read() as session:
        answer = session.scalars(select(Answer)).one()
        phrase = session.get_one(Phrase, answer.phrase_id)
        assert (phrase.patient.key, phrase.note.key, phrase.start) == ("031", "a", 6)
        assert (str(phrase.note.written_at), answer.ticks) == ("2026-05-02 06:30:00", ["pain"])
        assert session.execute(select(KeptCell.name, KeptCell.value)).all() == [("osasto", "T1")]


def test_two_columns_cannot_serve_as_one_and_her_choices_stay(database, lead):
    send(lead, "patient_id,A,text\np,q,Slept\n")
    work(database, lead)
    twice = ["patient_id", "patient_id", "text"]
    assert "patient_id and A are each chosen as “Patient”" in choose(database, lead, use=twice)
    assert uses(lead) == twice


def test_choices_that_were_not_previewed_are_not_imported(database, lead):
    send(lead, "patient_id,A,text\np,q,Slept\n")
    work(database, lead)
    old_tab = form_on(lead, "import/1", "main form")
    said = choose(database, lead, "import", use=["", "patient_id", "text"])
    assert "Columns that are not used: patient_id." in said
    assert "nothing is imported yet" in said
    old_tab.send(action="import")
    assert "Columns that are not used: A." in work(database, lead)
    assert stored(database)[0] == 0


def test_she_can_name_the_encoding_and_say_that_ids_differ(database, lead):
    send(lead, "Potilas;Sisältö\n01;Pää\n1;Yö\n", encoding="cp850")
    assert "saved for MS-DOS" in work(database, lead)
    assert "only in its case or leading zeros" in choose(database, lead, encoding="cp850")
    choose(database, lead, ids_differ="on")
    choose(database, lead, "import")
    with database.read() as session:
        notes = session.execute(select(Patient.key, Note.text).join(Note).order_by(Note.id))
        assert notes.all() == [("01", "Pää"), ("1", "Yö")]


def test_she_is_asked_about_notes_in_the_other_language(database, lead):
    send(lead, "patient_id,text\np,Potilas nukkui hyvin ja söi vähän. Ei kipuja yöllä.\n")
    assert 'name="any_language"' in work(database, lead)
    assert "What would be added" in choose(database, lead, any_language="on")


def test_she_can_pick_the_sheet_and_the_header_row(database, lead):
    with Workbook(file := io.BytesIO()) as book:
        book.add_worksheet("Old").write_row(0, 0, ["patient_id", "text"])
        book.add_worksheet("New").write_row(0, 0, ["p7", "Slept well"])
    send(lead, file.getvalue(), name="teho.xlsx")
    assert "Sheets that are not read: New." in work(database, lead)
    choose(database, lead, sheet="New")
    choose(database, lead, header_row="0")
    assert "<li>Slept well</li>" in choose(database, lead, use=["patient_id", "text"])


def test_the_first_rows_are_hidden_as_any_text_is(database, lead):
    send(lead, "p1,Dr Holloway rang 040 1234567,<b>040&nbsp;7654321</b>\n" * 2)
    page = work(database, lead)
    assert "rang" in page
    assert not any(word in page for word in ("Holloway", "1234567", "7654321"))

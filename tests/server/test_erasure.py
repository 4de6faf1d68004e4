import io
from contextlib import closing

import pytest
from sqlalchemy import select

from annotation.db.tables import Change, Note, Patient, Phrase, Study
from annotation.exports.snapshots.release import release_of, request_release
from annotation.imports import uploads
from annotation.removal.job import run_pending_removals
from annotation.training.runs import latest_model
from learners.ranking import load_ranker
from tests.making import answer_next, invented_notes, member
from tests.running import Server, Visitor, eventually
from tests.server.leading import Form, agree, labelled_study, post, said

WORD = "zanzibarian"


def files_with(home, word):
    files = (path for path in home.path.rglob("*") if path.is_file())
    return [path.name for path in files if word[:9].encode() in path.read_bytes().lower()]


@pytest.mark.slow
def test_a_forgotten_patient_is_in_no_file_of_the_data_folder(home, database):
    with closing(Server(home)) as server:
        study = server.study(database, notes=invented_notes(8, 6))
        with database.write() as session:
            patient = session.scalar(select(Note).filter_by(split="train")).patient
            # Her pseudonym stays in the audit trail, and could start as "patient-1" does.
            patient.key = "quixotic-id"
            for phrase in session.scalars(select(Phrase).filter_by(patient_id=patient.id)):
                phrase.lot = 0
                phrase.text = phrase.text.replace("is noted p", f"{WORD[:9]} ")
                phrase.note.text = phrase.note.text.replace("is noted p", f"{WORD[:9]} ")
            study = session.merge(study)
            study.changed(Change.PHRASES_REWORKED)

        def model():
            with database.read() as session:
                return latest_model(session, study.id, "ranker")

        def released():
            with database.read() as session:
                return release_of(session, study.id) is None

        with (
            closing(Visitor(server, f"{study.name}-a")) as nurse,
            closing(Visitor(server, f"{server.study(database).name}-a")) as bystander,
        ):
            while WORD[:7] not in (task := nurse.next_task().json())["data"]["phrase"]:
                nurse.save(task, "-")
            with database.write() as session:
                answer_next(session, member(session, study, "b"), 99)
                lead = member(session, study, "lead")
            eventually(model)
            with database.write() as session:
                request_release(session, lead, "v1")
            eventually(released)
            server.run("export", study.name, "-o", home.path.parent / "out.csv")
            assert files_with(home, WORD)
            assert not any("label_studio" in name for name in files_with(home, WORD))

            said = server.run("forget", study.name, patient.key, "--yes").stdout
            assert files_with(home, WORD) == files_with(home, patient.key) == []
            assert "Withdrew the snapshot v1" in said
            assert "Exported" in said
            assert nurse.save(task, "-").status_code == 409
            assert nurse.next_task().status_code == 410
            assert bystander.save(bystander.next_task().json(), "-").status_code == 201
        assert load_ranker(eventually(model)).topics == study.topic_keys
        studio = server.child("studio").pid
        with closing(Visitor(server, f"{study.name}-a")) as nurse:
            assert nurse.save(nurse.next_task().json(), "-").status_code == 201
        assert files_with(home, WORD) == []
        server.run("study", "delete", study.name, "--yes")
        assert server.child("studio").pid == studio


def test_a_redacted_word_goes_from_the_note_its_phrases_and_waiting_files(database, home, sign_in):
    labelled_study(database, {"p": f"Visited by Mr {WORD.title()} today", **invented_notes(4, 5)})
    lead = sign_in("ward-lead")
    waiting = io.BytesIO(f"patient_id,note_id,text\nq,q,{WORD}".encode())
    post(lead, "import", table="notes", file=(waiting, "more.csv"))
    uploads.work_on(database, 1, print)
    assert "not in this note" in post(lead, "notes/1/redact", words="Smith").text
    assert f"Mr {'█' * len(WORD)} today" in post(lead, "notes/1/redact", words=WORD).text
    assert "Text is being masked or removed" in lead.get("/studies/ward/").text
    run_pending_removals(database, 1)
    assert "Text is being masked or removed" not in lead.get("/studies/ward/").text
    assert files_with(home, WORD) == []
    assert "It is not trained yet" in lead.get("/studies/ward/").text


def test_listed_names_are_masked_in_the_notes_that_are_there(database, sign_in):
    labelled_study(database, {"p": f"Visited by Mr {WORD.title()} today", **invented_notes(4, 5)})
    lead = sign_in("ward-lead")
    asked = post(lead, "settings/names", names=f"{WORD.title()}\r\nAnn")
    listed = Form(lead, asked, "#wr-again").send()
    assert "Masking the names" in listed.text
    run_pending_removals(database, 1)
    assert "Places masked: 1." in lead.get(listed.request.path).text
    assert WORD.title() not in lead.get("/studies/ward/patients/1/notes").text


def test_the_page_forgets_a_patient_only_when_her_id_is_typed(database, home, sign_in):
    labelled_study(database, {"p": f"{WORD} words", **invented_notes(4, 5)})
    lead = sign_in("ward-lead")
    assert post(lead, "patients/1/forget", patient="q").status_code == 422
    begun = post(lead, "patients/1/forget", patient="p")
    assert "Removing the patient" in begun.text
    run_pending_removals(database, 1)
    assert "The patient is removed" in lead.get(begun.request.path).text
    assert files_with(home, WORD) == []


def test_forgetting_says_first_what_the_guideline_loses(database, sign_in, wardrank):
    quoted = "wants to milk the cows"
    labelled_study(database, {"p": f"{quoted}!", **invented_notes(4, 5)})
    with database.write() as session:
        session.get_one(Study, 1).guideline = f"Such as: {quoted}"
    lead, loss = sign_in("ward-lead"), f"lose these for good: {quoted} (1)."
    assert loss in wardrank("forget", "ward", "p", input="n", fails=True).output
    assert loss in said(asked := post(lead, "patients/1/forget", patient="p"))
    with database.read() as session:
        assert session.get(Patient, 1)
    assert "Removing the patient" in agree(lead, asked).text


def test_redacting_takes_whole_words_in_any_case_in_the_note_and_its_comments(database, sign_in):
    labelled_study(database, {"p": "Ann pulled the cannula, ANN2 says", **invented_notes(4, 5)})
    with database.write() as session:
        session.get_one(Phrase, 1).comment = "ask ann"
    post(sign_in("ward-lead"), "notes/1/redact", words="Ann")
    with database.read() as session:
        phrase = session.get_one(Phrase, 1)
        assert phrase.note.text == "███ pulled the cannula, ███2 says"
        assert phrase.comment == "ask ███"

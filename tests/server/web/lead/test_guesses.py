"""Reviewing hidden words, by page and by command, and what an old study shows meanwhile."""

from datetime import timedelta
from functools import partial

import pytest
from sqlalchemy import select

from annotation.db import audit
from annotation.db.actions import Action
from annotation.db.tables import Note, Removal, Study
from annotation.exports.snapshots.release import request_release, work_on
from annotation.patients.possible_names import look_for_doubts
from annotation.people.tokens import create_api_token
from annotation.privacy.doubts import Doubting
from annotation.privacy.hiding import Hiding
from annotation.removal.job import run_pending_removals
from annotation.removal.records import copies_before, studies_with_removals
from tests.making import add_notes, make_study, member
from tests.server.leading import Form, agree, form_on, post, released, said, soup

NOTE = "Dr Zarkaley aware. Daughter Quillaston called. Spoke to Brontavius. Born 13/10/1952."


@pytest.fixture
def lead(database, sign_in):
    with database.write() as session:
        make_study(session, notes={"p": NOTE})
    look_for_doubts(database, 1)
    return sign_in("ward-lead")


def notes(database):
    run_pending_removals(database, 1)
    look_for_doubts(database, 1)
    with database.read() as session:
        return " ".join(session.scalars(select(Note.text)))


def listed(client, kind):
    rows = soup(client.get(f"/studies/ward/hidden?kind={kind}")).select(".wr-found label")
    return {row.b.text: row.select_one("[type=checkbox]")["value"] for row in rows}


def in_files(home):
    return b"".join(path.read_bytes() for path in home.path.rglob("*") if path.is_file()).lower()


def test_she_restores_confirms_and_adds_until_the_release_form_has_nothing_to_say(database, lead):
    def unreviewed():
        pages = (lead.get(f"/studies/ward/{page}") for page in ("snapshots", "export"))
        [text] = {" ".join(str(soup(page).find(id="unreviewed")).split()) for page in pages}
        return text

    assert "Doubtful words that are held back from all that leaves: 1<" in unreviewed()
    assert "Hidden words that nobody has reviewed: 3<" in unreviewed()
    assert "Review the hidden words" in lead.get("/studies/ward/").text
    names = listed(lead, "name")
    assert list(names) == ["Quillaston", "Zarkaley"]
    asked = form_on(lead, "hidden", "#wr-guesses").send(restore=names["Zarkaley"], others="page")
    assert said(asked) == "Hidden words to erase for good: 1. Go ahead?"
    dates = agree(lead, asked)
    assert said(dates) == "Restored: 1. Confirmed, and being erased for good: 1."
    doubtful = agree(lead, Form(lead, dates, "#wr-guesses").send(others="page"))
    asked = Form(lead, doubtful, "#wr-names").send(names="Brontavius")
    assert "this masks for good: Brontavius (1)." in said(asked)
    assert "Brontavius" not in Form(lead, asked, "#wr-again").send().text
    assert notes(database) == (
        "Dr Zarkaley aware. Daughter ██████████ called. Spoke to ██████████. Born ██████████."
    )
    assert unreviewed() == "None"
    assert "Review the hidden words" not in lead.get("/studies/ward/").text


def test_masking_a_name_lets_no_other_word_go(database, lead):
    agree(lead, post(lead, "hidden/doubtful", names="Vexholme", shown="brontavius"))
    notes(database)
    assert list(listed(lead, "doubtful")) == ["Brontavius"]


def test_a_word_that_is_taken_back_is_held_again_and_its_snapshots_are_named(
    database, lead, tmp_path
):
    def exported():
        with post(lead, "export", table="notes", format="csv") as reply:
            return reply.text

    old_tab = form_on(lead, "hidden?doubtful=name", "#wr-guesses")
    assert said(old_tab.send()) == "Nothing was changed."
    assert "Brontavius" not in exported()
    ticked = form_on(lead, "hidden?doubtful=name&ticked=all", "#wr-guesses")
    assert said(ticked.send()) == "Words let go: 1."
    assert "Brontavius" in exported()
    released(database, tmp_path)
    gone = partial(form_on, lead, "hidden?doubtful=gone", "#wr-guesses")
    assert said(gone().send()) == "Nothing was changed."
    assert said(gone().send(go=[])) == "Words held back again: 1."
    assert "Brontavius" not in exported()
    notes(database)
    assert "identifiers: v1." in lead.get("/studies/ward/").text
    assert "the list has changed" in said(old_tab.send(all="all"))
    old_tab.send(go="brontavius")
    assert "identifiers: v1." not in lead.get("/studies/ward/").text


def test_an_old_page_restores_nothing_that_is_erased_and_confirms_nothing_newer(database, lead):
    old, names = form_on(lead, "hidden", "#wr-guesses"), listed(lead, "name")
    agree(lead, post(lead, "hidden", shown=names["Zarkaley"], others="page"))
    assert "has been decided on" in said(old.send(restore=names["Zarkaley"], others="page"))
    with database.write() as session:
        add_notes(session, session.get_one(Study, 1), {"q": "Mrs Vexholme rang."})
    agree(lead, old.send(others="all"))
    assert (list(listed(lead, "name")), len(listed(lead, "date"))) == (["Vexholme"], 1)


def test_the_database_is_rewritten_once_the_lead_has_paused(database, lead, monkeypatch):
    agree(lead, form_on(lead, "hidden", "#wr-guesses").send(others="page"))
    run_pending_removals(database, 1, at_once=False)
    with database.read() as session:
        assert session.scalar(select(Removal.state)) == "scrubbing"
        assert studies_with_removals(session) == []
        monkeypatch.setattr("annotation.removal.records.REVIEW_PAUSE", timedelta(0))
        assert studies_with_removals(session) == [1]


def test_a_lead_reaches_no_other_studys_words(database, lead, sign_in):
    with database.write() as session:
        make_study(session, "other")
    other, ours = sign_in("other-lead"), list(listed(lead, "name").values())
    assert said(post(other, "/studies/other/hidden", shown=ours, others="page")).startswith(
        "Nothing"
    )
    assert sign_in("ward-a").get("/studies/ward/hidden").status_code == 403


@pytest.mark.sqlite
def test_a_confirmed_word_is_in_no_file_and_the_command_names_the_backups(
    database, home, lead, wardrank, tmp_path_factory
):
    assert "Zarkaley\tname\t1\tDr [Zarkaley] aware." in wardrank("hidden", "list", "ward").output
    assert "Brontavius" in wardrank("hidden", "list", "ward", "--doubtful").output
    wardrank("backup", tmp_path_factory.mktemp("away") / "backup")
    wardrank("hidden", "restore", "ward", "ZARKALEY")
    assert b"quillaston" in in_files(home)
    assert "Backed up" in wardrank("hidden", "confirm", "ward", "--all", "--yes").output
    assert b"quillaston" not in in_files(home)
    assert b"13/10/1952" not in in_files(home)
    wardrank("hidden", "leave", "ward", "--all")
    assert "Brontavius" in wardrank("hidden", "list", "ward", "--let-go").output
    wardrank("hidden", "hold", "ward", "brontavius")
    assert "Brontavius" in wardrank("hidden", "list", "ward", "--doubtful").output
    assert "Brontavius (1)" in wardrank("hidden", "add", "ward", "Brontavius", "--yes").output
    assert notes(database).startswith("Dr Zarkaley aware. Daughter ██████████ called. Spoke to █")


def test_a_backup_that_is_made_before_a_name_is_masked_counts_as_a_copy(database, lead):
    Form(lead, post(lead, "settings/names", names="Brontavius"), "#wr-again").send()
    for name in ("meanwhile", "afterwards"):
        with database.write() as session:
            audit.record(session, 1, "lead", Action.BACKED_UP, name)
        run_pending_removals(database, 1)
    with database.read() as session:
        copies = copies_before(session, session.scalar(select(Removal)))
    assert [copy.detail for copy in copies] == ["meanwhile"]


def test_an_old_study_shows_nothing_until_it_is_upgraded_and_then_names_its_snapshots(
    database, sign_in, monkeypatch
):
    with monkeypatch.context() as before:
        before.setattr(Hiding, "guess", lambda *_: [])
        before.setattr(Doubting, "find", lambda *_: [])
        with database.write() as session:
            study = make_study(session)
        for name, more in (("v1", {"q": "Slept well."}), ("v2", {"p": NOTE})):
            with database.write() as session:
                add_notes(session, study, more)
                request_release(session, member(session, study, "lead"), name)
            work_on(database, 1)
    with database.write() as session:
        token = create_api_token(session, member(session, study, "modeller"), "mine")
        session.add(Removal(study_id=1, actor="upgrade", kind="upgrade", state="masking"))
    lead, nurse = sign_in("ward-lead"), sign_in("ward-a")

    def statuses():
        api = lead.get("/api/v1/snapshots/v2", headers={"Authorization": f"Bearer {token}"})
        pages = (nurse.get("/studies/ward/answers"), lead.get("/studies/ward/patients/6/notes"))
        return [reply.status_code for reply in (api, *pages)]

    assert statuses() == [503, 503, 302]
    assert "Upgrading the study" in lead.get("/studies/ward/", follow_redirects=True).text
    assert "Zarkaley" not in notes(database)
    assert statuses() == [200, 200, 200]
    assert "hidden as possible identifiers: v2." in lead.get("/studies/ward/").text
    assert "such words" not in agree(lead, post(lead, "snapshots/v2/withdraw")).text


def test_she_is_told_which_snapshots_hold_the_id_of_a_patient_who_joins(database, sign_in):
    with database.write() as session:
        study = make_study(session, notes={"p": "Shares a room with zk5520."})
        request_release(session, member(session, study, "lead"), "v1")
    work_on(database, study.id)
    with database.write() as session:
        add_notes(session, study, {"zk5520": "Slept well."})
    page = soup(sign_in("ward-lead").get("/studies/ward/hidden"))
    assert "v1" in page.select_one("#holding").text
    assert page.select_one(".wr-found b").text == "zk5520"

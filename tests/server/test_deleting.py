"""Deleting a study, and starting one from another."""

import io
from contextlib import closing
from datetime import timedelta
from unittest.mock import patch

import pytest
from sqlalchemy import select

from annotation.db import audit
from annotation.db.actions import Action
from annotation.db.database import Database
from annotation.db.ownership import belongs_to
from annotation.db.short_transactions import Turns
from annotation.db.tables import Base, Deletion, Seat, Study, Word
from annotation.exports.backups import back_up, restore
from annotation.exports.snapshots.release import request_release, work_on
from annotation.imports import uploads
from annotation.people.tokens import create_api_token
from annotation.removal.delete_study import delete_study, deletions
from annotation.removal.job import run_pending_removals
from annotation.removal.records import studies_with_removals
from annotation.study.guidelines import TopicText, revise, versions
from annotation.study.settings import find_study
from annotation.training.ranker import retrain
from annotation.training.runs import studies_behind
from learners.messages import verbatim
from tests.making import add_notes, answer_next, make_study, member
from tests.server.leading import form_on, post, said, soup
from tests.server.test_erasure import WORD, files_with

RECORD = ("deletions", "former_leads")
NOBODYS = {"users", "sign_ins", "receipts", "blob_parts", "old_projects", *RECORD}
"""The tables that have no study. Blobs have names, and are counted below."""


def rows(database):
    with database.read() as session:
        tables = Base.metadata.tables.items()
        return {name: session.connection().execute(select(t)).all() for name, t in tables}


def without(found, *tables):
    return {name: own for name, own in found.items() if name not in tables}


@pytest.fixture
def before(database):
    """What there was before a study that has `WORD` wherever text can be."""
    with database.write() as session:
        answer_next(session, member(session, make_study(session, "other"), "a"), 3)
    found = rows(database)
    with database.write() as session:
        study = make_study(session, "ward", topics=[f"{WORD}={WORD}", "pain"], guideline=WORD)
        add_notes(session, study, {f"{WORD}-id": f"The {WORD} has pain"})
        study.masked_names = [f"{WORD}son"]
        answer_next(session, nurse := member(session, study, "a"), 99, ["pain"])
        session.add(Seat(member_id=nurse.id, key="k", cookie="c", topics=[WORD]))
        create_api_token(session, lead := member(session, study, "lead"), WORD)
        nurse.name = f"{WORD}-a"
        request_release(session, lead, WORD)
        audit.record(session, study.id, lead.name, Action.DOWNLOADED, verbatim(f"words-{WORD}.csv"))
    retrain(database, study.id)
    work_on(database, study.id)
    uploads.receive(database, lead, "notes", f"{WORD}.csv", io.BytesIO(WORD.encode()))
    with database.write() as session:
        request_release(session, lead, "next")
    return found


def test_every_table_either_leads_to_a_study_or_is_known_not_to():
    tables = Base.metadata.tables.items()
    assert {name for name, table in tables if belongs_to(table, [1]) is None} == NOBODYS


def test_a_deleted_study_is_in_no_table_and_no_file(wardrank, home, database, before):
    wardrank("study", "delete", "ward", input="n\n", fails=True)
    told = wardrank("study", "delete", "ward", "--yes").output
    assert "Patients: 5. Notes: 5." in told
    assert "their sign-ins go: ward-b, " in told
    after = rows(database)
    assert without(after, "users", *RECORD) == without(before, "users", *RECORD)
    assert [(u.name, u.founder) for u in after["users"][5:]] == [("ward-lead", True)]
    assert files_with(home, WORD) == []


def test_a_deletion_that_is_cut_short_goes_on_and_no_backup_has_the_study(
    home, database, before, tmp_path
):
    with database.write() as session:
        delete_study(session, find_study(session, "ward"), "lead")
        assert 2 not in studies_behind(session, "ranker") + studies_behind(session, "icd")
    assert back_up(database, tmp_path / "b", "lead") == ["other"]
    assert WORD.encode() not in (tmp_path / "b").read_bytes()
    delete, lives = Turns.delete, iter(range(12))

    def dying(*arguments):
        if next(lives, None) is None:
            raise KeyboardInterrupt
        delete(*arguments)

    with patch.object(Turns, "delete", dying), pytest.raises(KeyboardInterrupt):
        run_pending_removals(database, 2)
    with closing(Database(home.database_location)) as restarted:
        run_pending_removals(restarted, 2)
        assert files_with(home, WORD) == []
        changing = ("users", "events", *RECORD)
        assert without(rows(restarted), *changing) == without(before, *changing)


def test_the_database_is_still_rewritten_if_that_failed_once_the_rows_had_gone(
    wardrank, home, database, before
):
    with patch.object(Database, "scrub", side_effect=OSError):
        wardrank("study", "delete", "ward", "--yes", fails=True)
    assert "still in the database's files" in wardrank("study", "deleted").output
    with database.write() as session:
        assert session.get(Study, 2) is None
        assert studies_with_removals(session) == []
        session.get_one(Deletion, 1).failed_at -= timedelta(minutes=1)
        assert studies_with_removals(session) == [2]
    run_pending_removals(database, 2)
    assert "still in" not in wardrank("study", "deleted").output
    assert files_with(home, WORD) == []


def test_who_deleted_a_study_and_its_copies_are_shown_to_its_leads_and_the_administrator(
    wardrank, database, before, sign_in, tmp_path
):
    assert "No study has been deleted" in wardrank("study", "deleted").output
    wardrank("backup", backup := tmp_path / "<b>night")
    wardrank("user", "add", "other-a", "--study", "ward", "--role", "modeller")
    wardrank("user", "add", "other-b", "--study", "ward", "--role", "lead")
    form_on(sign_in("ward-lead"), "delete", "main form").send(name="ward")
    run_pending_removals(database, 2)
    lead = sign_in("other-b")
    assert soup(lead.get("/studies")).select("a[href='/deleted']")
    for record in (soup(lead.get("/deleted")).text, wardrank("study", "deleted").output):
        assert "UTC by: ward-lead." in record
        assert f"command line: Backed up: {backup}" in record
    for outsider in ("other-lead", "other-a"):
        assert "ward-lead" not in sign_in(outsider).get("/deleted").text


def test_a_restored_record_of_a_deletion_spares_the_study_that_gets_the_same_id(database, tmp_path):
    with database.write() as session:
        delete_study(session, make_study(session), "ward-lead")
    assert back_up(database, tmp_path / "backup", "lead") == []
    with closing(Database(tmp_path / "restored")) as restored:
        restore(restored, tmp_path / "backup", tmp_path, "lead")
        with restored.write() as session:
            # As after an older backup, which does not say what ids were given out.
            session.connection().exec_driver_sql("DELETE FROM sqlite_sequence")
            assert make_study(session, "next").id == 1
        run_pending_removals(restored, 1)
        with restored.read() as session:
            [record] = deletions(session)
            assert (record.name, record.actor, record.study_number) == ("ward", "ward-lead", 1)
            assert record.finished_at
            assert find_study(session, "next").topics


def test_a_command_deletes_the_label_studio_folder_that_a_killed_server_left(wardrank, home):
    home.studio.mkdir()
    (home.studio / "label_studio.sqlite3").write_text(WORD)
    wardrank("study", "deleted")
    assert files_with(home, WORD) == []


def test_the_page_wants_its_name_and_she_can_then_use_that_again(home, database, before, sign_in):
    lead, nurse = sign_in("ward-lead"), sign_in("ward-a")
    form = form_on(lead, "/studies/ward/delete", "main form")
    assert "exactly" in said(form.send(name="other"))
    begun = form.send(name="ward")
    assert "It is being cleared" in begun.text
    assert lead.get("/studies/ward/").status_code == 404
    assert nurse.get("/studies").status_code == 302
    assert "The study is created" in post(lead, "/new-study", name="ward", language="fi").text
    run_pending_removals(database, 2)
    assert "It is gone" in lead.get(begun.request.full_path).text
    assert lead.get("/studies/ward/").status_code == 200


def test_a_new_study_gets_anothers_topics_and_guideline_and_nothing_of_its_notes(
    wardrank, database, sign_in
):
    with database.write() as session:
        make_study(session, "other", notes={})
        study = make_study(session, language="fi", topics=["skin", "own=Oma"], panel=2)
        typed = {t.key: TopicText(t.label, f"Aihe on {t.key}", "yksi, kaksi") for t in study.topics}
        revise(session, study, "Lue kahdesti.", typed, "lead")
        study.topics[1].words = [Word(text=o, origin=o) for o in ("typed", "taken", "left")]
    lead = sign_in("ward-lead")
    assert lead.get("/new-study?like=other").status_code == 404
    form_on(lead, "/new-study?like=ward", "main form").send(name="by-page")
    wardrank("study", "create", "by-command", "--like", "ward")
    wardrank("study", "create", "x", "--like", "ward", "--language", "en", fails=True)
    with database.read() as session:
        source = session.get_one(Study, study.id)
        for name in ("by-page", "by-command"):
            copy = find_study(session, name)
            [first] = versions(session, copy)
            assert (first.version, first.text) == (1, "Lue kahdesti.")
            assert first.topics == versions(session, source)[-1].topics
            assert (copy.language, copy.panel, copy.secret != source.secret) == ("fi", 2, True)
            assert len(copy.topics[0].words) == len(source.topics[0].words) > 0
            assert [word.text for word in copy.topics[1].words] == ["typed"]

"""A preview's hidden rows wait for the lead, while the study goes on around them."""

import io
import json
from datetime import timedelta
from unittest.mock import patch

import pytest
from sqlalchemy import select

from annotation.db import audit
from annotation.db.actions import Action
from annotation.db.short_transactions import Turns
from annotation.db.tables import Answer, Import, Note, Patient, Phrase, Study, Upload
from annotation.exports.backups import back_up
from annotation.imports import import_file, uploads
from annotation.imports.cleanup import studies_to_clean_up
from annotation.imports.run import stage_file
from annotation.labelling.queue import open_offers
from annotation.patients.forgotten import lift
from annotation.removal.forget import forget_patient
from annotation.removal.job import run_pending_removals
from annotation.removal.names import list_names
from tests.annotation.imports.test_staging import (
    IMPORTS,
    everyone_answers,
    label,
    note,
    seen,
    stored,
    undo,
)
from tests.making import invented_notes, make_study, member

RARE = "zanzibarian"


@pytest.fixture
def study(database):
    with database.write() as session:
        return make_study(session, notes=invented_notes(4, 3), topics=["pain"])


def as_file(rows):
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def previewed(database, study, table, *rows):
    with database.read() as session:
        lead = member(session, study, "lead")
    upload = uploads.receive(database, lead, table, "file.jsonl", io.BytesIO(as_file(rows)))
    uploads.work_on(database, upload.id, lambda *_: None)
    # The server queues this whenever it sees an import under way.
    run_pending_removals(database, study.id)
    return upload.id


def confirmed(database, upload):
    """Gives what the lead is told, and whether the file was read again."""
    with database.write() as session:
        uploads.confirm(session.get_one(Upload, upload))
    with patch("annotation.imports.run.stage_file", wraps=stage_file) as reading:
        uploads.work_on(database, upload, lambda *_: None)
    with database.read() as session:
        return session.get_one(Upload, upload).message, reading.called


def texts(database):
    """Of hidden rows too."""
    with database.read() as session:
        every = select(Note.text).union_all(select(Phrase.text))
        return "\n".join(filter(None, session.connection().scalars(every)))


def files_with(home, word):
    return [path.name for path in home.path.glob("*sqlite3*") if word.encode() in path.read_bytes()]


FILLING = note("q", "q1", "The breathing is noted p0n0\nDr Holloway came") | {
    "written_at": "2026-03-01 07:00"
}


@pytest.mark.parametrize(("table", "rows"), [*IMPORTS.values(), ("notes", [FILLING])])
def test_confirming_reads_nothing_again_and_gives_what_the_command_does(
    database, study, tmp_path, table, rows
):
    path = tmp_path / "file.jsonl"
    path.write_bytes(as_file([label(phrase_id="g", patient_id="q", note_id="q1", annotator="Y")]))
    import_file(database, study, "labels", path)
    path.write_bytes(as_file(rows))

    def without_draws():
        with database.read() as session:
            notes = select(Note.key, Note.text, Note.written_at).order_by(Note.key)
            return (
                seen(database, study)[1:4],
                seen(database, study)[5],
                session.execute(notes).all(),
            )

    said = import_file(database, study, table, path).remarks()
    expected = without_draws()
    undo(database, study)
    run_pending_removals(database, study.id)
    before = seen(database, study)
    upload = previewed(database, study, table, *rows)
    assert seen(database, study) == before
    message, is_read_again = confirmed(database, upload)
    assert (message.splitlines()[0], is_read_again) == (said[0], False)
    assert without_draws() == expected


def test_nurses_who_sign_in_and_answer_do_not_make_notes_be_read_again(database, study):
    upload = previewed(database, study, "notes", note("other"))
    with database.write() as session:
        audit.record(session, study.id, "ward-a", Action.SIGNED_IN)
    everyone_answers(database, study)
    assert confirmed(database, upload)[1] is False
    assert stored(database) == [5, 5, 14, 12]


@pytest.mark.parametrize("is_carried_out", [False, True])
def test_a_name_that_is_listed_meanwhile_is_masked(database, study, is_carried_out):
    upload = previewed(database, study, "notes", note("other", text=f"Her {RARE} came"))
    assert RARE in texts(database)
    with database.write() as session:
        list_names(session, session.get_one(Study, study.id), RARE, "lead")
    if is_carried_out:
        run_pending_removals(database, study.id)
        assert RARE not in texts(database)
    assert confirmed(database, upload)[0].startswith("Added notes: 1,")
    assert RARE not in texts(database)


def test_a_patient_who_is_forgotten_meanwhile_takes_the_waiting_file_along(home, database, study):
    previewed(database, study, "notes", note("patient-0", text=RARE), note("other", "2", RARE))
    with database.write() as session:
        forget_patient(session, session.get_one(Study, 1), session.get_one(Patient, 1), "lead")
    run_pending_removals(database, study.id)
    assert (stored(database), files_with(home, RARE)) == ([3, 3, 9, 0], [])


def test_a_patient_who_is_let_in_again_meanwhile_is_imported(database, study):
    with database.write() as session:
        forget_patient(session, session.get_one(Study, 1), session.get_one(Patient, 1), "lead")
    run_pending_removals(database, study.id)
    upload = previewed(database, study, "notes", note("patient-0"))
    with database.write() as session:
        lift(session, session.get_one(Study, 1), "patient-0", "lead")
    assert confirmed(database, upload)[0].startswith("Added notes: 1,")


def test_two_files_that_wait_together_double_nothing(database, study):
    first = previewed(database, study, "notes", note("other"))
    second = previewed(database, study, "notes", note("other"), note("other", "2"))
    assert confirmed(database, first)[0].startswith("Added notes: 1, patients: 1,")
    assert confirmed(database, second)[0].startswith("Added notes: 1, patients: 0,")
    assert stored(database) == [5, 6, 16, 0]


def test_rows_that_were_half_purged_are_not_published(database, study):
    upload = previewed(database, study, "notes", note("other"))
    delete = Turns.delete

    def die_at_notes(turns, table, ids):
        if table is Note:
            raise SystemExit
        delete(turns, table, ids)

    with patch.object(Turns, "delete", die_at_notes), pytest.raises(SystemExit):
        import_file(database, study, "notes", "never read")
    assert confirmed(database, upload)[1] is True
    assert stored(database) == [5, 5, 14, 0]


def test_answers_given_meanwhile_refuse_labels_that_contradict_them(database, study):
    upload = previewed(database, study, "labels", label("ward-a"))
    everyone_answers(database, study)
    assert "other ticks from this annotator" in confirmed(database, upload)[0]
    with database.read() as session:
        assert not any(session.connection().scalars(select(Answer.imported)))


def test_a_patient_who_is_handed_out_meanwhile_keeps_her_side(database, study):
    with database.read() as session:
        side = session.scalar(select(Patient.split).filter_by(key="patient-0"))
    other = {"train": "test", "test": "train"}[side]
    upload = previewed(database, study, "notes", note("patient-0") | {"split": other})
    with database.write() as session:
        open_offers(session, member(session, study, "a"), 12)
    confirmed(database, upload)
    with database.read() as session:
        assert session.get_one(Upload, upload).state == "refused"
        assert session.scalar(select(Patient.split).filter_by(key="patient-0")) == side


@pytest.mark.parametrize("end", ["discarded", "expired"])
def test_waiting_rows_go_with_their_upload(home, database, study, end):
    number = previewed(database, study, "notes", note("other", text=RARE))
    with database.write() as session:
        assert studies_to_clean_up(session) == []
        upload = session.get_one(Upload, number)
        if end == "discarded":
            uploads.discard(session, upload, "lead")
        else:
            upload.created_at -= uploads.KEPT + timedelta(minutes=1)
    uploads.delete_spent_files(database)
    with database.read() as session:
        (due,) = studies_to_clean_up(session)
    run_pending_removals(database, due)
    assert (stored(database), files_with(home, RARE)) == ([4, 4, 12, 0], [])
    with database.read() as session:
        assert session.scalars(select(Import.state)).all() == ["published"]


def test_a_backup_holds_nothing_of_a_file_that_waits(database, study, tmp_path):
    previewed(database, study, "notes", note(RARE, RARE, f"Dr Holloway and the {RARE}"))
    back_up(database, tmp_path / "backup", "lead")
    copy = (tmp_path / "backup").read_bytes()
    assert [word in copy for word in (b"p0n0", RARE.encode(), b"Holloway")] == [True, False, False]

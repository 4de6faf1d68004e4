"""A snapshot's models and card match its tables, whatever happens while it is made."""

import io
import zipfile

import pandas as pd
import pytest
from sqlalchemy import delete, func, select

from annotation.db import audit
from annotation.db.jobs import MOST_ATTEMPTS
from annotation.db.tables import Answer, BlobPart, Change, Diagnosis, Note, Study, Training
from annotation.exports.backups import back_up
from annotation.exports.snapshots import release
from annotation.exports.snapshots import released as snapshots
from annotation.removal.forget import forget_patient
from annotation.removal.job import run_pending_removals
from annotation.removal.names import list_names
from annotation.removal.redact import redact_words
from annotation.training import icd
from annotation.training.ranker import retrain
from learners.errors import WardrankError
from learners.ranking import load_ranker
from tests.annotation.training.test_icd import coded_study
from tests.making import NURSES, add_notes, answer_next, invented_notes, make_study, member


@pytest.fixture
def lead(database):
    """Of a study in which three nurses have answered 40 phrases."""
    with database.write() as session:
        notes = {"secret": "Seen by Quixote today", **invented_notes(4, 20)}
        study = make_study(session, notes=notes)
    answer(database, 40)
    return lead_of(database, study.id)


def lead_of(database, study_id):
    with database.read() as session:
        lead = member(session, session.get_one(Study, study_id), "lead")
        assert lead.study
        return lead


def answer(database, count):
    with database.write() as session:
        for name in NURSES:
            answer_next(session, member(session, session.get_one(Study, 1), name), count)


def ask(database, lead, name="v1"):
    with database.write() as session:
        release.request_release(session, lead, name)


def work(database):
    """As the worker does, until nothing is due."""
    for _ in range(5):
        with database.read() as session:
            due = release.studies_due(session)
        if not due:
            return
        release.work_on(database, *due)
    pytest.fail("The job stays due")


def files_of(database, lead):
    with zipfile.ZipFile(io.BytesIO(snapshots.download(database, lead, "v1"))) as archive:
        files = {name[3:]: archive.read(name) for name in archive.namelist()}
    tables = {n: pd.read_parquet(io.BytesIO(files[n])) for n in files if n.endswith(".parquet")}
    return files | tables | {"README.md": files["README.md"].decode()}


def count(database, *what):
    with database.read() as session:
        return session.scalar(select(func.count(what[0].id)).where(*what[1:]))


@pytest.fixture
def midway(database, monkeypatch):
    """Have something happen once, between two of the turns that store the bundle."""
    monkeypatch.setattr("annotation.db.blobs.PART_BYTES", 2000)
    write = database.write

    def arrange(happening):
        def interrupted(*patience):
            if count(database, BlobPart) == 2:
                monkeypatch.setattr(database, "write", write)
                happening()
            return write(*patience)

        monkeypatch.setattr(database, "write", interrupted)

    return arrange


@pytest.mark.parametrize("live", ["none", "behind", "current"])
def test_the_ranker_has_learned_from_exactly_the_snapshots_answers(database, lead, live):
    if live == "behind":
        retrain(database, 1)
    answer(database, 20)
    if live == "current":
        retrain(database, 1)
    ask(database, lead)
    work(database)
    files = files_of(database, lead)
    splits = files["phrases.parquet"]["split"].value_counts()
    assert load_ranker(files["ranker.model"]).phrases == splits["train"]
    assert f"trained on {splits['train']} phrases" in files["README.md"]
    assert f"| pain | {splits['test']} |" in files["README.md"].partition("## The ranker")[2]


def test_a_card_says_why_a_model_is_missing_and_an_empty_study_is_refused(database):
    with database.write() as session:
        study = make_study(session, notes={})
    lead = lead_of(database, study.id)
    with pytest.raises(WardrankError, match="nothing to release"):
        ask(database, lead)
    with database.write() as session:
        add_notes(session, session.get_one(Study, 1), invented_notes(2, 2))
    ask(database, lead)
    work(database)
    files = files_of(database, lead)
    assert "has no ranker. The ranker starts at" in files["README.md"]
    assert "has no classifier. The study has no diagnoses." in files["README.md"]
    assert ".model" not in files["README.md"] + "".join(files)


def test_the_card_gives_the_pages_cautions(database, lead):
    ask(database, lead)
    work(database)
    card = files_of(database, lead)["README.md"]
    for caution in (
        "Too few test phrases were ticked by most nurses",
        "can bias κ",
        "not for clinical decisions",
    ):
        assert caution in card


def test_answers_and_new_notes_do_not_stop_a_release_and_every_answer_is_locked(
    database, lead, midway
):
    def go_on():
        answer(database, 1)
        with database.write() as session:
            add_notes(session, session.get_one(Study, 1), invented_notes(1, 5, first=9))

    ask(database, lead)
    midway(go_on)
    release.work_on(database, 1)
    files = files_of(database, lead)
    assert (len(files["labels.parquet"]), len(files["notes.parquet"])) == (120, 5)
    assert count(database, Answer, Answer.fixed) == count(database, Answer) == 123
    assert "after the lead's check" not in files["README.md"]


def test_the_card_and_the_trail_count_the_notes_that_came_after_the_check(database, lead):
    ask(database, lead)
    with database.write() as session:
        add_notes(session, session.get_one(Study, 1), invented_notes(2, 5, first=9))
    work(database)
    assert "after the lead asked for this snapshot: 2." in files_of(database, lead)["README.md"]
    with database.read() as session:
        assert audit.trail(session, 1, 2)[1].detail.endswith("the request: 2")


@pytest.mark.parametrize("forget", [False, True])
def test_text_that_is_removed_meanwhile_is_not_released(database, lead, midway, forget):
    def remove():
        with database.write() as session:
            study, note = session.get_one(Study, 1), session.get_one(Note, 1)
            if forget:
                forget_patient(session, study, note.patient, "lead")
            else:
                redact_words(session, study, note, "Quixote", "lead")
        assert count(database, BlobPart) == 0

    ask(database, lead)
    midway(remove)
    work(database)
    run_pending_removals(database, 1)
    work(database)
    files = files_of(database, lead)
    assert "Quixote" not in files["notes.parquet"].to_csv() + files["labels.parquet"].to_csv()
    assert "quixote" not in load_ranker(files["ranker.model"]).words


def test_a_name_that_is_listed_meanwhile_is_not_released(database, lead, midway):
    def list_name():
        with database.write() as session:
            list_names(session, session.get_one(Study, 1), "Quixote", "lead")

    ask(database, lead)
    midway(list_name)
    # The second job was queued before the name was listed.
    for _ in range(2):
        release.work_on(database, 1)
    run_pending_removals(database, 1)
    work(database)
    assert "Quixote" not in files_of(database, lead)["notes.parquet"].to_csv()


def test_a_release_outlives_its_worker_and_fails_only_if_it_always_kills_it(database, lead, midway):
    def die():
        raise KeyboardInterrupt

    def kill():
        with database.write() as session:
            session.execute(delete(BlobPart))
        midway(die)
        with pytest.raises(KeyboardInterrupt):
            release.work_on(database, 1)

    ask(database, lead)
    for _ in range(MOST_ATTEMPTS):
        kill()
    work(database)
    with database.read() as session:
        assert "stopped each time" in release.release_of(session, 1).failure
    assert count(database, BlobPart) == count(database, Answer, Answer.fixed) == 0
    ask(database, lead)
    kill()
    assert snapshots.download(database, lead, "v1") is None
    work(database)
    assert len(files_of(database, lead)["labels.parquet"]) == 120


def test_a_cancelled_release_leaves_nothing_and_locks_nothing(database, lead, midway):
    def cancel():
        with database.write() as session:
            release.cancel_release(session, lead, 1)

    ask(database, lead)
    with pytest.raises(WardrankError, match="'v1' is being made"):
        ask(database, lead, "v2")
    midway(cancel)
    work(database)
    assert snapshots.download(database, lead, "v1") is None
    assert count(database, BlobPart) == count(database, Answer, Answer.fixed) == 0
    ask(database, lead)
    with pytest.raises(WardrankError, match="no longer being made"):
        cancel()


def test_a_withdrawn_bundle_is_in_no_backup_and_is_deleted(database, lead, tmp_path):
    ask(database, lead)
    work(database)
    with database.write() as session:
        snapshots.withdraw(session, snapshots.find_snapshot(session, lead.study, "v1"), "lead")
    back_up(database, tmp_path / "backup", "lead")
    assert b"v1/notes.parquet" not in (tmp_path / "backup").read_bytes()
    work(database)
    assert count(database, BlobPart) == 0


def test_a_classifier_leaves_only_while_it_matches_the_codes(database):
    lead = lead_of(database, coded_study(database))
    ask(database, lead, "v0")
    work(database)
    release.work_on(database, 1)
    assert snapshots.download(database, lead, "v0") is None
    icd.retrain(database, 1, "cpu")
    work(database)
    with zipfile.ZipFile(io.BytesIO(snapshots.download(database, lead, "v0"))) as archive:
        assert archive.read("v0/icd.model") == snapshots.download_model(database, lead, "icd")[0]
        assert b"folds of 32 coded patients" in archive.read("v0/README.md")

    with database.write() as session:
        session.execute(delete(Diagnosis).where(Diagnosis.patient_id > 2))
        session.get_one(Study, 1).changed(Change.TEXT_REWRITTEN)
    ask(database, lead)
    for _ in range(2):
        with pytest.raises(WardrankError, match="no such model"):
            snapshots.download_model(database, lead, "icd")
        icd.retrain(database, 1, "cpu")
        work(database)
    files = files_of(database, lead)
    assert "icd.model" not in files
    assert "This snapshot has no classifier." in files["README.md"]


def test_a_classifier_that_keeps_failing_does_not_hold_a_release_for_ever(database):
    lead = lead_of(database, coded_study(database))
    ask(database, lead)
    for _ in range(3):
        assert snapshots.download(database, lead, "v1") is None
        with database.write() as session:
            failed = {"kind": "icd", "state": "failed", "reason": "Training failed."}
            revision = session.get_one(Study, 1).patients_revision
            session.add(Training(study_id=1, revision=revision, **failed))
        work(database)
    assert "no classifier. Training failed." in files_of(database, lead)["README.md"]


@pytest.mark.parametrize("name", ["Kottner", "Kendall"])
def test_an_author_whom_the_card_cites_is_not_taken_for_a_listed_name(database, lead, name):
    ask(database, lead)
    work(database)
    assert name in files_of(database, lead)["README.md"]
    with database.write() as session:
        list_names(session, session.get_one(Study, 1), name, "lead")
    run_pending_removals(database, 1)
    assert files_of(database, lead)

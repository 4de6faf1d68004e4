"""Training and imports that are killed halfway."""

import io
import subprocess
import time
from contextlib import closing
from datetime import timedelta

import pytest
from sqlalchemy import func, select, update

from annotation.db.database import Database
from annotation.db.tables import Base, Note, Patient, Phrase, Study, Training, Upload, now
from annotation.imports.uploads import confirm, receive
from annotation.removal.job import run_pending_removals
from annotation.removal.names import list_names
from annotation.training.runs import RETRY_AFTER, latest_model, latest_run
from tests.faults.crew import PATIENCE
from tests.faults.killing import kill_if
from tests.making import add_notes, answer_next, as_csv, invented_notes, make_study, member
from tests.running import COMMAND, eventually

TABLES = (Patient, Note, Phrase)


def test_a_killed_run_is_shown_and_retried_and_the_last_good_model_stays(server, served, visit):
    study = server.study(served)
    lead, nurse = visit(f"{study.name}-lead"), visit(f"{study.name}-a")

    def latest(*states):
        with served.read() as session:
            return latest_run(session, study.id, *states)

    def model():
        with served.read() as session:
            return latest_model(session, study.id, "ranker")

    def start_at(moment):
        with served.write() as session:
            session.execute(update(Training).filter_by(id=killed.id).values(started_at=moment))

    with served.write() as session:
        answer_next(session, member(session, study, "a"), 30)
    eventually(model, PATIENCE)
    worker, deadline, first = server.child("ranker"), time.monotonic() + PATIENCE, 100
    caught = False
    while not caught:
        good = latest("trained")
        with served.write() as session:
            add_notes(session, session.get_one(Study, study.id), invented_notes(50, 40, first))
        first += 50
        while not caught and latest("trained").id == good.id:
            assert time.monotonic() < deadline
            caught = kill_if(worker, lambda: latest("running"))
            time.sleep(0.005)
    killed, kept = latest(), model()

    # The wait before a retry is counted from the start. Moving that holds it, and then ends it.
    start_at(now() + timedelta(hours=1))
    overview = f"/studies/{study.name}/"
    eventually(lambda: "The worker stopped during training" in lead.get(overview).text, PATIENCE)
    assert f"Trained on {good.size} phrases" in lead.get(overview).text
    assert nurse.save(nurse.next_task().json(), "pain").status_code == 201
    assert kept
    assert (latest("trained").id, model()) == (good.id, kept)

    start_at(now() - RETRY_AFTER)
    eventually(lambda: latest("trained").id > killed.id, PATIENCE)
    assert "The worker stopped during training" not in lead.get(overview).text


def test_an_upload_whose_worker_is_killed_is_imported_whole_and_once(server, served, visit):
    study = server.study(served, notes={})
    lead = visit(f"{study.name}-lead")
    file = io.BytesIO(as_csv(invented_notes(1500, 10)))
    with served.read() as session:
        sender = member(session, study, "lead")
    upload = receive(served, sender, "notes", "notes.csv", file)

    def progress():
        page = lead.get(f"/studies/{study.name}/import/{upload.id}").text
        return page.partition("Importing…")[2].partition("<")[0].strip()

    def stored():
        with served.read() as session:
            counts = (select(func.count(t.id)).filter_by(study_id=study.id) for t in TABLES)
            return session.get_one(Upload, upload.id).state, *map(session.scalar, counts)

    eventually(lambda: stored()[0] == "checked", PATIENCE)
    with served.write() as session:
        # The preview's rows are then outdated, and the file is read again.
        list_names(session, session.get_one(Study, study.id), "Zorblatt", "lead")
        confirm(session.get_one(Upload, upload.id))
    copy = eventually(lambda: next(server.home.scratch.glob("*/*/upload.csv"), None), PATIENCE)
    worker = server.child(copy.parents[1].name)
    eventually(lambda: kill_if(worker, progress), PATIENCE)
    assert stored() == ("importing", 0, 0, 0)
    eventually(lambda: stored()[0] != "importing", PATIENCE)
    assert stored() == ("imported", 1500, 1500, 15000)
    assert not copy.exists()


@pytest.mark.sqlite
@pytest.mark.slow
def test_an_import_that_is_killed_leaves_nothing(home, wardrank, tmp_path):
    def contents():
        with closing(Database(home.database)) as database, database.read() as session:
            return [session.execute(select(table)).all() for table in Base.metadata.sorted_tables]

    def visible():
        with closing(Database(home.database)) as database, database.read() as session:
            return [set(session.scalars(select(table.id))) for table in TABLES]

    names = [table.name for table in Base.metadata.sorted_tables]
    with closing(Database(home.database)) as database, database.write() as session:
        make_study(session)
    before, shown, file = contents(), visible(), tmp_path / "notes.csv"
    file.write_bytes(as_csv(invented_notes(5000, 40, first=100)))
    with subprocess.Popen([COMMAND, "import", "notes", "ward", file]) as importing:
        try:
            eventually(lambda: contents()[names.index("notes")] != before[names.index("notes")])
        finally:
            importing.kill()
    assert visible() == shown
    with closing(Database(home.database)) as database:
        run_pending_removals(database, 1)
    assert contents() == before
    file.write_bytes(as_csv(invented_notes(2, 40, first=100)))
    assert "Added notes: 2," in wardrank("import", "notes", "ward", file).output

import os
import resource
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from unittest.mock import patch

import pytest
from filelock import FileLock
from sqlalchemy import event, func, select

from annotation.db import audit
from annotation.db.actions import Action
from annotation.db.database import Database
from annotation.db.tables import (
    Answer,
    Base,
    BlobPart,
    Event,
    Invitation,
    Patient,
    Phrase,
    Seat,
    SignIn,
    Study,
    Training,
    Upload,
    now,
)
from annotation.exports import backups
from annotation.files.formats import atomic_write
from annotation.labelling.checks.sample import read_sample
from annotation.labelling.follow_ups import count_follow_ups
from annotation.labelling.queue import open_offers
from annotation.labelling.unsure import mark_unsure
from annotation.people.invitations import invite, invite_first_lead
from annotation.removal.forget import forget_patient
from annotation.removal.job import run_pending_removals
from annotation.training.ranker import retrain
from annotation.training.runs import is_behind
from server.home import Home
from tests.checking import check_next, draw, import_notes, ward_notes
from tests.conftest import shared_parts
from tests.making import answer_next, invented_notes, make_study, member
from tests.running import COMMAND


@pytest.fixture
def study(database):
    with database.write() as session:
        study = make_study(session, notes={"p1": "Yö rauhallinen 😀\nKipua", "p2": "Slept well"})
        make_study(session, "other")
        answer_next(session, member(session, study, "a"), 2)
    return study


@pytest.fixture
def file(tmp_path):
    (tmp_path / "backups").mkdir()
    return tmp_path / "backups" / "ward #1?.backup"


@pytest.fixture
def move(tmp_path, monkeypatch, request):
    """Turn the commands to an empty installation."""
    with shared_parts(request, 0) as parts:

        def move():
            monkeypatch.setenv("WARDRANK_HOME", str(tmp_path / "new"))
            monkeypatch.setenv("WARDRANK_DATABASE_URL", parts.database_url)
            return Home.from_environment()

        yield move


def contents(home):
    with closing(Database(home.database_location)) as database, database.read() as session:
        tables = Base.metadata.sorted_tables
        return {t.name: session.execute(select(t).order_by(t.c.id)).all() for t in tables}


def backed_up(database):
    with database.read() as session:
        lines = select(Event.study_id, Event.detail).filter_by(action=Action.BACKED_UP)
        return session.execute(lines.order_by(Event.study_id)).all()


def change(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute(statement)


def test_a_restored_installation_has_the_same_rows_and_goes_on(
    wardrank, home, database, file, move
):
    with database.write() as session:
        study = make_study(session)
        for name in "abc":
            answer_next(session, member(session, study, name), 30)
        draw(session, study, 3)
        mark_unsure(session, check_next(session, member(session, study, "a"))[0], "Too long")
        waiting = open_offers(session, member(session, study, "a"))[0].key
    retrain(database, study.id)
    wardrank("backup", file)
    before, new = contents(home), move()
    assert before["trainings"][0].model
    assert "Restored ward." in wardrank("restore", file).stdout
    after = contents(new)
    assert after["events"].pop().action == "Restored"
    assert after == before
    with closing(Database(new.database_location)) as restored, restored.write() as session:
        assert check_next(session, member(session, study, "a"))[0].key == waiting
    assert list(new.scratch.iterdir()) == []


def test_after_a_restore_no_new_note_is_in_an_old_draw_and_no_answer_is_asked_again(
    wardrank, database, file, move
):
    with database.write() as session:
        study = make_study(session, notes=invented_notes(3, 4), topics=["ääni"])
        answer_next(session, member(session, study, "a"), 99, [])
        draw(session, study, 2)
        forget_patient(session, study, session.get_one(Patient, 3), "lead")
    run_pending_removals(database, study.id)
    wardrank("backup", file)
    new = move()
    wardrank("restore", file)
    with closing(Database(new.database_location)) as restored, restored.write() as session:
        study = session.get_one(Study, study.id)
        import_notes(session, study, ward_notes(1, first=9))
        assert read_sample(session, study).count_newer() == 3
        assert not count_follow_ups(session, study)


def test_ways_in_unmasked_uploads_and_runs_under_way_are_left_out(
    wardrank, database, study, file, move
):
    with database.write() as session:
        lead = member(session, study, "lead")
        invite(session, lead, "newcomer", "nurse")
        of_study = {"study_id": study.id}
        upload = {"actor": "lead", "table": "notes", "name": "n.csv", "state": "checked"}
        session.add(SignIn(user_id=lead.user_id, token_hash="a-sign-in", expires_at=now()))
        session.add(Seat(member_id=lead.id, key="k", cookie="a-cookie"))
        session.add(Upload(**of_study, **upload))
        session.add(BlobPart(name="upload-1", data=b"not masked yet"))
        session.add(Training(**of_study, kind="ranker", revision=99, state="running"))
    wardrank("backup", file)
    assert b"Slept well" in file.read_bytes()
    for secret in (b"a-sign-in", b"a-cookie", b"not masked yet"):
        assert secret not in file.read_bytes()
    new = move()
    with closing(Database(new.database_location)) as restored:
        with restored.write() as session:
            assert invite_first_lead(session)
        wardrank("restore", file)
        with restored.read() as session:
            assert session.scalar(select(Invitation)) is None
            assert is_behind(session, session.get_one(Study, study.id), "ranker")


def test_a_backup_is_of_one_moment_and_holds_up_no_answer(database, study, file):
    given = []

    def answer():
        with database.write() as session:
            return answer_next(session, member(session, study, "b"), 3)

    @event.listens_for(database.engine, "before_cursor_execute")
    def answer_halfway(connection, cursor, statement, *_):
        if statement.endswith("ORDER BY answers.id") and not given:
            given.append(True)
            with ThreadPoolExecutor() as pool:
                given.extend(pool.submit(answer).result())

    backups.back_up(database, file, "test")
    assert len(given) == 4
    with closing(Database(file)) as copy, copy.read() as session:
        assert session.scalar(select(func.count(Answer.id))) == 2
        assert session.scalar(select(func.sum(Phrase.answer_count))) == 2


def test_a_backup_is_one_file_and_its_owners_alone(database, study, file):
    mask = os.umask(0)
    try:
        backups.back_up(database, file, "test")
    finally:
        os.umask(mask)
    assert [(path, path.stat().st_mode & 0o777) for path in file.parent.iterdir()] == [
        (file, 0o600)
    ]


def test_forget_lists_a_backup_in_every_study_and_after_a_restore(
    wardrank, database, study, file, move, monkeypatch
):
    monkeypatch.chdir(file.parent)
    wardrank("backup", file.name)
    assert backed_up(database) == [(1, str(file)), (2, str(file))]
    move()
    wardrank("restore", file)
    assert f"Backed up: {file}" in wardrank("forget", "ward", "p1", "--yes").stdout


@pytest.mark.sqlite
@pytest.mark.parametrize(
    "name", ["wardrank.sqlite3", "wardrank.sqlite3-wal", "jobs.sqlite3", "scratch/b", "link"]
)
def test_a_backup_never_takes_the_place_of_the_servers_files(wardrank, home, study, name):
    (home.path / "link").hardlink_to(home.database)
    before = contents(home)
    assert "Name another file" in wardrank("backup", home.path / name, fails=True).stderr
    assert contents(home) == before


def test_a_backup_replaces_an_earlier_one_and_nothing_else(wardrank, study, file, move):
    file.write_text("A thesis")
    assert "not an earlier backup" in wardrank("backup", file, fails=True).stderr
    assert file.read_text() == "A thesis"
    file.unlink()
    wardrank("backup", file)
    first = file.read_bytes()
    wardrank("backup", file)
    second = file.read_bytes()
    assert second != first
    move()
    assert "no study to back up" in wardrank("backup", file, fails=True).stderr
    assert file.read_bytes() == second


def test_on_a_full_disk_the_earlier_backup_stays(wardrank, database, study, file):
    wardrank("backup", file)
    earlier, trail = file.read_bytes(), backed_up(database)
    # The live database's log then starts anew, and has room for the trail.
    database.scrub()
    with subprocess.Popen([COMMAND, "backup", file], stderr=subprocess.PIPE, text=True) as backup:
        resource.prlimit(backup.pid, resource.RLIMIT_FSIZE, (len(earlier) // 2,) * 2)
        assert backup.stderr.read().startswith(f"Error: {file}: cannot write it")
    assert {path: path.read_bytes() for path in file.parent.iterdir()} == {file: earlier}
    assert backed_up(database) == trail


def test_restore_leaves_an_installation_in_use_alone(wardrank, home, study, file, move):
    wardrank("backup", file)
    before = contents(home)
    assert "an empty folder" in wardrank("restore", file, fails=True).stderr
    assert contents(home) == before
    with FileLock(move().lock):
        assert "is serving" in wardrank("restore", file, fails=True).stderr


def another_programs(path):
    path.unlink()
    change(path, "CREATE TABLE alembic_version AS SELECT 'f00d' AS version_num")


SPOILINGS = {
    "empty": (lambda path: path.write_bytes(b""), "not a Wardrank backup"),
    "a table": (lambda path: path.write_text("patient_id,text\n" * 99), "not a Wardrank backup"),
    "another program's": (another_programs, "not a Wardrank backup"),
    "cut short": (lambda path: path.write_bytes(path.read_bytes()[:-5000]), "is damaged"),
    "a header alone": (lambda path: path.write_bytes(path.read_bytes()[:100]), "is damaged"),
    "one letter changed": (
        lambda path: path.write_bytes(path.read_bytes().replace(b"Slept well", b"Slept wall")),
        "is damaged",
    ),
    "newer": (
        lambda path: change(path, "UPDATE alembic_version SET version_num = '9999'"),
        "newer Wardrank",
    ),
}


@pytest.mark.parametrize("spoiling", SPOILINGS)
def test_a_bad_file_is_refused_by_name_and_leaves_nothing(wardrank, study, file, move, spoiling):
    wardrank("backup", file)
    spoil, message = SPOILINGS[spoiling]
    spoil(file)
    new = move()
    said = wardrank("restore", file, fails=True).stderr
    assert said.startswith(f"Error: {file}")
    assert message in said
    assert not any(contents(new).values())
    assert list(new.scratch.iterdir()) == []


def test_a_restore_that_fails_at_the_end_can_be_done_again(
    wardrank, study, file, move, monkeypatch
):
    def fail(*_):
        raise OSError(28, "No space left on device")

    wardrank("backup", file)
    new = move()
    with monkeypatch.context() as patch:
        patch.setattr(audit, "record", fail)
        wardrank("restore", file, fails=True)
    assert not any(contents(new).values())
    wardrank("restore", file)
    assert len(contents(new)["answers"]) == 2


@pytest.mark.sqlite
def test_a_database_copied_by_hand_is_restored_with_its_log(wardrank, home, study, file, move):
    copy = [f"{home.database}", f"{home.database}-wal", file.parent]
    # By another process, since closing a database's file here would drop SQLite's locks.
    subprocess.run(["cp", *copy], check=True)
    new = move()
    wardrank("restore", file.with_name(home.database.name))
    assert len(contents(new)["answers"]) == 2


def test_an_older_backup_is_migrated_and_is_itself_unchanged(
    wardrank, study, file, move, next_migration
):
    wardrank("backup", file)
    older = file.read_bytes()
    next_migration("op.execute('UPDATE studies SET test_size = 7')")
    new = move()
    wardrank("restore", file)
    assert [study.test_size for study in contents(new)["studies"]] == [7, 7]
    assert file.read_bytes() == older


KILLED = """
import os, sys
from annotation.exports import backups
from server.cli import main

def then_die(step):
    return lambda *arguments, **options: (step(*arguments, **options), os.kill(os.getpid(), 9))

setattr(backups, sys.argv[1], then_die(getattr(backups, sys.argv[1])))
main(sys.argv[2:])
"""


def killed_after(step, *arguments):
    assert (
        subprocess.run([sys.executable, "-c", KILLED, step, *arguments], check=False).returncode
        == -9
    )


@pytest.mark.parametrize("step", ["_copy", "_move"])
def test_a_killed_backup_leaves_no_file(study, tmp_path, step):
    (folder := tmp_path / "backups").mkdir()
    killed_after(step, "backup", folder / "b")
    assert list(folder.iterdir()) == []


def test_forgetting_reaches_what_killed_commands_have_left(wardrank, home, study, tmp_path):
    (folder := tmp_path / "backups").mkdir()
    wardrank("backup", folder / "b")
    left = [folder / ".wardrank-0.part", home.scratch / "tmp0" / "backup.sqlite3"]
    for path in left:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("A note")
    # As on a file system that has no nameless files.
    with (
        patch.object(atomic_write, "_OPEN_FILES", folder / "none"),
        atomic_write.replacing(folder / "c"),
    ):
        wardrank("forget", study.name, "p1", "--yes")
    assert sorted(path.name for path in folder.iterdir()) == ["b", "c"]
    assert not left[1].exists()

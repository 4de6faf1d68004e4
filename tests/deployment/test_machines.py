"""Workers and a Label Studio that share only PostgreSQL and Redis with the web processes."""

from contextlib import closing
from dataclasses import replace
from datetime import timedelta

import httpx
import pytest
from sqlalchemy import func, select, update

from annotation.db.tables import Patient, Phrase, Study, Training, now
from annotation.patients.predictions import set_codes
from annotation.training.runs import RETRY_AFTER, latest_model, latest_run
from learners.ranking import load_ranker
from server.jobs import Jobs
from tests.daemons import PASSWORD, free_port, redis_client, run_redis
from tests.faults.killing import kill_if
from tests.making import answer_next, as_csv, invented_notes, member, stored_answers
from tests.running import Server, Visitor, csrf_token, eventually
from tests.server.leading import post

pytestmark = pytest.mark.services


def latest(cluster, study, *states, kind="ranker"):
    with cluster.database.read() as session:
        return latest_run(session, study.id, *states, kind=kind)


def answer(cluster, study, count):
    with cluster.database.write() as session:
        answer_next(session, member(session, study, "a"), count)


def queued(cluster, name):
    with closing(Jobs(cluster.webs[0].home, cluster.database)) as jobs:
        return {task.args[0] for task in jobs.queues[name].pending() if task.name == "retrain"}


def test_workers_with_folders_of_their_own_import_and_train_each_on_its_queue(cluster):
    study = cluster.study(notes={})
    plain = invented_notes(24, 10)
    notes = {p: text + "\nWheezing" * (n % 2) for n, (p, text) in enumerate(plain.items())}
    with cluster.worker("--queue", "ranker") as near, cluster.visit(f"{study.name}-lead") as lead:
        form = {"table": "notes", "csrf_token": csrf_token(lead.get("/login").text)}
        file = {"file": ("notes.csv", as_csv(notes))}
        status = lead.post(f"/studies/{study.name}/import", data=form, files=file).next_request.url
        eventually(lambda: "A sample" in lead.get(status).text)
        post(lead, status.path, action="import")
        eventually(lambda: "Added notes: 24" in lead.get(status).text)
        answer(cluster, study, 30)
        eventually(lambda: "Trained on" in lead.get(f"/studies/{study.name}/").text)
        with cluster.database.write() as session:
            for patient in session.scalars(select(Patient).filter_by(study_id=study.id)).all():
                code = "493.90" if "Wheezing" in notes[patient.key] else "428.0"
                set_codes(
                    session, session.get_one(Study, study.id), patient, {"icd9": code}, "lead"
                )
        eventually(lambda: study.id in queued(cluster, "icd"))
        assert latest(cluster, study, kind="icd") is None
        with cluster.worker("--queue", "icd") as far:
            assert eventually(lambda: latest(cluster, study, "trained", kind="icd"), 400).size == 24
            said = cluster.webs[0].run("doctor", check=False).stdout
    for part in ("Database", "Server", "Label Studio", "Queue ranker", "Queue icd"):
        assert f"ok     {part}" in said
    for part in (near, far, *cluster.webs):
        files = [path for path in part.home.path.rglob("*") if path.is_file()]
        assert {path.suffix for path in files} <= {".log", ".lock", ".address"}
        assert [path for path in files if path.suffix == ".log" and path.read_text()] == []
    with redis_client(cluster.settings.redis_url) as redis:
        assert not any(b"is noted" in (redis.dump(key) or b"") for key in redis.scan_iter())


def test_a_job_lost_with_its_worker_runs_again_on_another(cluster):
    study = cluster.study(notes=invented_notes(100, 40))
    answer(cluster, study, 30)
    with cluster.worker("--queue", "ranker") as lost:
        training = eventually(lambda: lost.child("ranker"))
        eventually(lambda: kill_if(training, lambda: latest(cluster, study, "running")))
        lost.process.kill()
    failed = eventually(lambda: latest(cluster, study, "failed"))
    assert failed.reason == "The worker stopped during training."
    with cluster.database.write() as session:
        long_ago = now() - RETRY_AFTER - timedelta(seconds=1)
        session.execute(update(Training).filter_by(id=failed.id).values(started_at=long_ago))
    with cluster.worker("--queue", "ranker"):
        assert eventually(lambda: latest(cluster, study, "trained")).id > failed.id
    with cluster.database.read() as session:
        assert load_ranker(latest_model(session, study.id, "ranker")).topics == study.topic_keys


def test_jobs_that_redis_has_lost_are_queued_again(cluster):
    study = cluster.study()
    eventually(lambda: study.id in queued(cluster, "ranker"))
    with redis_client(cluster.settings.redis_url) as redis:
        redis.flushdb()
    assert eventually(lambda: study.id in queued(cluster, "ranker"))


def test_nurses_label_while_redis_is_down_and_training_catches_up(home, database, tmp_path):
    port = free_port()
    away = replace(home.settings, redis_url=f"redis://:{PASSWORD}@127.0.0.1:{port}")
    with closing(Server(replace(home, settings=away))) as server:
        study = server.study(database)
        with closing(Visitor(server, f"{study.name}-a")) as nurse:
            assert nurse.save(nurse.next_task().json(), "pain").status_code == 201
        with database.write() as session:
            answer_next(session, member(session, study, "a"), 30)
        with run_redis(tmp_path, port), closing(Visitor(server, f"{study.name}-lead")) as lead:
            eventually(lambda: "Trained on" in lead.get(f"/studies/{study.name}/").text)
    said = "".join(log.read_text() for log in (server.output, *home.path.glob("*.log")))
    assert "Cannot queue the jobs, and will keep trying" in said
    assert PASSWORD not in said


def test_nurses_go_on_when_postgresql_drops_every_connection(cluster, postgres):
    study = cluster.study()
    name = cluster.settings.database_url.rpartition("/")[2]
    with cluster.visit(f"{study.name}-a") as nurse:
        task = nurse.next_task().json()
        postgres.administer(
            f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = '{name}'"
        )
        assert nurse.save(task, "pain").status_code == 201
    assert stored_answers(cluster.database, study, "a") == {task["data"]["phrase"]: ["pain"]}
    assert all(web.is_healthy() for web in cluster.webs)


def test_she_goes_on_when_the_shared_label_studio_starts_anew(cluster):
    study = cluster.study()
    with cluster.visit(f"{study.name}-a") as nurse:
        first = nurse.next_task().json()
        cluster.studio.child("studio").kill()
        assert nurse.save(first, "pain").status_code == 201
        eventually(lambda: all(web.is_healthy() for web in cluster.webs))
    with cluster.visit(f"{study.name}-a") as nurse:
        assert nurse.save(nurse.next_task().json(), "breathing").json()["answered"] == 2


def test_a_forgotten_patient_is_in_no_table_file_and_no_project(cluster, postgres):
    word = "zanzibarian"
    study = cluster.study(notes={"gone": f"The {word} breathing\nThe {word} pulse"})
    name = cluster.settings.database_url.rpartition("/")[2]
    ((oid,),) = postgres.administer(f"SELECT oid FROM pg_database WHERE datname = '{name}'")
    owner = {"Authorization": f"Token {cluster.settings.studio_token}"}

    def is_in_the_files():
        postgres.administer("CHECKPOINT")
        files = (postgres.folder / "base" / str(oid)).iterdir()
        return any(word.encode() in path.read_bytes() for path in files)

    with (
        cluster.visit(f"{study.name}-a") as nurse,
        closing(
            httpx.Client(base_url=cluster.studio.url, headers=owner, trust_env=False)
        ) as studio,
    ):
        nurse.save(nurse.next_task().json(), "pain")
        task = nurse.next_task().json()
        postgres.administer("ANALYZE", name)
        assert is_in_the_files()
        assert word in task["data"]["phrase"]
        assert studio.get("/api/projects/").json()["count"] == 0

        said = cluster.webs[0].run("forget", study.name, "gone", "--yes").stdout
        assert not is_in_the_files()
        assert nurse.save(task, "pain").status_code == 409
        with cluster.database.read() as session:
            assert session.scalar(select(func.count(Phrase.id)).filter_by(study_id=study.id)) == 0
    assert "PostgreSQL's write-ahead log" in said

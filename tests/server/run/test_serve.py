import io
import signal
import socket
from contextlib import closing

import psutil
import pytest

from annotation.db.tables import Upload
from annotation.imports.cleanup import corpus_lease
from annotation.imports.uploads import receive
from annotation.training.runs import latest_run
from tests.making import answer_next, as_csv, member, stored_answers
from tests.running import Server, Visitor, eventually


def have_ended(processes):
    def has_ended(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return all(map(has_ended, processes))


def test_a_second_serve_on_the_same_folder_is_refused(server):
    second = server.run("serve", "--port", "0", check=False)
    assert second.returncode == 1
    assert "already serving" in second.stderr
    assert server.is_healthy()


def test_a_busy_port_is_named(wardrank):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert (
            f"Port {port} is already in use" in wardrank("serve", "--port", port, fails=True).stderr
        )


def test_everything_listens_on_loopback_only(server):
    processes = [psutil.Process(server.process.pid), *server.children()]
    assert {c.laddr.ip for p in processes for c in p.net_connections()} == {"127.0.0.1"}


def test_a_worker_that_dies_is_started_again_and_trains(server, served):
    server.child("ranker").kill()
    study = server.study(served)
    with served.write() as session:
        answer_next(session, member(session, study, "a"), 30)

    def trained():
        with served.read() as session:
            return latest_run(session, study.id, "trained")

    assert eventually(trained).size == 23


def test_one_studys_uploads_do_not_hold_up_anothers(server, served):
    def send(study):
        with served.read() as session:
            lead = member(session, study, "lead")
        return receive(served, lead, "notes", "a.csv", io.BytesIO(as_csv({"p": "Slept well"}))).id

    def stored(upload):
        with served.read() as session:
            return session.get_one(Upload, upload)

    slow, other = server.study(served), server.study(served)
    # As a long import from a terminal would, which the study's uploads wait for.
    with served.wait_for_lease(corpus_lease(slow.id)):
        waiting = [send(slow), send(slow)]
        eventually(lambda: any(stored(upload).attempts for upload in waiting))
        quick = send(other)
        eventually(lambda: stored(quick).state == "checked")
        assert {stored(upload).state for upload in waiting} == {"checking"}
    eventually(lambda: {stored(upload).state for upload in waiting} == {"checked"})


@pytest.mark.slow
def test_after_a_kill_nothing_is_left_and_a_new_serve_goes_on(home, database):
    with closing(Server(home)) as first:
        study = first.study(database)
        children = first.children()
        with closing(Visitor(first, f"{study.name}-a")) as nurse:
            old = nurse.next_task().json()
            first.process.kill()
            assert len(children) == 5
            eventually(lambda: have_ended(children), 10)

            with closing(Server(home, "serve", "--port", first.port)) as second:
                assert nurse.save(old, "pain").status_code == 201
                assert nurse.next_task().status_code == 200
                children = second.children()
                second.process.send_signal(signal.SIGINT)
                assert second.process.wait(30) == 0
    assert stored_answers(database, study, "a") == {old["data"]["phrase"]: ["pain"]}
    assert have_ended(children)
    assert not home.studio.exists()

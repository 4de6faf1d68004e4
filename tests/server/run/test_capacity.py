"""Many browsers, and a database that is busy."""

import resource
import socket
from contextlib import ExitStack

import httpx
from sqlalchemy import select

from annotation.db.database import Database
from annotation.db.errors import Busy
from tests.making import make_study
from tests.running import eventually
from tests.server.leading import post


def test_three_hundred_browsers_keep_their_connections_and_one_more_is_served(server):
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    with ExitStack() as stack:
        for _ in range(300 * 6):
            stack.enter_context(socket.create_connection(("127.0.0.1", int(server.port))))
        assert httpx.get(f"{server.url}/login", trust_env=False, timeout=30).status_code == 200


def test_healthz_fails_while_answers_cannot_be_saved(server, served):
    eventually(server.is_healthy)
    with served.write() as session:
        session.execute(select(1))
        reply = httpx.get(f"{server.url}/healthz", trust_env=False, timeout=30)
    assert (reply.status_code, "cannot be saved" in reply.text) == (503, True)
    eventually(server.is_healthy)


def test_a_busy_database_gives_a_page_that_says_so(database, sign_in, monkeypatch):
    def busy(*_):
        raise Busy

    with database.write() as session:
        make_study(session)
    lead = sign_in("ward-lead")
    with monkeypatch.context() as patch:
        patch.setattr(Database, "write", busy)
        replies = [post(lead, "settings/paused"), lead.get("/studies/ward/patients/1")]
    assert [(r.status_code, "is busy" in r.text) for r in replies] == [(503, True)] * 2
    assert post(lead, "settings/paused").status_code == 200

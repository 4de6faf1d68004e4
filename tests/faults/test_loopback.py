"""The whole loop under observation: nothing leaves the machine, and nothing private is logged."""

import csv
import json
import os
import re
import socket
import subprocess
import sys
from contextlib import ExitStack, closing
from pathlib import Path

import psutil
import pytest
from playwright.sync_api import expect
from sqlalchemy import select, text

from annotation.db.tables import Seat
from annotation.training.runs import latest_run
from server.web.language import COOKIE
from tests.browser.people import Nurse, menu_addresses, sign_in
from tests.making import PASSWORD, answer_next, invented_notes, make_study, member
from tests.running import Server, Visitor, csrf_token, eventually

NOTE_TEXT = "is noted"
"""Stands in every phrase."""
WRONG_PASSWORD = "a mistyped password"


@pytest.fixture
def observed(tmp_path, monkeypatch):
    """What the Python processes that start from now on have done on the network."""
    record = tmp_path / "observed.jsonl"
    monkeypatch.setenv("OBSERVER_RECORD", str(record))
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).with_name("observer")), prepend=os.pathsep)
    return lambda: [json.loads(line) for line in record.read_text().splitlines()]


@pytest.mark.slow
def test_the_observer_sees_lookups_connections_and_datagrams(observed):
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        socket.socket(type=socket.SOCK_DGRAM) as receiver,
    ):
        receiver.bind(("127.0.0.1", 0))
        tcp, udp = listener.getsockname()[1], receiver.getsockname()[1]
        script = (
            "import os, socket; os.environ.clear(); "
            "socket.gethostbyname('localhost'); "
            f"socket.create_connection(('127.0.0.1', {tcp})); "
            f"socket.socket(type=socket.SOCK_DGRAM).sendto(b'.', ('127.0.0.1', {udp}))"
        )
        subprocess.run([sys.executable, "-P", "-c", script], check=True)
    assert [(line["event"], line["host"], line["port"]) for line in observed()] == [
        ("start", None, None),
        ("socket.gethostbyname", "localhost", None),
        ("socket.getaddrinfo", "127.0.0.1", None),
        ("socket.connect", "127.0.0.1", tcp),
        ("socket.sendto", "127.0.0.1", udp),
    ]


def write_csv(path, *rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    return path


def post(visitor, path, files=None, **form):
    form["csrf_token"] = csrf_token(visitor.get("/login").text)
    return visitor.post(f"/studies/ward/{path}", data=form, files=files, follow_redirects=True)


def import_patients(server, folder):
    notes = invented_notes(24, 10)
    sign = f"\nWheezing {NOTE_TEXT}"
    rows = [(p, p, note + sign * (n % 2)) for n, (p, note) in enumerate(notes.items())]
    codes = [(patient, "493.90" if n % 2 else "428.0") for n, patient in enumerate(notes)]
    for table, header, body in (
        ("notes", ("patient_id", "note_id", "text"), rows),
        ("diagnoses", ("patient_id", "icd9_code"), codes),
    ):
        server.run("import", table, "ward", write_csv(folder / f"{table}.csv", header, *body))


def label_and_train(page, database, study):
    nurse = Nurse(page)
    for keys in ("1", "23", "0", "s"):
        assert NOTE_TEXT in nurse.answer(keys)
    with database.write() as session:
        for name in "abc":
            answer_next(session, member(session, study, name), 60)

    def trained():
        with database.read() as session:
            return all(latest_run(session, study.id, "trained", kind=k) for k in ("ranker", "icd"))

    eventually(trained, 400)


def read_every_page(page):
    page.reload()
    expect(page.locator("#ranker")).to_contain_text("Trained on")
    addresses = menu_addresses(page)
    assert len(addresses) > 5
    for address in (*addresses, "/studies/ward/patients/1"):
        assert page.goto(address).ok


def export_and_release(server, lead, folder):
    """Returns the tokens that were made on the way."""
    server.run("export", "ward", "-o", folder / "phrases.parquet")
    assert NOTE_TEXT in post(lead, "export", table="labels", format="csv").text
    assert post(lead, "snapshots", name="v1").is_success
    eventually(lambda: "snapshots/v1/download" in lead.get("/studies/ward/snapshots").text)
    pages = (post(lead, "tokens", name="t"), post(lead, "people", name="new", role="nurse"))
    shown = re.compile(r'wr-secret.*?value="[^"]*?([\w-]+)"', re.S)
    return [shown.search(page.text)[1] for page in pages]


def provoke_errors(server, database, lead, tokens):
    """Returns the pages. The crashes come in statements whose parameters are a note."""
    with closing(Visitor(server, "ward-b", WRONG_PASSWORD)) as stranger:
        pages = [
            stranger.landing,
            stranger.get(f"/join/{tokens[1]}x"),
            stranger.get("/api/nothing", headers={"Authorization": f"Bearer {tokens[0]}"}),
        ]
    with closing(Visitor(server, "ward-b")) as nurse:
        path = f"/studio/api/offers/{nurse.next_task().json()['data']['offer']}/answer"
        pages += [nurse.post(path, json={"ticks": NOTE_TEXT}), nurse.get("/studies/ward/")]
    with database.write() as session:
        for change in ("INSERT", "UPDATE"):
            refusal = "BEGIN SELECT RAISE(ABORT, 'refused'); END"
            session.execute(text(f"CREATE TRIGGER no_{change} BEFORE {change} ON notes {refusal}"))
    asked = post(lead, "notes/1/redact", words="breathing")
    agreed = re.search(r'name="agreed" value="([^"]*)"', asked.text)[1]
    pages.append(post(lead, "notes/1/redact", words="breathing", agreed=agreed))
    assert [page.status_code for page in pages[3:]] == [400, 403, 500]
    assert all(page.is_error for page in pages)

    file = ("n.csv", f"patient_id,note_id,text\nnew,new,The pain {NOTE_TEXT}\n")
    status = post(lead, "import", files={"file": file}, table="notes").url
    eventually(lambda: "failed with IntegrityError" in lead.get(status).text)
    return [page.text for page in (*pages, lead.get(status))]


@pytest.mark.browser
@pytest.mark.sqlite
def test_nothing_leaves_loopback_and_nothing_private_is_logged(
    browser, observed, home, database, tmp_path
):
    with database.write() as session:
        study = make_study(session, notes={})
    requested = []
    with ExitStack() as stack:
        server = stack.enter_context(closing(Server(home)))

        def page_of(name):
            context = stack.enter_context(browser.new_context(base_url=server.url))
            context.set_default_timeout(120_000)
            context.on("request", lambda request: requested.append(request.url))
            page = context.new_page()
            page.on("websocket", lambda channel: requested.append(channel.url))
            page.goto("/")
            sign_in(page, name)
            return page

        import_patients(server, tmp_path)
        screen, overview = page_of("ward-a"), page_of("ward-lead")
        label_and_train(screen, database, study)
        read_every_page(overview)
        lead = stack.enter_context(closing(Visitor(server, "ward-lead")))
        tokens = export_and_release(server, lead, tmp_path)
        error_pages = provoke_errors(server, database, lead, tokens)

        # These make a browser connect with no request.
        assert screen.locator("link[rel*=preconnect], link[rel*=dns-prefetch]").count() == 0
        processes = [psutil.Process(server.process.pid), *server.children()]
        sockets = [each for process in processes for each in process.net_connections()]
        with database.read() as session:
            cookies = [*session.scalars(select(Seat.cookie)), *lead.cookies.values()]
            cookies.remove(lead.cookies[COOKIE])
        logs = [path.read_text() for path in (server.output, *home.path.rglob("*.log"))]

    assert any("/studio/react-app/" in url for url in requested)
    local = (f"{server.url}/", f"blob:{server.url}/", "data:")
    assert [url for url in requested if not url.startswith(local)] == []

    seen = observed()
    started = {word for line in seen for word in line["process"]}
    assert started >= {"serve", "server.processes.studio", "ranker", "icd", "import", "export"}
    assert {line["host"] for line in seen} <= {None, "127.0.0.1", "::1", "localhost"}
    # A proxy on loopback would be a way out too, so the only port is Label Studio's own.
    listening = {each.laddr.port for each in sockets if each.status == psutil.CONN_LISTEN}
    reached = {line["port"] for line in seen if line["event"] == "socket.connect"}
    assert reached == listening - {int(server.port)}
    # The observer cannot see a library that opens its sockets in C.
    assert {end.ip for each in sockets for end in (each.laddr, each.raddr) if end} == {"127.0.0.1"}

    assert sum("failed with IntegrityError" in log for log in logs) == 2
    private = [NOTE_TEXT, PASSWORD, WRONG_PASSWORD, home.secret("session"), *tokens, *cookies]
    assert [p for p in private if any(p in said for said in (*logs, *error_pages))] == []

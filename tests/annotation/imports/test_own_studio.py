"""Labels go into a team's own Label Studio, and come from it. It is the real one."""

import json
import logging
import secrets
import threading
from contextlib import closing, contextmanager
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import httpx
import pytest
from label_studio_sdk import LabelStudio
from sqlalchemy import select

from annotation.db.tables import Answer, Import, Member, Phrase
from annotation.imports.labels import studio_project
from annotation.labelling.studio.client import Studio
from server.home import Home
from server.settings import Settings
from tests.making import NURSES, add_topic, answer_next, invented_notes, make_study, member
from tests.running import Server

pytestmark = [
    pytest.mark.slow,
    # From the SDK, as it renews a personal token.
    pytest.mark.filterwarnings("ignore:The `parse_obj` method is deprecated"),
]

CONFIG = """<View><Text name="text" value="$text"/>
<Choices name="topics" toName="text" choice="multiple">
<Choice value="Breathing"/><Choice value="Circulation"/><Choice value="Ache"/></Choices></View>"""


@pytest.fixture(scope="module")
def studio(tmp_path_factory):
    """`wardrank studio` starts it with its call-outs off. Its users are 1, 2 and 3."""
    token = secrets.token_hex(20)
    home = Home.at(tmp_path_factory.mktemp("own") / "studio")
    home = replace(home, settings=Settings(studio_token=token))
    with (
        closing(Server(home, "studio", "--port", "0")) as server,
        closing(Studio(server.url, token)) as owner,
        httpx.Client(trust_env=False) as http,
    ):
        for name in ("second", "third"):
            owner.create_account(name)
        sdk = LabelStudio(base_url=server.url, api_key=token, httpx_client=http, timeout=60)
        tokens = {"legacy": token, "personal": sdk.tokens.create().token}
        yield SimpleNamespace(url=server.url, sdk=sdk, tokens=tokens)


def said_by(user, *choices, **more):
    part = {"from_name": "topics", "to_name": "text", "type": "choices"}
    result = [part | {"value": {"choices": list(choices)}}] if choices else []
    return {"completed_by": user, "result": result, **more}


@pytest.fixture
def project(studio, database, monkeypatch):
    """Three pages of annotated tasks, one of them only skipped, and a task that nobody has seen."""
    monkeypatch.setattr(studio_project, "TASKS_AT_ONCE", 3)
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", studio.tokens["legacy"])
    with database.write() as session:
        make_study(session, notes={})
    annotations = [
        *([said_by(1, "Ache"), said_by(2, "Ache", "Breathing")] for _ in range(5)),
        [said_by(1), said_by(2, "Breathing", was_cancelled=True)],
        [said_by(3, was_cancelled=True)],
        [],
    ]
    tasks = [
        {"data": {"text": f"Phrase {'abcdefgh'[n]}, call 040 123 4567"}, "annotations": given}
        for n, given in enumerate(annotations)
    ]
    made = studio.sdk.projects.create(title="Ward", label_config=CONFIG)
    studio.sdk.projects.import_tasks(made.id, request=tasks)
    return made.id


@pytest.fixture
def fetch(wardrank, studio, project):
    def fetch(*more, url=studio.url, number=project, **options):
        given = ["--project", number, "--column", "pain=Ache", *more]
        return wardrank("import", "studio", "ward", url, *given, **options).output

    return fetch


def answers(database):
    """Gives the ticks, by the phrase's letter and the user's number."""
    rows = select(Phrase.text, Member.name, Answer.ticks).select_from(Answer).join(Phrase)
    with database.read() as session:
        found = session.execute(rows.join(Member, Member.id == Answer.member_id))
        return {f"{text[7]}{name[-1]}": sorted(ticks) for text, name, ticks in found}


FIRST = {
    **{f"{letter}1": ["pain"] for letter in "abcde"},
    **{f"{letter}2": ["breathing", "pain"] for letter in "abcde"},
    "f1": [],
}


@contextmanager
def relay(studio, reply_to=lambda request: None):
    """Serve Label Studio under /ours, but for requests that `reply_to` deals with. Lists them."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            if reply_to(self):
                return
            reply = httpx.request(
                self.command,
                studio.url + self.path.partition("/ours")[2],
                headers=self.headers.items(),
                content=self.rfile.read(int(self.headers.get("Content-Length", 0))),
                trust_env=False,
            )
            self.send(reply.status_code, reply.content)

        do_POST = do_GET

        def send(self, status, body=b"", **headers):
            self.send_response(status)
            for name, value in ({"Content-Length": len(body)} | headers).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body)
            return True

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/ours", requests
        finally:
            server.shutdown()


@pytest.mark.parametrize("kind", ["legacy", "personal"])
def test_a_project_comes_in_masked_and_its_token_goes_nowhere_else(
    kind, studio, fetch, database, home, monkeypatch, caplog
):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", f"{studio.tokens[kind]}\n")
    with relay(studio) as (url, requests), relay(studio) as (proxy, proxied):
        monkeypatch.setenv("http_proxy", proxy)
        monkeypatch.setenv("no_proxy", "")
        said = fetch(url=f"{url}/projects/9/data?tab=1")
    assert "Added answers: 11, on phrases: 6." in said
    assert answers(database) == FIRST
    assert (sum("/ours/api/tasks" in path for path in requests), proxied) == (3, [])
    with database.read() as session:
        assert not any("4567" in text for text in session.scalars(select(Phrase.text)))
        # Nobody chose circulation, but it was on offer.
        assert {len(asked) for asked in session.scalars(select(Answer.asked))} == {3}
    kept = [path.read_bytes() for path in home.path.rglob("*") if path.is_file()]
    assert studio.tokens[kind].encode() not in b"".join([*kept, (said + caplog.text).encode()])


def test_a_second_run_adds_only_what_is_new_and_is_undone_alone(
    studio, project, fetch, database, wardrank
):
    fetch()
    assert "Added answers: 0," in fetch()
    tasks = list(studio.sdk.tasks.list(project=project))
    for task in (tasks[0], tasks[7]):
        studio.sdk.annotations.create(task.id, **said_by(3, "Circulation"))
    corrected = next(a for a in tasks[1].annotations if a["completed_by"] == 1)
    studio.sdk.annotations.update(corrected["id"], result=said_by(1, "Breathing")["result"])
    said = fetch()
    assert "Added answers: 2, on phrases: 2." in said
    assert "Answers that the study had already: 10." in said
    assert f"left out: 1 ({tasks[1].id}). In each, the study has other ticks" in said
    assert answers(database) == FIRST | {"a3": ["circulation"], "h3": ["circulation"]}
    wardrank("import", "undo", "ward", "--yes")
    assert answers(database) == FIRST


@pytest.mark.parametrize("by_address", [False, True])
def test_a_project_whose_export_was_imported_adds_nothing(
    by_address, studio, project, fetch, database, wardrank, tmp_path
):
    tasks = json.loads(b"".join(studio.sdk.projects.exports.download_sync(project)))
    users = {user.id: {"email": user.email} for user in studio.sdk.users.list()}
    for annotation in (each for task in tasks for each in task["annotations"] if by_address):
        annotation["completed_by"] = users[annotation["completed_by"]]
    (export := tmp_path / "export.json").write_text(json.dumps(tasks))
    wardrank("import", "labels", "ward", export, "--column", "pain=Ache")
    assert "Added answers: 0, on phrases: 0.\n" in (said := fetch())
    assert "Answers that the study had already: 11." in said


def test_a_terminal_shows_a_preview_and_asks(fetch, database, monkeypatch):
    terminal = SimpleNamespace(stdin=SimpleNamespace(isatty=lambda: True))
    monkeypatch.setattr("server.cli.import_studio.sys", terminal)
    shown = fetch(input="n\n", fails=True)
    assert all(line in shown for line in ("Answers: 11", "Annotators: 2", "Ticks for Pain: 10"))
    assert ("4567" in shown, answers(database)) == (False, {})
    fetch(input="y\n")
    assert answers(database) == FIRST


def test_a_mistake_in_one_task_is_named_and_nothing_is_imported(studio, project, fetch, database):
    task = studio.sdk.tasks.create(project=project, data={"text": "Slept", "split": "maybe"})
    studio.sdk.annotations.create(task.id, **said_by(1, "Ache"))
    assert f"Label Studio project {project}, task {task.id}" in fetch(fails=True)
    assert answers(database) == {}


def test_a_wrong_token_address_or_project_is_named(studio, fetch, monkeypatch):
    assert "has no project 999" in fetch(number=999, fails=True)
    assert "with no name or password" in fetch(url=studio.url.partition("//")[2], fails=True)
    with relay(studio, lambda request: request.send(200, b"<html>")) as (url, _):
        assert "did not answer as Label Studio does" in fetch(url=url, fails=True)
    with monkeypatch.context() as patched:
        patched.setattr("server.cli.import_studio.is_loopback", lambda host: False)
        assert "unencrypted" in fetch(fails=True)
    forged = f"{studio.tokens['personal'].rpartition('.')[0]}.{'A' * 43}"
    for token, cause in {
        "0" * 40: "does not accept the token",
        forged: "does not accept the token",
        "Token\nzzzz": "has a space",
        " ": "Set LABEL_STUDIO_API_KEY",
    }.items():
        monkeypatch.setenv("LABEL_STUDIO_API_KEY", token)
        said = fetch(fails=True)
        assert cause in said
        assert token == " " or token[-4:] not in said


def test_a_server_that_stops_half_way_leaves_nothing(studio, project, fetch, database, monkeypatch):
    monkeypatch.setattr("label_studio_sdk.core.http_client.INITIAL_RETRY_DELAY_SECONDS", 0)

    def delete_a_task(_request):
        studio.sdk.tasks.delete(next(iter(studio.sdk.tasks.list(project=project))).id)

    with relay(studio) as (elsewhere, followed):
        for mishap, cause in [
            (lambda request: True, "stopped answering"),
            (lambda request: request.send(200, b"{", **{"Content-Length": 9}), "stopped answering"),
            (lambda request: request.send(502), "failed, with status 502"),
            (lambda request: request.send(404, b"{}"), "has no project"),
            (lambda request: request.send(307, Location=elsewhere), "redirects elsewhere"),
            (delete_a_task, "Tasks were deleted"),
        ]:
            with relay(studio, lambda r, do=mishap: "page=2" in r.path and do(r)) as (url, _):
                assert cause in fetch(url=url, fails=True)
    with database.read() as session:
        assert (session.scalars(select(Import)).all(), followed) == ([], [])


def test_label_studio_imports_the_labels_and_gives_them_back(
    studio, database, wardrank, tmp_path, monkeypatch
):
    with database.write() as session:
        study = make_study(session, notes=invented_notes(2, 4))
        answer_next(session, member(session, study, "a"), 3)
        add_topic(session, study, "Ours")
        for name in NURSES:
            answer_next(session, member(session, study, name), 99)
    tasks, back = tmp_path / "tasks.json", tmp_path / "back.json"
    said = wardrank("export", "ward", "--table", "labels", "-o", tasks).output

    projects = studio.sdk.projects
    project = projects.create(title="Ward", label_config=said[said.index("<View>") :])
    added = projects.import_tasks(project.id, request=json.loads(tasks.read_text()))
    assert (added.task_count, added.annotation_count) == (8, 24)
    back.write_bytes(b"".join(projects.exports.download_sync(project.id)))

    topics = [f"--topic={key}" for key in ("breathing", "circulation", "pain", "ours")]
    wardrank("export", "ward", "--table", "notes", "-o", tmp_path / "notes.jsonl")
    for name in ("again", "fetched"):
        wardrank("study", "create", name, "--language", "en", *topics)
        wardrank("import", "notes", name, tmp_path / "notes.jsonl")
    wardrank("import", "labels", "again", back)
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", studio.tokens["legacy"])
    wardrank("import", "studio", "fetched", studio.url, "--project", project.id)

    def labels(*arguments):
        wardrank("export", *arguments, "--table", "labels", "-o", tmp_path / "labels.jsonl")
        rows = map(json.loads, (tmp_path / "labels.jsonl").read_text().splitlines())
        kept = ("phrase_id", "annotator", "text", "split", "pain", "ours", "given_at")
        return sorted(tuple(str(row[column]) for column in kept) for row in rows)

    assert labels("again", "--real-ids") == labels("fetched", "--real-ids") == labels("ward")
    assert sum(row[5] == "None" for row in labels("ward")) == 3


def test_no_other_table_is_label_studios(database, wardrank, tmp_path):
    with database.write() as session:
        make_study(session)
    assert ".jsonl" in wardrank("export", "ward", "-o", tmp_path / "a.json", fails=True).output
    assert not (tmp_path / "a.json").exists()

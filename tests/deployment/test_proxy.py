"""The shipped nginx.conf, over TLS, in front of two web processes."""

import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from sqlalchemy import func, select

from annotation.db.blobs import read_blob
from annotation.db.tables import Answer, Phrase, Upload
from tests.browser.people import Nurse, sign_in
from tests.making import invented_notes, stored_answers
from tests.running import csrf_token
from tests.server.leading import post, secret_in

pytestmark = pytest.mark.services


@pytest.mark.browser
def test_a_nurse_labels_over_tls_with_a_secure_cookie(cluster, browser):
    study, requested = cluster.study(), []
    with browser.new_context(base_url=cluster.url, ignore_https_errors=True) as context:
        context.set_default_timeout(120_000)
        context.on("request", lambda request: requested.append(request.url))
        page = context.new_page()
        assert "max-age" in page.goto("/").headers["strict-transport-security"]
        sign_in(page, f"{study.name}-a")
        first, second = Nurse(page).answer("1"), Nurse(page).answer("3")
        assert all(cookie["secure"] for cookie in context.cookies())
        assert [c["name"] for c in context.cookies() if not c["httpOnly"]] == ["wardrank-zone"]
    assert stored_answers(cluster.database, study, "a") == {first: ["breathing"], second: ["pain"]}
    ours = (f"{cluster.url}/", f"blob:{cluster.url}/", "data:")
    assert [url for url in requested if not url.startswith(ours)] == []


def test_plain_http_gets_no_page_from_the_proxy_or_past_it(cluster):
    moved = httpx.get(f"{cluster.plain_url}/login", trust_env=False)
    assert (moved.status_code, moved.headers["Location"]) == (301, f"{cluster.url}/login")
    refused = httpx.get(f"{cluster.webs[0].url}/login", trust_env=False)
    assert refused.status_code == 403
    assert f"HTTPS only, at {cluster.url}" in refused.text
    assert cluster.webs[0].is_healthy()


def test_an_invitation_has_the_public_address_and_stays_out_of_the_proxys_logs(cluster):
    study = cluster.study()
    with cluster.visit(f"{study.name}-lead") as lead:
        link = secret_in(post(lead, f"/studies/{study.name}/people", name="new", role="nurse"))
        assert link.startswith(f"{cluster.url}/join/")
        assert lead.get(link).is_success
    logs = "".join(log.read_text() for log in (cluster.folder / "nginx").glob("*.log"))
    assert "GET 200" in logs
    assert link.rpartition("/")[2] not in logs


def test_an_upload_far_over_nginxs_own_limit_arrives(cluster):
    study = cluster.study()
    with cluster.visit(f"{study.name}-lead") as lead:
        form = {"table": "notes", "csrf_token": csrf_token(lead.get("/login").text)}
        file = ("notes.csv", b"x" * 5_000_000)
        reply = lead.post(f"/studies/{study.name}/import", data=form, files={"file": file})
    assert reply.is_redirect
    with cluster.database.write() as session:
        upload = session.scalars(select(Upload).filter_by(study_id=study.id)).one()
        assert b"".join(read_blob(session, upload.blob)) == file[1]
        session.delete(upload)


def test_failed_sign_ins_are_counted_across_web_processes(cluster):
    name = f"{cluster.study().name}-a"
    with cluster.visit(name) as guesser:
        form = {"username": name, "password": "a wrong password"}
        form["csrf_token"] = csrf_token(guesser.get("/login").text)
        replies = [guesser.post("/login", data=form) for _ in range(7)]
    assert [reply.status_code for reply in replies] == [401] * 5 + [429] * 2
    assert len({reply.headers["X-Upstream"] for reply in replies[:5]}) == 2


def test_two_web_processes_give_no_nurse_a_phrase_twice_and_no_phrase_a_fourth_nurse(cluster):
    nurses = "abcde"
    study = cluster.study(notes=invented_notes(4, 10), nurses=nurses)

    def work(name):
        """She has two tabs, which ask and save at the same moment."""
        seen, processes, draw = [], set(), random.Random(name)
        with cluster.visit(f"{study.name}-{name}") as nurse, ThreadPoolExecutor(2) as tabs:
            while True:
                replies = list(tabs.map(lambda _: nurse.next_task(), range(2)))
                processes.update(reply.headers["X-Upstream"] for reply in replies)
                assert {reply.status_code for reply in replies} <= {200, 404}
                if not (tasks := [reply.json() for reply in replies if reply.is_success]):
                    return seen, processes
                (phrase,) = {task["data"]["phrase"] for task in tasks}
                seen.append(phrase)
                ticks = [draw.choice(study.topic_keys)] * 2
                assert {reply.status_code for reply in tabs.map(nurse.save, tasks, ticks)} == {201}

    with ThreadPoolExecutor(len(nurses)) as threads:
        shifts = list(threads.map(work, nurses))
    for name, (seen, processes) in zip(nurses, shifts, strict=True):
        assert len(processes) == 2
        assert sorted(seen) == sorted(stored_answers(cluster.database, study, name))
    shown = Counter(phrase for seen, _ in shifts for phrase in seen)
    assert list(shown.values()) == [3] * 40
    with cluster.database.read() as session:
        every = select(func.count(Answer.id)).join(Answer.phrase).where(Phrase.study_id == study.id)
        assert session.scalar(every) == 120

"""The gateway in front of the real Label Studio."""

import re
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from sqlalchemy import select

from annotation.db.tables import Offer, OldProject, Phrase
from annotation.study.guidelines import publish
from server.processes import TOKEN_VARIABLE
from tests.checking import check_next, draw, import_notes, ward_notes
from tests.making import add_topic, member, stored_answers
from tests.running import csrf_token, eventually

# Label Studio's own routes that show or change work, or make it reach out.
STUDIO_ROUTES = """
    api/tasks/{task} api/tasks/{task}/ api/tasks/{task}/annotations/ api/tasks/{task}/drafts
    api/annotations/{task} api/annotations/{task}/ api/drafts/{task} api/predictions
    api/projects api/projects/ api/projects/{project}/tasks api/projects/{project}/export
    api/projects/{project}/next api/projects/{project}/summary api/projects/{project}/import
    api/dm/actions?id=delete_tasks api/dm/actions?id=next_task&project={project} api/dm/tasks
    api/dm/views/1 api/users/1 api/organizations/1/memberships api/invite api/webhooks
    api/current-user/token projects/{project}/settings user/signup admin/ heidi-tips
    static/%2e%2e/api/tasks/{task} react-app/%2e%2e%2fapi/projects/{project}
"""


@pytest.fixture
def study(server, served):
    return server.study(served)


def test_a_nurse_can_neither_read_nor_change_anothers_work_nor_reach_another_study(
    app, server, served, visit
):
    study = server.study(served, notes={"patient-77": "Shared words here\nAnother line here"})
    other = server.study(served, notes={"patient-88": "Faraway secret words"})
    colleague, stranger = visit(f"{study.name}-b"), visit(f"{other.name}-a")
    theirs = []
    for visitor in (colleague, stranger):
        task = visitor.next_task().json()
        assert visitor.save(task, "circulation").status_code == 201
        theirs.append((visitor, task))
    before = stored_answers(served, study, "b"), stored_answers(served, other, "a")
    nurse = visit(f"{study.name}-a")
    own = nurse.next_task()
    form = {"csrf_token": csrf_token(nurse.landing.text), "size": 999}

    replies = [nurse.landing, own]
    for visitor, task in theirs:
        values = {"task": 1, "project": 1, "key": (offer := task["data"]["offer"])}
        sent = {"ticks": ["pain"], "words": "Mine", "correct": offer}
        writing = {"POST", "PATCH", "PUT", "DELETE"}
        paths = {f"/studio/{route.format(**values)}": writing for route in STUDIO_ROUTES.split()}
        for rule in app.url_map.iter_rules():
            if not rule.endpoint.startswith("sign_in."):
                for name in (study.name, other.name):
                    fill = {**values, "study": name, "state": "paused", "kind": "icd"}
                    path = re.sub(r"<.*?(\w+)>", lambda m, f=fill: str(f.get(m[1], 1)), rule.rule)
                    paths.setdefault(f"{path}?correct={offer}", set()).update(
                        writing & rule.methods
                    )
        seat = visitor.headers["X-Wardrank-Seat"]
        borrowed = {"X-Wardrank-Seat": seat}
        for path, methods in paths.items():
            replies.append(nurse.get(path, follow_redirects=True))
            for method in sorted(methods):
                replies.append(nurse.request(method, path, data=form))
                replies.append(nurse.request(method, path, json=sent))
                replies.append(nurse.request(method, path, json=sent, headers=borrowed))
        assert nurse.next_task(**borrowed).status_code == 403
        assert nurse.next_task(offer).json() == {"why": "gone"}
        page = nurse.get(f"/studio/projects/1/data?seat={seat}")
        assert page.headers["Location"] == "/"

    assert (stored_answers(served, study, "b"), stored_answers(served, other, "a")) == before
    assert stored_answers(served, study, "a") == {}
    forbidden = ["Faraway", "patient-77", f"{study.name}-b", "κ", '"random"', '"choices"']
    forbidden += [
        key for v, t in theirs for key in (v.headers["X-Wardrank-Seat"], t["data"]["offer"])
    ]
    for reply in replies:
        assert reply.status_code < 500, reply.request
        # A form that is handed back goes to the address that she sent it to.
        url = reply.request.url
        text = reply.text.replace(f"correct={url.params.get('correct')}", "").replace(url.path, "")
        assert [word for word in forbidden if word in text] == [], reply.request
        assert "sessionid" not in reply.headers.get("Set-Cookie", "")
    assert own.json()["data"]["phrase"] in before[0]


def test_a_test_phrase_looks_like_any_other(study, served, visit):
    nurse, shapes = visit(f"{study.name}-a"), {}
    for _ in range(4):
        task = nurse.next_task().json()
        with served.read() as session:
            found = select(Phrase.split).join(Offer).where(Offer.key == task["data"]["offer"])
            split = session.scalar(found)
        shapes[split] = task | {"data": list(task["data"])}
        nurse.save(task, "-")
    assert shapes["test"] == shapes["train"]


@pytest.mark.parametrize(
    "body",
    [
        {},
        [],
        {"ticks": "pain"},
        {"ticks": ["x"]},
        {"ticks": [["a"]]},
        {"ticks": [], "seconds": "1"},
    ],
)
def test_what_is_no_answer_is_refused(study, served, visit, body):
    nurse = visit(f"{study.name}-a")
    path = f"/studio/api/offers/{nurse.next_task().json()['data']['offer']}/answer"
    assert nurse.post(path, json=body).status_code == 400
    assert stored_answers(served, study, "a") == {}


def test_a_save_that_is_sent_many_times_at_once_counts_once(study, visit):
    nurse = visit(f"{study.name}-a")
    task = nurse.next_task().json()
    with ThreadPoolExecutor(6) as pool:
        replies = list(pool.map(lambda _: nurse.save(task, "pain"), range(6)))
    assert {(reply.status_code, reply.json()["answered"]) for reply in replies} == {(201, 1)}


def test_five_nurses_at_once_never_give_a_phrase_a_fourth_answer(server, served, visit):
    study = server.study(served, nurses="abcde", notes={"p": "One two\nThree four\nFive six"})

    def work(nurse):
        while (reply := nurse.next_task()).status_code == 200:
            assert nurse.save(reply.json(), "-").status_code == 201

    with ThreadPoolExecutor(5) as pool:
        list(pool.map(work, [visit(f"{study.name}-{name}") for name in "abcde"]))
    with served.read() as session:
        counts = session.scalars(select(Phrase.answer_count).filter_by(study_id=study.id))
        assert counts.all() == [3, 3, 3]


@pytest.mark.parametrize("origin", ["http://127.0.0.1:1", "null", ""])
def test_a_write_from_another_origin_is_refused(study, visit, origin):
    nurse = visit(f"{study.name}-a")
    task = nurse.next_task().json()
    nurse.headers["Origin"] = origin
    assert nurse.save(task, "pain").status_code == 403


def test_a_nurse_who_was_removed_cannot_save_from_her_open_screen(study, served, visit):
    nurse = visit(f"{study.name}-a")
    task = nurse.next_task().json()
    with served.write() as session:
        member(session, study, "a").user_id = None
    reply = nurse.save(task, "pain")
    assert (reply.status_code, reply.json()) == (403, {"why": "ended"})


def test_closing_an_old_guideline_does_not_count_for_the_new_one(study, served, visit):
    nurse = visit(f"{study.name}-a")
    with served.write() as session:
        publish(session, session.merge(study))
    for version, seen in (("1", None), ("2", 2), ("1", 2)):
        nurse.post("/studio/api/guideline", headers={"X-Wardrank-Guideline": version})
        with served.read() as session:
            assert member(session, study, "a").guideline_seen == seen


def test_label_studio_gets_no_word_of_a_studys_topics(server, served, visit):
    study = server.study(served, topics=["quagmire=Quagmire", "pain"])
    nurse = visit(f"{study.name}-a")
    assert nurse.save(nurse.next_task().json(), "quagmire").status_code == 201
    files = [path for path in server.home.studio.rglob("*") if path.is_file()]
    assert any(nurse.headers["X-Wardrank-Seat"].encode() in path.read_bytes() for path in files)
    assert not any(b"uagmire" in path.read_bytes() for path in files)


def test_ticks_that_were_not_taken_are_reported(server, served, visit):
    study = server.study(served, notes={}, nurses="a")
    with served.write() as session:
        import_notes(session, study := session.merge(study), ward_notes(4))
        draw(session, study, 4)
        (checked,) = check_next(session, member(session, study, "a"), ticks=["pain"])
        add_topic(session, study, "Sleep")
    nurse = visit(f"{study.name}-a")
    task = nurse.next_task(checked.key).json()
    assert task["settled"] == ["sleep"]
    assert nurse.save(task, "breathing", "sleep").json()["why"] == "partly_fixed"


def test_an_earlier_versions_project_is_deleted_and_no_other(server, served):
    port = next(c.laddr.port for c in server.child("studio").net_connections() if not c.raddr)
    owner = {"Authorization": f"Token {server.child('studio').environ()[TOKEN_VARIABLE]}"}
    with httpx.Client(base_url=f"http://127.0.0.1:{port}", headers=owner, trust_env=False) as api:
        old, other = (
            api.post("/api/projects/", json={"title": "Wardrank", "description": mark}).json()["id"]
            for mark in ("old", "other")
        )
        with served.write() as session:
            session.add_all(OldProject(number=number, mark="old") for number in (old, other))

        def cleaned_up():
            with served.read() as session:
                return session.scalar(select(OldProject)) is None

        eventually(cleaned_up)
        assert [api.get(f"/api/projects/{n}/").status_code for n in (old, other)] == [404, 200]

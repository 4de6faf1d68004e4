"""One form, sent more than once."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from threading import Barrier

import pytest
from flask import g, render_template_string, request
from sqlalchemy import func, select, update

from annotation.db import audit
from annotation.db.tables import ApiToken, Event, Receipt, SignIn, now
from annotation.people.accounts import SIGN_IN_LASTS
from server.web.app import create_app
from server.web.auth import access
from server.web.forms import double_submit
from server.web.responses import done
from server.web.services import writing
from tests.making import PASSWORD, make_study
from tests.server.leading import form_on, post, said, secret_in, soup


@pytest.fixture(autouse=True)
def study(database):
    with database.write() as session:
        return make_study(session)


def count(database, table, *where):
    with database.read() as session:
        return session.scalar(select(func.count()).select_from(table).where(*where))


def at_once(app, form, times=4, **typed):
    """Each goes to an app of its own, as to another web process, with the same cookie."""
    name, start = app.config["SESSION_COOKIE_NAME"], Barrier(times)

    def send(client):
        client.set_cookie(name, form.client.get_cookie(name).value)
        start.wait()
        post = partial(client.post, form.action, data=form.fields.to_dict() | typed)
        # Unlike a browser, the test client sends no body on a 307.
        while (reply := post()).status_code == 307:
            pass
        return client.get(reply.location, follow_redirects=True) if reply.location else reply

    apps = [create_app("secret", app.extensions["wardrank"]) for _ in range(times)]
    with ThreadPoolExecutor(times) as pool:
        return list(pool.map(send, [other.test_client() for other in apps]))


def test_a_new_form_acts_once_with_no_work_of_its_own(app, database, sign_in, monkeypatch):
    def ring():
        if request.method == "GET":
            form = "{% import 'parts.html' as parts %}<form>{{ parts.csrf() }}</form>"
            return render_template_string(form)
        with writing() as (session, study):
            audit.record(session, study.id, g.member.name, "Rang")
        return done("It rang.", "dashboards.trail")

    app.add_url_rule("/studies/<study>/ring", view_func=ring, methods=["GET", "POST"])
    monkeypatch.setitem(access.RULES, "ring", access.in_study("lead"))
    lead = sign_in("ward-lead")
    form = form_on(lead, "ring", "form")
    assert [said(form.send()) for _ in range(2)] == ["It rang."] * 2
    assert count(database, Event, Event.action == "Rang") == 1
    form_on(lead, "ring", "form").send()
    assert count(database, Event, Event.action == "Rang") == 2


def test_web_processes_that_get_a_form_at_once_make_one_token(app, database, sign_in):
    form = form_on(sign_in("ward-lead"), "tokens", "main form")
    assert len({secret_in(page) for page in at_once(app, form, name="script")}) == 1
    assert count(database, ApiToken) == 1


def test_every_tap_on_the_join_page_lets_her_in_with_one_sign_in(app, database, sign_in):
    link = secret_in(post(sign_in("ward-lead"), "people", name="Mo", role="modeller"))
    form = form_on(app.test_client(), link, "main form")
    pages = at_once(app, form, password=PASSWORD, again=PASSWORD)
    assert {page.request.path for page in pages} == {"/studies/ward/snapshots"}
    assert count(database, SignIn) == 2


def test_a_form_with_something_else_in_it_is_no_repeat(database, sign_in):
    form = form_on(sign_in("ward-lead"), "tokens", "main form")
    assert form.send(name="").status_code == 422
    assert secret_in(form.send(name="one")) != secret_in(form.send(name="two"))


@pytest.mark.sqlite
def test_neither_a_secret_nor_the_key_to_it_is_stored(home, sign_in):
    form = form_on(sign_in("ward-lead"), "people", "form[action$=people]")
    link = secret_in(form.send(name="newcomer", role="nurse"))
    assert secret_in(form.send(name="newcomer", role="nurse")) == link
    stored = b"".join(path.read_bytes() for path in home.path.iterdir() if path.is_file())
    for secret in (link.removeprefix("/join/"), form.fields["form_key"]):
        assert secret.encode() not in stored


def test_a_secret_is_not_shown_again_once_she_has_signed_out(app, sign_in):
    lead, name = sign_in("ward-lead"), app.config["SESSION_COOKIE_NAME"]
    form, cookie = form_on(lead, "tokens", "main form"), lead.get_cookie(name).value
    token = secret_in(form.send(name="script"))
    post(lead, "/logout")
    assert token not in form.send(name="script").text
    lead.set_cookie(name, cookie)
    assert token not in form.send(name="script").text


def test_another_browser_is_not_signed_in_by_her_form(app):
    form = form_on(app.test_client(), "/login", "main form")
    form.send(username="ward-lead", password=PASSWORD)
    form.client = app.test_client()
    form.send(username="ward-lead", password=PASSWORD)
    assert form.client.get("/").location == "/login"


def test_a_repeat_does_not_act_when_the_first_died_before_its_reply(database, sign_in, monkeypatch):
    form = form_on(sign_in("ward-lead"), "tokens", "main form")
    form.send(name="script")
    with database.write() as session:
        long_ago = now() - double_submit.PATIENCE
        session.execute(update(Receipt).values(reply=None, created_at=long_ago))
    monkeypatch.setattr(double_submit.time, "sleep", lambda _: pytest.fail("She is kept waiting."))
    assert "sent already" in said(form.send(name="script"))
    assert count(database, ApiToken) == 1


def test_downloads_at_once_all_get_the_file_and_none_is_kept(app, database, sign_in):
    form = form_on(sign_in("ward-lead"), "export", "main form")
    for reply in at_once(app, form, times=2, table="notes", format="csv"):
        with reply:
            assert "The pain is noted" in reply.text
    assert count(database, Receipt) == 0


def test_receipts_end_with_the_longest_sign_in(database, sign_in):
    form = form_on(sign_in("ward-lead"), "tokens", "main form")
    form.send(name="one")
    with database.write() as session:
        session.execute(update(Receipt).values(created_at=now() - SIGN_IN_LASTS))
    form.send(name="two")
    assert count(database, Receipt) == 1


def test_a_search_can_be_reloaded_and_its_address_tells_nobody_else_the_id(sign_in):
    lead = sign_in("ward-lead")
    address = form_on(lead, "patients", "main form").send(False, search="patient-1").location
    assert "patient-1" not in address
    assert [row.a.text for row in soup(lead.get(address)).select("tbody tr")] == ["patient-1"]
    assert soup(sign_in("ward-lead").get(address)).select_one("[name=search]")["value"] == ""

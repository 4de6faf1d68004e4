"""Whose language a page is in, and the switch that changes it."""

import pytest

from annotation.db.errors import Busy
from annotation.people import invitations
from annotation.people.accounts import find_user
from server.web.language import COOKIE
from tests.making import PASSWORD, make_study, member
from tests.server.leading import Form, agree, form_on, said, soup

FINNISH = {"Accept-Language": "fi-FI,fi;q=0.9,en;q=0.5"}
NEW = {"password": "a new password", "again": "a new password"}


@pytest.fixture(autouse=True)
def study(database):
    with database.write() as session:
        return make_study(session, language="fi", notes={})


def language(page):
    return soup(page).html["lang"]


def switch(client, page, code, **changed):
    return Form(client, page, ".wr-languages").send(language=code, **changed)


def stored(database, name):
    with database.read() as session:
        return find_user(session, name).language


def store(database, name, code):
    with database.write() as session:
        find_user(session, name).language = code


def link(database, study, name):
    with database.write() as session:
        return f"/join/{invitations.invite(session, member(session, study, 'lead'), name, 'nurse')}"


def test_with_no_choice_a_nurse_has_her_studys_language_and_a_lead_the_browsers(app, sign_in):
    assert language(app.test_client().get("/login", headers=FINNISH)) == "fi"
    nurse, lead = sign_in("ward-a"), sign_in("ward-lead")
    nurse.delete_cookie(COOKIE)
    for path in ("/studies/ward/answers", "/password", "/studies", "/nowhere"):
        assert language(nurse.get(path)) == "fi"
    assert language(lead.get("/studies", headers=FINNISH)) == "en"
    lead.delete_cookie(COOKIE)
    assert language(lead.get("/studies", headers=FINNISH)) == "fi"


def test_a_choice_follows_her_to_another_browser_and_its_sign_in_page(database, sign_in):
    nurse = sign_in("ward-a")
    page = switch(nurse, nurse.get("/studies/ward/answers?page=2"), "en")
    assert (page.request.full_path, soup(page).h1.text) == (
        "/studies/ward/answers?page=2",
        "My answers",
    )
    assert stored(database, "ward-a") == "en"
    tablet = sign_in("ward-a")
    form_on(tablet, "/studies", ".wr-account").send()
    assert language(tablet.get("/login", headers=FINNISH)) == "en"


def test_on_a_shared_tablet_nobody_changes_anothers_choice(database, study, sign_in):
    store(database, "ward-a", "fi")
    tablet = sign_in("ward-b")
    old_tab = Form(tablet, tablet.get("/studies"), ".wr-languages")
    assert language(switch(tablet, tablet.get("/login"), "en")) == "en"
    form_on(tablet, "/login", "main form").send(username="ward-a", password=PASSWORD)
    assert tablet.get_cookie(COOKIE).value == "fi"
    fields = {**old_tab.fields, "language": "en"}
    tablet.post("/language", data=fields, headers={"Origin": "http://localhost"})
    assert language(tablet.get(f"{link(database, study, 'new')}?language=en")) == "en"
    assert [stored(database, name) for name in ("ward-a", "ward-b")] == ["fi", None]
    assert language(tablet.get("/studies")) == "fi"


@pytest.mark.parametrize(("query", "expected"), [("", "fi"), ("?language=en", "en")])
def test_joining_stores_the_language_that_the_page_was_in(app, database, study, query, expected):
    guest = app.test_client()
    guest.set_cookie(COOKIE, "en")
    form = form_on(guest, link(database, study, "new") + query, "main form")
    refused = form.send(password="short", again="short")
    assert ("vähintään 8 merkkiä." in refused.text) == (expected == "fi")
    form.send(follow=False, **NEW)
    assert stored(database, "new") == guest.get_cookie(COOKIE).value == expected


def test_a_link_greets_a_known_person_in_her_own_language(app, database, study):
    with database.write() as session:
        make_study(session, "other", notes={})
        lead, nurse = member(session, study, "lead"), member(session, study, "a")
        reset = f"/join/{invitations.invite_to_reset(session, lead, nurse)}"
    store(database, "other-a", "en")
    assert (
        language(app.test_client().get(link(database, study, "other-a"), headers=FINNISH)) == "en"
    )
    assert language(app.test_client().get(reset)) == "fi"


@pytest.mark.parametrize("back", ["//example.org", "/\\example.org", "https://example.org", "/\n"])
def test_the_switch_leads_only_to_our_own_pages(app, back):
    guest = app.test_client()
    form = form_on(guest, "/login", ".wr-languages")
    assert form.send(follow=False, language="fi", back=back).location == "/"


def test_a_question_is_the_same_in_both_languages_and_leads_back_to_its_form(database, sign_in):
    lead = sign_in("ward-lead")
    form = form_on(lead, "people", "form[action$=remove]")
    people = "http://localhost/studies/ward/people"
    asked = lead.post(form.action, data=form.fields, headers={"Referer": people})
    assert switch(lead, asked, "fi").request.url == people
    assert said(agree(lead, asked)).startswith("Käyttäjän ward-a käyttöoikeus on poistettu.")


@pytest.mark.parametrize(
    ("method", "path", "data", "status", "words"),
    [
        ("GET", "/studies/deleted/", None, 404, "tutkimus on ehkä poistettu"),
        ("GET", "/studies/ward/people", None, 403, "Roolillasi ei ole käyttöoikeutta"),
        ("GET", "/logout", None, 405, "ei voi avata näin"),
        ("POST", "/login", {"username": "x" * 100}, 413, "pienemmissä osissa"),
        ("POST", "/login", {"username": "x"}, 400, "auki liian kauan"),
    ],
)
def test_error_pages_are_in_her_language(app, sign_in, method, path, data, status, words):
    nurse = sign_in("ward-a")
    app.config["MAX_CONTENT_LENGTH"] = 50
    page = nurse.open(path, method=method, data=data)
    assert (page.status_code, words in soup(page).main.text) == (status, True)


def test_the_busy_page_needs_no_database_and_the_api_stays_english(database, sign_in, monkeypatch):
    nurse = sign_in("ward-a")

    def busy():
        raise Busy

    monkeypatch.setattr(database, "read", busy)
    page = nurse.get("/studies")
    assert (page.status_code, soup(page).h1.text) == (503, "Hetkinen")
    assert said(page).startswith("Tietokanta on varattu")
    assert nurse.get("/api/v1/agreement").json["message"].startswith("The database is busy")


def test_an_old_tab_gets_no_crash_from_a_busy_database_and_another_site_gets_nothing(
    database, study, sign_in, monkeypatch
):
    def busy(*_, **__):
        raise Busy

    nurse, ours = sign_in("ward-a"), {"Origin": "http://localhost"}
    fields = {**Form(nurse, nurse.get("/studies"), ".wr-languages").fields, "csrf_token": "old"}
    assert nurse.post("/language", data=fields, headers=ours).status_code == 400
    fields["language"] = "fi"
    nurse.post("/language", data=fields, headers={"Origin": "http://other.example"})
    assert stored(database, "ward-a") is None
    monkeypatch.setattr(database, "write", busy)
    for path in ("/language", "/logout"):
        assert nurse.post(path, data=fields, headers=ours).status_code == 503

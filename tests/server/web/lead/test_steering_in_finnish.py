"""Settings, words and sendings for a lead who reads Finnish, in a study whose notes are English."""

import pytest
from sqlalchemy import select

from annotation.db.tables import Patient
from annotation.study.settings import find_study
from server.web.language import COOKIE
from tests.making import invented_notes, make_study
from tests.server.leading import agree, form_on, post, said, soup


def reads(client, language):
    client.set_cookie(COOKIE, language)


@pytest.fixture
def lead(database, sign_in):
    with database.write() as session:
        make_study(session, notes=invented_notes(4, 5))
    reads(client := sign_in("ward-lead"), "fi")
    return client


def test_a_library_topic_is_offered_in_her_language_and_added_in_the_studys(lead, database):
    for path in ("/new-study", "/studies/ward/topics"):
        box = soup(lead.get(path)).select_one("[name=library][value=sleep]")
        assert box.parent.get_text(strip=True).startswith("Uni")
    form = form_on(lead, "topics", "form[action$=topics]")
    assert said(form.send(library="sleep")) == "Aiheet on tallennettu."
    with database.read() as session:
        assert find_study(session, "ward").topics[-1].label.startswith("Sleep")


def test_what_was_done_in_english_is_in_finnish_in_the_audit_trail(lead):
    reads(lead, "en")
    assert said(post(lead, "settings/panel", panel=2, plan="ranker")).endswith("plan is ranker.")
    reads(lead, "fi")
    trail = lead.get("/studies/ward/audit").text
    assert "Raadin koko on 2, ja työtapa on ”pisteyttäjä”." in trail


def test_a_refusal_gives_its_reasons_in_finnish(lead, database):
    with database.read() as session:
        tested = session.scalars(select(Patient.id).filter_by(split="test")).first()
    refusal = said(post(lead, f"patients/{tested}/send"))
    assert refusal.startswith("Mitään ei lähetetty. Pois jäi: ")
    assert "testipotilaiden ilmauksia 5" in refusal
    assert "1–1 000 000" in said(post(lead, "plan", test=0))


def test_a_form_and_its_question_outlast_a_change_of_language(lead):
    form = form_on(lead, "settings", "form[action$=names]")
    reads(lead, "en")
    assert "Mask them?" in said(form.send(names="Qwerty"))
    reads(lead, "fi")
    assert "Peitetäänkö ne?" in said(question := form.send(names="Qwerty"))
    reads(lead, "en")
    assert "/removals/" in agree(lead, question).request.path


def test_the_keys_for_offers_are_the_initials_of_their_finnish_buttons(lead):
    page = soup(lead.get("/studies/ward/words/pain?read=1"))
    keys = {b["aria-keyshortcuts"]: b.get_text() for b in page.select("#offers button")}
    assert keys == {"o": "Ota O", "j": "Jätä pois J", "k": "Kumoa K"}

"""A correction opens the answer that she asked for, and stays on it whatever happens."""

import pytest
from playwright.sync_api import expect
from sqlalchemy import delete, select

from annotation.db.tables import Offer, Phrase, SignIn, Study
from annotation.labelling.answers import lock_answers
from annotation.labelling.skips import drop
from annotation.study.guidelines import publish
from tests.browser.people import NEXT_TASK, sign_in
from tests.making import member, stored_answers

pytestmark = pytest.mark.browser


@pytest.fixture
def study(server, served):
    return server.study(served)


def test_each_backspace_goes_further_back_and_skips_nothing(study, served, nurse_of):
    nurse = nurse_of(study)
    nurse.read()
    nurse.press("Backspace")
    expect(nurse.notice).to_contain_text("no earlier answer")
    first, second, third = nurse.answer("1"), nurse.answer("2"), nurse.read()
    nurse.press("3", "Enter", "Backspace", "Backspace")
    assert nurse.read() == second
    nurse.press("3", "Backspace")
    assert (nurse.read(), nurse.ticked()) == (first, ["Breathing"])
    expect(nurse.page.locator("#wr-correcting")).to_contain_text("Breathing")
    nurse.answer("0")
    waiting = nurse.read()
    nurse.press("1", "Backspace")
    assert nurse.keep() == third
    assert (nurse.read(), nurse.ticked()) == (waiting, ["Breathing"])
    answers = {first: [], second: ["circulation"], third: ["pain"]}
    assert stored_answers(served, study, "a") == answers
    with served.read() as session:
        hers = select(Offer.state).filter_by(member_id=member(session, study, "a").id)
        assert "skipped" not in session.scalars(hers).all()


def test_a_correction_outlasts_a_lost_connection_a_reload_and_a_sign_in(study, served, nurse_of):
    nurse = nurse_of(study)
    page, phrase = nurse.page, nurse.answer("1")
    nurse.read()
    page.context.set_offline(True)
    nurse.press("Backspace")
    expect(nurse.cover).to_contain_text("No connection")
    page.context.set_offline(False)
    assert nurse.read() == phrase
    page.reload()
    assert nurse.read() == phrase
    for interrupt in (page.reload, lambda: nurse.press("2", "Enter")):
        with served.write() as session:
            session.execute(delete(SignIn))
        interrupt()
        sign_in(page, f"{study.name}-a")
        assert nurse.read() == phrase
    assert nurse.ticked() == ["Breathing", "Circulation"]
    nurse.answer("1")
    assert stored_answers(served, study, "a") == {phrase: ["circulation"]}


def test_a_locked_answer_is_refused_aloud_even_under_a_new_guideline(study, served, nurse_of):
    nurse = nurse_of(study)
    page, phrase = nurse.page, nurse.answer("1")
    nurse.press("Backspace")
    assert nurse.read() == phrase
    with served.write() as session:
        lock_answers(session, study)
        publish(session, session.get_one(Study, study.id))
    nurse.press("2", "Enter")
    expect(nurse.guideline).to_contain_text("has changed")
    nurse.close_guideline()
    expect(nurse.notice).to_contain_text("can no longer be changed")
    later = nurse.answer("3")
    nurse.press("Backspace", "Backspace")
    expect(nurse.notice).to_contain_text("can no longer be changed")
    assert nurse.read() == later
    assert stored_answers(served, study, "a") == {phrase: ["breathing"], later: ["pain"]}

    page.get_by_role("link", name="My answers").click()
    expect(page.locator("tbody td:last-child")).to_have_text(["Correct", "Locked"])


def test_no_other_phrase_takes_the_place_of_a_dropped_one(study, served, nurse_of):
    nurse = nurse_of(study)
    page, phrase = nurse.page, nurse.answer("1")
    nurse.read()
    held = []
    page.route(NEXT_TASK, lambda route: held.append(route), times=1)
    with page.expect_request(NEXT_TASK):
        nurse.press("Backspace")
    expect(nurse.cover).to_be_visible()
    with served.write() as session:
        hers = session.scalar(select(Phrase).filter_by(study_id=study.id, text=phrase))
        drop(session, session.get_one(Study, study.id), hers, "lead")
    held[0].continue_()
    assert nurse.read() != phrase
    expect(nurse.notice).to_contain_text("no longer open to you")
    expect(page.locator("#wr-correcting")).to_be_hidden()


def test_a_correction_under_a_new_guideline_is_not_from_another_tab(study, served, nurse_of):
    nurse = nurse_of(study)
    phrase = nurse.answer("1")
    nurse.press("Backspace")
    nurse.read()
    with served.write() as session:
        publish(session, session.get_one(Study, study.id))
    nurse.answer("2")
    expect(nurse.guideline).to_contain_text("has changed")
    expect(nurse.notice).to_be_hidden()
    assert stored_answers(served, study, "a") == {phrase: ["breathing", "circulation"]}


def test_keys_after_a_refused_backspace_do_not_land_on_the_waiting_phrase(study, served, nurse_of):
    nurse = nurse_of(study)
    phrase, waiting = nurse.answer("1"), nurse.read()
    with served.write() as session:
        lock_answers(session, study)
    nurse.press("Backspace", "2", "Enter")
    expect(nurse.notice).to_contain_text("can no longer be changed")
    assert (nurse.read(), nurse.ticked()) == (waiting, [])
    assert stored_answers(served, study, "a") == {phrase: ["breathing"]}

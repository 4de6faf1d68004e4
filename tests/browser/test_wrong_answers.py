"""Each way in which Label Studio's plain screen records an answer that the nurse did not give."""

import pytest
from playwright.sync_api import expect
from sqlalchemy import delete

from annotation.db.tables import SignIn
from tests.browser.people import NEXT_TASK, SAVE, sign_in
from tests.making import add_notes, stored_answers

pytestmark = pytest.mark.browser


@pytest.fixture
def study(server, served):
    return server.study(served)


def test_keys_on_an_empty_queue_change_nothing_and_it_refills_by_itself(server, served, nurse_of):
    study = server.study(served, notes={"p1": "The only phrase"})
    nurse = nurse_of(study)
    nurse.answer("1")
    expect(nurse.cover).to_contain_text("Thank you")
    nurse.press("2", "Enter", "s")
    with served.write() as session:
        add_notes(session, session.merge(study), {"p2": "A later phrase"})
    assert nurse.read() == "A later phrase"
    assert nurse.ticked() == []
    assert stored_answers(served, study, "a") == {"The only phrase": ["breathing"]}


def test_keys_after_a_failed_next_phrase_do_not_overwrite_the_last_answer(study, served, nurse_of):
    nurse = nurse_of(study)
    first = nurse.answer("1")
    nurse.press("Backspace")
    nurse.read()
    nurse.page.route(NEXT_TASK, lambda route: route.fulfill(status=500))
    nurse.keep()
    expect(nurse.cover).to_contain_text("No connection")
    nurse.press("2", "Enter")
    nurse.page.unroute(NEXT_TASK)
    second = nurse.answer("3")
    assert stored_answers(served, study, "a") == {first: ["breathing"], second: ["pain"]}


def test_when_the_network_drops_her_answer_waits_and_keys_do_nothing(study, served, nurse_of):
    nurse = nurse_of(study)
    phrase = nurse.read()
    nurse.page.context.set_offline(True)
    nurse.press("1", "Enter")
    expect(nurse.cover).to_contain_text("not saved yet")
    nurse.press("2", "Enter")
    assert stored_answers(served, study, "a") == {}
    nurse.page.context.set_offline(False)
    assert nurse.read() != phrase
    assert stored_answers(served, study, "a") == {phrase: ["breathing"]}


def test_keys_typed_right_after_enter_never_store_half_an_answer(study, served, nurse_of):
    nurse = nurse_of(study)
    first = nurse.read()
    nurse.press("1", "Enter", "Enter")
    # She types on, a key every 150 ms, across the moment at which the next phrase appears. The
    # page does the typing, since a slow test runner would leave real pauses.
    nurse.page.evaluate(
        """async (first) => {
            const press = (key) => document.body.dispatchEvent(
                new KeyboardEvent("keydown", { key, bubbles: true }));
            const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
            const shown = () => document.querySelector(".wr-phrase")?.textContent ?? first;
            while (shown() === first) await pause(10);
            for (const key of ["2", "1", "3", "Enter"]) {
                press(key);
                await pause(150);
            }
        }""",
        first,
    )
    expect(nurse.page.locator("#wr-hint")).to_contain_text("was ignored")
    second = nurse.read()
    assert nurse.ticked() == []
    assert stored_answers(served, study, "a") == {first: ["breathing"]}
    assert nurse.answer("23") == second
    assert stored_answers(served, study, "a")[second] == ["circulation", "pain"]


def test_a_save_to_a_busy_database_stays_on_the_screen_until_it_is_saved(study, served, nurse_of):
    nurse = nurse_of(study)
    phrase = nurse.read()
    nurse.page.route(SAVE, lambda route: route.fulfill(status=503))
    nurse.press("3", "Enter")
    expect(nurse.cover).to_contain_text("not saved yet")
    nurse.page.unroute(SAVE)
    second = nurse.answer("0")
    assert stored_answers(served, study, "a") == {phrase: ["pain"], second: []}


def test_an_expired_sign_in_says_so_and_the_phrase_comes_again(study, served, nurse_of):
    nurse = nurse_of(study)
    phrase = nurse.read()
    with served.write() as session:
        session.execute(delete(SignIn))
    nurse.press("3", "Enter")
    expect(nurse.page.get_by_role("alert")).to_contain_text("your last answer was not saved")
    sign_in(nurse.page, f"{study.name}-a")
    assert (nurse.read(), nurse.ticked()) == (phrase, ["Pain"])
    nurse.answer("")
    assert stored_answers(served, study, "a") == {phrase: ["pain"]}


def test_none_and_the_topics_exclude_each_other(study, served, nurse_of):
    nurse = nurse_of(study)
    phrase = nurse.read()
    nurse.press("Enter")
    expect(nurse.page.locator("#wr-hint")).to_contain_text("Tick a topic")
    nurse.press("1", "3", "0")
    expect(nurse.page.locator("#wr-last")).to_contain_text(f"None of these {phrase}")
    nurse.press("Backspace")
    assert (nurse.read(), nurse.ticked()) == (phrase, ["None of these"])
    nurse.press("2", "9", "Enter")
    expect(nurse.page.locator("#wr-hint")).to_contain_text("No topic has that number")
    assert (nurse.read(), nurse.ticked()) == (phrase, ["Circulation"])
    assert stored_answers(served, study, "a") == {phrase: []}


def test_keys_do_nothing_while_the_guideline_covers_the_phrase(study, served, nurse_of):
    nurse = nurse_of(study)
    phrase = nurse.read()
    nurse.page.get_by_role("button", name="Guideline").click()
    nurse.press("1", "s", "Escape")
    assert nurse.answer("2") == phrase
    assert stored_answers(served, study, "a") == {phrase: ["circulation"]}


def test_a_screen_left_open_never_saves_for_the_next_nurse(study, served, nurse_of):
    nurse = nurse_of(study)
    nurse.read()
    tab = nurse.page.context.new_page()
    tab.goto("/login")
    sign_in(tab, f"{study.name}-b")
    tab.close()
    nurse.read()
    nurse.press("1", "Enter")
    expect(nurse.page.get_by_role("button", name="Sign in")).to_be_visible()
    assert stored_answers(served, study, "a") == stored_answers(served, study, "b") == {}


def test_she_goes_on_when_label_studio_dies_under_her(study, server, served, nurse_of):
    nurse = nurse_of(study)
    nurse.read()
    server.child("studio").kill()
    first, second = nurse.answer("1"), nurse.answer("2")
    assert stored_answers(served, study, "a") == {first: ["breathing"], second: ["circulation"]}

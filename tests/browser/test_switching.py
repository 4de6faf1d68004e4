"""Changing the language in the middle of work, and the lead's menu on a phone."""

import pytest
from playwright.sync_api import expect

from tests.browser.people import SAVE
from tests.making import stored_answers

pytestmark = pytest.mark.browser


def test_a_nurse_changes_her_language_while_an_answer_is_on_its_way(server, served, nurse_of):
    study = server.study(served, language="fi")
    nurse = nurse_of(study)
    page, held = nurse.page, []
    first = nurse.read()
    page.route(SAVE, lambda route: held.append(route))
    with page.expect_request(SAVE):
        nurse.press("0")
    page.get_by_role("button", name="English").click()
    with page.expect_navigation():
        held[0].continue_()
    page.unroute(SAVE)
    second = nurse.read()
    expect(page.locator(".wr-prompt")).to_contain_text("Which topics")
    expect(page.locator(".wr-choices label").last).to_contain_text("None of these")
    assert nurse.answer("0") == second != first

    nurse.read()
    nurse.press("Backspace")
    expect(page.locator("#wr-correcting")).to_contain_text("None of these")
    nurse.read()
    nurse.press("2")
    page.get_by_role("button", name="English").focus()
    with page.expect_navigation():
        nurse.press("Shift+Tab", "Enter")
    assert (nurse.read(), nurse.ticked()) == (second, ["Verenkierto"])
    expect(page.locator("#wr-correcting")).to_contain_text("Ei mikään näistä")
    assert stored_answers(served, study, "a") == {first: [], second: []}


def test_on_a_phone_the_leads_menu_is_folded(server, served, page_of):
    page = page_of(f"{server.study(served).name}-lead")
    people = page.locator("#wr-menu").get_by_role("link", name="People")
    expect(people).to_be_visible()
    page.set_viewport_size({"width": 360, "height": 640})
    expect(people).to_be_hidden()
    page.get_by_role("button", name="Menu").click()
    people.click()
    expect(page.locator("h1")).to_have_text("People")


def test_a_change_of_language_keeps_what_was_typed_and_what_it_rests_on(server, served, page_of):
    name = server.study(served).name
    page = page_of(f"{name}-lead")
    other = page.context.new_page()
    for tab, text in ((page, "Mine"), (other, "Theirs")):
        tab.goto(f"/studies/{name}/guideline")
        tab.fill("[name=text]", text)
    other.locator("main .wr-primary").click()
    expect(other.locator(".wr-toast")).to_be_visible()

    page.get_by_role("button", name="Suomi").click()
    expect(page.locator("html")).to_have_attribute("lang", "fi")
    expect(page.get_by_label("Ohjeen teksti")).to_have_value("Mine")
    page.route("**/guideline", lambda route: route.abort(), times=1)
    for complaint in ("Palvelin", "Theirs"):
        page.locator("main .wr-primary").click()
        expect(page.locator(".wr-mistake")).to_contain_text(complaint)


def test_a_change_of_language_keeps_a_link_that_is_shown_once(server, served, page_of):
    name = server.study(served).name
    page = page_of(f"{name}-lead")
    page.goto(f"/studies/{name}/people")
    page.fill("[name=name]", f"{name}-aino")
    page.keyboard.press("Enter")
    link = page.locator(".wr-secret input").input_value()
    page.get_by_role("button", name="Suomi").click()
    expect(page.locator("h1")).to_have_text("Henkilöt")
    expect(page.locator(".wr-secret input")).to_have_value(link)

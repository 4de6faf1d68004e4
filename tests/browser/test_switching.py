"""Changing the language in the middle of work, and the lead's menu on a phone."""

import pytest
from playwright.sync_api import expect

from tests.making import stored_answers

pytestmark = pytest.mark.browser


def test_a_nurse_changes_her_language_while_an_answer_is_on_its_way(server, served, nurse_of):
    study = server.study(served, language="fi")
    nurse = nurse_of(study)
    page, held = nurse.page, []
    first = nurse.read()
    page.route("**/annotations*", lambda route: held.append(route))
    with page.expect_request("**/annotations*"):
        nurse.press("0", "Enter")
    page.get_by_role("button", name="English").click()
    with page.expect_navigation():
        held[0].continue_()
    page.unroute("**/annotations*")
    second = nurse.read()
    expect(page.locator(".wr-prompt")).to_contain_text("Which topics")
    expect(page.locator(".wr-choices label").last).to_contain_text("None of these")
    assert nurse.answer("0") == second != first

    nurse.read()
    nurse.press("Backspace")
    expect(page.locator("#wr-correcting")).to_contain_text("None of these")
    page.get_by_role("button", name="English").focus()
    with page.expect_navigation():
        nurse.press("Shift+Tab", "Enter")
    assert nurse.read() == second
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

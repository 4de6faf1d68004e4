"""What the script adds to a lead's forms."""

import pytest
from playwright.sync_api import expect
from sqlalchemy import func, select

from annotation.db.tables import Phrase, Study
from annotation.labelling.answers import skip
from annotation.labelling.queue import open_offers
from annotation.study.library import read_library
from tests.making import answer_next, invented_notes, member

pytestmark = pytest.mark.browser


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def asked(page, name, *, agree):
    """Press a button, and return the question that follows."""
    page.once("dialog", lambda dialog: dialog.accept() if agree else dialog.dismiss())
    with page.expect_event("dialog") as question:
        button(page, name).click()
    return question.value.message


def second_tab(page):
    tab = page.context.new_page()
    tab.goto(page.url)
    return tab


def test_rulings_survive_a_double_click_a_neighbours_save_and_a_second_tab(server, served, page_of):
    study = server.study(served, notes=invented_notes(4, 11))
    with served.write() as session:
        for name, ticks in zip("abc", (["pain"], [], []), strict=True):
            answer_next(session, member(session, study, name), 44, ticks)
    lead = page_of(f"{study.name}-lead")
    lead.goto(f"/studies/{study.name}/disagreements")
    cards = lead.locator("form[id^=phrase]")
    button(lead, "Open 20").click()
    expect(cards).to_have_count(20)
    # The second half of a double click, on the page that the first half brought.
    button(lead, "Open 20").dispatch_event("click", {"detail": 2})

    other = second_tab(lead)
    cards.nth(1).get_by_label("Comment").fill("Half a thought")
    theirs = other.locator("form[id^=phrase]").nth(1)
    theirs.get_by_label("Pain").check()
    button(theirs, "Save").click()
    expect(other.get_by_role("status")).to_have_text("The ruling is saved.")
    cards.first.get_by_label("None of these").check()
    button(cards.first, "Save").click()
    expect(lead.get_by_role("status")).to_have_text("The ruling is saved.")

    button(cards.nth(1), "Save").click()
    expect(cards.nth(1).get_by_role("alert")).to_contain_text("The ruling, as it is now")
    expect(cards.nth(1).get_by_label("Pain")).to_be_checked()
    button(cards.nth(1), "Save").click()
    expect(cards.nth(1)).to_contain_text("ruled")
    with served.read() as session:
        ours = select(Phrase.ruling, Phrase.comment).filter_by(study_id=study.id)
        assert (["pain"], "Half a thought") in session.execute(ours).all()
        assert session.scalar(ours.with_only_columns(func.count(Phrase.revealed_at))) == 20


def test_she_is_asked_before_work_is_lost_and_no_leaves_it(server, served, page_of):
    study = server.study(served)
    with served.write() as session:
        skip(open_offers(session, member(session, study, "b"))[0])
        session.get_one(Study, study.id).practice_size = 2
        answer_next(session, member(session, study, "a"), 2)
    lead = page_of(f"{study.name}-lead")
    lead.goto(f"/studies/{study.name}/skipped")
    assert "set aside: 0" in asked(lead, "Split", agree=False)

    lead.goto(f"/studies/{study.name}/people")
    lead.get_by_label("Name", exact=True).fill("new")
    lead.get_by_label("Replaces").select_option(label=f"{study.name}-c")
    assert "loses access at once" in asked(lead, "Make a link", agree=False)

    lead.goto(f"/studies/{study.name}/topics")
    button(lead, "Move Pain up").click()
    lead.get_by_label("New topic 1").fill("24 h diureesi")
    assert "deleted: 2" in asked(lead, "Save topics", agree=False)
    expect(lead.locator("[aria-busy]")).to_have_count(0)
    assert "deleted: 2" in asked(lead, "Save topics", agree=True)
    lead.wait_for_url("**/guideline")
    lead.goto(f"/studies/{study.name}/export")
    keys = ["breathing", "pain", "circulation", "topic_24_h_diureesi"]
    expect(lead.locator("#advanced td code")).to_have_text(keys)


def test_back_returns_to_a_search_and_the_overview_says_when_it_is_old(server, served, page_of):
    study = server.study(served)
    lead = page_of(f"{study.name}-lead")
    lead.goto(f"/studies/{study.name}/patients")
    lead.get_by_role("searchbox", name="Patient id").fill("patient-1")
    with lead.expect_navigation():
        button(lead, "Show").click()
    with lead.expect_navigation():
        lead.get_by_role("link", name="patient-1").click()
    lead.go_back()
    expect(lead.locator("tbody th")).to_have_text(["patient-1"])

    lead.clock.install()
    lead.goto(f"/studies/{study.name}/")
    for offline in (True, False):
        lead.context.set_offline(offline)
        lead.clock.run_for(30_000)
        expect(lead.get_by_text("The server does not answer")).to_have_count(int(offline))


def test_the_keyboard_goes_past_the_menu_and_keeps_its_place_after_a_save(server, served, page_of):
    name = server.study(served).name
    lead = page_of(f"{name}-lead")
    lead.goto(f"/studies/{name}/settings")
    for key in ("Tab", "Enter", "Tab"):
        lead.keyboard.press(key)
    expect(lead.locator("main button").first).to_be_focused()
    lead.fill("[name=practice]", "3")
    lead.keyboard.press("Enter")
    expect(lead.locator(".wr-toast")).to_be_visible()
    lead.keyboard.press("Tab")
    expect(lead.locator("[name=practice]")).to_be_focused()


def test_the_overview_of_nine_topics_fits_a_small_laptop(server, served, page_of):
    name = server.study(served, language="fi", topics=list(read_library("fi").topics)[:9]).name
    lead = page_of(f"{name}-lead")
    lead.set_viewport_size({"width": 1366, "height": 650})
    lead.goto(f"/studies/{name}/")
    for language in ("Suomi", "English"):
        with lead.expect_navigation():
            button(lead, language).click()
        expect(lead.locator("#topics tbody tr")).to_have_count(9)
        assert lead.evaluate("document.documentElement.scrollHeight") <= 650

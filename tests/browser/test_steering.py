"""A lead takes offered words, searches, and sends hits, in a real browser."""

import pytest
from playwright.sync_api import expect

from annotation.study.settings import find_study
from annotation.study.vocabulary import vocabulary_of
from tests.browser.people import go
from tests.browser.test_leading import check_accessible
from tests.making import invented_notes
from tests.running import eventually

pytestmark = pytest.mark.browser

DAYS = ("today", "again", "still", "too")
MOUTH = "Teeth brushed\nGums pink {0}\nTeeth checked\nTongue coated {0}\nTeeth clean\nLips dry {0}"


@pytest.fixture
def study(server, served):
    # With the same neighbours too, they would be copies.
    notes = {
        patient: f"{MOUTH.format(day)}\n{text}"
        for (patient, text), day in zip(invented_notes(4, 30).items(), DAYS, strict=True)
    }
    return server.study(served, notes=notes, topics=["mouth", "pain"])


def test_offers_are_taken_left_and_undone_without_waiting_for_the_server(study, served, page_of):
    def stored():
        with served.read() as session:
            return vocabulary_of(find_study(session, study.name).topics[0])

    lead = page_of(f"{study.name}-lead")
    lead.get_by_role("link", name="a few words").click()
    lead.get_by_label("With commas between them").press_sequentially("teeth, yawn")
    lead.get_by_role("button", name="Save words").click()
    offer = lead.locator("#wr-offers b:visible")
    expect(lead.locator("#wr-offers > form").nth(3)).to_be_attached()
    check_accessible(lead)

    held, seen = [], []
    lead.route("**/offer", lambda route: held.append(route))
    for key in "ynyu":
        seen.append(offer.text_content())
        lead.keyboard.press(key)
    assert len(set(seen)) == 4
    expect(offer).to_have_text(seen[2])
    assert stored() == ["teeth", "yawn"]
    lead.unroute("**/offer")
    expect(lead.locator("#words textarea")).to_have_value(f"teeth, yawn, {seen[0]}")

    lead.wait_for_timeout(300)
    lead.get_by_role("button", name="Take").dblclick()
    expect(lead.locator("#words textarea")).to_have_value(f"teeth, yawn, {seen[0]}, {seen[2]}")

    unsaved = offer.text_content()
    lead.route("**/offer", lambda route: route.abort())
    lead.keyboard.press("y")
    expect(lead.locator("#wr-offer-status")).to_contain_text("Not saved")
    expect(offer).to_have_text(unsaved)
    lead.unroute("**/offer")
    lead.keyboard.press("y")
    eventually(lambda: stored() == ["teeth", "yawn", seen[0], seen[2], unsaved], 30)


def test_a_search_survives_back_and_reload_and_its_hits_reach_a_nurse(
    study, server, page_of, nurse_of
):
    lead = page_of(f"{study.name}-lead")
    go(lead, "Search")
    lead.get_by_role("searchbox").fill("tooth")
    lead.keyboard.press("Enter")
    expect(lead.locator("#count")).to_contain_text("Hits: 12")
    lead.locator("#hits h3 a").first.click()
    expect(lead.get_by_role("heading", name="A patient's notes")).to_be_visible()
    lead.go_back()
    lead.reload()
    expect(lead.get_by_role("searchbox")).to_have_value("tooth")
    assert "tooth" not in lead.url + lead.title() + server.output.read_text()
    check_accessible(lead)

    lead.get_by_label("Send", exact=True).nth(1).check()
    lead.get_by_role("button", name="Send the ticked ones").dblclick()
    expect(lead.get_by_role("status")).to_have_text("Phrases sent: 1.")
    lead.get_by_role("button", name="Send to the nurses").click()
    expect(lead.get_by_role("status")).to_contain_text("Phrases sent: 8.")
    nurse = nurse_of(study)
    assert [nurse.answer("1"), nurse.answer("1")] == ["Teeth checked", "Teeth brushed"]
    lead.get_by_role("link", name="See what is waiting").click()
    check_accessible(lead)
    lead.get_by_role("button", name="Take back").click()
    expect(lead.get_by_role("status")).to_contain_text("Phrases taken back")

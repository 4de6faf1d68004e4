"""A topic that is added under open screens, and the time that a screen reports."""

import pytest
from playwright.sync_api import expect
from sqlalchemy import select

from annotation.db.tables import Answer, Member

pytestmark = pytest.mark.browser


def stored(served, study, *columns):
    with served.read() as session:
        query = select(*columns).select_from(Answer).join(Member).filter_by(study_id=study.id)
        return [tuple(row) for row in session.execute(query.order_by(Answer.id))]


def test_an_open_screen_moves_to_a_new_topic_without_losing_its_answer(
    server, served, nurse_of, page_of
):
    study = server.study(served, topics=["pain"])
    nurse, lead = nurse_of(study), page_of(f"{study.name}-lead")
    nurse.answer("0")
    nurse.read()
    nurse.press("1")
    lead.goto(f"/studies/{study.name}/topics")
    lead.get_by_label("New topic 1").fill("Wound care")
    lead.get_by_role("button", name="Save topics").click()
    expect(lead.get_by_text("The topics are saved")).to_be_visible()
    nurse.press("Enter")
    expect(nurse.guideline).to_contain_text("The guideline has changed")
    expect(nurse.guideline).to_contain_text("Wound care")
    nurse.page.get_by_role("button", name="Close").click()
    nurse.answer("2")
    assert stored(served, study, Answer.ticks, Answer.asked) == [
        ([], ["pain"]),
        (["pain"], ["pain"]),
        (["wound_care"], ["pain", "wound_care"]),
    ]


def test_her_time_leaves_out_the_guideline_another_window_and_walking_away(
    server, served, nurse_of
):
    study = server.study(served)
    nurse = nurse_of(study)
    page = nurse.page
    nurse.read()
    # The page's clock is moved on by hand, so nothing here waits or rests on the machine's speed.
    page.evaluate("""() => {
      const now = performance.now.bind(performance);
      const frame = () => new Promise(requestAnimationFrame);
      let ahead = 0;
      performance.now = () => now() + ahead;
      window.pass = async (seconds) => { await frame(); ahead += 1000 * seconds; await frame(); };
    }""")

    def wait(seconds, times=1):
        for _ in range(times):
            page.evaluate(f"pass({seconds})")
            nurse.press("Shift")

    wait(40, times=3)
    nurse.answer("0")
    nurse.read()
    page.get_by_role("button", name="Guideline").click()
    wait(40, times=3)
    nurse.press("Escape")
    page.evaluate("void (document.hasFocus = () => false)")
    wait(40, times=3)
    page.evaluate("delete document.hasFocus")
    nurse.answer("0")
    [(reading,), (away,)] = stored(served, study, Answer.seconds)
    assert 0 < away < 120 <= reading


def test_an_old_tab_gets_the_new_plan_and_saves_the_one_that_it_shows(server, served, page_of):
    study = server.study(served)
    lead = page_of(f"{study.name}-lead")
    old = lead.context.new_page()
    for page in (lead, old):
        page.goto(f"/studies/{study.name}/settings")
    lead.get_by_label("A good ranker in few hours").check()
    lead.get_by_role("button", name="Save panel and plan").click()
    expect(lead.get_by_text("the plan is ranker")).to_be_visible()
    old.locator("[name=panel]").fill("2")
    old.keyboard.press("Enter")
    expect(old.get_by_text("Nothing was done")).to_be_visible()
    expect(old.get_by_label("A good ranker in few hours")).to_be_checked()
    old.get_by_label("A corpus to publish").check()
    old.locator("[name=panel]").press("Enter")
    expect(old.get_by_text("The panel is 2, and the plan is corpus")).to_be_visible()

    lead.goto(f"/studies/{study.name}/export")
    lead.select_option("[name=format]", "json")
    expect(lead.locator("[name=table]")).to_have_value("labels")
    lead.select_option("[name=table]", "notes")
    expect(lead.locator("[name=format]")).to_have_value("xlsx")

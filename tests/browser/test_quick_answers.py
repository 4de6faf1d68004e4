"""What makes an answer quick, and the questions that differ from the usual one."""

import pytest
from playwright.sync_api import expect
from sqlalchemy import select

from annotation.db.tables import Answer, Check, Member, Study
from annotation.labelling.unsure import unsure_marks
from annotation.study.guidelines import TopicText, revise
from tests.checking import draw, import_notes, ward_notes
from tests.making import add_topic, answer_next, member, stored_answers

pytestmark = pytest.mark.browser

PRESS = "press => document.body.dispatchEvent(new KeyboardEvent('keydown', press))"
READ_STILL = """(seconds) => {
    const now = performance.now.bind(performance);
    performance.now = () => now() + 1000 * seconds;
    return new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve)));
}"""


def current(served, study, table):
    with served.read() as session:
        ours = select(table).join(Member).where(Member.study_id == study.id)
        return session.scalars(ours.where(table.replaced_at.is_(None)).order_by(table.id)).all()


def test_one_key_answers_and_the_phrase_keeps_its_place(server, served, nurse_of):
    lines = [f"The pulse is {n}" for n in range(40)]
    notes = {"short": "A short note", "long": "\n".join(lines)}
    study = server.study(served, notes=notes)
    nurse = nurse_of(study)
    page, given, places = nurse.page, {}, set()
    for keys, ticks in (
        (["Shift+Digit3"], ["pain"]),
        (["0"], []),
        (["1", "Shift+Digit2"], ["breathing", "circulation"]),
        (["3", "Shift+Digit3"], ["pain"]),
    ):
        given[phrase := nurse.read()] = ticks
        box = page.locator(".wr-phrase").bounding_box()
        places.add((round(box["x"]), round(box["y"] / 4)))
        nurse.press(*keys)
        expect(page.locator("#wr-last")).to_contain_text(phrase)
    assert stored_answers(served, study, "a") == given
    assert len(places) == 1
    expect(page.locator("#wr-share progress")).to_have_attribute("value", "4")

    nurse.read()
    nurse.press("d")
    expect(page.locator(".wr-description").first).to_be_visible()
    nurse.press("g")
    expect(nurse.guideline).to_contain_text("Counts every mention")


def test_a_digit_is_the_same_on_every_keyboard(server, served, nurse_of):
    study = server.study(served)
    nurse, given = nurse_of(study), {}
    for ticks, *presses in (
        (["circulation"], {"key": '"', "code": "Digit2", "shiftKey": True}),  # Finnish
        (["pain"], {"key": "PageDown", "code": "Numpad3", "shiftKey": True}),  # Linux
        (["breathing"], {"key": "End", "code": "Numpad1", "modifierNumLock": True}),  # Windows
        ([], {"key": "ArrowDown", "code": "Numpad2"}, {"key": "0", "code": "Numpad0"}),
    ):
        given[phrase := nurse.read()] = ticks
        for press in presses:
            nurse.page.evaluate(PRESS, press)
        expect(nurse.page.locator("#wr-last")).to_contain_text(phrase)
    assert stored_answers(served, study, "a") == given


def test_still_reading_is_timed_and_a_break_is_not(server, served, nurse_of):
    study = server.study(served)
    nurse = nurse_of(study)
    for seconds in (65, 3600):
        nurse.read()
        nurse.page.evaluate(READ_STILL, seconds)
        nurse.answer("1")
    read, away = (answer.seconds for answer in current(served, study, Answer))
    assert 65 <= read < 120 <= away < 180


def test_she_marks_a_phrase_as_unsure_and_still_answers_it(server, served, nurse_of):
    study = server.study(served)
    nurse = nurse_of(study)
    first = nurse.read()
    nurse.press("u")
    nurse.page.keyboard.type("Is 0.5 pain?")
    nurse.press("Enter")
    assert nurse.answer("3") == first
    second = nurse.read()
    nurse.press("2")
    nurse.page.locator("#wr-unsure").dblclick()
    nurse.page.locator("#wr-remark input").focus()
    nurse.page.keyboard.type("Half typed")
    nurse.page.locator("#wr-save").click()
    expect(nurse.page.locator("#wr-answered")).to_have_text("2")
    with served.read() as session:
        marks = {mark.offer.phrase.text: mark.words for mark in unsure_marks(session, study, 9)}
    assert marks == {first: "Is 0.5 pain?", second: "Half typed"}
    assert stored_answers(served, study, "a") == {first: ["pain"], second: ["circulation"]}


def test_a_late_topic_is_announced_and_asked_beside_her_settled_ticks(server, served, nurse_of):
    study = server.study(served)
    with served.write() as session:
        answer_next(session, member(session, study, "a"), 12, ["pain"])
    nurse = nurse_of(study)
    page, hint = nurse.page, nurse.page.locator("#wr-hint")
    nurse.read()
    with served.write() as session:
        add_topic(session, live := session.get_one(Study, study.id), "Sleep")
        texts = {t.key: TopicText(t.label, t.description, "") for t in live.topics}
        revise(session, live, f"{live.guideline} Mind the night.", texts, "lead")
    unaware = nurse.answer("0")
    expect(page.locator("#wr-changes")).to_contain_text("New topic: Sleep. Its key is 4.")
    expect(page.locator("#wr-changes ins").last).to_have_text("Mind the night.")
    nurse.close_guideline()
    assert "sleep" not in current(served, study, Answer)[-1].asked

    first = nurse.read()
    expect(page.locator(".wr-prompt")).to_contain_text("New topic: Sleep.")
    before = {**stored_answers(served, study, "a")}
    assert nurse.ticked() == ([] if first == unaware else ["Pain"])
    nurse.press("Enter")
    expect(hint).to_contain_text("not grey")
    nurse.press("1", "Enter")
    expect(hint).to_contain_text("cannot be changed")
    share = page.locator("#wr-share")
    expect(share).to_contain_text("For the new topic")
    done, total = map(int, share.locator("strong").inner_text().split("/"))
    assert nurse.answer("4") == first
    expect(share).to_contain_text(f"{done + 1}/{total}")
    second = nurse.answer("0")
    expect(nurse.notice).to_be_hidden()
    assert stored_answers(served, study, "a") == before | {first: [*before[first], "sleep"]}
    assert [answer.asked[-1] for answer in current(served, study, Answer)[-2:]] == ["sleep"] * 2
    assert second in before
    nurse.answer("s")
    expect(page.locator("#wr-last")).to_contain_text("Skipped")


def test_she_checks_a_whole_note_to_its_end_and_corrects_it(server, served, nurse_of):
    study = server.study(served, notes={}, topics=["breathing", "pain"])
    rows = [row | {"text": row["text"] + "\nAll is calm." * 40} for row in ward_notes(4)]
    with served.write() as session:
        import_notes(session, live := session.get_one(Study, study.id), rows)
        live.topics[1].present = True
        draw(session, live, 6)
    nurse = nurse_of(study)
    page, note = nurse.page, nurse.read()
    assert note in [row["text"] for row in rows]
    expect(page.locator(".wr-prompt")).to_have_text("Which topics does this note document?")
    expect(nurse.notice).to_contain_text("read the whole note")
    expect(page.locator(".wr-counts")).to_have_text(["any mention", "only if present"])
    nurse.press("Shift+Digit2")
    expect(page.locator("#wr-hint")).to_contain_text("the note goes on")
    nurse.press("ArrowDown")
    assert page.locator(".wr-note").evaluate("note => note.scrollTop") > 0
    nurse.answer("")
    expect(nurse.notice).to_be_hidden()

    page.get_by_role("link", name="My answers").click()
    page.get_by_role("row").filter(has_text="Whole note").get_by_role("link").click()
    assert (nurse.read(), nurse.ticked()) == (note, ["Pain"])
    nurse.press("Shift+Digit1")
    expect(page.locator("tr:target")).to_contain_text("Breathing")
    assert [check.ticks for check in current(served, study, Check)] == [["breathing", "pain"]]
    assert current(served, study, Answer) == []

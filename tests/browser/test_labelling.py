import pytest
from playwright.sync_api import expect
from sqlalchemy import update

from annotation.db.tables import Study
from annotation.people.members import remove_member
from annotation.study.guidelines import publish
from tests.browser.people import sign_in
from tests.making import member, stored_answers

pytestmark = pytest.mark.browser


def test_she_labels_skips_corrects_and_signs_out_in_finnish(server, served, nurse_of):
    study = server.study(served, language="fi")
    nurse = nurse_of(study)
    page, strays = nurse.page, []
    page.on("response", lambda reply: reply.status >= 400 and strays.append(reply.url))
    page.on("request", lambda r: r.url.startswith(server.url) or strays.append(r.url))
    first = nurse.answer("13")
    expect(page.locator(".wr-prompt")).to_have_text("Mitä aiheita korostettu ilmaus koskee?")
    skipped = nurse.answer("s")
    third = nurse.answer("0")
    waiting = nurse.read()
    expect(page.locator("#wr-answered")).to_have_text("2")

    nurse.press("Backspace")
    expect(page.locator("#wr-correcting")).to_contain_text("Ei mikään näistä")
    assert nurse.answer("2") == third
    assert nurse.read() == waiting

    page.get_by_role("link", name="Omat vastaukset").click()
    expect(page.get_by_role("row").filter(has_text=skipped)).to_contain_text("Ohitettu")
    page.get_by_role("row").filter(has_text=first).get_by_role("link").click()
    assert nurse.keep() == first
    expect(page.locator("tr:target")).to_contain_text(first)
    page.goto("/")
    assert nurse.read() == waiting
    page.reload()
    assert nurse.read() == waiting
    answers = {first: ["breathing", "pain"], third: ["circulation"]}
    assert stored_answers(served, study, "a") == answers

    page.get_by_role("button", name="Ohje").click()
    expect(page.locator("#wr-guideline")).to_contain_text("Lue korostettu ilmaus")
    nurse.press("Escape")
    page.get_by_role("button", name="Kirjaudu ulos").click()
    page.goto(f"/studies/{study.name}/answers")
    expect(page).to_have_url("/login")
    assert strays == []


def test_markup_in_a_note_or_a_topic_stays_text(server, served, nurse_of):
    text, label = "Says <x>$offer</x> {{x}} & 😀", '<i>$phrase</i> "&"'
    study = server.study(served, notes={"p": text}, topics=[f"none={label}", "b=$before"])
    nurse = nurse_of(study)
    assert nurse.read() == text
    expect(nurse.page.locator(".wr-topic")).to_have_text([label, "$before"])
    nurse.press("1", "2")
    assert nurse.ticked() == [label, "$before"]
    nurse.answer("2")
    assert stored_answers(served, study, "a") == {text: ["none"]}


def change(served, study, **values):
    with served.write() as session:
        session.execute(update(Study).filter_by(id=study.id).values(**values))


def test_a_guideline_counts_as_read_only_when_she_closes_it(server, served, nurse_of):
    def seen():
        with served.read() as session:
            return member(session, study, "a").guideline_seen

    study = server.study(served)
    change(served, study, guideline="A line\n" * 100 + "The last line")
    nurse = nurse_of(study)
    page = nurse.page
    expect(nurse.guideline).to_contain_text("Welcome")
    expect(nurse.guideline.get_by_text("More below")).to_be_in_viewport()
    page.wait_for_selector(".wr-phrase")
    nurse.press("1", "Enter", "s", "Backspace")
    page.mouse.click(5, 300)
    expect(nurse.guideline).to_be_visible()
    assert seen() is None
    nurse.press("End")
    expect(nurse.guideline.locator("dd").last).to_be_in_viewport()
    with page.expect_response("**/api/guideline"):
        nurse.press("Tab", "Enter")
    assert seen() == 1

    nurse.read()
    with served.write() as session:
        publish(session, session.get_one(Study, study.id))
    phrase = nurse.answer("2")
    expect(nurse.guideline).to_contain_text("has changed")
    page.reload()
    expect(nurse.guideline).to_contain_text("has changed")
    assert seen() == 1
    nurse.close_guideline()
    page.reload()
    expect(nurse.guideline).to_be_hidden()
    assert stored_answers(served, study, "a") == {phrase: ["circulation"]}


def test_the_counter_follows_her_through_practice(server, served, nurse_of):
    study = server.study(served)
    change(served, study, practice_size=3)
    nurse = nurse_of(study)
    counter = nurse.page.locator("#wr-count")
    for place, keys in enumerate("1s0", 1):
        expect(counter).to_have_text(f"Practice {place}/3")
        nurse.answer(keys)
    expect(nurse.notice).to_contain_text("From now on your answers count")
    nurse.answer("1")
    expect(counter).to_have_text("Answered 1")
    expect(nurse.notice).to_be_hidden()


def test_a_reopened_study_no_longer_says_that_it_is_closed(server, served, nurse_of):
    study = server.study(served)
    nurse = nurse_of(study)
    phrase = nurse.read()
    change(served, study, state="closed")
    nurse.press("1", "Enter")
    expect(nurse.cover).to_contain_text("The study is closed")
    expect(nurse.notice).to_contain_text("was not saved")
    change(served, study, state="open")
    assert nurse.read() == phrase
    assert "closed" not in nurse.page.inner_text("body")
    nurse.answer("")
    change(served, study, state="closed")
    nurse.press("Backspace")
    expect(nurse.cover).to_contain_text("The study is closed")
    change(served, study, state="open")
    nurse.read()
    expect(nurse.notice).to_be_hidden()


def test_a_removed_nurse_is_told_on_her_screen_and_when_she_signs_in(server, served, nurse_of):
    study = server.study(served, language="fi")
    nurse = nurse_of(study)
    page, phrase = nurse.page, nurse.answer("1")
    (answers := page.context.new_page()).goto(f"/studies/{study.name}/answers")
    nurse.read()
    with served.write() as session:
        remove_member(session, study, f"{study.name}-a")
    nurse.press("2", "Enter")
    told = f"Osuutesi tutkimuksessa {study.name} on päättynyt. Vastauksesi ovat tallessa."
    expect(page.get_by_role("main")).to_contain_text(told)
    expect(page.get_by_role("main")).to_contain_text("sitä ei tallennettu")
    answers.get_by_role("link", name="Korjaa").click()
    expect(answers.get_by_role("main")).to_contain_text(told)
    page.get_by_role("link", name="Kirjautumissivulle").click()
    sign_in(page, f"{study.name}-a")
    expect(page.get_by_role("main")).to_contain_text(told)
    assert stored_answers(served, study, "a") == {phrase: ["breathing"]}

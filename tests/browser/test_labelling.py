import pytest
from playwright.sync_api import expect
from sqlalchemy import update

from annotation.db.tables import Phrase, now
from tests.making import stored_answers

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

    with page.expect_navigation():
        nurse.press("Backspace")
    expect(page.locator("#wr-correcting")).to_contain_text("Ei mikään näistä")
    assert nurse.answer("2") == third
    assert nurse.read() == waiting

    page.get_by_role("link", name="Omat vastaukset").click()
    expect(page.get_by_role("row").filter(has_text=skipped)).to_contain_text("Ohitettu")
    page.get_by_role("row").filter(has_text=first).get_by_role("link").click()
    assert nurse.answer("s") == first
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


def test_she_is_told_when_a_correction_comes_too_late(server, served, nurse_of):
    study = server.study(served)
    nurse = nurse_of(study)
    phrase = nurse.answer("1")
    with nurse.page.expect_navigation():
        nurse.press("Backspace")
    assert nurse.read() == phrase
    with served.write() as session:
        session.execute(update(Phrase).filter_by(study_id=study.id).values(revealed_at=now()))
    nurse.press("2", "Enter")
    expect(nurse.page.locator("#wr-notice")).to_contain_text("can no longer be changed")
    assert nurse.read() != phrase
    assert stored_answers(served, study, "a") == {phrase: ["breathing"]}


def test_markup_in_a_note_or_a_topic_stays_text(server, served, nurse_of):
    text, label = "Says <b>$offer</b> {{x}} & 😀", '<i>$phrase</i> "&"'
    study = server.study(served, notes={"p": text}, topics=[f"none={label}", "b=$before"])
    nurse = nurse_of(study)
    assert nurse.read() == text
    nurse.press("1", "2")
    assert nurse.ticked() == [label, "$before"]
    nurse.answer("2")
    assert stored_answers(served, study, "a") == {text: ["none"]}


def test_a_long_note_keeps_the_phrase_and_the_choices_in_sight(server, served, nurse_of):
    filler = "-\n" * 1500
    study = server.study(served, notes={"p": f"{filler}Deep in the note\n{filler}"})
    nurse = nurse_of(study)
    nurse.page.set_viewport_size({"width": 768, "height": 600})
    nurse.read()
    for part in (".wr-phrase", ".wr-choices", "#wr-save"):
        expect(nurse.page.locator(part)).to_be_in_viewport(ratio=1)

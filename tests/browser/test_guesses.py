"""A lead reviews the hidden words by keyboard, and a nurse never sees the rest."""

import pytest
from playwright.sync_api import expect

from tests.browser.test_leading import check_accessible

pytestmark = pytest.mark.browser

NOTE = (
    "Daughter Quillaston asked about pain\nDr Zarkaley saw the pulse\n"
    "Spoke to Brontavius about breathing\nLives at 12 Marrowgate Lane since 13/10/1952"
)


def test_words_are_restored_confirmed_let_go_held_back_and_added_by_keyboard(
    server, served, page_of, nurse_of
):
    study = server.study(served, notes={f"p{n}": f"{NOTE}\nNight {n}" for n in range(4)})
    nurse = nurse_of(study)
    nurse.read()
    assert "█" in (screen := nurse.page.content())
    assert not any(word in screen for word in ("Quillaston", "Zarkaley", "Marrowgate", "/1952"))

    lead, asked = page_of(f"{study.name}-lead"), []
    lead.on("dialog", lambda dialog: (asked.append(dialog.message), dialog.accept()))
    lead.get_by_role("link", name="Review the hidden words").click()
    check_accessible(lead)
    for keys, then in (
        (["ArrowDown", "j", "Space"], "Addresses"),
        (["ArrowDown"], "Dates"),
        (["ArrowDown"], "Possible names: 1"),
    ):
        # Any sooner, Enter would be taken for the last page's, pressed twice.
        lead.wait_for_timeout(600)
        for key in [*keys, "Enter"]:
            lead.keyboard.press(key)
        expect(lead.locator("main [aria-current=true]")).to_contain_text(then, timeout=60_000)
    for said, then in (("let go: 1", "Let go: 2"), ("held back again: 1", "Possible names")):
        lead.wait_for_timeout(600)
        for key in ("ArrowDown", "Space", "Enter"):
            lead.keyboard.press(key)
        expect(lead.get_by_role("status")).to_contain_text(said)
        lead.get_by_role("link", name=then).click(timeout=60_000)
        check_accessible(lead)
    lead.get_by_label("Names that nurses").fill("Brontavius")
    lead.keyboard.press("Enter")
    expect(lead.get_by_text("Everything is reviewed")).to_be_visible(timeout=60_000)
    assert "this masks for good: Brontavius (4)." in asked[-1]

    nurse.page.reload()
    nurse.read()
    screen = nurse.page.content()
    assert [word for word in ("Quillaston", "Zarkaley", "Brontavius") if word in screen] == [
        "Zarkaley"
    ]

"""From dated notes of two wards to a change, which the exports give too."""

import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.browser.test_leading import click, go
from tests.by_hand import before_and_after
from tests.checking import ward_notes

pytestmark = pytest.mark.browser

DAY, DRAWN = "2025-03-01", 25


def downloaded(page, button):
    with page.expect_download() as download:
        button.click()
    return pd.read_csv(download.value.path())


def test_a_lead_reads_the_change_that_the_exports_give(server, served, page_of, nurse_of, tmp_path):
    notes = pd.DataFrame(ward_notes(60))
    # From March, some notes speak of pain in words that the ranker does not know.
    unknown = (notes["written_at"] >= DAY) & (notes.index % 3 > 0)
    notes.loc[unknown, "text"] += "\nThe patient is far from well."
    notes.to_csv(tmp_path / "notes.csv", index=False)
    study = server.study(served, notes={}, panel=2)
    lead = page_of(f"{study.name}-lead")
    go(lead, "Import")
    lead.locator("[name=file]").set_input_files(tmp_path / "notes.csv")
    click(lead, "Preview")
    lead.get_by_label("Use of the column ward").select_option("+")
    click(lead, "Preview again")
    expect(lead.locator("option[value='+'][selected]")).to_have_count(1)
    click(lead, "Import")
    go(lead, "To the overview")

    go(lead, "Findings")
    expect(lead.locator("#answer h2")).to_contain_text("the model guesses", timeout=90_000)
    go(lead, "Have nurses check a sample")
    lead.locator("#wishes [name=column]").select_option("ward")
    lead.get_by_label("Before and after a date").fill(DAY)
    lead.locator("#wishes [name=size]").fill(str(DRAWN))
    click(lead, "Work it out")
    click(lead, "Draw, and send to the nurses")
    expect(lead.locator("#draws")).to_contain_text(f"0 / {DRAWN}")

    # The second nurse gets the notes that are read twice, and goes by the word alone.
    for name, count, cues in (("a", DRAWN, ("pain", "far from")), ("b", DRAWN // 5, ("pain",))):
        nurse = nurse_of(study, name)
        for _ in range(count):
            note = nurse.read()
            nurse.answer("3" if any(cue in note for cue in cues) else "0")

    go(lead, "Findings")
    go(lead, "Pain")
    expect(lead.locator("#answer h2")).to_contain_text("since 1 Mar 2025")
    said, change = lead.locator("#answer h2 + p strong").all_inner_texts(), lead.locator("#change")
    expect(change).to_be_visible()
    table = downloaded(lead, lead.get_by_label("Download CSV: Table"))
    go(lead, "180 notes")
    lead.get_by_label("Format").select_option("csv")
    lead.get_by_label("With real ids and dates").check()
    listed = downloaded(lead, lead.get_by_role("button", name="Download the whole list"))
    go(lead, "Tables and models")
    lead.locator("[name=table]").select_option("checks")
    lead.locator("[name=format]").select_option("csv")
    lead.locator("[name=real_ids]").check()
    checks = downloaded(lead, lead.get_by_role("button", name="Download", exact=True))

    assert (len(checks), checks["note_id"].nunique()) == (DRAWN + DRAWN // 5, DRAWN)
    before, after = before_and_after(listed, checks, "pain", DAY)
    assert said[:2] == [f"{before:.0%}", f"{after:.0%}"]
    assert int(said[2]) == round(100 * (after - before))
    assert table.query("figure == 'change'")["share"].iloc[0] == pytest.approx(after - before)

"""A lead reads a patient's summary, prints it and follows it to a note, in a real browser."""

import re

import pytest
from playwright.sync_api import expect

from annotation.imports import import_file
from annotation.study.library import read_library
from tests.browser.test_leading import check_accessible

pytestmark = pytest.mark.browser


def test_nine_topics_fit_a_screen_and_a_sheet_and_lead_to_their_notes(
    server, served, page_of, tmp_path
):
    topics = dict(list(read_library("en").topics.items())[:9])
    study = server.study(served, notes={}, topics=list(topics))
    notes = (
        ". ".join(f"Has {topic.examples[0]} of grade {day % 5}" for topic in topics.values())
        for day in range(28)
    )
    rows = (f"anna,2026-02-{day:02} 08:00,train,{text}\n" for day, text in enumerate(notes, 1))
    (file := tmp_path / "notes.csv").write_text(
        "patient_id,written_at,split,text\n" + "".join(rows)
    )
    import_file(served, study, "notes", file)
    lead = page_of(f"{study.name}-lead")
    lead.set_viewport_size({"width": 1366, "height": 768})
    lead.get_by_role("link", name="Patients").first.click()
    lead.get_by_role("link", name="anna").click()
    expect(lead.locator("#glance li")).to_have_count(18)
    expect(lead.locator("#glance")).to_be_in_viewport(ratio=1)
    assert len(re.findall(rb"/Type\s*/Page\b", lead.pdf(format="A4"))) == 1
    check_accessible(lead)

    phrase = lead.locator("#topic-pain .wr-said").last
    text = phrase.inner_text()
    phrase.press("Enter")
    expect(found := lead.locator(".wr-marked :target")).to_contain_text(text)
    expect(found).to_be_in_viewport()
    check_accessible(lead)
    lead.get_by_role("button", name="Send all notes").dblclick()
    expect(lead.get_by_role("status")).to_contain_text("Phrases sent")
    expect(lead.locator("#pager")).to_contain_text("Notes 21–28 of 28")
    expect(lead.locator("#topics [aria-current]")).to_have_text("Pain")

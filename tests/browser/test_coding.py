"""A lead finds codes by their titles, in a real browser."""

import pytest
from playwright.sync_api import expect

from tests.browser.test_leading import check_accessible

pytestmark = pytest.mark.browser


def test_codes_are_found_by_title_with_keys_or_the_mouse(server, served, page_of):
    study = server.study(served, notes={"anna": "Coughs. Ankles swollen."})
    with served.write() as session:
        session.merge(study).wants_icd = True
    lead = page_of(f"{study.name}-lead")
    lead.get_by_role("link", name="Patients").first.click()
    lead.get_by_role("link", name="anna").click()
    lead.get_by_role("link", name="Coding").click()
    finder, codes = lead.get_by_label("Find a code"), lead.get_by_label("ICD-9 codes")
    finder.fill("pneumonia")
    expect(lead.locator("[data-code]").first).to_contain_text("486")
    check_accessible(lead)
    finder.press("ArrowDown")
    lead.keyboard.press("Enter")
    lead.keyboard.type("congestive heart")
    lead.locator("[data-code='428.0']").dblclick()
    expect(codes).to_have_value("486, 428.0")
    lead.get_by_role("button", name="Save codes").click()
    expect(lead.locator("#entries tbody tr")).to_have_count(2)

    finder.fill("long-term anticoagulants")
    lead.locator("[data-code='V58.61']").click()
    lead.get_by_label("Classification").select_option("icd10")
    finder.fill("essential hypertension")
    lead.locator("[data-code='I10']").click()
    lead.get_by_role("button", name="Save codes").click()
    expect(lead.locator("#entries tbody th")).to_have_text(
        ["428.0 ICD-9", "486 ICD-9", "I10 ICD-10", "V58.61 ICD-9"]
    )
    expect(lead.locator("#entries tbody tr").last).to_contain_text("use of anticoagulants")

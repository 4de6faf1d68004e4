"""A lead runs a study from an empty installation, without a terminal."""

import csv
import re
import zipfile
from contextlib import ExitStack, closing
from urllib.parse import urljoin

import pandas as pd
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from annotation.study.settings import find_study
from annotation.training.runs import LONGEST_PAUSE
from tests.browser.people import Nurse, go, menu_addresses
from tests.making import PASSWORD, answer_next, by_subject, invented_notes, member
from tests.running import Server

pytestmark = pytest.mark.browser


def check_accessible(page):
    violations = Axe().run(page).response["violations"]
    serious = [v for v in violations if v["impact"] in ("serious", "critical")]
    assert [(v["id"], v["nodes"][0]["html"]) for v in serious] == [], page.url


def check_every_page(page):
    for address in [urljoin(page.url, "/password"), *menu_addresses(page)]:
        assert page.goto(address).ok
        check_accessible(page)


def click(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()


def join(page, link, name=None):
    page.goto(link)
    if name:
        page.get_by_label("Name").fill(name)
    page.get_by_label("New password").fill(PASSWORD)
    page.get_by_label("The same again").fill(PASSWORD)
    click(page, "Continue")


def invite(lead, name, role):
    go(lead, "People")
    lead.get_by_label("Name", exact=True).fill(name)
    lead.get_by_label("Role").select_option(role)
    click(lead, "Make a link")
    return lead.get_by_label(f"Give this link to {name}").input_value()


def upload(lead, table, path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=";").writerows(rows)
    go(lead, "Import")
    lead.get_by_label("What the file holds").select_option(table)
    lead.locator("[name=file]").set_input_files(path)
    click(lead, "Preview")
    expect(lead.get_by_role("heading", name="A sample")).to_be_visible()
    check_accessible(lead)
    click(lead, "Import")
    go(lead, "To the overview")


@pytest.fixture
def fresh(browser, home):
    """An empty installation, and a way to open browsers on it."""
    with ExitStack() as stack:
        server = stack.enter_context(closing(Server(home)))

        def new_page():
            context = stack.enter_context(browser.new_context(base_url=server.url))
            context.set_default_timeout(60_000)
            context.on("dialog", lambda dialog: dialog.accept())
            return context.new_page()

        yield server, new_page


def test_from_an_empty_installation_to_a_downloaded_snapshot(fresh, database, tmp_path):
    server, new_page = fresh
    lead = new_page()
    lead.goto("/login")
    check_accessible(lead)
    join(lead, re.search(r"http\S+/join/\S+", server.output.read_text())[0], "leena")
    go(lead, "New study")
    check_accessible(lead)

    # A mistake is shown in the form, which keeps what she typed.
    lead.locator("[name=name]").fill("my ward")
    lead.get_by_label("Language of the notes").select_option("en")
    lead.get_by_label("Practice phrases").fill("1")
    click(lead, "Create the study")
    expect(lead.get_by_role("alert")).to_contain_text("no spaces")
    lead.locator("[name=name]").fill("ward")
    click(lead, "Create the study")
    expect(lead.get_by_role("link", name="Import the notes")).to_be_visible()
    check_accessible(lead)

    notes = invented_notes(24, 10)
    sick = {patient: n % 2 == 0 for n, patient in enumerate(notes)}
    rows = [(p, p, text + "\nWheezing a lot" * sick[p]) for p, text in notes.items()]
    upload(lead, "notes", tmp_path / "n.csv", [("Patient ID", "Note ID", "Text"), *rows])
    codes = [(patient, "493.90" if sick[patient] else "428.0") for patient in list(notes)[2:]]
    upload(lead, "diagnoses", tmp_path / "d.csv", [("patient_id", "icd9_code"), *codes])

    pages = {name: new_page() for name in ("a", "b", "c", "modeller")}
    for name, page in pages.items():
        join(page, invite(lead, f"ward-{name}", "modeller" if name == "modeller" else "nurse"))
    nurse = Nurse(pages["a"])
    nurse.read()
    expect(nurse.page.locator(".wr-prompt")).to_contain_text("Practice")
    check_accessible(nurse.page)
    nurse.answer("0")
    skipped = nurse.answer("s")

    # She is shown a new guideline, and a pause, without reloading.
    on_screen = nurse.read()
    go(lead, "Guideline")
    lead.get_by_label("Instructions").fill("Mood is never pain.")
    click(lead, "Publish as a new version")
    expect(lead.get_by_role("status")).to_contain_text("Version 2 is published")
    nurse.answer("0")
    expect(nurse.page.locator("#wr-guideline")).to_contain_text("The guideline has changed")
    expect(nurse.page.locator("#wr-guideline")).to_contain_text("Mood is never pain.")
    nurse.close_guideline()
    nurse.read()
    go(lead, "Settings")
    click(lead, "Pause the study")
    expect(lead.get_by_role("status")).to_contain_text("paused")
    nurse.answer("0")
    expect(nurse.cover).to_contain_text("paused")
    click(lead, "Open the study")
    nurse.read()
    go(nurse.page, "My answers")
    check_accessible(nurse.page)

    # The overview follows the work by itself.
    go(lead, "Overview")
    with database.write() as session:
        study = find_study(session, "ward")
        for name in "ab":
            answer_next(session, member(session, study, name), 999)
        broadly = member(session, study, "c")
        answer_next(session, broadly, 999, lambda text: by_subject(text.replace("mood", "pain")))
    expect(lead.locator("#ranker")).to_contain_text("Trained on", timeout=90_000)
    expect(lead.locator("main")).to_contain_text("ward-c ticks Pain much more")

    go(lead, "Disagreements")
    click(lead, "Open 20")
    lead.get_by_label("None of these").first.check()
    click(lead, "Save")
    expect(lead.get_by_role("status")).to_contain_text("The ruling is saved")
    go(lead, "Skipped")
    expect(lead.locator("mark")).to_have_text(skipped)

    go(lead, "ICD-9 groups")
    expect(lead.locator("#scores")).to_contain_text("22 coded patients", timeout=300_000)
    check_every_page(lead)
    go(lead, "Skipped")
    click(lead, "Drop")
    expect(lead.get_by_text("No skipped phrase is waiting")).to_be_visible()
    go(lead, "Patients")
    go(lead, "Uncoded, most uncertain first")
    go(lead, "patient-0")
    go(lead, "Coding")
    click(lead, "Show the prediction")
    expect(lead.locator("#prediction tbody tr").first).to_contain_text(
        re.compile("460-519.*heezing", re.S)
    )
    check_accessible(lead)
    lead.get_by_label("ICD-9 codes").fill("493.90")
    click(lead, "Save codes")
    expect(lead.get_by_role("status")).to_contain_text("The codes are saved")
    with database.write() as session:
        # Training waits for more codes, and the longer the slower the machine is.
        find_study(session, "ward").coded_at -= LONGEST_PAUSE
    go(lead, "ICD-9 groups")
    expect(lead.locator("#scores")).to_contain_text("23 coded patients", timeout=120_000)

    go(lead, "Snapshots")
    lead.get_by_label("Name", exact=True).fill("v1")
    click(lead, "Release to modellers")
    go(lead, "Data card")
    check_accessible(lead)
    modeller = pages["modeller"]
    modeller.reload()
    with modeller.expect_download() as download:
        go(modeller, "Download")
    with zipfile.ZipFile(download.value.path()) as bundle:
        bundle.extractall(tmp_path)
    labels = pd.read_parquet(tmp_path / "v1" / "labels.parquet")
    assert len(labels) == 3 * (24 * 10 + 12 - 2)
    assert labels[labels["guideline_version"] == 1]["text"].tolist() == [on_screen]
    assert pd.read_parquet(tmp_path / "v1" / "phrases.parquet")["pain_ruling"].count() == 1
    assert {"ranker.model", "icd.model"} <= {path.name for path in (tmp_path / "v1").iterdir()}

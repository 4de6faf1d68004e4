"""Makes docs/images, by following docs/first-study.md on the demo: `make pictures`."""

import io
import re
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image
from playwright.sync_api import expect, sync_playwright

from server.demo.studies import SAMPLES
from server.home import Home
from tests.browser.people import Nurse, sign_in
from tests.browser.test_leading import click, go, invite, join
from tests.daemons import chromium
from tests.running import Server, eventually

IMAGES = Path(__file__).parents[2] / "docs" / "images"
LAPTOP = {"width": 1280, "height": 915}
TRAINED = re.compile("Trained on|Opetettu")
TABLET = {"width": 1100, "height": 620}


def keep(name, part):
    """A page's window or one element of it, in few colours so that the file is small."""
    picture = Image.open(io.BytesIO(part.screenshot(animations="disabled"))).convert("RGB")
    picture.quantize(256, Image.Quantize.MEDIANCUT).save(IMAGES / f"{name}.png", optimize=True)


def begin_a_study(lead, nurse):
    go(lead, "New study")
    lead.locator("[name=name]").fill("ward")
    lead.get_by_label("Language of the notes").select_option("en")
    click(lead, "Create the study")
    go(lead, "Import")
    lead.locator("[name=file]").set_input_files(SAMPLES / "notes-en.csv")
    click(lead, "Preview")
    expect(lead.get_by_role("heading", name="A sample")).to_be_visible()
    keep("import", lead.locator(".wr-upload"))
    click(lead, "Import")
    go(lead, "To the overview")

    join(nurse.page, invite(lead, "nurse4", "nurse"))
    note = nurse.page.locator(".wr-phrase").locator("..")
    while "pain" not in nurse.read().lower() or len(note.text_content()) < 200:
        nurse.answer("s")
    nurse.press("3")
    keep("labelling", nurse.page)


def open_trained(lead, study):
    eventually(lambda: lead.goto(f"/studies/{study}/") and lead.get_by_text(TRAINED).count())


def read_and_release(lead):
    open_trained(lead, "invented-en")
    keep("overview", lead)
    go(lead, "Ranker")
    keep("tau", lead.locator("#advice"))
    go(lead, "Agreement")
    keep("kappa", lead.locator("#verdicts"))
    go(lead, "Patients")
    go(lead, "invented-02")
    lead.locator("#glance").wait_for()
    keep("patient", lead)
    go(lead, "Snapshots")
    lead.locator("[name=name]").fill("v1")
    click(lead, "Release to modellers")
    card = lead.get_by_role("link", name="Data card")
    expect(card).to_be_visible()
    keep("snapshot", lead.locator("section").filter(has=card))


def read_a_finding(lead):
    answer = lead.locator("#answer")
    eventually(lambda: lead.goto("/studies/wards-en/findings?topic=pain") and answer.count())
    keep("finding", answer)


def main():
    expect.set_options(timeout=180_000)
    with (
        TemporaryDirectory() as folder,
        closing(Server(Home.at(Path(folder) / "home"), "demo", "--port", "0")) as demo,
        sync_playwright() as playwright,
    ):
        browser = playwright.chromium.launch(executable_path=chromium())
        password = re.search(r"^  lead +(\S+)", demo.output.read_text(), re.MULTILINE)[1]

        def new_page(language, size):
            page = browser.new_page(base_url=demo.url, locale=language, viewport=size)
            page.set_default_timeout(180_000)
            page.goto("/")
            return page

        english, finnish = new_page("en", LAPTOP), new_page("fi", LAPTOP)
        for lead in (english, finnish):
            sign_in(lead, "lead", password)
        begin_a_study(english, Nurse(new_page("en", TABLET)))
        read_and_release(english)
        read_a_finding(english)
        open_trained(finnish, "invented-fi")
        keep("yleiskatsaus", finnish)
        go(finnish, "Pisteyttäjä")
        keep("pisteyttaja", finnish.locator("#advice"))


if __name__ == "__main__":
    main()

"""Every page in Finnish, empty and full, on a phone."""

import re
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from annotation.imports import import_file
from annotation.study.settings import find_study
from server.demo.studies import SAMPLES, simulate_nurses
from server.translations import catalogue
from server.web.app import create_app
from server.web.services import Services
from tests.browser.people import Nurse, sign_in
from tests.finnish import english_in
from tests.making import PASSWORD

pytestmark = pytest.mark.browser

NO_PAGES = re.compile(
    r"(api|gateway|openapi)\..*|static|healthz|screen\.asset|sign_in\.start|nurse\.label"
    r"|dashboards\.result|snapshots\.bundle|coding\.titles|words\.index"
    r"|testing\.download|findings\.download"
)
"""Files, redirects, and what programs call."""
IN_SIGHT = """() => {
  const copy = document.documentElement.cloneNode(true), copied = copy.querySelectorAll("*");
  document.documentElement.querySelectorAll("*").forEach((element, n) => {
    if (!element.checkVisibility({visibilityProperty: true})) copied[n].remove();
  });
  return copy.outerHTML;
}"""
"""Label Studio's page has much that the labelling screen hides."""
CUT_OFF = """() => [document.documentElement, ...document.querySelectorAll(".wr-card, .wr-scroll")]
  .some((box) => box.scrollWidth > box.clientWidth)"""


class Walk:
    def __init__(self, app):
        self.routes, self.seen, self.faults = app.url_map.bind("localhost"), set(), []

    def route(self, address):
        path = urlsplit(address).path
        return self.routes.match(path, "GET")[0] if self.routes.test(path, "GET") else None

    def read(self, page):
        page.wait_for_load_state()
        self.seen.add(self.route(page.url))
        html = page.evaluate(IN_SIGHT) if "/studio/" in page.url else page.content()
        if english := english_in(html):
            self.faults.append((page.url, sorted(english)))
        if page.evaluate(CUT_OFF):
            self.faults.append((page.url, "is wider than the phone"))

    def follow_links(self, page):
        """Read this page, and one of each kind that its links lead to."""
        waiting, found = [page.url], {self.route(page.url)}
        while waiting:
            assert page.goto(waiting.pop()).ok
            self.read(page)
            for link in page.locator("a[href^='/']").evaluate_all("all => all.map(a => a.href)"):
                route = self.route(link)
                if route not in found and not NO_PAGES.fullmatch(route):
                    found.add(route)
                    waiting.append(link)


def in_finnish(english):
    return next(entry.string for entry in catalogue("fi") if entry.id == english)


def press(page, english):
    page.get_by_role("button", name=in_finnish(english), exact=True).first.click()


def shows(page, english):
    expect(page.locator("main")).to_contain_text(in_finnish(english), timeout=90_000)


@pytest.fixture
def phone(browser, server):
    """Each is set to English."""
    contexts = []

    def phone():
        contexts.append(
            browser.new_context(base_url=server.url, viewport={"width": 360, "height": 640})
        )
        contexts[-1].set_default_timeout(60_000)
        return contexts[-1].new_page()

    yield phone
    for context in contexts:
        context.close()


def test_no_page_has_english_or_overflows(server, served, phone):
    app = create_app("secret", Services(server.home, served, None, None))
    walk, lead = Walk(app), phone()
    name = server.study(served, language="fi", notes={}, nurses=()).name
    here = f"/studies/{name}"

    lead.goto("/login")
    with lead.expect_navigation():
        lead.get_by_role("button", name="Suomi").click()
    walk.read(lead)
    sign_in(lead, f"{name}-lead")
    walk.follow_links(lead)
    for missing in (f"{here}/patients/0", "/join/used"):
        lead.goto(missing)
        walk.read(lead)

    lead.goto(f"{here}/import")
    note = "potilas;teksti\nuusi;Tytär Virtanen kävi. Hengitys tasaista. Soitettu Pellervolle."
    lead.locator("[name=file]").set_input_files(
        {"name": "kirjaukset.csv", "mimeType": "text/csv", "buffer": note.encode()}
    )
    lead.locator("main button.wr-primary").first.click()
    shows(lead, "A sample")
    walk.read(lead)
    with served.write() as session:
        study = find_study(session, name)
        import_file(session, study, "notes", SAMPLES / "notes-fi.csv")
        import_file(session, study, "diagnoses", SAMPLES / "diagnoses.csv")
        simulate_nurses(session, study, SAMPLES / "simulation.toml")
        study.practice_size = 1
    lead.locator("button[value=import]").click()
    shows(lead, "To the overview")
    walk.read(lead)

    # A nurse's pages are in her study's language from the link on.
    lead.goto(f"{here}/people")
    lead.locator("[name=name]").fill(f"{name}-aino")
    press(lead, "Make a link")
    link = lead.locator(".wr-secret input").input_value()
    walk.read(lead)
    nurse = Nurse(phone())
    nurse.page.goto(link)
    for again in ("eri salasana", PASSWORD):
        walk.read(nurse.page)
        nurse.page.fill("[name=password]", PASSWORD)
        nurse.page.fill("[name=again]", again)
        with nurse.page.expect_navigation():
            press(nurse.page, "Continue")
    for keys in ("1", "0", "s"):
        nurse.answer(keys)
    nurse.read()
    walk.read(nurse.page)
    nurse.page.goto(f"{here}/answers")
    walk.follow_links(nurse.page)

    for page, field, typed, button, result in (
        ("disagreements", None, "", "button.wr-primary", "[name=ruling]"),
        ("search", "words", "kipu", "[role=search] button", "#hits"),
        ("paste", "text", "Hengitys raskasta. Ei kipuja.", "button.wr-primary", "mark"),
        ("tokens", "name", "oma", "button.wr-primary", ".wr-secret"),
        ("snapshots", "name", "v1", "[value=release]", "a[href$=card]"),
    ):
        lead.goto(f"{here}/{page}")
        if field:
            lead.locator(f"main [name={field}]").fill(typed)
        lead.locator(f"main {button}").first.click()
        lead.locator(f"main {result}").first.wait_for()
        walk.read(lead)
    # Only a study that keeps extra columns links to their page.
    lead.goto(f"{here}/columns")
    walk.follow_links(lead)

    lead.on("dialog", lambda dialog: dialog.accept())
    lead.goto(f"{here}/patients")
    lead.get_by_role("link", name="uusi").click()
    lead.locator("details:has([name=patient]) > summary").click()
    lead.fill("[name=patient]", "uusi")
    press(lead, "Forget")
    shows(lead, "The patient is removed")
    walk.follow_links(lead)
    lead.goto(f"{here}/delete")
    lead.locator("main [name=name]").fill(name)
    press(lead, "Delete the study")
    lead.wait_for_url("**/deleted*")
    walk.read(lead)

    assert not walk.faults, "\n".join(map(str, walk.faults))
    pages = {rule.endpoint for rule in app.url_map.iter_rules() if "GET" in rule.methods}
    assert {page for page in pages - walk.seen if not NO_PAGES.fullmatch(page)} == set()

"""The menu holds every page of a study, and pages say times in the reader's zone."""

import re
from datetime import datetime

import pytest
from sqlalchemy import update

from annotation.db.tables import Event, Note
from annotation.imports import import_file
from server.translations.extraction import ROOT
from server.web.language import ZONE_COOKIE
from server.web.menu import LEAD, MODELLER
from tests.making import make_study
from tests.server.leading import form_on, soup

TABS = [tab for entry in LEAD for tab in entry.tabs]


@pytest.fixture
def lead(database, sign_in):
    with database.write() as session:
        make_study(session, notes={"p": "Slept well"})
    return sign_in("ward-lead")


def names(page, selector):
    return [link.text for link in soup(page).select(f"{selector} a")]


def test_every_page_of_a_study_is_a_tab_or_is_reached_from_exactly_one(app):
    rules = [rule for rule in app.url_map.iter_rules() if "study" in rule.arguments]
    pages = {
        r.endpoint for r in rules if "GET" in r.methods and not r.endpoint.startswith("nurse.")
    }
    listed = [endpoint for tab in TABS for endpoint in tab.endpoints]
    assert pages - set(listed) == set(), "Add it to server/web/menu.py"
    assert set(listed) <= {rule.endpoint for rule in rules}
    assert len(listed) == len(set(listed))
    assert {e for entry in MODELLER for tab in entry.tabs for e in tab.endpoints} <= set(listed)


def test_each_tab_opens_with_itself_and_its_entry_marked(app, lead):
    addresses = app.url_map.bind("localhost")
    for entry in LEAD:
        for tab in entry.tabs:
            address = addresses.build(tab.endpoint, {"study": "ward"})
            page = soup(lead.get(address, follow_redirects=True))
            marked = [link.text for link in page.select(":is(#wr-menu, #wr-tabs) [aria-current]")]
            assert marked == [entry.name, tab.name][: len(entry.tabs)]
            assert len(page.select("#wr-menu a")) <= 11


def test_the_icd_pages_appear_when_a_lead_asks(lead):
    assert "ICD-9 groups" not in names(lead.get("/studies/ward/patients"), "#wr-tabs")
    form_on(lead, "settings", "#icd form").send()
    assert "ICD-9 groups" in names(lead.get("/studies/ward/patients"), "#wr-tabs")
    assert not soup(lead.get("/studies/ward/settings")).select("#icd")


def test_the_icd_pages_appear_with_the_studys_own_diagnoses(database, lead, sign_in, tmp_path):
    (codes := tmp_path / "codes.csv").write_text("patient_id,icd9_code\np,428.0\n")
    with database.write() as session:
        import_file(session, make_study(session, "other", notes={"p": "Ate"}), "diagnoses", codes)
    assert "ICD-9 groups" in names(sign_in("other-lead").get("/studies/other/patients"), "#wr-tabs")
    assert "ICD-9 groups" not in names(lead.get("/studies/ward/patients"), "#wr-tabs")


@pytest.mark.parametrize(
    ("zone", "winter", "summer"),
    [
        ("Europe/Helsinki", "2026-01-02 01:30", "2026-07-02 02:30"),
        ("America/New_York", "2026-01-01 18:30", "2026-07-01 19:30"),
        ("../nowhere", "2026-01-01 23:30 UTC", "2026-07-01 23:30 UTC"),
    ],
)
def test_an_events_time_is_in_the_readers_zone(database, lead, zone, winter, summer):
    lead.set_cookie(ZONE_COOKIE, zone)
    for month, shown in ((1, winter), (7, summer)):
        with database.write() as session:
            session.execute(
                update(Event).values(at=datetime.fromisoformat(f"2026-0{month}-01 23:30"))
            )
        assert soup(lead.get("/studies/ward/audit")).select_one("tbody td").text == shown


def test_a_notes_time_stays_as_it_was_written(database, lead):
    with database.write() as session:
        session.execute(update(Note).values(written_at=datetime.fromisoformat("2026-01-01 23:30")))
    lead.set_cookie(ZONE_COOKIE, "Europe/Helsinki")
    found = form_on(lead, "search", "[role=search]").send(words="slept")
    assert "2026-01-01 23:30" in found.text
    for template in (ROOT / "server/templates").rglob("*.html"):
        assert not re.search(r"written_at\|moment|\bUTC\b", template.read_text()), template.name

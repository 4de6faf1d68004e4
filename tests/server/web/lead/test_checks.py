import re

import pytest
from sqlalchemy import func, select

from annotation.db.tables import Check, DrawnNote, Offer
from annotation.labelling.answers import skip
from annotation.labelling.queue import open_offers
from annotation.labelling.unsure import mark_unsure
from annotation.people.tokens import create_api_token
from annotation.study.settings import find_study
from tests.checking import check_next, draw, import_notes, ward_notes
from tests.making import add_topic, answer_next, make_study, member
from tests.server.leading import form_on, post, released, rows, said, soup
from wardrank import open_snapshot

WISHES = "checks?column=ward&date=2025-03-01&size=60"


@pytest.fixture
def lead(database, sign_in):
    with database.write() as session:
        import_notes(session, make_study(session, notes={}), ward_notes(40))
    return sign_in("ward-lead")


def people(session):
    study = find_study(session, "ward")
    return study, *(member(session, study, name) for name in "abc")


def count(database, table):
    with database.read() as session:
        return session.scalar(select(func.count(table.id)))


def test_a_lead_is_told_each_groups_precision_before_anything_is_drawn(lead, database):
    found = rows(lead.get(f"/studies/ward/{WISHES}"), "plan")
    assert [re.sub(r" \d+ /.*| ±.*", "", row) for row in found[:7]] == [
        *("All notes", "The change at that date", "Between the two largest groups"),
        *("A", "B", "Before 2025-03-01", "From 2025-03-01"),
    ]
    assert re.fullmatch(r"All notes 60 / 120 ± 1\d ± 1\d", found[0])
    assert count(database, DrawnNote) == 0
    form = form_on(lead, WISHES, "#plan form")
    other_tab = form_on(lead, WISHES, "#plan form")
    assert said(form.send()).startswith("Notes drawn: 60.")
    assert (other_tab.send().status_code, count(database, DrawnNote)) == (409, 60)


@pytest.mark.parametrize("query", ["size=x", "size=9&date=31.3.", "size=9&column=x", "size=1e99"])
def test_a_wish_that_cannot_be_met_says_why_and_offers_no_draw(lead, query):
    page = soup(lead.get(f"/studies/ward/checks?{query}"))
    assert page.select("#plan.wr-mistake")
    assert not page.select("#plan form")


def test_a_draw_can_be_taken_back_until_its_first_check_and_held_after(lead, database):
    for is_first in (True, False):
        post(lead, "checks", size="5")
        with database.write() as session:
            assert open_offers(session, people(session)[1])[0].is_check
        back = form_on(lead, "checks", "[action$=take-back]")
        if is_first:
            assert said(back.send()) == "The draw is taken back."
            assert count(database, DrawnNote) == count(database, Offer) == 0
    with database.write() as session:
        check_next(session, people(session)[1])
    assert "Put it on hold" in said(back.send())
    for action, comes in (("pause", False), ("resume", True)):
        form_on(lead, "checks", f"[action$={action}]").send()
        with database.write() as session:
            assert (
                any(o.is_check for o in open_offers(session, people(session)[2], 1 + comes))
                == comes
            )
    assert count(database, Check) == 1


def test_the_page_tells_of_skips_newer_notes_and_a_late_topic(lead, database):
    with database.write() as session:
        study, a, *_ = people(session)
        draw(session, study, 30)
        check_next(session, a, 25, seconds=36)
        skip(open_offers(session, a)[0])
        import_notes(session, study, ward_notes(2, first=40))
        add_topic(session, study, "Sleep")
    page = soup(lead.get("/studies/ward/checks"))
    text = " ".join(page.main.get_text(" ").split())
    assert "Checked notes 25 of 30 drawn Spent 15 min 36 seconds a note" in text
    assert "readings: 11" in text
    assert "after the draws: 6." in text
    assert "Sleep: some notes were checked before" in text
    assert len(page.select("#skipped .wr-context")) == 1
    assert rows(lead.get("/studies/ward/progress"), "nurses")[0].startswith("ward-a 0 25 0")


def test_checks_leave_by_page_command_api_and_snapshot(lead, database, wardrank, tmp_path):
    with database.write() as session:
        study, a, *_ = people(session)
        draw(session, study, 8)
        check_next(session, a, 8)
        token = create_api_token(session, member(session, study, "lead"), "script")
    with post(lead, "export", table="checks", format="csv") as reply:
        by_page = reply.data
    with database.read() as session:
        assert set(session.scalars(select(Check.fixed))) == {True}
    bearer = {"Authorization": f"Bearer {token}"}
    with lead.get("/api/v1/export?table=checks&format=csv", headers=bearer) as reply:
        assert reply.data.splitlines()[1:] == by_page.splitlines()[1:]
    wardrank("export", "ward", "--table", "checks", "-o", tmp_path / "checks.csv")
    assert (tmp_path / "checks.csv").read_bytes().splitlines()[1:] == by_page.splitlines()[1:]
    snapshot = open_snapshot(released(database, tmp_path))
    assert snapshot.checks.sampling_weight.tolist() == pytest.approx([15] * 8)
    assert set(snapshot.checks.note_id) <= set(snapshot.notes.note_id)


def test_the_lead_reads_unsure_marks_without_ticks_and_again_at_a_disagreement(lead, database):
    with database.write() as session:
        study, a, b, c = people(session)
        [offer] = answer_next(session, a, ticks=["pain"])
        mark_unsure(session, offer, "<b>Past</b>\npain? Call 040 123 4567")
        for nurse in (b, c):
            answer_next(session, nurse, ticks=[])
        draw(session, study, 1)
        mark_unsure(session, check_next(session, a)[0], "")
    note, phrase = soup(lead.get("/studies/ward/unsure")).select("main section")
    assert "Whole note" in note.text
    assert "<b>Past</b> pain? Call ████" in phrase.text
    assert not phrase.select(".wr-tag")
    opened = form_on(lead, "disagreements", "form[method=post].wr-card").send()
    assert "<b>Past</b> pain?" in soup(opened).select_one(".wr-answers").text

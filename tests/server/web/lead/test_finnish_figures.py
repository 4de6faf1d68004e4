"""What training stored is read in Finnish on the pages, and in English in a download."""

import re

import pytest
from sqlalchemy import update

from annotation.db import audit
from annotation.db.actions import Action
from annotation.db.tables import Change, Study, User
from annotation.removal.job import run_pending_removals
from annotation.training.runs import run_training
from tests.formats.test_formats import FORMATS, unpacked
from tests.making import invented_notes
from tests.server.leading import labelled_study, rows, soup

PAGES = ("", "agreement", "ranker", "icd", "export", "snapshots", "audit")


def finnish_lead(database, sign_in):
    with database.write() as session:
        session.execute(update(User).values(language="fi"))
    return sign_in("ward-lead")


def opened(client, path):
    page = client.get(f"/studies/ward/{path}")
    assert page.status_code == 200, path
    return page


def test_advice_cautions_and_charts_are_in_finnish_and_downloads_in_english(database, sign_in):
    labelled_study(database, invented_notes(4, 40))
    lead = finnish_lead(database, sign_in)
    ranker, agreement = opened(lead, "ranker"), opened(lead, "agreement")
    assert all(re.search("opetusilmauksia|[Pp]isteyttäjä", row) for row in rows(ranker, "advice"))
    assert "Aste 3 (ilmauksia: " in ranker.text
    assert "valmiissa ilmauksissa osuus on 40,0\xa0%" in agreement.text
    axes = [text.text for text in soup(agreement).select("#trend svg text")]
    assert {"0,2", "Valmiit ilmaukset valmistumisjärjestyksessä"} <= set(axes)
    assert "Erittäin hyvä" in opened(lead, "").text
    assert "phrases" in opened(lead, "results/advice.csv").text
    chart = opened(lead, "results/kappa-over-time.svg").text
    assert ">0.2<" in chart
    assert "in the order of completion" in chart


def test_a_failed_training_and_the_command_line_are_named_in_finnish(database, sign_in):
    study = labelled_study(database)
    with database.write() as session:
        session.get_one(Study, study.id).changed(Change.ANSWERS)
        audit.record(session, study.id, audit.COMMAND_LINE, Action.BACKED_UP)
    run_training(database, study.id, "ranker", lambda: 1 / 0, print)
    lead = finnish_lead(database, sign_in)
    assert "epäonnistui Opetus epäonnistui" in rows(opened(lead, "ranker"), "runs")[0]
    assert ">komentorivi</td>" in opened(lead, "audit").text


@pytest.mark.parametrize("folder", FORMATS, ids=lambda folder: folder.name)
def test_what_an_earlier_release_stored_shows_on_the_finnish_pages(
    folder, tmp_path, wardrank, database, sign_in
):
    wardrank("restore", unpacked(folder / "backup.gz", tmp_path))
    run_pending_removals(database, 1)
    lead = finnish_lead(database, sign_in)
    pages = {path: opened(lead, path) for path in PAGES}
    advice = "Too few training phrases" if folder.name in ("1", "2") else "on liian vähän"
    assert advice in rows(pages["ranker"], "advice")[0]
    assert rows(pages["icd"], "groups")[0].startswith("Tartunta- ja loistaudit")
    for path in ("ranker", "icd"):
        for link in soup(pages[path]).select(".wr-downloads a"):
            # Before format 4 a ranker learned doubtful words, and it must first be retrained.
            stale = int(folder.name) < 4 and "/words-" in link["href"]
            assert lead.get(link["href"]).status_code == (422 if stale else 200)

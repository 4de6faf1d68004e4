"""A figure agrees with the words, the filter and the heading beside it."""

import csv
import json
import re

import numpy as np
import pytest
from sqlalchemy import update

from annotation.agreement.cohen import cohen_kappa
from annotation.agreement.fleiss import Coefficient, fleiss_kappa
from annotation.db.tables import Answer, Change, Guideline, Member, Study
from annotation.training.advice import advise
from learners.ranking.evaluation.learning_curve import CurvePoint
from tests.making import answer_next, invented_notes, make_study, member
from tests.server.leading import labelled_study, post, rows, secret_in, soup


def test_the_chart_of_kappa_takes_only_the_chosen_versions_answers(database, sign_in):
    study = labelled_study(database, invented_notes(4, 40))
    with database.write() as session:
        session.add(Guideline(study_id=study.id, version=2, text="", topics=[]))
        session.execute(update(Answer).where(Answer.phrase_id > 40).values(guideline_version=2))
        session.get_one(Study, study.id).changed(Change.PHRASES_REWORKED)
    lead = sign_in("ward-lead")

    def chart(version):
        return soup(lead.get(f"/studies/ward/agreement?version={version}")).select_one("#trend")

    points = [len(chart(v).select(".wr-marker, #gaps p")) for v in ("", 1, 2)]
    legend = topics = 3
    assert points == [160 // 30 * topics + legend, 0, 120 // 30 * topics + legend]
    assert "cover 40" in chart(1).text
    assert lead.get("/studies/ward/agreement?version=3").status_code == 404


@pytest.mark.parametrize(
    ("half", "whole", "verdict"),
    [(0.9204, 0.9396, "go_on"), (0.9196, 0.9404, "go_on"), (0.9206, 0.9404, "can_stop")],
)
def test_whether_the_ranker_improves_follows_from_the_decimals_shown(half, whole, verdict):
    curve = [CurvePoint(n, half if n < 8 else whole) for n in range(1, 9)]
    assert advise(500, 50, curve, 1.0, 0.7, 0.7).verdict == verdict


@pytest.mark.parametrize("phrases", [150, 500])
@pytest.mark.parametrize("stability", [0.5, 1.0])
@pytest.mark.parametrize("gain", [0, 0.1])
def test_only_the_advice_to_stop_says_that_answers_hardly_help(phrases, stability, gain):
    curve = [CurvePoint(n, 0.7 + gain * (n == 8)) for n in range(1, 9)]
    advice = advise(phrases, 50, curve, stability, 0.7, 0.7)
    discourages = "hardly" in advice.text or "little or nothing" in advice.text
    assert discourages == (advice.verdict == "can_stop")


@pytest.mark.parametrize(
    ("model", "nurses", "words"),
    [
        (0.646, 0.754, "about as well as the nurses agree with each other (κ 0.65 against 0.75)"),
        (0.644, 0.746, "less well than the nurses agree with each other (κ 0.64 against 0.75)"),
        (0.854, 0.746, "about as well as the nurses agree with each other (κ 0.85 against 0.75)"),
    ],
)
def test_the_advice_compares_the_kappas_that_it_prints(model, nurses, words):
    assert words in advise(500, 50, [CurvePoint(1, 0.8)] * 8, 1.0, model, nurses).text


def test_kappa_is_put_in_words_as_it_is_rounded_and_not_from_a_few_ticks():
    words = [Coefficient(30, value).strength for value in (0.796, 0.794, 0.596, 0.396, -0.2)]
    assert words == ["very_well", "well", "well", "moderately", "poorly"]
    lone = fleiss_kappa(np.array([3] + [0] * 99), 3)
    assert (lone.value, lone.strength) == (1, None)
    assert "anyone ticked: 1" in lone.caution
    assert "anyone ticked: 2" in cohen_kappa(np.array([[98, 1], [1, 0]])).caution
    assert "left unticked: 3" in cohen_kappa(np.array([[1, 1], [1, 97]])).caution
    assert cohen_kappa(np.array([[95, 1], [1, 3]])).caution is None


@pytest.mark.parametrize("least", range(4))
def test_the_top_phrases_are_all_that_are_highlighted_with_that_rank(database, sign_in, least):
    labelled_study(database)
    text = invented_notes(1, 300)["patient-0"]
    page = post(sign_in("ward-lead"), "paste", text=text, topic="pain", least=least)
    marked = [int(sup.text) for sup in soup(page).select(".wr-marked sup")]
    ranks = marked + [0] * (300 - len(marked))
    listed = [int(row.split()[-1]) for row in rows(page, "top")]
    assert listed == sorted((rank for rank in ranks if rank >= least), reverse=True)
    assert listed


def test_the_pages_the_command_and_the_api_give_the_same_cautions(app, database, sign_in, wardrank):
    labelled_study(database)
    with database.write() as session:
        session.get_one(Member, 1).simulated = True
    lead = sign_in("ward-lead")
    cautions = json.loads(wardrank("agreement", "ward", "--json").stdout)["cautions"]
    assert "simulated" in cautions[0]
    assert cautions[1].startswith("ward-c ticks Pain much more often than the others: on 40.0%")
    token = {"Authorization": f"Bearer {secret_in(post(lead, 'tokens', name='script'))}"}
    api = app.test_client()
    assert api.get("/api/v1/agreement?real_ids=true", headers=token).json["cautions"] == cautions
    assert "ward-c" not in api.get("/api/v1/agreement", headers=token).text
    for text in (
        soup(lead.get("/studies/ward/agreement")).text,
        wardrank("agreement", "ward").stdout,
    ):
        assert all(caution in text for caution in cautions)


def test_a_download_has_the_rows_and_sides_of_its_page_which_has_the_key(database, sign_in):
    labelled_study(database)
    lead = sign_in("ward-lead")
    page = soup(lead.get("/studies/ward/agreement"))
    name_of = {row.td.text: row.th.text for row in page.select("#pseudonyms tr")}
    _, *lines = csv.reader(lead.get("/studies/ward/results/who-ticked.csv").text.splitlines())
    downloaded = [[f"{name_of[a]} – {name_of[b]}", *counts] for _, a, b, *counts, _ in lines]
    shown = [[td.text for td in row.select("td")[:5]] for row in page.select("#counts tbody tr")]
    assert len(shown) == 9
    assert shown == downloaded


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("snapshots/v9/card", "withdrawn"),
        ("snapshots/v9/download", "withdrawn"),
        ("import/99", "discarded"),
        ("patients/999", "removed"),
    ],
)
def test_a_page_of_what_has_gone_says_why_and_leads_back(database, sign_in, path, cause):
    with database.write() as session:
        make_study(session)
    reply = sign_in("ward-lead").get(f"/studies/ward/{path}")
    assert (reply.status_code, soup(reply).h1.text) == (404, "Not here any more")
    assert cause in soup(reply).select_one("#wr-cause").text
    assert soup(reply).select_one("main a[href='/studies/ward/']")


@pytest.mark.parametrize("query", ["", "?phrases=all", "?version=1"])
def test_a_row_of_who_ticked_leads_to_just_its_disagreements(database, sign_in, query):
    with database.write() as session:
        study = make_study(session)
        a, b, c = (member(session, study, name) for name in "abc")
        for offer in answer_next(session, a, 16, ticks=["pain"])[::2]:
            offer.phrase.chosen = "uncertainty"
        answer_next(session, b, 16, ticks=[])
        answer_next(session, c, 12, ticks=["pain"])
    lead = sign_in("ward-lead")
    found = soup(lead.get(f"/studies/ward/agreement{query}")).select("#counts tbody tr")
    row = next(r for r in found if r.th.text == "Pain" and "ward-c" not in r.a.text)
    differ = sum(int(cell.text) for cell in row.select("td")[2:4])
    listed = soup(lead.get(row.a["href"])).main.text
    counts = re.findall(r"(?:opened yet|answer): (\d+)", listed)
    assert list(map(int, counts)) == [differ * 3 // 4, differ // 4]
    assert differ == (16 if "all" in query else 8)

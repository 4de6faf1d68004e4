"""The panel, the plan, the hours and a late topic, as a lead and a modeller meet them."""

import pytest
from sqlalchemy import select

from annotation.db.tables import Release, Study
from annotation.exports.snapshots.bundle import make_bundle
from annotation.labelling.answers import save_answer
from annotation.labelling.queue import open_offers
from annotation.training.ranker import retrain
from tests.making import by_subject, invented_notes, make_study, member
from tests.server.leading import Form, form_on, labelled_study, rows, said, soup

PAGES = ("", "agreement", "ranker", "disagreements", "skipped", "settings", "export")


def settings_of(database, name):
    with database.read() as session:
        return session.execute(select(Study.panel, Study.plan).filter_by(name=name)).one_or_none()


def words(page):
    return " ".join(soup(page).select_one("main").get_text(" ").split())


def test_a_lead_chooses_them_for_a_new_study_and_so_does_the_command(database, sign_in, wardrank):
    with database.write() as session:
        make_study(session)
    lead = sign_in("ward-lead")

    def create(**typed):
        return form_on(lead, "/new-study", "main form").send(**typed)

    for typed in ({"panel": "0"}, {"panel": "10"}, {"panel": "two"}, {"plan": "cheap"}):
        assert create(name="bad", **typed).status_code == 422
    create(name="plain")
    create(name="quick", panel="2", plan="ranker")
    wardrank("study", "create", "typed", "--language", "fi", "--panel", 5, "--plan", "ranker")
    wardrank("study", "create", "bad", "--language", "fi", "--panel", 10, fails=True)
    assert "is 4, and the plan is ranker" in wardrank("study", "set", "typed", "--panel", 4).output
    assert [settings_of(database, name) for name in ("bad", "plain", "quick", "typed")] == [
        None,
        (3, "corpus"),
        (2, "ranker"),
        (4, "ranker"),
    ]


def test_she_is_asked_before_a_larger_panel_takes_ranks_away(database, sign_in):
    labelled_study(database)
    lead = sign_in("ward-lead")
    old, form = (form_on(lead, "settings", "#panel") for _ in range(2))
    assert "have 3 answers already" in said(form.send(panel="2"))
    asked = form.send(panel="4")
    assert "until 4 nurses have answered them: 80" in said(asked)
    assert settings_of(database, "ward") == (3, "corpus")
    Form(lead, asked, "main form").send()
    assert old.send(plan="ranker").status_code == 409
    assert settings_of(database, "ward") == (4, "corpus")
    assert rows(lead.get("/studies/ward/progress"), "ranks")[0] == "Breathing 0 0 0 0 0"
    assert all(lead.get(f"/studies/ward/{page}").status_code == 200 for page in PAGES)


@pytest.mark.parametrize(("panel", "plan"), [(1, "corpus"), (2, "ranker"), (4, "corpus")])
def test_pages_and_card_follow_the_panel_the_plan_and_a_late_topic(database, sign_in, panel, plan):
    names = "abcd"[:panel]
    with database.write() as session:
        notes = invented_notes(4, 10)
        study = make_study(session, notes=notes, nurses=names, panel=panel, plan=plan)
        for name in names:
            for offer in open_offers(session, member(session, study, name), 99):
                save_answer(session, offer, by_subject(offer.phrase.text), seconds=36)
    retrain(database, study.id)
    lead = sign_in("ward-lead")
    form_on(lead, "topics", "form[action$=topics]").send(new_topic="Ours")
    for _ in ("before the ranker has caught up", "and after"):
        texts = [words(lead.get(f"/studies/ward/{page}")) for page in PAGES]
        retrain(database, study.id)
    assert not [text for text in texts if "three nurses" in text]
    assert ("panel of 1" in texts[1]) == (panel == 1)
    assert "Import more notes" in texts[0]
    assert "Keep labelling" not in texts[2]

    progress, complete = lead.get("/studies/ward/progress"), 40 if plan == "corpus" else 10
    answers, between = complete * (panel - 1) + 40, "0 " * (panel - 1)
    spent = "1.6 h" if panel == 4 else f"{answers * 36 // 60} min"
    assert rows(progress, "ranks")[2:] == [
        f"Pain {complete * 4 // 5} {between}{complete // 5}",
        f"Ours 0 {between}0",
    ]
    assert panel == 1 or "Under way 0 wait" in " ".join(soup(progress).get_text(" ").split())
    assert rows(progress, "hours")[1].startswith(f"Spent {spent} ")
    pain, ours = rows(progress, "frequency")[2:]
    assert pain.startswith("Pain 40 20.0% (")
    assert ours == "Ours 0 undefined No random phrase has an answer about it."

    card = make_bundle(
        database, Release(study_id=study.id, name="v1", notes_checked=4, description="")
    ).card
    for line in (
        f"| Time spent answering | {spent}, on {answers} timed answers |",
        f"Rank {panel} |\n|{'---|' * (panel + 2)}\n",
        f"| ours | {answers} |",
        "| pain | 40 | 20.0% (",
        f"| train | random | 30 | {plan} |",
        "We labelled 40 phrases",
        f"rank for a topic (0 to {panel})",
    ):
        assert line in card

import pytest

from annotation.db.tables import Study
from annotation.labelling.testset import has_drawn, still_to_test
from annotation.study.settings import find_study
from annotation.training.draw_sizes import size_test_phrases
from annotation.training.ranker import retrain
from tests.making import add_topic, answer_next, make_study, member, rare_notes
from tests.server.leading import form_on, post, rows, said, soup

ADOPT = "#plan form"


@pytest.fixture
def lead(database, sign_in):
    with database.write() as session:
        make_study(session, notes=rare_notes(4, 41, share=0.1), topics=["pain"], draw="automatic")
    return sign_in("ward-lead")


def test_the_hours_count_training_and_missing_phrases_against_the_plan(database, lead):
    adopted = form_on(lead, "plan?seconds=4&share-pain=2", ADOPT).send()
    assert said(adopted) == "The test size is 300, the panel 3, and the draw enriched."
    assert "3,600 answers: about 4.0 h" in soup(adopted).select_one("#protocol").text
    assert "they have 41" in soup(adopted).select_one("#plan .wr-notice").text
    planned, _, left = rows(lead.get("/studies/ward/progress"), "hours")
    assert "about 4.0 h Complete test phrases: 0 of 300. The draw is enriched." in planned
    assert "about 4.0 h Answers that it lacks: 900." in left
    assert "about 4.0 h" in soup(lead.get("/studies/ward/")).select_one("#standing").text
    for _ in range(2):
        size_test_phrases(database, 1)
        with database.write() as session:
            for name in "abc":
                answer_next(session, member(session, find_study(session, "ward"), name), 999)
    progress = lead.get("/studies/ward/progress")
    assert "41 of 300" in rows(progress, "hours")[0]
    assert "Answers that it lacks: 777." in rows(progress, "hours")[2]
    assert "Missing: 259." in progress.text

    raised = post(lead, "plan", draw="uniform", margin=0.25, **{"share-pain": 50})
    assert said(raised) == "The test size is 300, the panel 3, and the draw enriched."
    with database.write() as session:
        add_topic(session, find_study(session, "ward"), "Tumbles")
        assert still_to_test(session, find_study(session, "ward")).answers == 41 * 3


def test_a_topic_that_the_ranker_has_yet_to_learn_stops_neither_plan_nor_draw(database, lead):
    with database.write() as session:
        answer_next(session, member(session, find_study(session, "ward"), "a"), 2)
    retrain(database, 1)
    with database.write() as session:
        add_topic(session, study := find_study(session, "ward"), "Tumbles")
        study.draw, study.sizing_due = "enriched", True
    for path in ("plan", "ranker", "ranker/breakdown", "ranker/mistakes"):
        assert lead.get(f"/studies/ward/{path}").status_code == 200
    size_test_phrases(database, 1)
    with database.read() as session:
        assert session.get(Study, 1).sized_revision


@pytest.mark.parametrize(
    "typed",
    ["share-pain=0", "share-pain=nan", "seconds=x", "panel=inf", "margin=3", "test=0", "test=1e99"],
)
def test_a_wrong_field_is_named_and_nothing_is_adopted(database, lead, typed):
    page = soup(lead.get(f"/studies/ward/plan?{typed}"))
    assert page.select_one(".wr-mistake").text == said(
        post(lead, "plan", **dict([typed.split("=")]))
    )
    assert not page.select(ADOPT)
    with database.read() as session:
        assert session.get(Study, 1).planned_seconds is None


def test_a_plan_from_an_old_tab_does_not_undo_a_newer_one_unseen(lead):
    old = form_on(lead, "plan?test=50", ADOPT)
    form_on(lead, "plan?test=400", ADOPT).send()
    assert "Nothing was done" in said(old.send())


@pytest.mark.parametrize("notes", [{}, rare_notes(4, 41)], ids=["no notes", "notes"])
def test_a_topic_with_no_words_can_be_planned_and_drawn(database, sign_in, notes):
    with database.write() as session:
        make_study(session, notes=notes, topics=["ours"], draw="automatic")
    lead = sign_in("ward-lead")
    assert "give your own guess" in lead.get("/studies/ward/plan").text
    assert "test size is 20" in said(form_on(lead, "plan?test=20", ADOPT).send())
    for _ in range(2):
        size_test_phrases(database, 1)
        with database.write() as session:
            answer_next(session, member(session, find_study(session, "ward"), "a"), 4, [])
    with database.read() as session:
        assert has_drawn(session, find_study(session, "ward")) == bool(notes)

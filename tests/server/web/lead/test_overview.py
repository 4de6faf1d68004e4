"""The overview names the next thing to do, and gives each topic one verdict."""

import pytest

from annotation.db.tables import Study
from annotation.study.settings import find_study
from annotation.training.runs import latest_run
from tests.checking import check_next, draw
from tests.making import add_notes, add_topic, invented_notes, make_study, member
from tests.server.leading import form_on, labelled_study, rows, soup


def steps(lead):
    links = soup(lead.get("/studies/ward/")).select("#next a")
    assert all(lead.get(link["href"]).status_code == 200 for link in links)
    return [link.text for link in links]


def advise(session, verdict):
    run, advice = latest_run(session, 1), {"advice": {"verdict": verdict, "text": ""}}
    run.report = {key: topic | advice for key, topic in run.report.items()}


def test_the_next_step_follows_the_study_from_its_start(database, sign_in):
    with database.write() as session:
        make_study(session, notes={}, nurses="a", panel=2)
    lead = sign_in("ward-lead")
    first = ["Import the notes", "Read the guideline", "Make a test plan"]
    assert steps(lead) == first
    with database.write() as session:
        study = find_study(session, "ward")
        add_notes(session, study, invented_notes(4, 20))
        add_topic(session, study, "Mouth")
    assert steps(lead)[:2] == ["Tell the nurses what counts", "Give the topics a few words"]
    form_on(lead, "settings", "form[action$=closed]").send()
    assert not {"Make a test plan", "Invite nurses", "Let the nurses label"} & set(steps(lead))


def test_labelling_is_asked_for_until_every_topic_can_stop_and_the_test_is_full(database, sign_in):
    labelled_study(database)
    lead = sign_in("ward-lead")
    assert steps(lead)[:2] == ["Import more notes", "Talk the disagreements over"]
    with database.write() as session:
        advise(session, "can_stop")
    overview = lead.get("/studies/ward/")
    assert "too few phrases to fill the test set. Missing: 280." in overview.text
    with database.write() as session:
        session.get_one(Study, 1).test_size = 20
    assert steps(lead)[-1] == "Release a snapshot"
    assert "Import more notes" not in steps(lead)


@pytest.mark.parametrize(
    ("advice", "test_size", "state", "verdict", "hours", "labels"),
    [
        ("go_on", 20, "open", "Needs notes", "The test is done, but not the training.", True),
        ("go_on", 300, "closed", "Stopped early", "The study is closed.", False),
        ("can_stop", 300, "open", "After the test", "At a guess of 6 seconds an answer.", True),
        ("can_stop", 300, "closed", "Can stop", "The study is closed.", False),
        ("can_stop", 20, "open", "Can stop", "none", False),
    ],
)
def test_the_verdict_the_hours_and_the_next_step_say_the_same(
    database, sign_in, advice, test_size, state, verdict, hours, labels
):
    labelled_study(database)
    with database.write() as session:
        advise(session, advice)
        study = session.get_one(Study, 1)
        study.test_size, study.state = test_size, state
    lead = sign_in("ward-lead")
    overview = lead.get("/studies/ward/")
    assert rows(overview, "topics")[0] == f"Breathing Very well {verdict}"
    assert verdict in rows(lead.get("/studies/ward/ranker"), "advice")[0]
    assert hours in soup(overview).select("#standing dd")[-1].text
    assert ("Import more notes" in steps(lead)) == labels


def test_drawn_notes_are_work_that_is_left_until_they_are_checked(database, sign_in):
    labelled_study(database)
    with database.write() as session:
        advise(session, "can_stop")
        session.get_one(Study, 1).test_size = 20
    lead = sign_in("ward-lead")
    assert steps(lead)[0] == "Have nurses check a sample"
    with database.write() as session:
        draw(session, find_study(session, "ward"), 3)
    overview = lead.get("/studies/ward/")
    assert rows(overview, "topics")[0].endswith("After the checks")
    assert "min" in soup(overview).select("#standing dd")[-1].text
    assert steps(lead) == ["Let the nurses check the drawn notes", "Release a snapshot"]
    with database.write() as session:
        for name in "abc":
            check_next(session, member(session, find_study(session, "ward"), name), 9)
    assert rows(lead.get("/studies/ward/"), "topics")[0].endswith("Can stop")
    assert steps(lead) == ["Read the findings", "Release a snapshot"]

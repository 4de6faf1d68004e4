"""The overview names the next thing to do, and gives each topic one verdict."""

from annotation.db.tables import Study
from annotation.study.settings import find_study
from annotation.training.runs import latest_run
from tests.making import add_notes, add_topic, invented_notes, make_study
from tests.server.leading import form_on, labelled_study, rows, soup


def steps(lead):
    links = soup(lead.get("/studies/ward/")).select("#next a")
    assert all(lead.get(link["href"]).status_code == 200 for link in links)
    return [link.text for link in links]


def test_the_next_step_follows_the_study_from_its_start(database, sign_in):
    with database.write() as session:
        make_study(session, notes={}, nurses="a", panel=2)
    lead = sign_in("ward-lead")
    first = ["Import the notes", "Read the guideline", "Make a test plan", "Invite nurses"]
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
        run, advice = latest_run(session, 1), {"advice": {"verdict": "can_stop", "text": ""}}
        run.report = {key: topic | advice for key, topic in run.report.items()}
    overview = lead.get("/studies/ward/")
    assert rows(overview, "topics")[0] == "Breathing Very well Can stop"
    assert "too few phrases to fill the test set. Missing: 280." in overview.text
    with database.write() as session:
        session.get_one(Study, 1).test_size = 20
    assert steps(lead)[-1] == "Release a snapshot"
    assert "Import more notes" not in steps(lead)

"""Choosing what a topic counts, and where that choice reaches."""

import shlex
import zipfile

import pandas as pd
import pytest

import wardrank as api
from annotation.db.tables import Study
from annotation.exports.clone import create_like
from annotation.labelling.answers import current_answer, save_answer
from annotation.labelling.queue import open_offers
from annotation.privacy.hiding import doubting_of
from annotation.study.library import read_library
from annotation.study.settings import find_study
from annotation.training.highlights import highlighter, score_texts
from annotation.training.ranker import retrain
from tests.making import answer_next, make_study, member
from tests.server.leading import form_on, released, said, soup

NOTES = {
    f"patient-{p}": f"Sharp pain in leg {p}\nNo cough, rash, pain or itch {p}\nSlept well {p}\n"
    f"Dull pain at night {p}\nDenies pain today {p}\nThe pulse is fast {p}"
    for p in range(12)
}
GUIDELINE = "[action$=guideline]"


def has_pain(text):
    return ["pain"] if text.startswith(("Sharp", "Dull")) else []


def pain_ranks(database, *texts):
    with database.read() as session:
        study = find_study(session, "ward")
        scored = score_texts(highlighter(session, study), texts, doubting_of(session, study))
    return [max(phrase.ranks["pain"] for phrase in text.phrases) >= 2 for text in scored]


@pytest.fixture
def lead(database, sign_in):
    with database.write() as session:
        make_study(session, notes=NOTES, panel=1, topics=["circulation", "pain"])
    return sign_in("ward-lead")


def test_the_choice_reaches_the_highlights_at_once_and_the_library_wording_follows(database, lead):
    library = read_library("en")
    assert pain_ranks(database, "Bad pain", "No pain") == [True, True]
    page = form_on(lead, "guideline", GUIDELINE).send(**{"pain-counts": "present"})
    assert "Version 2" in said(page)
    assert pain_ranks(database, "Bad pain", "No pain") == [True, False]
    with database.write() as session:
        study = find_study(session, "ward")
        assert study.guideline == library.present_guideline
        assert "absent" not in study.topics[1].description
        assert create_like(session, study, "copy").present_keys == ("pain",)

    form_on(lead, "guideline", GUIDELINE).send(text="Ours", **{"pain-counts": "mentions"})
    with database.read() as session:
        study = find_study(session, "ward")
        assert (study.guideline, study.present_keys) == ("Ours", ())
        assert study.topics[1].description == library.topics["pain"].description


def test_it_is_settled_by_the_first_answer_but_a_new_topic_may_differ(database, lead):
    old_tab = form_on(lead, "guideline", GUIDELINE)
    with database.write() as session:
        answer_next(session, member(session, find_study(session, "ward"), "a"))
    assert "cannot be changed" in said(old_tab.send(**{"pain-counts": "present"}))
    form_on(lead, "topics", "[action$=topics]").send(library="falls", counts="present")
    selects = soup(lead.get("/studies/ward/guideline")).select(f"{GUIDELINE} select")
    assert [(s["name"], s.select_one("[selected]")["value"]) for s in selects] == [
        ("falls-counts", "present")
    ]
    form_on(lead, "guideline", GUIDELINE).send(text="Ours")
    with database.read() as session:
        assert find_study(session, "ward").present_keys == ("falls",)


def test_an_answer_from_a_screen_with_the_old_meaning_is_none_about_that_topic(database, lead):
    with database.write() as session:
        offer = open_offers(session, member(session, find_study(session, "ward"), "a"))[0]
    form_on(lead, "guideline", GUIDELINE).send(**{"pain-counts": "present"})
    with database.write() as session:
        offer = session.get_one(type(offer), offer.id)
        save_answer(session, offer, ["pain", "circulation"], guideline_version=1)
        answer = current_answer(session, offer)
        assert (answer.ticks, answer.asked) == (["circulation"], ["circulation"])


def test_a_new_study_takes_it_from_the_form_or_the_command(database, lead, wardrank):
    form_on(lead, "/new-study", "form.wr-fields").send(name="paged", counts="present")
    create = ("study", "create", "typed", "--language", "fi", "--present")
    assert "no topic 'falls'" in wardrank(*create, "falls", fails=True).stderr
    wardrank(*create, "Pain")
    with database.read() as session:
        assert len(find_study(session, "paged").present_keys) == 3
        study = find_study(session, "typed")
        assert study.present_keys == ("pain",)
        assert "kivuton" not in study.topics[2].examples


def test_it_goes_with_the_ranker_the_snapshot_and_the_labels(
    database, lead, wardrank, tmp_path, monkeypatch
):
    form_on(lead, "guideline", GUIDELINE).send(**{"pain-counts": "present"})
    with database.write() as session:
        answer_next(session, member(session, session.get_one(Study, 1), "a"), 200, has_pain)
    retrain(database, 1)
    assert pain_ranks(database, "Sharp pain", "No fever, sharp pain or rash") == [True, False]

    snapshot = api.open_snapshot(path := released(database, tmp_path))
    assert snapshot.ranker.present == ("pain",)
    assert "count only what is present" in snapshot.card
    assert set(snapshot.labels["present_only"]) == {"pain"}
    assert api.train_ranker(snapshot.labels, "en").present == ("pain",)
    with zipfile.ZipFile(path) as archive:
        lines = archive.read("v1/README.md").decode().splitlines()
    monkeypatch.chdir(tmp_path)
    command = next(shlex.split(line) for line in lines if line.startswith("wardrank rank evaluate"))
    assert "Only what is present counts for pain" in wardrank(*command[1:]).stdout

    notes = pd.DataFrame({"patient_id": ["a"], "note_id": ["n"], "text": ["Sharp pain. No pain."]})
    ranked = snapshot.ranker.rank_notes(notes, workers=1)
    assert (list(ranked["denied"]), list(ranked["pain_rank"] >= 2)) == ([0, 1], [True, False])

    topics = ("--language", "en", "--topic", "circulation", "--topic", "pain", "--panel", "1")
    wardrank("study", "create", "mentions", *topics)
    wardrank("study", "create", "alike", *topics, "--present", "pain")
    for name in ("labels.csv", "labels.json"):
        wardrank("export", "ward", "--table", "labels", "-o", name)
        assert (
            "cannot be mixed" in wardrank("import", "labels", "mentions", name, fails=True).stderr
        )
        wardrank("import", "labels", "alike", name)

"""A topic that was added late is never shown as if the nurses had taught it."""

import zipfile

import pytest

from annotation.db.tables import Study
from annotation.training.ranker import retrain
from tests.making import add_topic
from tests.server.leading import form_on, labelled_study, post, released, rows, secret_in, soup


@pytest.mark.parametrize(
    ("words", "basis", "said"),
    [("", "nothing", "no words and no answers for tumbles"), ("fell", "words", "its words alone")],
)
def test_the_pages_the_api_and_the_card_say_what_it_rests_on(
    app, database, sign_in, tmp_path, words, basis, said
):
    study = labelled_study(database)
    with database.write() as session:
        add_topic(session, session.get_one(Study, study.id), "Tumbles")
    lead = sign_in("ward-lead")
    if words:
        form_on(lead, "words/tumbles", "#words").send(words=words)
    retrain(database, study.id)

    token = {"Authorization": f"Bearer {secret_in(post(lead, 'tokens', name='script'))}"}
    reply = app.test_client().post("/api/v1/score", json={"text": "She fell"}, headers=token).json
    [phrase] = reply["phrases"]
    assert (reply["basis"]["tumbles"], reply["basis"]["pain"]) == (basis, "answers")
    assert (
        (phrase["scores"]["tumbles"] is None) == (phrase["ranks"]["tumbles"] is None) == (not words)
    )
    page = post(lead, "paste", text="She fell", topic="tumbles", least=0)
    assert soup(page).select("#footing")
    assert bool(rows(page, "top")) == bool(words)
    for tab in ("phrases", "notes"):
        assert soup(lead.get(f"/studies/ward/patients/1/{tab}?topic=tumbles")).select("#footing")
    summary = soup(lead.get("/studies/ward/patients/1")).select_one("#topic-tumbles").text
    assert ("None of its words" if words else "Not known until") in summary
    assert said in soup(lead.get("/studies/ward/ranker")).text
    with zipfile.ZipFile(released(database, tmp_path)) as snapshot:
        for name in ("README.md", "results/tau.csv"):
            assert said in snapshot.read(f"v1/{name}").decode()

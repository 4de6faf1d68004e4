"""Searching the notes, and sending phrases to the nurses."""

import pytest
from sqlalchemy import select

from annotation.db.actions import Action
from annotation.db.tables import (
    Event,
    Import,
    KeptCell,
    Note,
    Patient,
    Phrase,
    SentPhrase,
    Study,
)
from annotation.labelling.answer_matrix import read_matrix
from annotation.labelling.queue import open_offers
from annotation.removal.forget import forget_patient
from annotation.removal.redact import redact_words
from annotation.training.ranker import retrain
from annotation.training.runs import latest_run
from learners.ranking import load_ranker
from tests.making import (
    NURSES,
    add_topic,
    answer_next,
    by_subject,
    invented_notes,
    make_study,
    member,
)
from tests.server.leading import Form, form_on, post, rows, said, soup

FALLS = "Mobility:\nShe fell by the bed {}\nNo more falls after it {}"


@pytest.fixture
def study(database):
    notes = {
        p: f"{text}\n{FALLS.format(p[-1], p[-1])}" for p, text in invented_notes(4, 30).items()
    }
    with database.write() as session:
        return make_study(session, notes=notes)


@pytest.fixture
def lead(study, sign_in):
    return sign_in("ward-lead")


def search(lead, words):
    return form_on(lead, "search", "[role=search]").send(words=words)


def marked(page):
    return [mark.text for mark in soup(page).select(".wr-hit mark")]


def patient_on(database, side):
    with database.read() as session:
        return session.scalar(select(Patient).filter_by(split=side).order_by(Patient.id))


def handed_out(database, study, count):
    with database.write() as session:
        offers = answer_next(session, member(session, study, "a"), count)
        return [offer.phrase for offer in offers]


def test_denied_hits_are_marked_and_can_be_left_out_also_of_what_is_sent(lead):
    hits = soup(search(lead, "fall")).select(".wr-hit p")
    assert [bool(hit.select(".wr-tag")) for hit in hits] == [False, True] * 4
    page = form_on(lead, "search", "[role=search]").send(words="fall", present="1")
    assert marked(page) == ["fell"] * 4
    assert "Hits: 4" in page.text
    sent = Form(lead, page, "#send-first").send(count="50")
    assert marked(sent) == ["fell"] * 4
    assert marked(search(lead, "fall")) == ["fell", "falls"] * 4
    waiting = soup(search(lead, "fall")).select(".wr-hit:-soup-contains('waiting') mark")
    assert [mark.text for mark in waiting] == ["fell"] * 3


def test_a_search_counts_and_pages_every_form_in_reading_order(lead):
    page = search(lead, "fall")
    assert marked(page) == ["fell", "falls"] * 4
    assert "Hits: 8" in page.text
    assert "In test patients' notes: 2" in page.text

    page, phrases = search(lead, "note"), []
    while True:
        phrases += [phrase.text for phrase in soup(page).select(".wr-hit b")]
        if not (more := soup(page).select_one("#hits a:-soup-contains('→')")):
            break
        page = lead.get(page.request.path + more["href"])
    assert phrases == "\n".join(invented_notes(4, 30).values()).splitlines()


def test_the_words_stay_out_of_the_address_and_the_trail_and_a_reload_works(
    lead, sign_in, database
):
    page = search(lead, "fell")
    assert "fell" not in page.request.full_path
    assert marked(lead.get(page.request.full_path)) == marked(page) != []
    assert "earlier sign-in" in sign_in("ward-lead").get(page.request.full_path).text
    with database.read() as session:
        details = session.scalars(
            select(Event.detail).filter_by(action=Action.SEARCHED_THE_NOTES)
        ).all()
    assert len(details) == 2
    assert not any("fell" in detail or "patient-0," in detail for detail in details)


def test_a_search_follows_masking_forgetting_and_hidden_imports(lead, database, study):
    with database.write() as session:
        study = session.get_one(Study, study.id)
        first, second, *_ = session.scalars(select(Note).order_by(Note.id))
        redact_words(session, study, first, "fell", "lead")
        forget_patient(session, study, session.get_one(Patient, second.patient_id), "lead")
    assert marked(search(lead, "fall")) == ["falls"] + ["fell", "falls"] * 2
    with database.write() as session:
        session.scalar(select(Import)).state = "writing"
    assert "No hits" in search(lead, "fall").text


def test_hits_go_next_in_reading_order_outlive_the_rankers_queue_and_count_in_no_figure(
    lead, database, study
):
    page = Form(lead, search(lead, "fall, mobility"), "#send-first").send(count="50")
    assert said(page).startswith("Phrases sent: 6. Left out: 3 of the test patients")
    assert "3 in a heading" in said(page)
    retrain(database, study.id)

    phrases = handed_out(database, study, 10)
    assert [phrase.chosen for phrase in phrases] == [
        *("lead", "lead", "lead", "random") * 2,
        *("examples", "examples"),
    ]
    sent = [phrase for phrase in phrases if phrase.chosen == "lead"]
    assert {phrase.split for phrase in sent} == {"train"}
    assert [phrase.text[:8] for phrase in sent] == ["She fell", "No more "] * 3
    assert sent == sorted(sent, key=lambda phrase: (phrase.note_id, phrase.start))
    with database.write() as session:
        for name in NURSES[1:]:
            answer_next(session, member(session, study, name), 10)
        headline = read_matrix(session, session.get_one(Study, study.id))
        counted = set(headline.covering(all_phrases=False).phrases)
    assert counted == {phrase.id for phrase in phrases if phrase.split == "test"}


def test_ticked_hits_are_sent_once_also_from_an_old_page(lead):
    page, old = search(lead, "fell"), search(lead, "fell")
    first, second = [box["value"] for box in soup(page).select("[name=phrase]")][:2]
    assert said(Form(lead, page, "#hits").send()) == "Tick the phrases to send."
    assert said(Form(lead, page, "#hits").send(phrase=first)) == "Phrases sent: 1."
    again = Form(lead, old, "#hits").send(phrase=[first, second, "99999999999"])
    assert said(again) == "Phrases sent: 1. Left out: 1 waiting already; 1 no longer in the study."


def test_a_test_patient_cannot_be_sent(lead, database):
    patient = patient_on(database, "test")
    assert "cannot be sent" in lead.get(f"/studies/ward/patients/{patient.id}/notes").text
    refusal = said(post(lead, f"patients/{patient.id}/send"))
    assert refusal.startswith("Nothing was sent. Left out: 32 of the test patients")


def test_what_no_nurse_has_been_given_can_be_taken_back(lead, database, study):
    patient = patient_on(database, "train")
    page = form_on(lead, f"patients/{patient.id}/notes", "[action*='/notes/'][action$=send]").send()
    assert said(page) == "Phrases sent: 32."
    first = handed_out(database, study, 2)
    assert [p.text for p in first] == invented_notes(4, 2)[patient.key].splitlines()
    assert " 32 30 " in rows(lead.get("/studies/ward/sent"), "sendings")[0]

    page = form_on(lead, "sent", "[action$=take-back]").send()
    assert said(page) == "Phrases taken back: 30."
    assert "lead" not in {phrase.chosen for phrase in handed_out(database, study, 20)}


def test_a_sent_phrase_whose_patient_has_since_been_held_out_stays_in_the_pool(
    lead, database, study
):
    patient = patient_on(database, "train")
    post(lead, f"patients/{patient.id}/send")
    with database.write() as session:
        session.scalar(select(Note).filter_by(patient_id=patient.id)).split = "test"
    assert " 32 0" in rows(lead.get("/studies/ward/sent"), "sendings")[0]
    assert "lead" not in {phrase.chosen for phrase in handed_out(database, study, 3)}


def test_the_ranker_sends_a_topics_likeliest_phrases(lead, database, study):
    form_on(lead, "sent", "[action$=likeliest]").send(topic="pain", count="1")
    assert "is choosing" in lead.get("/studies/ward/sent").text
    retrain(database, study.id)
    with database.write() as session:
        [offer] = open_offers(session, member(session, study, "a"))
        assert ("pain" in offer.phrase.text, offer.phrase.chosen) == (True, "lead")
        assert session.scalars(select(Phrase.split).filter_by(chosen="lead")).all() == ["train"]


def test_a_request_that_is_taken_back_sends_nothing(lead, database, study):
    form_on(lead, "sent", "[action$=likeliest]").send(topic="pain")
    form_on(lead, "sent", "[action$=take-back]").send()
    retrain(database, study.id)
    assert "lead" not in {phrase.chosen for phrase in handed_out(database, study, 3)}


def test_a_kept_column_filters_the_search_and_what_is_sent_from_it(lead, database, study):
    with database.write() as session:
        first, *others = session.scalars(select(Note).filter_by(split="train"))
        for note, ward in [(first, "<b>5B"), *((note, "ICU") for note in others)]:
            session.add(KeptCell(study_id=study.id, note_id=note.id, name="ward", value=ward))
    page = form_on(lead, "search", "[role=search]").send(words="fall", value="<b>5B")
    assert marked(page) == ["fell", "falls"]
    assert soup(page).select_one("[name=value] [selected]").text == "<b>5B"
    assert "<b>5B" not in " ".join(page.request.args.values())
    Form(lead, page, "#send-first").send(count=50)
    with database.read() as session:
        assert len(session.scalars(select(SentPhrase)).all()) == 2


@pytest.mark.parametrize("panel", [1, 2, 9])
def test_a_late_topic_gets_offers_and_its_likeliest_phrases_under_the_ranker_plan(
    database, sign_in, panel
):
    def label(count):
        with database.write() as session:
            nurses = [member(session, study, name) for name in names] * count
            return [o.phrase for nurse in nurses for o in answer_next(session, nurse, 1, ticks)]

    def ticks(text):
        return ["tumbles"] if late and ("fell" in text or "falls" in text) else by_subject(text)

    names, late = "abcdefghi"[:panel], False
    notes = {
        p: f"{text}\n{FALLS.format(p[-1], p[-1])}" for p, text in invented_notes(12, 10).items()
    }
    with database.write() as session:
        study = make_study(session, notes=notes, nurses=names, panel=panel, plan="ranker")
    lead = sign_in("ward-lead")
    label(max(16 // panel, 4))
    with database.write() as session:
        add_topic(session, session.get_one(Study, study.id), "Tumbles")
    late = True
    form_on(lead, "words/tumbles", "#words").send(words="fell")
    assert soup(lead.get("/studies/ward/words/tumbles?read=1")).select("#wr-offers b")
    form_on(lead, "sent", "[action$=likeliest]").send(topic="tumbles", count="1")
    retrain(database, study.id)
    Form(lead, search(lead, "no more"), "#send-first").send(count="2")
    sent = [phrase for phrase in label(12) if phrase.chosen == "lead"]
    assert [phrase.text.split()[:2] for phrase in sent] == [["She", "fell"], *[["No", "more"]] * 2]

    retrain(database, study.id)
    with database.read() as session:
        run, stored = latest_run(session, study.id), session.get_one(Study, study.id)
        matrix, model = read_matrix(session, stored), load_ranker(run.model)
    theirs = matrix.of([phrase.id for phrase in sent])
    assert (theirs.ticks[:, -1].tolist(), theirs.unbiased.any()) == ([True] * 3, False)
    tested = matrix.take(matrix.held_out & matrix.asked[:, -1]).complete(panel)
    assert run.quality["tumbles"]["n"] == len(tested.starts()) == run.quality["pain"]["n"]
    assert (model.topics[-1], model.vocabulary_alone) == ("tumbles", ())
    for address in soup(lead.get("/studies/ward", follow_redirects=True)).select(".wr-menu a"):
        assert lead.get(address["href"], follow_redirects=True).status_code == 200

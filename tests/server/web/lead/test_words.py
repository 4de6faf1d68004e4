"""Topics from the library, a topic's vocabulary, and the words that the notes offer."""

import pytest
from sqlalchemy import delete, select

from annotation.db.tables import Event, Guideline, Note, Patient, Study, Word
from annotation.exports.snapshots.release import request_release, work_on
from annotation.exports.snapshots.released import snapshots_of
from annotation.labelling.queue import open_offers
from annotation.labelling.studio.config import task_data
from annotation.removal.forget import forget_patient
from annotation.removal.job import run_pending_removals
from annotation.removal.names import list_names
from annotation.removal.redact import redact_words
from annotation.study.library import read_library
from annotation.study.settings import find_study
from annotation.study.vocabulary import ranker_words, vocabulary_of
from annotation.training.ranker import retrain
from tests.making import add_notes, answer_next, invented_notes, make_study, member
from tests.server.leading import Form, form_on, rows, said, soup

TEETH = "Teeth brushed\nRinsed with {0}\nTeeth checked\nGargled {0}\nTeeth clean\nGums are fine"
OWN_WORD = dict(
    zip(invented_notes(4, 0), ("zarquon", "belgoran", "vintrex", "quolmar"), strict=True)
)


@pytest.fixture
def study(database):
    notes = {p: f"{TEETH.format(OWN_WORD[p])}\n{t}" for p, t in invented_notes(4, 30).items()}
    with database.write() as session:
        return make_study(session, notes=notes, topics=["pain", "mouth"])


@pytest.fixture
def lead(study, sign_in):
    return sign_in("ward-lead")


def words_of(database, key, name="ward"):
    with database.read() as session:
        return next(vocabulary_of(t) for t in find_study(session, name).topics if t.key == key)


def type_words(lead, words, key="mouth"):
    return form_on(lead, f"words/{key}", "#words").send(words=words)


def offers(lead):
    page = lead.get("/studies/ward/words/mouth?read=1")
    forms = (Form(lead, page, form) for form in soup(page).select("#wr-offers form"))
    return {form.fields["word"]: form for form in forms}


def words_on(database, side):
    with database.read() as session:
        return [OWN_WORD[key] for key in session.scalars(select(Patient.key).filter_by(split=side))]


def test_ticked_library_topics_come_in_the_studys_language_before_her_own(lead, database):
    form = form_on(lead, "/new-study", "main form")
    page = form.send(name="uusi", language="fi", library=["skin", "sleep"], new_topic="Suu")
    library = read_library("fi").topics
    with database.read() as session:
        labels = [topic.label for topic in find_study(session, "uusi").topics]
    assert labels == [library["skin"].label, library["sleep"].label, "Suu"]
    assert words_of(database, "sleep", "uusi") == list(library["sleep"].vocabulary)
    assert "No description yet: Suu." in page.text
    assert "No words yet: Suu." in page.text

    form_on(lead, "topics", "[action$=topics]").send(library="mood")
    assert words_of(database, "mood") == list(read_library("en").topics["mood"].vocabulary)


def test_the_checklist_keeps_a_topic_until_it_has_a_description_and_words(lead):
    type_words(lead, "teeth")
    assert "No description yet: Mouth." in lead.get("/studies/ward/").text
    form_on(lead, "guideline", "main form").send(**{"mouth-description": "Teeth and gums."})
    assert "Mouth." not in lead.get("/studies/ward/").text


def test_words_steer_the_first_queue_but_reach_no_nurse_guideline_or_trail(
    lead, sign_in, database, study
):
    type_words(lead, "gums,\n  Xylitol  gum; gums")
    assert words_of(database, "mouth") == ["gums", "Xylitol gum"]
    retrain(database, study.id)
    with database.write() as session:
        study = session.get_one(Study, study.id)
        first = open_offers(session, member(session, study, "a"), 2)
        assert [offer.phrase.chosen for offer in first] == ["examples"] * 2
        assert "Gums" in first[1].phrase.text
        shown = [task_data(study, offer) for offer in first]
        assert len(session.scalars(select(Guideline)).all()) == study.guideline_version == 1
        shown += session.scalars(select(Event.detail))
    nurse = sign_in("ward-a")
    assert "Xylitol" not in f"{shown}{nurse.get('/studies/ward/history').text}"
    assert nurse.get("/studies/ward/words/mouth").status_code == 403


def test_an_old_page_makes_only_its_own_changes(lead, database):
    type_words(lead, "teeth, gums, tongue")
    old = form_on(lead, "words/mouth", "#words")
    type_words(lead, "teeth, tongue, lips")
    assert said(old.send(words="teeth, gums, palate")) == "Words added: 1, removed: 1."
    assert words_of(database, "mouth") == ["teeth", "lips", "palate"]


def test_an_older_study_keeps_its_words_until_she_takes_the_librarys(lead, database):
    with database.write() as session:
        session.execute(delete(Word))
    type_words(lead, "ouch", "pain")
    assert words_of(database, "pain") == ["ouch"]
    form_on(lead, "words/pain", "[action$=library]").send()
    assert words_of(database, "pain") == ["ouch", *read_library("en").topics["pain"].vocabulary]


def test_highlights_start_from_vocabulary_which_no_release_passes_off_as_trained(
    lead, database, study
):
    retrain(database, study.id)
    page = form_on(lead, "paste", "main form").send(text="Slept well. Had morphine.", topic="pain")
    assert "rest on vocabulary alone" in page.text
    assert rows(page, "top")[0].startswith("Had morphine")
    assert "Nothing is highlighted" in lead.get("/studies/ward/patients/1/notes?topic=mouth").text
    assert "/export/ranker" not in lead.get("/studies/ward/export").text
    with database.write() as session:
        request_release(session, member(session, study, "lead"), "v1")
    work_on(database, study.id)
    with database.write() as session:
        assert "This snapshot has no ranker" in snapshots_of(session, study)[0].card
        answer_next(session, member(session, study, "a"), 30, lambda t: ["pain"] * ("pain" in t))
    retrain(database, study.id)
    assert "vocabulary alone" not in lead.get("/studies/ward/patients/1/notes").text


def test_offers_come_from_training_notes_and_none_comes_twice(lead, database):
    type_words(lead, "teeth")
    offered = offers(lead)
    assert set(words_on(database, "train")) <= set(offered)
    assert not set(words_on(database, "test")) & set(offered)
    assert "in 3 phrases Gums are fine" in " ".join(offered["gums"].element.text.split())
    offered["gums"].send(choice="take")
    offered["fine"].send(choice="leave")
    assert words_of(database, "mouth") == ["teeth", "gums"]
    assert not {"gums", "fine"} & set(offers(lead))
    offered["gums"].send(choice="undo")
    assert "gums" in offers(lead)


def test_the_nurses_ticks_bring_offers(lead, database, study):
    assert offers(lead) == {}
    with database.write() as session:
        nurse = member(session, study, "a")
        answer_next(session, nurse, 80, lambda text: ["mouth"] * ("appetite" in text))
    assert next(iter(offers(lead))) == "appetite"


def test_a_word_from_the_notes_goes_with_its_text_and_stays_in_no_file(lead, database, study, home):
    type_words(lead, "teeth, Virtanen")
    offered, (masked, forgotten, listed) = offers(lead), words_on(database, "train")
    for word in (masked, forgotten, "gums"):
        offered[word].send(choice="take")
    offered[listed].send(choice="leave")
    old_page = form_on(lead, "words/mouth", "#words")
    retrain(database, study.id)
    with database.write() as session:
        study = session.get_one(Study, study.id)
        add_notes(session, study, {"later": f"Seen by {listed.title()} and Virtanen"})
        one, other = (
            session.scalar(select(Note).where(Note.text.contains(w))) for w in (masked, forgotten)
        )
        redact_words(session, study, one, masked, "lead")
        forget_patient(session, study, other.patient, "lead")
        list_names(session, study, f"{listed}, Virtanen", "lead")
        assert ranker_words(session, study)["mouth"] == ()
    retrain(database, study.id)
    run_pending_removals(database, study.id)

    assert offered[masked].send(choice="take", form_key="new").status_code == 422
    old_page.send()
    assert words_of(database, "mouth") == ["teeth", "gums"]
    assert not {masked, forgotten, listed} & set(offers(lead))
    retrain(database, study.id)
    for file in home.database.parent.glob("*.*"):
        stored = file.read_bytes().lower()
        assert not [word for word in (masked, forgotten) if word.encode() in stored], file

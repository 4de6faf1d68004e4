"""What each kind of removal erases besides the words that it is given, and what it spares."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from annotation.db.short_transactions import Turns
from annotation.db.tables import (
    Answer,
    Event,
    Guideline,
    Import,
    KeptCell,
    Member,
    Note,
    Patient,
    Seat,
)
from annotation.imports import ImportOptions, import_file
from annotation.privacy.erasure import Erasure
from annotation.privacy.masking import hide
from annotation.removal import review
from annotation.removal.forget import forget_patient, undo_import
from annotation.removal.job import carry_out
from annotation.removal.names import list_names, what_else_goes
from annotation.removal.redact import redact_words
from annotation.study.lead_text import hide_texts
from annotation.study.topics import Row, set_topics
from tests.annotation.wards import label
from tests.making import add_topic


def add(ward, *notes):
    """Each is a patient, a text and the value of an extra column."""
    rows = [{"patient_id": p, "note_id": f"{p}/1", "text": t, "extra": e} for p, t, e in notes]
    options = ImportOptions(keep=["extra"], any_language=True)
    import_file(ward.session, ward.study, "notes", ward.file(rows), options)


def finish(ward, removal):
    if removal.state == "masking":
        carry_out(Turns(ward.session), removal)
    ward.session.expire_all()


def write(ward, guideline):
    ward.study.guideline = guideline
    ward.session.flush()


def test_confirming_shows_and_erases_other_forms_lower_case_uses_and_cells(ward):
    add(
        ward,
        ("a", "Tri Kuusivaara kävi. Tytär Korhonen soitti.", "Kirsi Korhonen"),
        ("b", "Sovittu kuusivaaran kanssa, korhonen tietää.", "Teho"),
    )
    words = review.open_guesses(ward.session, ward.study)
    plan = review.plan_confirming(ward.session, ward.study, words)
    said = what_else_goes(ward.session, ward.study, plan)
    assert said.endswith("too: korhonen (1), kuusivaaran (1), Kirsi (1), Korhonen (1).")
    finish(ward, review.decide(ward.session, ward.study, "confirmed", words, "lead"))
    assert ward.all(Note)[1].text == "Sovittu ███████████ kanssa, ████████ tietää."
    assert [cell.value for cell in ward.all(KeptCell)] == ["█" * 14, "Teho"]


@pytest.mark.parametrize(
    ("guesses", "text", "left"),
    [
        ({"kuusivaaralle"}, "Kuusivaara kävi", "██████████ kävi"),
        (
            {"will", "mark"},
            "Will ask, and will mark it for Mark",
            "Will ask, and will mark it for ████",
        ),
        ({"brown"}, "Brown stool. Seen by Brown", "Brown stool. Seen by █████"),
        ({"marjatta"}, "marja, Marjatalle", "marja, ██████████"),
        ({"120", "4829130"}, "120 ml, ref 4829130, 48291301", "120 ml, ref ███████, 48291301"),
    ],
)
def test_a_confirmed_word_is_not_erased_where_it_means_something_else(guesses, text, left):
    assert hide(text, Erasure(guesses=guesses).find(text)) == left


@given(st.text("aä1 .-\n█!", max_size=30), st.integers(0, 30), st.integers(0, 30))
def test_erasing_keeps_every_offset_and_finds_any_whole_words_of_a_text(text, start, length):
    wording = text[start : start + length]
    erased = hide(around := f"x {wording} x", Erasure(wordings=[wording]).find(around))
    assert len(erased) == len(around)
    assert set(erased[2:-2]) <= set("█ \n")


def test_confirming_a_name_spares_a_form_of_it_that_was_restored(ward):
    add(ward, ("a", "Tytär Aamu kävi. Soitettu tytär Aamulle. Tytär Aamulla väsynyt.", ""))
    write(ward, "Aamulla tehdyt toimet.")
    review.decide(ward.session, ward.study, "restored", ["aamulla"], "lead")
    finish(ward, review.decide(ward.session, ward.study, "confirmed", ["aamu"], "lead"))
    assert (
        ward.all(Note)[0].text == "Tytär ████ kävi. Soitettu tytär ███████. Tytär Aamulla väsynyt."
    )
    assert ward.study.guideline == "Aamulla tehdyt toimet."


def test_confirming_only_what_was_hidden_keeps_the_models(ward):
    add(ward, ("a", "Syntynyt 13.10.1952. Tri Kuusivaara kävi.", ""))
    before, words = ward.study.text_revision, review.open_guesses(ward.session, ward.study)
    finish(ward, removal := review.decide(ward.session, ward.study, "confirmed", words, "lead"))
    assert (removal.places, removal.in_view, ward.study.text_revision) == (2, 0, before)


@pytest.mark.parametrize(
    ("words", "left"),
    [
        ("zorkka", "Kuten: ██████ soitti, ██████ vuoro. Tai: toivo kävi. On toivo. Kipu on kipu."),
        ("toivo", "Kuten: zorkka soitti, Zorkan vuoro. Tai: ██████████. On toivo. Kipu on kipu."),
        ("kipu", "Kuten: zorkka soitti, Zorkan vuoro. Tai: toivo kävi. On toivo. Kipu on kipu."),
    ],
)
def test_redacting_erases_the_guidelines_quotation_but_not_its_everyday_words(ward, words, left):
    add(ward, ("a", "Illalla zorkka soitti ja toivo kävi, kova kipu jatkuu.", ""))
    write(ward, "Kuten: zorkka soitti, Zorkan vuoro. Tai: toivo kävi. On toivo. Kipu on kipu.")
    redact_words(ward.session, ward.study, ward.all(Note)[0], words, "lead")
    assert ward.study.guideline == left


def test_undoing_an_import_reveals_nothing_that_the_guideline_had_hidden(ward):
    add(ward, ("tx40011", "Tri Zorkka ja tri Toivo kävivät.", ""))
    write(ward, "Toivo, zorkka ja tx40011.")
    shown = hide_texts(ward.session, ward.study, [ward.study.guideline])
    undo_import(ward.session, ward.study, ward.all(Import)[0].id, "lead")
    assert [ward.study.guideline] == shown == ["█████, ██████ ja ███████."]


def test_forgetting_erases_a_quotation_however_it_ends_and_spares_what_is_anyones(ward):
    shared = "Yö on mennyt hyvin."
    add(
        ward,
        ("p07", f"Haluaa heti kotiin lypsämään lehmiä! {shared}", "12"),
        ("12", shared, "p07"),
        ("c", "Nukkuu.", "12"),
    )
    write(ward, f'"haluaa heti kotiin, lypsämään lehmiä" (P07). {shared}')
    finish(ward, forget_patient(ward.session, ward.study, ward.all(Patient)[0], "lead"))
    assert ward.study.guideline == f'"{"█" * 36}" (███). {shared}'
    # A number so short is as likely a bed's.
    finish(ward, forget_patient(ward.session, ward.study, ward.all(Patient)[0], "lead"))
    assert [cell.value for cell in ward.all(KeptCell)] == ["12"]


def test_a_forgotten_id_goes_from_another_patients_cell(ward):
    add(ward, ("p07", "Nukkuu.", ""), ("b", "Herää.", "P07"))
    finish(ward, forget_patient(ward.session, ward.study, ward.all(Patient)[0], "lead"))
    assert [cell.value for cell in ward.all(KeptCell)] == ["███"]


def test_a_listed_name_leaves_a_topics_key_and_the_trail_and_the_answers_follow(ward):
    add_topic(ward.session, ward.study, "Haava zörkka")
    ward.labels(label(haava_zörkka=1))
    finish(ward, list_names(ward.session, ward.study, "Zörkka", "lead"))
    assert ward.study.topic_labels == {"pain": "Kipu", "haava": "Haava ██████"}
    assert ward.session.query(Answer.ticks, Answer.asked).one() == (["pain", "haava"],) * 2
    trail = [event.detail for event in ward.all(Event)]
    assert "Kipu, Haava ██████" in trail
    assert "rkka" not in repr([getattr(detail, "values", detail) for detail in trail])


def test_a_listed_name_leaves_the_key_of_a_topic_that_was_removed(ward):
    add_topic(ward.session, ward.study, "Haava zorkka")
    ward.session.add(nurse := Member(study_id=ward.study.id, name="nurse", role="nurse"))
    seat = Seat(member=nurse, key="k", cookie="", topics=list(ward.study.topic_keys))
    ward.session.add(seat)
    set_topics(ward.session, ward.study, [Row("Kipu", "pain"), Row("Haava")], "lead")
    finish(ward, list_names(ward.session, ward.study, "Zorkka", "lead"))
    assert (ward.study.topic_keys, seat.topics) == (("pain", "haava"), ["pain", "haava_2"])
    assert [topic["key"] for topic in ward.all(Guideline)[1].topics] == seat.topics


def test_replacing_a_key_leaves_another_that_begins_with_it(ward):
    for name in ("Zorkka", "Zorkkaäes"):
        add_topic(ward.session, ward.study, name)
    ward.labels(label(zorkka=0, zorkkaäes=1))
    finish(ward, list_names(ward.session, ward.study, "Zorkka", "lead"))
    assert ward.study.topic_keys == ("pain", "topic", "zorkkaäes")
    assert ward.session.query(Answer.ticks).scalar() == ["pain", "zorkkaäes"]

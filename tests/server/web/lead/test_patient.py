"""A patient's summary and notes, and the list of patients."""

import csv
from datetime import datetime, timedelta

import pytest
from sqlalchemy import select

from annotation.db.tables import Diagnosis, Patient, Prediction, Study
from annotation.findings.scoring import score_now
from annotation.imports import import_file
from annotation.patients import stay
from learners.icd.groups import GROUPS
from tests.making import add_notes, add_topic, make_study
from tests.server.leading import Form, form_on, labelled_study, rows, said, soup

BEGAN = datetime.fromisoformat("2026-03-01 08:00")
STAY = [
    (0, "The pain is severe. The breathing is noted."),
    (12, "the pain is  severe"),
    (24, "The pain is severe. The pain is <x> mild."),
    (30, "No pain is noted."),
    (48, "The appetite is noted."),
]


@pytest.fixture
def lead(database, sign_in):
    labelled_study(database)
    return sign_in("ward-lead")


@pytest.fixture
def admit(database, tmp_path):
    """Import a patient's notes, each so many hours into her stay, and give her page."""

    def admit(notes, patient="stay"):
        with (path := tmp_path / "stay.csv").open("w", newline="") as file:
            table = csv.writer(file)
            table.writerow(["patient_id", "written_at", "text", "split"])
            for hours, text in reversed(notes):
                time = "" if hours is None else BEGAN + timedelta(hours=hours)
                table.writerow([patient, time, text, "train"])
        with database.write() as session:
            import_file(session, session.get_one(Study, 1), "notes", path)
            found = session.scalar(select(Patient.id).filter_by(key=patient))
        return f"/studies/ward/patients/{found}"

    return admit


def words(element):
    return " ".join(element.get_text(" ").split())


def summary(page, topic):
    return [words(line) for line in soup(page).select(f"#topic-{topic} :is(li, p)")]


@pytest.mark.parametrize("is_stored", [False, True])
def test_phrases_are_dated_in_time_order_with_repeats_folded_and_denials_marked(
    database, lead, admit, monkeypatch, is_stored
):
    address = admit(STAY)
    if is_stored:
        monkeypatch.setattr(stay, "SCORED_AT_ONCE", 0)
        score_now(database, 1)
    page = lead.get(address)
    assert summary(page, "pain") == [
        "2026-03-02 08:00 The pain is severe ×3 , since 2026-03-01 08:00",
        "2026-03-02 08:00 The pain is <x> mild",
        "2026-03-02 14:00 No pain is noted denied",
    ]
    assert summary(page, "circulation") == ["Nothing documented."]
    assert ("Scored on" in page.text) == is_stored
    assert "For research" in page.text
    assert "Viewed a patient" in lead.get("/studies/ward/audit").text


def test_the_last_24_hours_end_with_the_last_note(lead, admit):
    page = lead.get(admit(STAY) + "?span=day")
    assert words(soup(page).select_one("#covered")).startswith("2 notes, 2026-03-02 14:00")
    assert summary(page, "pain") == ["2026-03-02 14:00 No pain is noted denied"]
    assert summary(page, "breathing") == ["Nothing documented."]


def test_each_phrase_leads_to_itself_in_its_note_on_whichever_page(lead, admit):
    address = admit([(n, "The appetite is noted.") for n in range(-30, 0)] + STAY)
    links = soup(lead.get(address)).select("#glance .wr-said")
    assert len(links) == 4
    for link in links:
        page, _, anchor = link["href"].partition("#")
        assert soup(lead.get(page)).select_one(f"mark#{anchor}").contents[0] == link.text


def test_denials_crowd_out_nothing_that_she_has_and_the_latest_is_always_there(lead, admit):
    denials = [(n, f"No pain is noted in {n} hours.") for n in range(1, 20)]
    address = admit([(0, "The pain is severe."), *denials])
    lines = summary(page := lead.get(address), "pain")
    assert (len(lines), "severe" in lines[0], "in 19 hours" in lines[-1]) == (5, True, True)
    more = soup(page).select_one("#topic-pain header a")
    assert (more.text, len(rows(lead.get(more["href"]), "top"))) == ("15 more", 20)


def test_a_topics_word_is_shown_where_the_ranker_finds_nothing(lead, admit):
    lines = summary(lead.get(admit([(0, "The mood is noted. Denies arrhythmia.")])), "circulation")
    assert lines == ["2026-03-01 08:00 Denies arrhythmia denied"]


def test_nothing_is_said_to_be_undocumented_while_any_note_is_unread(
    database, lead, admit, monkeypatch
):
    address = admit([*STAY, (None, "The pulse is noted.")])
    assert summary(page := lead.get(address + "?span=day"), "circulation") == [
        "Nothing in these notes."
    ]
    assert "1 note has no time" in page.text
    assert summary(lead.get(address), "circulation") == ["Note 6 The pulse is noted"]
    monkeypatch.setattr(stay, "SCORED_AT_ONCE", 0)
    assert summary(lead.get(address), "pain") == ["Not scored yet."]
    score_now(database, 1)
    with database.write() as session:
        add_topic(session, session.get_one(Study, 1), "Zeal")
    assert summary(lead.get(address), "zeal") == ["Not scored yet."]
    admit([(60, "The breathing is fast.")])
    page = lead.get(address + "?span=day")
    assert summary(page, "breathing") == ["Not scored yet."]
    assert "1 of these notes is still to be scored" in page.text


def test_a_doubtful_word_is_masked_on_paper(lead, admit):
    line = soup(lead.get(admit([(0, "The pain is noted, Brontavius pain")]))).select("#glance li")[
        -1
    ]
    assert "Brontavius" in line.select_one(".wr-unprinted").text
    assert "Brontavius" not in line.select_one(".wr-printed").text


def test_a_long_stay_is_paged_and_an_action_keeps_the_page_and_the_topic(lead, admit):
    address = admit([(n * 8, f"The pain is noted {n} times with a falconer.") for n in range(45)])
    page, numbers = lead.get(f"{address}/notes?topic=pain"), []
    while True:
        numbers += [int(heading.text.split()[1]) for heading in soup(page).select(".wr-note h2")]
        if not (onward := soup(page).select_one("#pager").find("a", string="Next →")):
            break
        page = lead.get(onward["href"])
    assert numbers == list(range(1, 46))
    page = lead.get(f"{address}/notes?topic=pain&day=2026-03-09", follow_redirects=True)
    for action in (
        "[action*='/notes/'][action*=send]",
        "[action*=patients][action*=send]",
        ".wr-note [action*=redact]",
    ):
        assert "Notes 21–40 of 45" in page.text
        page = Form(lead, page, action).send(words="falconer")
        assert soup(page).select_one("#topics [aria-current]").text == "Pain"
    assert "Notes 21–40 of 45" in page.text
    assert lead.get(f"{address}/notes?day=soon&note=x&topic=y&span=z").status_code == 200


def test_an_empty_code_field_is_not_said_to_be_saved(lead):
    def enter(code):
        return form_on(lead, "patients/1/codes?topic=pain", "#wr-codes").send(icd9=code)

    assert said(enter(" ")).startswith("There is no code to save")
    assert said(page := enter("486")) == "The codes are saved."
    assert page.request.args["topic"] == "pain"
    assert said(enter("")).startswith("The codes are removed")


def test_patients_are_sorted_by_their_notes_about_a_topic(database, lead, admit):
    admit(STAY)
    admit(STAY[-1:], "quiet")
    assert "have not been scored yet" in lead.get("/studies/ward/patients?order=topic:pain").text
    score_now(database, 1)
    with database.write() as session:
        add_notes(session, session.get_one(Study, 1), {"late": "The pain is noted."})
    page = form_on(lead, "patients", "main form").send(order="topic:pain")
    listed = [words(row).split()[:3:2] for row in soup(page).select("tbody tr")]
    assert [listed[0], *listed[-2:]] == [["stay", "4"], ["quiet", "0"], ["late", "–"]]


@pytest.mark.parametrize("hidden", [(0.99, 0.01), (0.01, 0.99)])
def test_sorting_by_probability_gives_no_hidden_prediction_away(database, lead, hidden):
    with database.write() as session:
        patients = session.scalars(select(Patient).order_by(Patient.key)).all()
        for patient, p in zip(patients, (*hidden, 0.3, 0.6), strict=True):
            known = dict.fromkeys(GROUPS) | {"460-519": p}
            session.add(
                Prediction(patient_id=patient.id, probabilities=known, evidence={}, uncertainty=0)
            )
        session.add(Diagnosis(patient_id=patients[2].id, code="486"))
        patients[3].prediction_seen = True
    listed = soup(lead.get("/studies/ward/patients?order=group:460-519")).select("tbody tr")
    assert [(row.th.text[-1], words(row).split()[-1]) for row in listed] == [
        ("3", "60%"),
        ("2", "30%"),
        ("0", "coded"),
        ("1", "coded"),
    ]


def test_a_denial_is_documented_also_for_a_topic_that_counts_only_what_is_present(
    database, sign_in, admit
):
    with database.write() as session:
        make_study(session, topics=["falls"]).topics[0].present = True
    page = sign_in("ward-lead").get(admit([(0, "No falls. The appetite is noted.")]))
    assert summary(page, "falls") == ["2026-03-01 08:00 No falls denied"]

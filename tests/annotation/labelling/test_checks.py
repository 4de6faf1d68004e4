import random
from collections import Counter, defaultdict
from datetime import timedelta

import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score
from sqlalchemy import func, select, update

from annotation.agreement.checks import check_agreement
from annotation.db.tables import Answer, Check, Import, Note, Offer, Patient, Phrase, now
from annotation.exports.outgoing import Outgoing
from annotation.exports.tables import table_rows
from annotation.labelling.answers import (
    Closed,
    current_answer,
    history,
    lock_checks,
    save_answer,
    settled_topics,
    skip,
)
from annotation.labelling.checks.draw import Spread, draw_checks, plan_draw
from annotation.labelling.checks.forecast import forecast
from annotation.labelling.checks.sample import checks_revision, read_sample
from annotation.labelling.checks.serving import readings_wanted
from annotation.labelling.queue import open_offers
from annotation.labelling.studio.config import task_data
from annotation.people.members import remove_member
from annotation.removal.forget import forget_patient, undo_import
from annotation.study.topics import Row, set_topics
from learners.errors import WardrankError
from learners.shares import Audit, Shares
from tests.annotation.wards import label
from tests.checking import MARCH, check_next, draw, import_notes, ward_notes
from tests.making import add_topic, answer_next, make_study, member

NOTES = 60


@pytest.fixture
def study(session):
    study = make_study(session, notes={})
    import_notes(session, study, ward_notes(20))
    return study


@pytest.fixture
def nurses(session, study):
    return [member(session, study, name) for name in "abc"]


def check_all(session, nurses):
    for nurse in nurses:
        check_next(session, nurse, 999)


def uncovered(sample):
    return (sample.chances(sample.read()).checked == 0).sum()


def by_ward(session, weights):
    keys = dict(session.execute(select(Note.id, Note.key)).all())
    totals = Counter()
    for note, weight in weights.items():
        totals["A" if int(keys[note].split("-")[1]) % 4 else "B"] += weight
    return dict(totals)


def exported(session, study):
    columns, rows = table_rows(Outgoing(session, study.id, "lead"), "checks", real_ids=True)
    return [dict(zip(columns, row, strict=True)) for row in rows]


def test_the_small_ward_gets_more_than_its_share_and_the_weights_undo_that(session, study, nurses):
    assert draw(session, study, 20, column="ward") == 20
    check_all(session, nurses)
    sample = read_sample(session, study)
    # 20 shared as √45 to √15.
    assert by_ward(session, dict.fromkeys(sample.weights(), 1)) == {"A": 13, "B": 7}
    assert by_ward(session, sample.weights("pain")) == pytest.approx({"A": 45, "B": 15})
    assert Counter(len(note.readings) for note in sample.notes) == {1: 16, 2: 4}
    assert not uncovered(sample)


def test_a_half_read_sample_stands_for_all_notes(session, study, nurses):
    draw(session, study, 20, column="ward", date=MARCH)
    check_next(session, nurses[0], 4)
    weights = read_sample(session, study).weights()
    assert by_ward(session, weights) == pytest.approx({"A": 45, "B": 15})


def test_a_check_is_no_answer_and_starts_no_training(session, study, nurses):
    revision, before = study.revision, checks_revision(session, study)
    draw(session, study, 10)
    for nurse in nurses:
        check_next(session, nurse, 4)
    assert session.scalar(select(func.count(Check.id))) == 12
    assert session.scalar(select(func.count(Answer.id))) == 0
    assert session.scalar(select(func.sum(Phrase.answer_count))) == 0
    assert study.revision == revision
    assert checks_revision(session, study) != before


def test_a_nurse_sees_the_whole_note_and_then_goes_on_to_phrases(session, study, nurses):
    draw(session, study, 2)
    first, _ = check_next(session, nurses[0], 9)
    data = task_data(study, first)
    assert (data["before"], data["phrase"], data["after"]) == ("", first.note.text, "")
    assert answer_next(session, nurses[0])[0].phrase.answer_count == 1


def test_a_check_is_timed_and_corrected_until_it_is_locked(session, study, nurses):
    draw(session, study, 1)
    [offer] = check_next(session, nurses[0], ticks=["pain"], seconds=400)
    assert save_answer(session, offer, [], seconds=5)
    [row] = exported(session, study)
    assert (row["pain"], row["seconds"], row["sampling_weight"]) == (0, 405, pytest.approx(NOTES))
    assert [(line.is_check, line.ticks) for line in history(session, nurses[0], 9)] == [(True, [])]
    lock_checks(session, study)
    with pytest.raises(Closed, match="fixed"):
        save_answer(session, offer, ["pain"])


def test_later_notes_have_no_chance_until_the_next_draw(session, study, nurses):
    draw(session, study, 10)
    import_notes(session, study, ward_notes(10, first=20))
    check_all(session, nurses)
    sample = read_sample(session, study)
    assert (uncovered(sample), sum(sample.weights().values())) == (30, pytest.approx(NOTES))
    draw(session, study, 8)
    check_all(session, nurses)
    sample = read_sample(session, study)
    assert (uncovered(sample), sum(sample.weights().values())) == (0, pytest.approx(90))
    # The newer notes catch up first.
    assert list(sample.weights().values()) == pytest.approx([5] * 18)


def test_a_census_in_two_draws_weighs_every_note_one(session, study, nurses):
    assert draw(session, study, 20, column="ward") + draw(session, study, 99, monthly=True) == NOTES
    check_all(session, nurses)
    assert list(read_sample(session, study).weights().values()) == pytest.approx([1] * NOTES)
    with pytest.raises(WardrankError, match="drawn already"):
        draw(session, study, 1)


def test_a_patient_counts_once_all_her_notes_are_read(session, study, nurses):
    assert draw(session, study, 5, whole_patients=True) == 15
    check_next(session, nurses[0], 8)
    assert list(read_sample(session, study).patient_weights().values()) == pytest.approx([10, 10])
    check_all(session, nurses)
    rows = exported(session, study)
    assert {round(row[f"{of}_weight"], 9) for row in rows for of in ("sampling", "patient")} == {4}
    further = {**ward_notes(1)[0], "note_id": "more", "patient_id": rows[0]["patient_id"]}
    import_notes(session, study, [further | {"text": "Slept through the night."}])
    sample = read_sample(session, study)
    assert list(sample.patient_weights().values()) == pytest.approx([19 / 4] * 4)
    assert (sample.chances(sample.read()).whole == 0).sum() == 4


def test_a_new_topic_rests_on_the_notes_that_were_read_for_it(session, study, nurses):
    draw(session, study, 10)
    [early, *_] = check_next(session, nurses[0], 6)
    with pytest.raises(WardrankError, match="cannot be removed"):
        set_topics(session, study, [Row("Pain", "pain")], "lead")
    add_topic(session, study, "Sleep")
    check_next(session, nurses[0], 4)
    save_answer(session, early, ["breathing", "sleep"])
    rows = exported(session, study)
    assert Counter((r["sleep"], r["not_asked"], r["sleep_sampling_weight"]) for r in rows) == {
        (None, "sleep", None): 6,
        (0, None, 15): 4,
    }
    assert {round(row["sampling_weight"], 9) for row in rows} == {6}


@pytest.mark.parametrize("reader", [0, 1])
@pytest.mark.parametrize("is_drawn_first", [False, True])
def test_a_whole_patients_notes_from_before_a_topic_are_read_again_for_it(
    session, study, nurses, reader, is_drawn_first
):
    """Else only the patients with no such note would count for it, and those have few notes."""
    study.panel = 1
    draw(session, study, 2)
    early = check_next(session, nurses[0], 2, ["pain"])
    lock_checks(session, study)
    steps = [
        lambda: add_topic(session, study, "Sleep"),
        lambda: draw(session, study, 20, whole_patients=True),
    ]
    for step in steps[:: -1 if is_drawn_first else 1]:
        step()
    assert len(check_next(session, nurses[reader], 999, ["sleep"])) == NOTES
    assert list(read_sample(session, study).patient_weights("sleep").values()) == [1] * 20
    assert not readings_wanted(session, study.id)
    assert current_answer(session, early[0]).ticks == ["pain", "sleep"][: 2 - reader]
    if not reader:
        asked = task_data(study, early[0], settled_topics(session, early[0]))["prompt"]
        assert asked.startswith("New topic: Sleep. Does this note")
        save_answer(session, early[0], [])
        assert current_answer(session, early[0]).ticks == ["pain"]


def test_a_forgotten_patient_takes_her_checks_along(session, study, nurses):
    draw(session, study, 30)
    offer, *_ = check_next(session, nurses[0], 30)
    answer_next(session, nurses[0], 200)
    patient = session.get_one(Patient, offer.note.patient_id)
    key = patient.key
    forget_patient(session, study, patient, "lead")
    session.expire_all()
    sample = read_sample(session, study)
    assert session.scalar(select(func.count(Check.id))) == len(sample.notes) < 30
    assert sum(sample.weights().values()) == pytest.approx(NOTES - 3)
    assert not [line for line in history(session, nurses[0], 999) if f"p{key[8:]}n" in line.text]


def test_undoing_an_import_names_its_checks_and_leaves_a_sample_of_the_rest(session, study, nurses):
    import_notes(session, study, ward_notes(10, first=20))
    draw(session, study, 30)
    offers = check_next(session, nurses[0], 30)
    latest = session.scalar(select(func.max(Import.id)))
    lost = sum(offer.note.import_id == latest for offer in offers)
    with pytest.raises(WardrankError):
        undo_import(session, study, latest, "lead", answers=0)
    undo_import(session, study, latest, "lead", answers=lost)
    weights = read_sample(session, study).weights()
    assert (len(weights), sum(weights.values())) == (30 - lost, pytest.approx(NOTES))


def test_a_nurse_who_leaves_frees_her_note_and_her_checks_stay(session, study, nurses):
    draw(session, study, 5)
    check_next(session, nurses[0], 2)
    open_offers(session, nurses[0], 2)
    remove_member(session, study, nurses[0].name)
    check_all(session, nurses[1:])
    readings = [len(note.readings) for note in read_sample(session, study).notes]
    assert sorted(readings) == [1, 1, 1, 1, 2]


def test_a_stand_in_for_no_date_is_on_neither_side_and_in_no_month(session, study):
    import_notes(session, study, [ward_notes(1, 1, first=20)[0] | {"written_at": "1900-01-01"}])
    plan = plan_draw(session, study, Spread(date=MARCH, monthly=True), 10)
    assert [stratum.units for stratum in plan.strata if stratum.group == (None, None, None)] == [1]


def test_a_plan_that_was_overtaken_draws_nothing(session, study):
    plan = plan_draw(session, study, Spread(), 5)
    draw(session, study, 5)
    with pytest.raises(WardrankError, match="changed meanwhile"):
        draw_checks(session, study, plan, "lead")


@pytest.mark.parametrize(
    ("size", "spread", "said"),
    [
        (0, {}, "from 1 to"),
        (3, {"column": "ward", "date": MARCH}, "4 groups"),
        (9, {"column": "shift"}, "no extra column"),
        (9, {"date": MARCH.replace(year=2030)}, "one side"),
    ],
)
def test_a_draw_that_cannot_work_says_why(session, study, size, spread, said):
    with pytest.raises(WardrankError, match=said):
        draw(session, study, size, **spread)


@pytest.mark.parametrize("seed", range(3))
def test_whatever_nurses_do_each_note_gets_its_readers_and_no_more(session, study, nurses, seed):
    lot = random.Random(seed)
    for step in range(60):
        if step % 20 == 0:
            spread = {"column": lot.choice([None, "ward"]), "whole_patients": lot.random() < 0.4}
            draw(session, study, 5, **spread)
        # The last nurse never skips, so no note is left with too few who may read it.
        nurse = lot.choice(nurses)
        offer, *_ = open_offers(session, nurse, lot.choice([1, 2]))
        match lot.choice(["answer", "answer", "skip", "break"]):
            case "skip" if nurse is nurses[0]:
                skip(offer)
            case "break":
                past = now() - timedelta(minutes=1)
                session.execute(update(Offer).filter_by(member_id=nurse.id).values(held_until=past))
            case _:
                save_answer(session, offer, ["pain"])
    for _ in range(2):
        for nurse in nurses:
            while any(offer.is_check for offer in open_offers(session, nurse)):
                save_answer(session, open_offers(session, nurse)[0], [])
    readers = [{c.member_id for c in note.readings} for note in read_sample(session, study).notes]
    assert {len(nurses) for nurses in readers} == {1, 2}
    assert sum(map(len, readers)) == session.scalar(select(func.count(Check.id)))


def test_kappa_of_the_notes_read_twice_equals_scikit_learns_from_the_export(session, study, nurses):
    draw(session, study, 50, column="ward")
    for nurse in nurses:
        check_next(session, nurse, 99, lambda _: ["pain"] * (random.random() < 0.5))
    by_note = defaultdict(list)
    for row in exported(session, study):
        by_note[row["note_id"]].append(row)
    twice = [(a["pain"], b[0]["pain"], a["sampling_weight"]) for a, *b in by_note.values() if b]
    first, second, weights = zip(*twice, strict=True)
    found = check_agreement(study, read_sample(session, study))
    assert found["pain"].figure.n == 10
    assert found["pain"].figure.kappa == pytest.approx(
        cohen_kappa_score(first, second, sample_weight=weights)
    )
    assert found["breathing"].figure.reason.code == "kappa.few_notes"


def test_a_note_that_loses_its_text_and_gets_another_is_in_no_earlier_draw(ward, session):
    ward.notes("b/1", "c/1", text="Nukkui {id} hyvin.")
    ward.labels(label("a/1"))
    ward.notes("a/1")
    draw(session, ward.study, 3)
    undo_import(session, ward.study, session.scalar(select(func.max(Import.id))), "lead")
    ward.notes("a/1", text="Ei kuumetta.")
    sample = read_sample(session, ward.study)
    assert (len(sample.notes), sample.count_newer()) == (2, 1)


@pytest.mark.parametrize(("ranker", "noise"), [("usual", 0.4), ("useless", 99)])
def test_the_forecast_is_what_the_intervals_then_are(session, ranker, noise):
    study = make_study(session, notes={})
    import_notes(session, study, ward_notes(120))
    plan = plan_draw(session, study, Spread("ward"), 100)
    draw_checks(session, study, plan, "lead")
    sample, lot, margins = read_sample(session, study), np.random.default_rng(0), []
    read = np.isin(sample.note_ids, [note.note_id for note in sample.notes])
    patients = np.unique(sample.patient_ids, return_inverse=True)[1]
    weights = read / sample.chances(read).checked
    for _ in range(30):
        truth = lot.random(len(read)) < 0.5
        # With the lesser noise, the scores tell 60% of the variance: a gain of 2.5.
        scores = 1.5 + (truth - 0.5 + lot.normal(0, noise, len(read))) / (1 + noise)
        ticks = np.where(read, truth, np.nan)
        audit = Audit(patients, scores, 0 * patients, ticks, weights, read | True)
        found = Shares(audit, 0 * patients, 1).of(0).estimate
        margins.append((found.high - found.low) / 2)
    expected = getattr(forecast(plan).shares[0].margins, ranker)
    assert np.mean(margins) == pytest.approx(expected, rel=0.1)

"""`wardrank.findings`."""

from datetime import date

import numpy as np
import pandas as pd
import pytest

import wardrank
from wardrank import WardrankError

MARCH = date(2026, 3, 1)


@pytest.fixture(scope="module")
def notes():
    """The ranker finds pain in every note of ward B."""
    rng, n = np.random.default_rng(0), np.arange(600)
    ward, pain = np.where(n % 4 == 0, "B", "A"), rng.random(600) < 0.3
    times = pd.Timestamp("2026-01-01 23:30") + pd.to_timedelta(rng.integers(120, size=600), "D")
    score = np.where(ward == "B", 3, 2.5 * pain)
    columns = {"ward": ward, "written_at": times, "pain": pain * 1, "pain_score": score}
    return pd.DataFrame({"patient_id": n // 3, "note_id": n, **columns})


@pytest.fixture
def ranked(notes):
    phrases = pd.concat([notes, notes.assign(pain_score=0)]).drop(columns="pain")
    return phrases.assign(pain_rank=phrases["pain_score"].astype(int))


@pytest.fixture
def checked(notes):
    return notes[:300][["note_id", "pain"]].assign(annotator="a")


def test_each_ward_is_corrected_by_its_own_checks(ranked, checked, notes):
    found = wardrank.findings(ranked, checked, by="ward").set_index("group")
    assert found[["notes", "checked"]].to_dict("list") == {
        "notes": [450, 150],
        "checked": [225, 75],
    }
    assert found.loc["B", "guess"] == 1
    assert found.loc["B", "share"] == pytest.approx(notes[:300].query("ward == 'B'")["pain"].mean())
    truth = notes.groupby("ward")["pain"].mean()
    assert found.loc["A", "share"] == pytest.approx(truth["A"], abs=0.003)
    assert truth.between(found["low"], found["high"]).all()
    assert len(wardrank.findings(ranked, checked)) == 1


def test_a_note_counts_by_its_weight_and_once_however_often_it_was_read(ranked, checked):
    ranked, checked = ranked.assign(pain_score=0), checked.assign(sampling_weight=range(1, 301))
    twice = pd.concat([checked, checked[:100].assign(annotator="b", pain=1)])
    notes = twice.groupby("note_id")[["pain", "sampling_weight"]].mean()
    (row,) = wardrank.findings(ranked, twice).itertuples()
    assert row.checked == 300
    assert row.share == pytest.approx(np.average(notes["pain"], weights=notes["sampling_weight"]))
    (row,) = wardrank.findings(ranked, checked.assign(pain_sampling_weight=2)).itertuples()
    assert row.share == pytest.approx(checked["pain"].mean())


@pytest.mark.parametrize(("per", "period"), [("month", "M"), ("week", "W-SUN")])
def test_periods_are_those_of_the_calendar(ranked, checked, notes, per, period):
    counts = notes.groupby(notes["written_at"].dt.to_period(period)).size()
    found = wardrank.findings(ranked, checked, per=per)
    assert found[["first_day", "last_day", "notes"]].to_numpy().tolist() == [
        [str(p.start_time.date()), str(p.end_time.date()), count] for p, count in counts.items()
    ]


def test_a_difference_is_the_later_share_less_the_earlier(ranked, checked, notes):
    before, after, change = wardrank.findings(ranked, checked, change_at=MARCH).itertuples()
    assert before.notes == (notes["written_at"] < "2026-03-01").sum()
    assert (change.figure, change.share) == ("change", pytest.approx(after.share - before.share))
    a, b, gap = wardrank.findings(ranked, checked, "ward", between=("A", "B")).itertuples()
    assert (gap.group, gap.versus, gap.share) == ("B", "A", pytest.approx(b.share - a.share))


def test_a_share_of_patients_needs_whole_patients(ranked, checked, notes):
    (row,) = wardrank.findings(ranked, checked, of="patients").itertuples()
    assert (row.patients, row.checked) == (200, 100)
    assert row.low < notes.groupby("patient_id")["pain"].max().mean() < row.high
    with pytest.raises(WardrankError, match="only some notes of a patient"):
        wardrank.findings(ranked, checked[::2], of="patients")


def test_with_no_checks_there_is_only_a_guess(ranked, checked):
    (row,) = wardrank.findings(ranked, checked[:0]).itertuples()
    assert np.isnan([row.share, row.low, row.high]).all()
    assert (row.guess > 0.3, row.reason) == (True, "None of these notes has been checked.")


def test_bad_input_names_its_cause(ranked, checked):
    for given, options, message in [
        ((ranked[1:600], checked), {}, "row 1: its note is not among the ranked"),
        ((ranked, pd.concat([checked, checked])), {}, "row 301: the same annotator"),
        ((ranked, checked.assign(pain=2)), {}, "pain is not 0 or 1"),
        ((ranked, checked.assign(sampling_weight=np.nan)), {}, "sampling_weight is empty"),
        ((ranked, checked.drop(columns="pain")), {}, "pain"),
        ((ranked.drop(columns="pain_rank"), checked), {}, "<topic>_rank"),
        ((ranked.assign(patient_id=range(1200)), checked), {}, "same note_id"),
        ((ranked, checked), {"by": "shift"}, "no column called shift"),
        ((ranked, checked), {"per": "year"}, "per month or per week"),
        ((ranked, checked), {"by": "ward", "between": ("A", "C")}, "values: A, B"),
    ]:
        with pytest.raises(WardrankError, match=message):
            wardrank.findings(*given, **options)

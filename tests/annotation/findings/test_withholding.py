"""No figure of fewer than five patients leaves, or can be worked out from those that do."""

from datetime import date
from itertools import combinations

import numpy as np
import pytest

from annotation.findings.question import Group, Notes, Question, answer, by_value, days_of
from annotation.findings.withholding import WITHHELD, Withholding, withhold
from learners.shares import Audit


def leaving(patients, days, wards, question, had_chance=None):
    """Give the notes, and the finding as it leaves. Every note has been checked."""
    size, notes = len(patients), Notes(np.array(days, "M8[D]"), by_value(wards))
    ones, ticks = np.ones(size), np.arange(size) % 2.0
    had_chance = ones > 0 if had_chance is None else had_chance
    audit = Audit(np.array(patients), ticks, ticks.astype(int), ticks, ones, had_chance)
    return notes, withhold(
        answer(question, notes, audit), notes, audit, Withholding(audit.patients)
    )


def shown(table):
    return [group for group, share in table.items() if share.estimate != WITHHELD]


@pytest.mark.parametrize("seed", range(12))
def test_no_sum_or_difference_of_what_leaves_is_of_four_patients_or_fewer(seed):
    rng = np.random.default_rng(seed)
    patients = rng.integers(11, size=90)
    days = np.datetime64("2026-01-20") + rng.integers(75, size=90)
    days[: seed % 3] = np.datetime64("NaT")
    wards = rng.choice(["A", "B", "C"], 90, p=[0.6, 0.34, 0.06]).tolist()
    had_chance = np.arange(90) < 90 - seed % 2
    question = Question("notes", "ward", "month", date(2026, 3, 1 + seed % 4))
    notes, found = leaving(patients, days, wards, question, had_chance)
    rows = [
        notes.having(group) & (had_chance | (not found.shares[group].left_out))
        for group in shown(found.shares)
    ]
    M = np.array(rows, dtype=float)
    assert M.sum(1).tolist() == [found.shares[group].notes for group in shown(found.shares)]
    assert len(M) >= 3
    for few in combinations(range(11), 4):
        assert np.linalg.matrix_rank(M[:, ~np.isin(patients, few)]) == np.linalg.matrix_rank(M)


def test_a_small_ward_takes_the_total_with_it_and_no_other_ward():
    wards = ["A"] * 30 + ["B"] * 20 + ["C"] * 4
    question = Question(by="ward", between=("A", "C"))
    _, found = leaving(range(54), ["2026-01-01"] * 54, wards, question)
    assert shown(found.whole_time) == [Group("A"), Group("B")]
    assert found.between.estimate == WITHHELD


def test_a_small_month_takes_the_next_smallest_with_it_and_neither_is_named():
    days = ["2026-01-05"] * 20 + ["2026-02-05"] * 10 + ["2026-03-05"] * 15 + ["2026-04-05"] * 2
    _, found = leaving(range(47), days, ["A"] * 47, Question(per="month"))
    assert Group() in shown(found.whole_time)
    assert {group.start.month for group in found.periods} == {1, 3}


def test_nothing_is_withheld_where_every_group_is_large():
    n = np.arange(120)
    days = np.datetime64("2026-01-01") + n
    question = Question("notes", "ward", "month", date(2026, 3, 1))
    _, found = leaving(n, days, ["A", "B"] * 60, question)
    assert len(shown(found.shares)) == 3 * (1 + 2 + 4)


def test_a_stand_in_for_no_date_is_in_no_period():
    typed = ["1900-01-01T00:00", "1970-01-01T02:00", "9999-12-31T00:00", "NaT", "2026-03-01T23:59"]
    assert days_of(np.array(typed, "M8[s]")).tolist() == [*[None] * 4, date(2026, 3, 1)]

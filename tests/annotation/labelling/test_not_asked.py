"""What was not asked is not a no: in a study, in its exports, and in files."""

import json

import pytest
from sqlalchemy import select

from annotation.db.tables import Answer
from annotation.files.labels import read_labels
from annotation.imports import ImportOptions, import_file
from annotation.labelling.answers import Closed, save_answer
from annotation.labelling.disagreements import find_disagreements, open_answers, rule
from annotation.labelling.queue import open_offers
from annotation.offline.rank_input import Settings, read_training
from annotation.study.progress import measure_progress
from annotation.study.settings import set_panel
from learners.errors import WardrankError
from tests.annotation.wards import label
from tests.making import add_topic, answer_next, make_study, member


def said(session):
    current = select(Answer.ticks, Answer.asked).filter_by(replaced_at=None).order_by(Answer.id)
    return [tuple(row) for row in session.execute(current)]


def bring(ward, path, **columns):
    with ward.session.begin_nested():
        options = ImportOptions(columns)
        return import_file(ward.session, ward.study, "labels", path, options).remarks()


def test_an_answer_is_about_what_her_screen_showed_and_a_correction_can_widen_it(session):
    study = make_study(session, topics=["pain"])
    [offer] = open_offers(session, member(session, study, "a"))
    add_topic(session, study, "Ours")
    with pytest.raises(WardrankError, match="no topic"):
        save_answer(session, offer, ["ours"], shown=["pain"])
    save_answer(session, offer, ["pain"], shown=["pain"])
    assert said(session) == [(["pain"], ["pain"])]
    save_answer(session, offer, ["pain"])
    assert said(session) == [(["pain"], ["pain", "ours"])]
    save_answer(session, offer, ["ours", "pain"])
    save_answer(session, offer, [], shown=["pain"])
    assert said(session) == [(["ours"], ["pain", "ours"])]


def test_it_makes_no_rank_no_disagreement_and_no_ruling(ward):
    ward.notes("a/1")
    ward.labels(*(label(annotator=name, pain=int(name == "A")) for name in "ABC"))
    session, study = ward.session, ward.study
    add_topic(session, study, "Ours")
    late = [label("", annotator=name, ours=1) for name in "AB"]
    ward.labels(*late, label("", annotator="C", ours=None, not_asked="ours"))
    assert measure_progress(session, study).ranks == {"pain": [0, 1, 0, 1], "ours": [0] * 4}
    assert find_disagreements(session, study, "ours").unopened == []
    [disputed] = find_disagreements(session, study).unopened
    open_answers(session, study, [disputed], "lead")
    phrase = session.get_one(Answer, 1).phrase
    with pytest.raises(WardrankError, match="Nobody was asked about ours"):
        rule(session, study, phrase, ["ours"], "", "lead")
    rule(session, study, phrase, [], "", "lead")
    columns = ("pain_rank", "ours_rank", "pain_ruling", "ours_ruling", "not_asked")
    assert [[row[column] for column in columns] for row in ward.exported("phrases")] == [
        [1, None, 0, None, "ours"],
        [3, None, None, None, "ours"],
    ]


def test_an_answer_that_joins_an_opened_phrase_is_locked_before_a_lead_sees_it(session):
    study = make_study(session, panel=2)
    for name in "ab":
        [offer] = answer_next(session, member(session, study, name), 1, ["pain"] * (name == "a"))
    open_answers(session, study, [offer.phrase_id], "lead")
    set_panel(session, study, 3, "corpus", "lead")
    [third] = answer_next(session, member(session, study, "c"), 1, [])
    found = find_disagreements(session, study)
    assert (found.unopened, found.opened) == ([third.phrase_id], [])
    open_answers(session, study, found.unopened, "lead")
    with pytest.raises(Closed):
        save_answer(session, third, ["pain"])


@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".xlsx", ".parquet", ".json"])
@pytest.mark.parametrize("key", ["ours", "plan"])
def test_it_survives_export_and_import_with_the_plan_and_the_times(new_ward, suffix, key):
    first, second = new_ward(plan="ranker"), new_ward("pain", key)
    first.labels(label("", phrase_id="early", seconds="4,5", given_at="2026-01-02 03:04:05.06"))
    set_panel(first.session, first.study, 3, "corpus", "lead")
    add_topic(first.session, first.study, key)
    first.labels(label("", phrase_id="late", **{key: 0}), label("", seconds=1, **{key: 1}))
    path, plan = first.export("labels", suffix), "plan" if key == "ours" else "wardrank_plan"
    assert len(bring(second, path)) == 2
    rows = second.exported("labels")
    assert rows == first.exported("labels")
    assert [(r[key], r["not_asked"], r[plan], r["given_at"], r["seconds"]) for r in rows] == [
        (None, key, "ranker", "2026-01-02 03:04:05.060000", 4.5),
        (0, None, "corpus", None, None),
        (1, None, "corpus", None, 1),
    ]
    assert bring(first, path)[0].startswith("Added answers: 0")
    labelled = read_training(path, Settings("fi")).labelled
    assert (labelled.topics, labelled.answers.tolist()) == (("pain", key), [[1, 0], [1, 1], [1, 1]])


def test_labels_that_lack_a_topics_column_are_not_asked_about_it_with_a_remark(new_ward):
    ward = new_ward("pain", "sleep")
    assert ward.labels(label()).remarks()[-1].endswith("not asked about them: Uni ja lepo.")
    assert said(ward.session) == [(["pain"], ["pain"])]
    with pytest.raises(WardrankError, match="cannot add a topic to an answer"):
        ward.labels(label(sleep=0))


def test_an_export_from_before_a_topic_was_added_is_old_news(new_ward):
    ward = new_ward("pain", "sleep")
    ward.labels(label(sleep=1))
    assert ward.labels(label()).known_answers == 1
    with pytest.raises(WardrankError, match="other ticks"):
        ward.labels(label(pain=0))


def test_a_row_about_none_of_the_topics_takes_no_place(ward):
    rows = label(), label(annotator="B", pain="NA", sleep=1, not_asked="Kipu, mood")
    assert ward.labels(*rows).remarks()[-1].endswith("no topic of the study: 1.")
    assert len(said(ward.session)) == 1


def test_the_list_may_name_a_topic_by_the_heading_that_was_mapped(new_ward):
    ward = new_ward("pain", "sleep")
    bring(ward, ward.file([label(rest=None, not_asked="rest")]), sleep="Rest")
    assert said(ward.session) == [(["pain"], ["pain"])]


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ({"sleep": ""}, "line 2: sleep is empty"),
        ({"sleep": None, "not_asked": "mood"}, "line 2: sleep is empty"),
        ({"sleep": "NA"}, "line 2: sleep is not 0 or 1"),
        ({}, "line 2: (sleep is empty|there is no column called sleep)"),
        ({"sleep": 0, "not_asked": "sleep"}, "line 2: not_asked lists sleep"),
        ({"sleep": 0, "seconds": -1}, "line 2: seconds is not a number"),
        ({"sleep": 0, "seconds": "inf"}, "line 2: seconds is not a number"),
        ({"sleep": 0, "given_at": "soon"}, "line 2: given_at is not a date"),
    ],
)
def test_an_unexplained_gap_is_refused_by_a_study_and_by_the_commands(new_ward, cells, cause):
    ward, rows = new_ward("pain", "sleep"), [label(sleep=1), label(annotator="B", **cells)]
    with pytest.raises(WardrankError, match=cause):
        ward.labels(*rows)
    path = ward.folder / "labels.jsonl"
    path.write_text("\n".join(map(json.dumps, [*rows, label(annotator="C", sleep=1)])))
    with pytest.raises(WardrankError, match=cause):
        read_labels(path)

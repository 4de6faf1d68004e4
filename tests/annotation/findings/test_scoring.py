from datetime import timedelta

import numpy as np
import pytest
from sqlalchemy import func, select

from annotation.db.tables import Change, Import, Note, Patient, ScoredPart, Scoring, Study, now
from annotation.findings import scoring
from annotation.findings.scores import note_scores, scoring_status
from annotation.findings.scoring import score_now, score_some, studies_to_score
from annotation.privacy.hiding import doubting_of
from annotation.removal.forget import forget_patient, undo_import
from annotation.removal.job import run_pending_removals
from annotation.training.highlights import current_ranker, score_texts
from annotation.training.ranker import catch_up
from annotation.training.runs import current_run
from tests.making import add_notes, add_topic, answer_next, invented_notes, make_study, member
from tests.server.leading import labelled_study

NOTES = invented_notes(4, 10) | {f"quiet-{n}": f"The mood is noted q{n}" for n in range(16)}


@pytest.fixture
def study(database):
    return labelled_study(database, NOTES)


@pytest.fixture
def one_part_a_slice(monkeypatch):
    monkeypatch.setattr(scoring, "SLICE_SECONDS", 0)


def read(database, reader):
    with database.read() as session:
        return reader(session, session.scalars(select(Study)).one())


def due(database):
    with database.read() as session:
        return studies_to_score(session)


def work(database):
    while due(database):
        score_some(database, 1)


def notices(database):
    return [notice.code for notice in read(database, scoring_status).notices]


def change(database, action):
    with database.write() as session:
        action(session, session.get_one(Study, 1))


def teach_otherwise(database):
    def teach(session, study):
        answer_next(session, member(session, study, "a"), 5, ["pain"])

    change(database, teach)
    catch_up(database, 1)


def with_a_pool(database):
    change(database, lambda session, study: add_notes(session, study, invented_notes(4, 10, 50)))
    catch_up(database, 1)


def as_highlighted(session, study):
    """Each note's best phrase for each topic, as the patient's page scores it."""
    texts = session.scalars(select(Note.text).order_by(Note.id)).all()
    scored = score_texts(current_ranker(session, study), texts, doubting_of(session, study))
    return [
        [
            (best.scores[key], best.ranks[key], best.start, best.end)
            for key in study.topic_keys
            for best in [max(note.phrases, key=lambda phrase: phrase.scores[key])]
        ]
        for note in scored
    ]


def as_stored(scores):
    return np.stack([scores.scores, scores.ranks, scores.starts, scores.ends], axis=-1)


def test_each_note_gets_its_best_phrase_for_each_topic(database, study):
    assert read(database, note_scores) is None
    assert notices(database) == ["scoring.none_yet"]
    work(database)
    scores = read(database, note_scores)
    np.testing.assert_allclose(as_stored(scores), read(database, as_highlighted), atol=1e-6)
    with database.read() as session:
        notes = session.execute(select(Note.id, Note.patient_id).order_by(Note.id)).all()
        run = current_run(session, study.id, "ranker")
    assert list(zip(scores.notes, scores.patients, strict=True)) == notes
    assert np.isnat(scores.times).all()
    assert (scores.run, scores.learned_from) == (run.id, run.size)
    assert read(database, scoring_status).is_current
    assert read(database, note_scores) is scores


@pytest.mark.usefixtures("one_part_a_slice")
def test_it_goes_on_after_a_restart_with_the_ranker_that_it_began_with(database, study):
    with_a_pool(database)
    expected = read(database, as_highlighted)
    score_some(database, study.id)
    status = read(database, scoring_status)
    assert (status.done, status.total) == (scoring.FIRST_PART, len(expected))
    scoring._work.evict(read(database, lambda _, study: study))
    teach_otherwise(database)
    assert not np.allclose(read(database, as_highlighted), expected)
    work(database)
    np.testing.assert_allclose(as_stored(read(database, note_scores)), expected, atol=1e-6)
    assert notices(database) == ["scoring.older_ranker"]


@pytest.mark.usefixtures("one_part_a_slice")
def test_new_answers_are_taken_in_after_a_rest_and_the_old_scores_stay_till_then(
    database, study, monkeypatch
):
    with_a_pool(database)
    work(database)
    before = read(database, note_scores)
    teach_otherwise(database)
    assert due(database) == []
    monkeypatch.setattr(scoring, "now", lambda: now() + timedelta(hours=1))
    score_some(database, study.id)
    assert read(database, note_scores) is before
    assert notices(database) == ["scoring.older_ranker", "scoring.under_way"]
    work(database)
    stored = as_stored(read(database, note_scores))
    np.testing.assert_allclose(stored, read(database, as_highlighted), atol=1e-6)
    with database.read() as session:
        assert session.scalar(select(func.count(Scoring.id))) == 1
        assert session.scalar(select(func.sum(ScoredPart.size))) == len(stored)


def test_a_change_that_leaves_the_ranker_as_it_was_scores_nothing_again(database, study):
    work(database)
    before = read(database, note_scores)
    change(database, lambda _, study: study.changed(Change.ANSWERS))
    score_now(database, study.id)
    assert read(database, note_scores).scoring == before.scoring
    assert read(database, scoring_status).is_current


def test_new_notes_are_said_to_be_missing_and_are_scored_without_a_rest(database, study):
    work(database)
    change(database, lambda session, study: add_notes(session, study, invented_notes(2, 3, 50)))
    assert read(database, scoring_status).unscored == 2
    assert due(database) == []
    catch_up(database, study.id)
    work(database)
    assert len(read(database, note_scores).notes) == len(NOTES) + 2
    assert notices(database) == []


def test_a_new_topic_has_no_predictions_until_it_has_words_or_answers(database, study):
    work(database)
    change(database, lambda session, study: add_topic(session, study, "Zeal"))
    assert notices(database) == ["scoring.older_text"]
    for _ in ("before scoring", "after"):
        scores = read(database, note_scores)
        assert scores.basis["zeal"] == "nothing"
        assert np.isnan(scores.scores[:, -1]).all()
        assert (scores.ranks[:, -1] == -1).all()
        assert np.isfinite(scores.scores[:, :-1]).all()
        score_now(database, study.id)


def test_before_any_answer_the_topics_words_score_and_that_is_said(database):
    with database.write() as session:
        make_study(session, notes={"one": "Severe pain in the hip.", "two": "Family visited."})
    score_now(database, 1)
    scores = read(database, note_scores)
    assert (set(scores.basis.values()), scores.run) == ({"words"}, None)
    hurting, visited = scores.scores[:, scores.topics.index("pain")]
    assert hurting > visited


@pytest.mark.parametrize("removal", ["patient", "import"])
def test_a_removal_discards_the_scores_and_stops_the_scoring(database, study, monkeypatch, removal):
    work(database)
    change(database, lambda session, study: add_notes(session, study, {"late": "In pain."}))
    catch_up(database, study.id)
    score = scoring.relevant_phrases

    def remove(session, study):
        if removal == "patient":
            forget_patient(
                session, study, session.scalar(select(Patient).filter_by(key="late")), ""
            )
        else:
            undo_import(session, study, session.scalar(select(func.max(Import.id))), "lead")

    def overtaken(*arguments):
        change(database, remove)
        return score(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(scoring, "relevant_phrases", overtaken)
        score_some(database, study.id)
    with database.read() as session:
        assert session.scalars(select(Scoring.id).union(select(ScoredPart.id))).all() == []
    assert read(database, note_scores) is None
    run_pending_removals(database, study.id)
    catch_up(database, study.id)
    work(database)
    assert len(read(database, note_scores).notes) == len(NOTES)


def test_a_failure_is_shown_and_tried_again_later(database, study, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(scoring, "relevant_phrases", lambda *_: 1 / 0)
        work(database)
    assert "ZeroDivisionError" in read(database, scoring_status).notices[-1]
    monkeypatch.setattr(scoring, "now", lambda: now() + scoring.RETRY_AFTER)
    work(database)
    assert notices(database) == []

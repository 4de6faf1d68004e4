from datetime import timedelta

import pytest
from sqlalchemy import func, select, update

from annotation import training
from annotation.answers import save_answer
from annotation.runs import fail_interrupted_runs, latest_run, studies_behind
from annotation.tables import Candidate, Offer, Phrase, Training, now
from learners.ranking import Passage, load_ranker
from tests.making import answer_next, invented_notes, make_study, member


@pytest.fixture
def study(database):
    with database.write() as session:
        return make_study(session, notes=invented_notes(4, 40))


def label(database, study, count, nurses="abc"):
    with database.write() as session:
        return [
            o for name in nurses for o in answer_next(session, member(session, study, name), count)
        ]


def retrain(database, study):
    training.retrain(database, study.id)
    with database.read() as session:
        run = latest_run(session, study.id)
        return run, run.model


def test_too_few_answers_leave_the_ranker_waiting_with_a_reason(database, study):
    label(database, study, 4)
    run, model = retrain(database, study)
    assert (run.state, model) == ("waiting", None)
    assert "there are 3" in run.reason


def test_a_nurse_who_works_alone_gets_phrases_that_the_ranker_chose(database, study):
    label(database, study, 40, "a")
    run, model = retrain(database, study)
    assert (run.state, run.size) == ("trained", 30)
    assert run.quality["pain"]["tau_b"] is None
    assert set(load_ranker(model).topics) == set(study.topic_keys)
    chosen = [(o.phrase.split, o.phrase.chosen) for o in label(database, study, 4, "a")]
    assert chosen == [("train", "uncertainty")] * 3 + [("test", "random")]


def test_test_answers_change_the_test_figures_but_not_the_model_or_the_queue(database, study):
    def queue():
        with database.read() as session:
            return session.scalars(select(Candidate.phrase_id).order_by(Candidate.id)).all()

    label(database, study, 140)
    (before, model), chosen = retrain(database, study), queue()
    assert load_ranker(model).score([Passage("pain")]).argmax() == 2
    with database.write() as session:
        for offer in session.scalars(
            select(Offer).join(Phrase).where(Phrase.split == "test")
        ).all():
            save_answer(session, offer, ["pain"] if "mood" in offer.phrase.text else [])
    after, same_model = retrain(database, study)
    assert after.id != before.id
    assert (same_model, queue()) == (model, chosen)
    assert chosen
    assert before.quality["pain"]["tau_b"] > 0.9
    assert after.quality["pain"]["tau_b"] < 0.1


def test_a_failed_run_keeps_the_last_model_and_queue_and_is_tried_again(
    database, study, monkeypatch, caplog
):
    label(database, study, 40)
    good, _ = retrain(database, study)
    label(database, study, 1)
    with monkeypatch.context() as patch:
        patch.setattr(training, "train_ranker", lambda labelled, *_: {}[labelled.passages[0].text])
        failed, _ = retrain(database, study)
    assert failed.state == "failed"
    assert "is noted" not in failed.reason + caplog.text
    with database.write() as session:
        assert latest_run(session, study.id, "trained").id == good.id
        assert session.scalar(select(func.count(Candidate.id))) > 0
        assert studies_behind(session, "ranker") == []
        session.execute(update(Training).values(started_at=now() - timedelta(minutes=1)))
    assert retrain(database, study)[0].state == "trained"


def test_a_run_that_died_with_its_worker_is_marked_as_failed(database, study):
    with database.write() as session:
        session.add(Training(study_id=study.id, kind="ranker", revision=1, state="running"))
        session.flush()
        fail_interrupted_runs(session, "ranker")
        assert latest_run(session, study.id).state == "failed"


def test_nothing_retrains_until_something_changes(database, study):
    label(database, study, 40)
    assert retrain(database, study)[0].id == retrain(database, study)[0].id

import gc
import json
from datetime import timedelta

import numpy as np
import pytest
from sqlalchemy import func, select, update

from annotation.db.tables import Candidate, Change, Encoding, Offer, Phrase, Study, Training, now
from annotation.labelling.answers import save_answer
from annotation.removal.forget import forget_patient
from annotation.removal.redact import redact_words
from annotation.training import ranker, ranker_cache
from annotation.training.passages import stream_passages
from annotation.training.runs import fail_lost_runs, latest_run, studies_behind
from learners.ranking import Passage, load_ranker
from learners.ranking.model import encoder, learner
from learners.ranking.model.corpus import Corpus
from learners.ranking.model.encoder import Encoder
from tests.making import add_topic, answer_next, invented_notes, make_study, member
from tests.server.leading import labelled_study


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
    ranker.retrain(database, study.id)
    with database.read() as session:
        run = latest_run(session, study.id)
        return run, run.model


def change(database, study, **settings):
    with database.write() as session:
        stored = session.get_one(Study, study.id)
        for name, value in settings.items():
            for owner in stored.topics if name in ("examples", "words") else [stored]:
                setattr(owner, name, value)
        stored.changed(Change.ANSWERS)


def report_of(database, study):
    with database.read() as session:
        return latest_run(session, study.id, "trained").report


def queue(database):
    with database.read() as session:
        return session.scalars(select(Candidate.phrase_id).order_by(Candidate.id)).all()


def words_in_memory():
    gc.collect()
    return {word for held in gc.get_objects() if type(held) is Corpus for word in held.words}


def a_training_phrase(session):
    answered = select(Phrase).where(Phrase.split == "train", Phrase.answer_count > 0)
    return session.scalar(answered.order_by(Phrase.id).limit(1))


def test_example_words_steer_the_very_first_phrases_while_there_is_no_model(database, study):
    run, model = retrain(database, study)
    assert (run.state, model) == ("waiting", None)
    first = [offer.phrase for offer in label(database, study, 3, "a")]
    assert [(p.text.split()[1], p.chosen) for p in first] == [
        (subject, "examples") for subject in ("breathing", "pulse", "pain")
    ]


def test_once_the_example_words_are_gone_the_first_phrases_are_random(database, study):
    retrain(database, study)
    change(database, study, examples=[], words=[])
    retrain(database, study)
    assert {offer.phrase.chosen for offer in label(database, study, 4, "a")} == {"random"}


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
    label(database, study, 120)
    (before, model), chosen = retrain(database, study), queue(database)
    report = report_of(database, study)
    assert load_ranker(model).score([Passage("pain")]).argmax() == 2
    with database.write() as session:
        for offer in session.scalars(
            select(Offer).join(Phrase).where(Phrase.split == "test")
        ).all():
            save_answer(session, offer, ["pain"] if "mood" in offer.phrase.text else [])
    after, same_model = retrain(database, study)
    assert after.id != before.id
    assert (same_model, queue(database)) == (model, chosen)
    assert chosen
    for key, figures in report_of(database, study).items():
        assert figures | {"test_scores": None} == report[key] | {"test_scores": None}
    assert before.quality["pain"]["tau_b"] > 0.9
    assert after.quality["pain"]["tau_b"] < 0.1


def test_a_failed_run_keeps_the_last_model_and_queue_and_is_tried_again(
    database, study, monkeypatch, caplog
):
    label(database, study, 40)
    good, _ = retrain(database, study)
    label(database, study, 1)
    with monkeypatch.context() as patch:
        patch.setattr(ranker, "next_batch", lambda learner, *_: {}[learner.corpus.wording(0)])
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
    fail_lost_runs(database)
    with database.read() as session:
        assert latest_run(session, study.id).state == "failed"


def test_nothing_retrains_until_something_changes(database, study):
    label(database, study, 40)
    assert retrain(database, study)[0].id == retrain(database, study)[0].id


def test_the_report_is_json_and_its_test_scores_are_the_stored_models(database, study):
    label(database, study, 60)
    _, model = retrain(database, study)
    pain = json.loads(json.dumps(report_of(database, study), allow_nan=False))["pain"]
    assert pain["advice"]["verdict"] == "cannot_tell"
    assert (pain["words"][0][0], pain["nurse_kappa"], len(pain["curve"])) == ("pain", 1, 8)
    with database.read() as session:
        tests = dict(
            sorted(
                stream_passages(session, study, Phrase.split == "test", Phrase.answer_count == 3)
            )
        )
    passages = list(tests.values())
    scores = load_ranker(model).score(passages)[:, 2]
    expected = [[s, 3 * ("pain" in p.text)] for s, p in zip(scores, passages, strict=True)]
    np.testing.assert_allclose(pain["test_scores"], expected, atol=1e-9)


def test_training_on_the_export_gives_the_studys_scores(database, study, wardrank, tmp_path):
    for nurses in ("abc", "a"):
        label(database, study, 20, nurses)
        _, model = retrain(database, study)
    labels, notes, output = (tmp_path / name for name in ("labels.csv", "notes.csv", "model"))
    wardrank("export", study.name, "--table", "labels", "-o", labels)
    wardrank("export", study.name, "--table", "notes", "-o", notes)
    options = ["--language", "en", "--notes", notes, "--examples", "default", "-o", output]
    wardrank("rank", "train", labels, *options)
    with database.read() as session:
        passages = list(dict(sorted(stream_passages(session, study))).values())
    ours, theirs = load_ranker(model), load_ranker(output.read_bytes())
    np.testing.assert_allclose(ours.score(passages), theirs.score(passages), atol=1e-9)
    np.testing.assert_allclose(ours.thresholds, theirs.thresholds, atol=1e-9)


def test_an_answer_is_taken_in_without_reading_the_pool_or_searching_again(
    database, study, monkeypatch
):
    monkeypatch.setattr(learner, "ALWAYS_SEARCH", 0)
    label(database, study, 40, "a")
    retrain(database, study)
    monkeypatch.delattr(ranker_cache, "read_afresh")
    label(database, study, 1, "a")
    run, model = retrain(database, study)
    assert (run.state, run.size, load_ranker(model).phrases) == ("trained", 31, 30)


def test_an_answer_that_arrives_meanwhile_puts_off_the_learning_curve(database, study, monkeypatch):
    label(database, study, 40, "a")
    choose = ranker.next_batch
    with monkeypatch.context() as patch:
        patch.setattr(ranker, "next_batch", lambda *a: label(database, study, 1) and choose(*a))
        assert retrain(database, study)[0].state == "trained"
    assert report_of(database, study)["pain"]["curve"] == []
    retrain(database, study)
    assert report_of(database, study)["pain"]["curve"]


@pytest.mark.parametrize(
    ("use", "left", "queued"), [("practice", 0, 0), ("practice", 1, 1), ("study", 1, 0)]
)
def test_a_practice_phrase_is_not_queued_and_keeps_no_look_alike_out(
    database, study, use, left, queued
):
    """A phrase that is out for the study's own answers does keep its look-alikes out."""
    with database.write() as session:
        pain = select(Phrase).where(Phrase.split == "train", Phrase.text.contains("pain"))
        alike = session.scalars(pain).all()
        for phrase in alike[left:]:
            phrase.use, phrase.opened_at = use, now()
    retrain(database, study)
    ids = [phrase.id for phrase in alike]
    assert [phrase for phrase in queue(database) if phrase in ids] == ids[:queued]


def test_a_forgotten_patients_words_leave_the_model_and_the_workers_memory(database):
    notes = {p: f"{text} {'zq' * (2 + int(p[-1]))}" for p, text in invented_notes(4, 10).items()}
    with database.write() as session:
        study = make_study(session, notes=notes)
    label(database, study, 40, "a")
    before = set(load_ranker(retrain(database, study)[1]).words)
    with database.write() as session:
        patient = a_training_phrase(session).patient
        hers = notes[patient.key].split()[-1]
        forget_patient(session, session.get_one(Study, study.id), patient, "lead")
    assert hers in words_in_memory()
    assert hers in before - set(load_ranker(retrain(database, study)[1]).words)
    assert hers not in words_in_memory()


class Letters:
    """In place of a sentence encoder: counts letters, and remembers what it was given."""

    def __init__(self):
        self.texts = []

    def parameters(self):
        return []

    def to(self, device):
        return self

    def encode(self, texts, **_):
        self.texts += [text for text in texts if "noted" in text]
        return np.array([[text.count(letter) / 5 for letter in "aeiop"] for text in texts])


def test_a_phrase_is_encoded_once_until_it_is_redacted(database, study, monkeypatch):
    def stored():
        with database.read() as session:
            return dict(session.execute(select(Encoding.phrase_id, Encoding.vector)).all())

    letters = Letters()
    monkeypatch.setattr(ranker_cache, "load_encoder", lambda name: Encoder(name, letters))
    label(database, study, 20)
    change(database, study, recipe="encoder", encoder="letters")
    assert load_ranker(retrain(database, study)[1]).encoder == "letters"
    before = stored()
    assert len(letters.texts) == len(set(letters.texts)) == len(before) == 125

    with database.write() as session:
        phrase = a_training_phrase(session)
        word = phrase.text.split()[-1]
        redact_words(session, session.get_one(Study, study.id), phrase.note, word, "lead")
        masked = phrase.text
    letters.texts.clear()
    assert retrain(database, study)[0].state == "trained"
    assert letters.texts == [masked]
    assert [key for key, vector in stored().items() if vector != before[key]] == [phrase.id]

    with database.write() as session:
        forget_patient(
            session, session.get_one(Study, study.id), a_training_phrase(session).patient, "lead"
        )
    assert len(stored()) == 85
    change(database, study, recipe="default")
    retrain(database, study)
    assert stored() == {}


def test_a_worker_never_downloads_the_studys_encoder(database, study, monkeypatch):
    local = []
    monkeypatch.setattr(encoder, "_open", lambda name, **how: local.append(how["local"]))
    label(database, study, 20)
    change(database, study, recipe="encoder", encoder="some/model")
    assert retrain(database, study)[0].reason.code == "encoder.not_here"
    assert local == [True]


def test_a_test_patients_phrase_that_a_model_chose_is_not_tested_on(database):
    study = labelled_study(database)
    with database.write() as session:
        session.scalar(select(Phrase).filter_by(split="test").limit(1)).chosen = "uncertainty"
        session.get_one(Study, study.id).changed(Change.PHRASES_REWORKED)
    retrain(database, study)
    with database.read() as session:
        assert latest_run(session, study.id).quality["pain"]["n"] == 19


@pytest.mark.parametrize(("panel", "plan"), [(1, "corpus"), (2, "ranker"), (5, "corpus")])
@pytest.mark.slow
def test_a_new_topic_learns_and_is_tested_only_from_the_answers_about_it(database, panel, plan):
    names = "abcde"[:panel]
    with database.write() as session:
        notes = invented_notes(4, 30)
        study = make_study(session, notes=notes, nurses=names, panel=panel, plan=plan)
    earlier = {o.phrase_id: o.phrase for o in label(database, study, 30, names)}.values()
    with database.write() as session:
        add_topic(session, session.get_one(Study, study.id), "Ours")
    run, _ = retrain(database, study)
    assert (run.state, run.quality["ours"]["n"]) == ("trained", 0)
    with database.write() as session:
        for name in names:
            nurse = member(session, study, name)
            answer_next(session, nurse, 999, lambda text: ["ours"] * ("mood" not in text))
    run, _ = retrain(database, study)
    assert any(phrase.split == "test" for phrase in earlier), "Those are asked about again."
    figures, report = run.quality["ours"], report_of(database, study)["ours"]
    assert (figures["n"], figures["panel"], run.quality["pain"]["n"]) == (30, panel, 30)
    assert figures["average_precision"] == pytest.approx(1)
    assert {rank for _, rank in report["test_scores"]} == {0, panel}
    noes = 18 - sum(phrase.split == "train" and "mood" in phrase.text for phrase in earlier)
    assert f"about something else to tell: {noes}," in report["advice"]["text"]
    assert "import more notes" in report["advice"]["text"]
    assert "Keep labelling" not in report["advice"]["text"]

import io
import random
import re
import shlex
import zipfile
from contextlib import chdir

import numpy as np
import pandas as pd
import pytest
from sqlalchemy import select, update

import wardrank as api
from annotation.agreement.frequency import topic_frequencies
from annotation.agreement.pairs import measure_agreement
from annotation.db.short_transactions import Turns
from annotation.db.tables import Note, Phrase, Study
from annotation.exports.snapshots.release import request_release, work_on
from annotation.exports.snapshots.released import bundle_of, find_snapshot
from annotation.exports.tables import export_table
from annotation.imports import import_file
from annotation.labelling import skips
from annotation.labelling.answer_matrix import read_matrix
from annotation.labelling.answers import save_answer
from annotation.labelling.queue import open_offers
from annotation.labelling.sides import follow_notes
from annotation.labelling.testset import complete_tests
from annotation.labelling.weights import drawn_weights
from annotation.study.settings import set_draw
from annotation.training.draw_sizes import size_test_phrases, studies_to_size
from learners.errors import WardrankError
from tests.making import add_notes, add_topic, answer_next, make_study, member, rare_notes


def begin(database, size=20, notes=None, **settings):
    settings = {"draw": "automatic", "panel": 1, "topics": ["pain"], **settings}
    with database.write() as session:
        study = make_study(session, notes=notes or rare_notes(8, 40), **settings)
        study.test_size = size
    return study


def work(database, study, count, nurses="a"):
    """The test phrases among the nurses' next ones."""
    with database.write() as session:
        offers = [
            offer
            for name in nurses
            for offer in answer_next(session, member(session, study, name), count)
        ]
        return [offer.phrase for offer in offers if offer.phrase.split == "test"]


def finish(database, study, nurses="a"):
    with database.write() as session:
        unused = Phrase.split == "train", Phrase.opened_at.is_(None)
        session.execute(Phrase.__table__.delete().where(*unused))
    drawn = work(database, study, 999, nurses)
    size_test_phrases(database, study.id)
    return drawn + work(database, study, 999, nurses)


def test_nurses_go_on_with_training_phrases_until_the_chances_are_final(database, monkeypatch):
    study = begin(database)
    assert work(database, study, 8) == []

    def die(turns, rows, write):
        with turns.write() as session:
            write(session, rows[:30])
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Turns, "each", die)
        with pytest.raises(KeyboardInterrupt):
            size_test_phrases(database, study.id)
    assert work(database, study, 4) == []
    size_test_phrases(database, study.id)
    assert len(work(database, study, 8)) == 2
    with database.read() as session:
        assert (studies_to_size(session), session.get(Study, study.id).draw) == ([], "enriched")
        phrases = session.scalars(select(Phrase).filter_by(split="test")).all()
    likely, others = (
        [p.draw_size for p in phrases if ("pain" in p.text) == is_so] for is_so in (True, False)
    )
    assert min(likely) > 2 * max(others) > 0
    assert max(p.lot * p.draw_size for p in phrases) < 1


def test_a_common_topic_is_drawn_uniformly_and_every_phrase_weighs_the_same(database):
    study = begin(database, 70, rare_notes(8, 40, share=0.7))
    assert len(finish(database, study)) == 70
    with database.read() as session:
        study = session.get(Study, study.id)
        assert (study.draw, set(read_matrix(session, study).weights)) == ("uniform", {1})


def test_the_lead_chooses_until_a_test_phrase_is_handed_out(database):
    study = begin(database)
    with database.read() as session:
        lots = dict(session.execute(select(Phrase.id, Phrase.lot)).all())
    work(database, study, 4)
    size_test_phrases(database, study.id)
    with database.write() as session:
        set_draw(session, session.get(Study, study.id), "uniform", "lead")
    assert {phrase.draw_size for phrase in finish(database, study)} == {1}
    with database.write() as session:
        assert all(p.lot == pytest.approx(lots[p.id]) for p in session.scalars(select(Phrase)))
        with pytest.raises(WardrankError, match="cannot be changed"):
            set_draw(session, session.get(Study, study.id), "enriched", "lead")


def test_a_small_first_import_needs_no_worker_and_leaves_the_choice_open(database):
    study = begin(database, notes=rare_notes(4, 5))
    assert len(work(database, study, 99)) == 5
    with database.write() as session:
        add_notes(session, session.get(Study, study.id), rare_notes(8, 40, first=4))
    assert len({phrase.draw_size for phrase in finish(database, study)}) > 1


def test_a_patient_who_leaves_the_test_side_has_plain_lots_again(database):
    study = begin(database)
    with database.read() as session:
        lots = dict(session.execute(select(Phrase.id, Phrase.lot)).all())
    work(database, study, 4)
    size_test_phrases(database, study.id)
    with database.write() as session:
        session.execute(update(Note).values(split="train"))
        follow_notes(session)
        for phrase in session.scalars(select(Phrase)):
            assert (phrase.lot, phrase.draw_size) == (pytest.approx(lots[phrase.id]), None)


@pytest.mark.parametrize("draw", ["uniform", "enriched"])
def test_after_a_later_import_the_drawn_phrases_stand_for_each_import(database, draw):
    study = begin(database, 80, rare_notes(8, 100), draw=draw)
    first = {phrase.id for phrase in finish(database, study)}
    with database.write() as session:
        add_notes(session, session.get(Study, study.id), rare_notes(8, 300, first=8))
    later = finish(database, study)
    with database.read() as session:
        tests = complete_tests(session, session.get(Study, study.id))
    is_first = np.isin(tests.phrases, list(first))
    # A quarter of the test side came first, and over half of the answers.
    assert len(first) > len(later)
    assert np.average(is_first, weights=tests.weights) == pytest.approx(0.25, abs=0.08)


@pytest.mark.parametrize("draw", ["uniform", "enriched"])
def test_a_late_topic_has_the_figures_that_it_would_have_had_from_the_start(database, draw):
    study = begin(database, 60, rare_notes(8, 50), draw=draw)
    finish(database, study)
    with database.write() as session:
        add_topic(session, session.get(Study, study.id), "Aches")
        add_notes(session, session.get(Study, study.id), rare_notes(8, 100, first=8))
        session.execute(Phrase.__table__.delete().filter_by(split="train", opened_at=None))
    for _ in range(2):
        with database.write() as session:
            nurse = member(session, study, "a")
            answer_next(session, nurse, 999, lambda text: ["pain", "aches"] * ("pain" in text))
        size_test_phrases(database, study.id)
    with database.read() as session:
        tests = complete_tests(session, session.get(Study, study.id))
    assert tests.asked.all()
    assert tests.ticks.any()
    assert (tests.ticks[:, 0] == tests.ticks[:, 1]).all()


@pytest.mark.parametrize("seed", range(4))
def test_whatever_happens_no_chance_changes_once_the_draw_has_begun(database, seed):
    lot, study, sizes = random.Random(seed), begin(database, 8, draw="enriched"), {}
    steps = ["answer", "size", "import", "raise", "topic", "split", "drop", "merge"]
    for number, step in enumerate(lot.choices(steps, [8, 4, 1, 1, 1, 1, 1, 1], k=30), 2):
        if step == "size":
            size_test_phrases(database, study.id)
        with database.write() as session:
            study = session.get(Study, study.id)
            for offer in open_offers(session, member(session, study, "a"), 4)[::-1]:
                phrase = offer.phrase
                assert (phrase.split == "test") == (phrase.draw_size is not None)
                if phrase.split == "test" and step == "split" and " " in phrase.text:
                    skips.split(session, study, phrase, phrase.text.index(" ") + 1, "lead")
                elif phrase.split == "test" and step == "drop":
                    skips.drop(session, study, phrase, "lead")
                elif phrase.split == "test" and step == "merge":
                    if after := skips._neighbours(session, phrase)[1]:
                        skips.merge(session, study, phrase, after.id, "lead")
                    break
                elif step == "answer":
                    save_answer(session, offer, [])
            if step == "import":
                add_notes(session, study, rare_notes(4, 20, first=4 * number))
            study.test_size += 4 * (step == "raise")
            if step == "topic":
                add_topic(session, study, f"Topic {number}")
            sized = session.scalars(select(Phrase).where(Phrase.draw_size > 0)).all()
            if any(phrase.opened_at for phrase in sized):
                for p in sized:
                    assert sizes.setdefault(p.id, (p.lot, p.draw_size)) == (p.lot, p.draw_size)
            tests = complete_tests(session, study)
            ids, weights = drawn_weights(session, study, tests.phrases)
            assert sorted(ids) == list(tests.phrases)
            assert np.isfinite(weights).all()
            assert (weights >= 1).all()
    assert sizes


@pytest.mark.parametrize(("suffix", "with_notes"), [(".csv", True), (".json", False)])
def test_another_study_gets_the_same_figures_from_the_export(
    database, tmp_path, suffix, with_notes
):
    def figures(session, study):
        [pair] = [p for p in measure_agreement(session, study).topics["pain"] if p.figure.n]
        return topic_frequencies(read_matrix(session, study))[0].share, pair.figure.kappa

    study = begin(database, panel=2)
    with database.write() as session:
        answer_next(session, member(session, study, "a"), 3, ["pain"])
    finish(database, study, "ab")
    files = {"notes": tmp_path / "notes.csv", "labels": tmp_path / f"labels{suffix}"}
    for table, path in files.items():
        export_table(database, study.id, table, path, "lead", real_ids=with_notes)
    with database.write() as session:
        other = make_study(session, "other", notes={}, topics=["pain"], panel=2)
        for table in files if with_notes else ["labels"]:
            import_file(session, other, table, files[table])
        study = session.get(Study, study.id)
        assert np.ptp(read_matrix(session, study).weights) > 0.5
        assert figures(session, other) == pytest.approx(figures(session, study))


def test_a_snapshots_card_and_its_command_weigh_as_the_study_does(database, tmp_path, wardrank):
    study = begin(database, 120, rare_notes(24, 40, share=0.1), draw="enriched")
    work(database, study, 60)
    with database.write() as session:
        answer_next(session, member(session, study, "a"), 3, ["pain"])
    size_test_phrases(database, study.id)
    with database.write() as session:
        answer_next(
            session,
            member(session, study, "a"),
            400,
            lambda text: ["pain"] * ("pain" in text or random.Random(text).random() < 0.05),
        )
        request_release(session, member(session, study, "lead"), "v1")
    work_on(database, study.id)
    with database.read() as session:
        bundle = bundle_of(session, find_snapshot(session, study, "v1"))
    zipfile.ZipFile(io.BytesIO(bundle)).extractall(tmp_path)
    card, [stored] = (
        (tmp_path / "v1/README.md").read_text(),
        pd.read_csv(tmp_path / "v1/results/tau.csv").itertuples(),
    )
    assert "weigh every figure by `sampling_weight`" in card
    assert f"| {stored.sensitivity:.3f} ({stored.sensitivity_low:.3f} to" in card
    with chdir(tmp_path):
        printed = wardrank(
            *shlex.split(re.search("^wardrank (rank evaluate .*)", card, re.M)[1])
        ).stdout
    assert all(
        f"{v:.3f}" in printed or f"{v:.2f}" in printed for v in (stored.sensitivity, stored.tau_b)
    )
    test = pd.read_parquet(tmp_path / "v1/phrases.parquet").query(
        "split == 'test' and pain_rank == 1"
    )
    found = api.load_ranker(tmp_path / "v1/ranker.model").predict(test)["pain_rank"] >= 2
    assert stored.sensitivity == pytest.approx(np.average(found, weights=test["sampling_weight"]))
    assert stored.sensitivity < found.mean() - 0.02

import random
from collections import Counter
from contextlib import nullcontext

import pytest
from sqlalchemy import func, select, update

from annotation.db.tables import Answer, Candidate, Offer, Phrase, now
from annotation.labelling.answers import Closed, save_answer, skip
from annotation.labelling.queue import open_offers
from annotation.labelling.skips import skipped_phrases
from annotation.people.members import remove_member
from annotation.study.progress import measure_progress
from annotation.study.settings import checked_test_size, set_panel
from learners.errors import WardrankError
from tests.making import add_notes, answer_next, invented_notes, make_study, member


def phrases_of(offers):
    return [offer.phrase for offer in offers]


def expire_holds(session):
    session.execute(update(Offer).values(held_until=now()))


def test_a_nurse_gets_incomplete_phrases_oldest_first_and_then_new_ones(session):
    study = make_study(session)
    first = phrases_of(answer_next(session, member(session, study, "a"), 5))
    second = phrases_of(answer_next(session, member(session, study, "b"), 6))
    assert second[:5] == first
    assert second[5] not in first


def test_an_unanswered_phrase_waits_for_her(session):
    nurse = member(session, make_study(session), "a")
    assert open_offers(session, nurse) == open_offers(session, nurse)


def test_a_skipped_phrase_goes_to_the_others_and_never_back_to_her(session):
    study = make_study(session)
    [offer] = open_offers(session, member(session, study, "a"))
    skip(offer)
    assert offer.phrase not in phrases_of(answer_next(session, member(session, study, "a"), 99))
    assert open_offers(session, member(session, study, "b"))[0].phrase == offer.phrase


def test_a_fourth_nurse_gets_a_place_only_when_an_absent_ones_has_expired(session):
    study = make_study(session, nurses="abcde")
    a, b, c, d, e = (member(session, study, name) for name in "abcde")
    [phrase] = phrases_of(answer_next(session, a))
    answer_next(session, b)
    [absent] = open_offers(session, c)
    assert open_offers(session, d)[0].phrase != phrase
    expire_holds(session)
    assert phrases_of(answer_next(session, e)) == [phrase]
    with pytest.raises(Closed):
        save_answer(session, absent, [])
    assert open_offers(session, c)[0].phrase != phrase


def test_a_replaced_nurses_answers_stay_and_her_places_are_freed(session):
    study = make_study(session, nurses="abcd")
    a, b, c, d = (member(session, study, name) for name in "abcd")
    done, held = phrases_of(answer_next(session, a, 2))
    answer_next(session, b, 2)
    answer_next(session, c)
    open_offers(session, c)
    remove_member(session, study, c.name)
    assert done.answer_count == 3
    assert phrases_of(answer_next(session, d)) == [held]


def test_every_fourth_new_phrase_is_a_test_phrase_up_to_the_test_size(session):
    study = make_study(session)
    study.test_size = 3
    drawn = phrases_of(answer_next(session, member(session, study, "a"), 99))
    assert [n for n, phrase in enumerate(drawn, 1) if phrase.split == "test"] == [4, 8, 12]
    assert {phrase.chosen for phrase in drawn} == {"random"}
    assert len(drawn) == 33


def test_test_phrases_go_on_when_training_phrases_run_out(session):
    study = make_study(session, notes=invented_notes(2, 6))
    drawn = phrases_of(answer_next(session, member(session, study, "a"), 99))
    assert [phrase.split for phrase in drawn[-5:]] == ["test"] * 5
    assert len(drawn) == 12


def test_the_test_size_can_be_raised_but_not_lowered(session):
    study = make_study(session)
    nurse = member(session, study, "a")
    study.test_size = 3
    answer_next(session, nurse, 99)
    with pytest.raises(WardrankError, match="only be raised"):
        checked_test_size(study, 2)
    study.test_size = checked_test_size(study, 5)
    assert [phrase.split for phrase in phrases_of(answer_next(session, nurse, 99))] == ["test"] * 2


def test_a_later_import_gets_its_share_of_a_full_test_set(session):
    study = make_study(session, notes=invented_notes(4, 200))
    nurse = member(session, study, "a")
    study.test_size = 60
    session.execute(Phrase.__table__.delete().where(Phrase.split == "train"))
    assert len(answer_next(session, nurse, 999)) == 60
    add_notes(session, study, invented_notes(4, 200, first=4))
    session.execute(Phrase.__table__.delete().where(Phrase.split == "train"))
    # Half of the test phrases are new, so about 30 are due, with a standard deviation of 3.6.
    assert 10 <= len(answer_next(session, nurse, 999)) <= 50


def test_the_rankers_queue_comes_first_but_never_brings_a_test_phrase(session):
    study = make_study(session)
    test, train = (
        session.scalar(select(Phrase).filter_by(split=split)) for split in ("test", "train")
    )
    for phrase in (test, train):
        session.add(Candidate(study_id=study.id, phrase_id=phrase.id, chosen="uncertainty"))
        session.flush()
    first, second = phrases_of(answer_next(session, member(session, study, "a"), 2))
    assert (first, first.chosen, second.chosen) == (train, "uncertainty", "random")
    assert test.chosen is None


def test_under_the_ranker_plan_only_test_phrases_get_the_panel_until_the_lead_goes_back(session):
    study = make_study(session, plan="ranker")

    def counts():
        for name in "abc" * 40:
            answer_next(session, member(session, study, name))
        progress = measure_progress(session, study)
        rows = session.execute(select(Phrase.split, Phrase.answer_count, Phrase.plan).distinct())
        return sorted(rows), (progress.complete, progress.training_only, progress.incomplete)

    assert counts() == ([("test", 3, "ranker"), ("train", 1, "ranker")], (10, 30, 0))
    set_panel(session, study, 3, "corpus", "lead")
    assert measure_progress(session, study).incomplete == 30
    assert counts() == ([("test", 3, "ranker"), ("train", 3, "ranker")], (40, 0, 0))


@pytest.mark.parametrize("panel", [2, 3, 5])
@pytest.mark.parametrize("in_turns", [False, True])
def test_training_phrases_are_shared_evenly_whoever_begins(session, panel, in_turns):
    names = "abcde"[:panel]
    notes = invented_notes(4, 30)
    study = make_study(session, notes=notes, nurses=names, panel=panel, plan="ranker")
    hers = Counter()
    for name in (list if in_turns else sorted)(names * 2 * (panel + 3)):
        [offer] = answer_next(session, member(session, study, name))
        hers[name] += offer.phrase.split == "train"
    progress = measure_progress(session, study)
    assert set(hers.values()) == {6}
    assert (progress.complete, progress.incomplete) == (2 * panel, 0)


def test_a_skipped_training_phrase_is_not_stuck_once_it_has_its_one_answer(session):
    study = make_study(session, plan="ranker")
    [skipped] = open_offers(session, member(session, study, "a"))
    skip(skipped)
    assert len(skipped_phrases(session, study, 9)) == 1
    assert phrases_of(answer_next(session, member(session, study, "b"))) == [skipped.phrase]
    assert skipped_phrases(session, study, 9) == []
    with pytest.raises(Closed):
        save_answer(session, skipped, [])


def test_an_answer_on_the_screen_survives_a_change_of_plan(session):
    study = make_study(session)
    answer_next(session, member(session, study, "a"))
    [offer] = open_offers(session, member(session, study, "b"))
    set_panel(session, study, 3, "ranker", "lead")
    save_answer(session, offer, [])
    assert (offer.phrase.answer_count, offer.phrase.plan) == (2, "corpus")
    assert offer.phrase not in phrases_of(answer_next(session, member(session, study, "c"), 99))


@pytest.mark.parametrize("plan", ["corpus", "ranker"])
@pytest.mark.parametrize("panel", range(1, 10))
def test_no_order_of_work_gives_a_place_too_many_or_a_phrase_twice(session, panel, plan):
    draw, names = random.Random(panel), "abcdefghijk"[: panel + 2]
    study = make_study(session, notes=invented_notes(2, 3), nurses=names, panel=panel, plan=plan)
    nurses, closed = [member(session, study, name) for name in names], set()
    phrases = session.scalars(select(Phrase)).all()
    for step in draw.choices(["look", "answer", "skip", "leave"], [1, 3, 1, 1], k=10 * panel + 10):
        offers = open_offers(session, nurse := draw.choice(nurses), 2)
        assert not closed & {(nurse, offer.phrase) for offer in offers}
        if step == "leave":
            expire_holds(session)
        elif offers and step != "look":
            skip(offers[0]) if step == "skip" else save_answer(session, offers[0], [])
            closed.add((nurse, offers[0].phrase))
        answers = Counter(session.scalars(select(Answer.phrase_id)))
        live = select(Offer.phrase_id).where(Offer.state == "open", Offer.held_until > now())
        taken = answers + Counter(session.scalars(live))
        for phrase in phrases:
            assert phrase.answer_count == answers[phrase.id]
            assert taken[phrase.id] <= (1 if (plan, phrase.split) == ("ranker", "train") else panel)


@pytest.mark.parametrize("seed", range(8))
def test_after_any_changes_of_panel_and_plan_the_nurses_finish_every_phrase(session, seed):
    draw, names = random.Random(seed), "abcdefghi"
    study = make_study(session, notes=invented_notes(2, 4), nurses=names, panel=1)
    nurses = [member(session, study, name) for name in names]
    for _ in range(5):
        panel, most = draw.randint(1, 9), session.scalar(select(func.max(Phrase.answer_count)))
        with pytest.raises(WardrankError, match="already") if panel < most else nullcontext():
            set_panel(session, study, panel, draw.choice(["corpus", "ranker"]), "lead")
        for nurse in draw.choices(nurses, k=4):
            open_offers(session, nurse, 2)
            answer_next(session, nurse)
    expire_holds(session)
    for nurse in nurses:
        answer_next(session, nurse, 99)
    for phrase in session.scalars(select(Phrase)):
        least = 1 if (study.plan, phrase.split) == ("ranker", "train") else study.panel
        assert least <= phrase.answer_count <= study.panel
    assert measure_progress(session, study).incomplete == 0

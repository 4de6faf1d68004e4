from collections import Counter
from contextlib import closing
from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlalchemy import select, update

from annotation.db.database import Database
from annotation.db.tables import Answer, Candidate, Offer, Phrase, now
from annotation.labelling.answers import Closed, save_answer, skip
from annotation.labelling.queue import open_offers
from annotation.people.members import remove_member
from annotation.study.settings import set_sizes
from learners.errors import WardrankError
from tests.making import add_notes, answer_next, invented_notes, make_study, member


def phrases_of(offers):
    return [offer.phrase for offer in offers]


def expire_holds(session):
    session.execute(update(Offer).values(held_until=now() - timedelta(seconds=1)))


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
        set_sizes(session, study, 2, 0, "lead")
    set_sizes(session, study, 5, 0, "lead")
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


STEPS = st.tuples(st.sampled_from("abcde"), st.sampled_from(["look", "answer", "skip", "leave"]))


@settings(max_examples=25)
@given(st.lists(STEPS, min_size=20, max_size=70))
def test_no_order_of_work_gives_a_fourth_place_or_a_phrase_twice(tmp_path_factory, steps):
    path = tmp_path_factory.mktemp("queue") / "db"
    with closing(Database(path)) as database, database.write() as session:
        study = make_study(session, notes=invented_notes(2, 4), nurses="abcde")
        closed = set()
        for name, step in steps:
            offers = open_offers(session, member(session, study, name), 2)
            assert not closed & {(name, offer.phrase_id) for offer in offers}
            if step == "leave":
                expire_holds(session)
            elif offers and step != "look":
                skip(offers[0]) if step == "skip" else save_answer(session, offers[0], [])
                closed.add((name, offers[0].phrase_id))
            answers = Counter(session.scalars(select(Answer.phrase_id)))
            live = select(Offer.phrase_id).where(Offer.state == "open", Offer.held_until > now())
            assert max((answers + Counter(session.scalars(live))).values(), default=0) <= 3
            assert all(p.answer_count == answers[p.id] for p in session.scalars(select(Phrase)))

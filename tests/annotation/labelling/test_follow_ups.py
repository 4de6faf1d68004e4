import pytest
from sqlalchemy import select

from annotation.agreement.cautions import agreement_cautions
from annotation.db.tables import Answer, Phrase
from annotation.labelling.answers import (
    Closed,
    current_answer,
    lock_answers,
    save_answer,
    settled_topics,
    skip,
)
from annotation.labelling.queue import open_offers
from annotation.labelling.testset import still_to_test
from annotation.study.progress import measure_progress
from annotation.training.planning import Wishes, work_out
from tests.making import add_topic, answer_next, invented_notes, make_study, member


@pytest.fixture
def study(session):
    """Nurses a and b have ticked pain on its four test phrases, and then a topic was added."""
    notes = invented_notes(2, 20)
    study = make_study(session, notes=notes, panel=2, plan="ranker", topics=["pain"])
    study.test_size = 4
    for name in "ab":
        answer_next(session, member(session, study, name), 99, ["pain"])
    add_topic(session, study, "Ours")
    return study


def test_each_nurse_is_asked_the_new_topic_on_her_test_phrases_and_no_more_are_drawn(
    session, study
):
    assert still_to_test(session, study) == (0, 0, 8)
    assert [c.code for c in agreement_cautions(session, study)] == ["kappa.follow_ups"]
    for name, asked in [("c", 0), ("a", 4), ("b", 4)]:
        assert len(answer_next(session, member(session, study, name), 99, ["ours"])) == asked
    assert measure_progress(session, study).ranks == {"pain": [0, 0, 4], "ours": [0, 0, 4]}
    assert still_to_test(session, study) == (0, 0, 0)
    assert not agreement_cautions(session, study)


def test_a_follow_up_keeps_the_time_and_guideline_of_her_answer(session, study):
    offer = open_offers(session, member(session, study, "a"))[0]
    first = current_answer(session, offer)
    assert settled_topics(session, offer) == {"pain"}
    save_answer(session, offer, [])
    second = current_answer(session, offer)
    assert (second.ticks, second.asked) == (["pain"], ["pain", "ours"])
    assert (second.given_at, second.guideline_version) == (first.given_at, 1)


def test_what_a_lead_has_seen_stays_locked_through_a_follow_up_and_its_correction(session, study):
    lock_answers(session, study)
    offer = open_offers(session, member(session, study, "a"))[0]
    with pytest.raises(Closed, match="fixed"):
        save_answer(session, offer, [], shown=["pain"])
    for ticks in ([], ["ours"]):
        save_answer(session, offer, ticks)
        assert current_answer(session, offer).ticks == ["pain", *ticks]
    lock_answers(session, study)
    with pytest.raises(Closed, match="fixed"):
        save_answer(session, offer, [])


def test_a_screen_from_before_the_topic_still_corrects(session, study):
    offer = open_offers(session, member(session, study, "a"))[0]
    save_answer(session, offer, [], shown=["pain"])
    assert current_answer(session, offer).ticks == []
    assert open_offers(session, member(session, study, "a")) == [offer]


def test_a_skipped_follow_up_keeps_her_answer_and_is_not_awaited(session, study):
    nurse = member(session, study, "a")
    skip(offer := open_offers(session, nurse)[0])
    assert offer not in answer_next(session, nurse, 99, [])
    assert current_answer(session, offer).asked == ["pain"]
    assert still_to_test(session, study) == (0, 0, 4)


def test_another_nurse_takes_the_place_of_one_who_has_left(session, study):
    a, b, c = (member(session, study, name) for name in "abc")
    b.user_id = None
    assert open_offers(session, c) == open_offers(session, c)
    assert [len(answer_next(session, n, 99, ["pain", "ours"])) for n in (a, c)] == [4, 4]
    assert measure_progress(session, study).ranks == {"pain": [0, 0, 4], "ours": [0, 0, 4]}
    hers = select(Answer).join(Phrase).where(Answer.member_id == b.id, Phrase.split == "test")
    assert [answer.replaced_at is not None for answer in session.scalars(hers)] == [True] * 4


def test_the_plan_promises_a_late_topic_no_enrichment(session, study):
    study.draw = "enriched"
    wishes = Wishes([0.02, 0.02], None, 300, 2, 6, "enriched")
    pain, ours = work_out(session, study, wishes, [True, True]).test.topics
    assert ours.positives <= 6 < pain.positives

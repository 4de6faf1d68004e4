from datetime import timedelta

import pytest
from sqlalchemy import update

from annotation.db.tables import Offer, now
from annotation.labelling.answers import (
    current_answer,
    earlier,
    last_answer,
    save_answer,
    skip,
    step_back,
)
from annotation.labelling.queue import open_offers
from annotation.labelling.unsure import mark_unsure
from annotation.labelling.workload import own_share
from annotation.study.progress import measure_progress
from learners.errors import WardrankError
from tests.checking import check_next, draw
from tests.making import add_topic, answer_next, invented_notes, make_study, member


def nurses_of(session, test_size=300, **settings):
    study = make_study(session, **settings)
    study.test_size = test_size
    return study, *(member(session, study, name) for name in "abc")


def test_backspace_passes_a_skip_that_a_colleague_has_answered(session):
    _, a, b, _ = nurses_of(session, plan="ranker", test_size=0)
    first, second = answer_next(session, a, 2)
    skip(skipped := open_offers(session, a)[0])
    assert step_back(session, a).offer == skipped.key
    assert answer_next(session, b)[0].phrase is skipped.phrase
    assert (last_answer(session, a).offer, step_back(session, a).offer) == (skipped.key, second.key)
    save_answer(session, second, ["pain", "breathing"])
    assert earlier(session, second).ticks == ["breathing", "pain"]
    assert step_back(session, a, second).offer == first.key
    assert step_back(session, a, first) is None


@pytest.mark.parametrize("away", ["break", "skip"])
def test_a_late_answer_under_the_ranker_plan_is_kept_and_counted(session, away):
    study, a, b, _ = nurses_of(session, plan="ranker", panel=2, test_size=0)
    [hers] = open_offers(session, a)
    if away == "skip":
        skip(hers)
    else:
        session.execute(update(Offer).values(held_until=now() - timedelta(minutes=1)))
    [other] = open_offers(session, b)
    for offer in (hers, other):
        save_answer(session, offer, ["pain"])
    progress = measure_progress(session, study)
    assert (progress.answered_again, progress.complete, progress.training_only) == (1, 1, 0)
    assert progress.ranks["pain"] == [0, 0, 1]


def test_a_topic_is_no_no_until_she_has_been_told_of_it(session):
    study, a, *_ = nurses_of(session, test_size=0)
    a.guideline_seen = study.guideline_version
    add_topic(session, study, "Sleep")
    offers = [*answer_next(session, a, ticks=[]), *answer_next(session, a, ticks=["sleep"])]
    a.guideline_seen = study.guideline_version
    offers += answer_next(session, a, ticks=[])
    assert ["sleep" in current_answer(session, o).asked for o in offers] == [False, True, True]


def test_an_unsure_mark_changes_no_answer_and_can_be_taken_off(session):
    _, a, *_ = nurses_of(session)
    [offer] = open_offers(session, a)
    for words in ("Or mood?", " Past\x00\npain? "):
        mark_unsure(session, offer, words)
    with pytest.raises(WardrankError, match="at most 300"):
        mark_unsure(session, offer, "x" * 301)
    save_answer(session, offer, ["pain"])
    assert (last_answer(session, a).ticks, last_answer(session, a).unsure) == (
        ["pain"],
        "Past pain?",
    )
    mark_unsure(session, offer, None)
    assert last_answer(session, a).unsure is None


@pytest.mark.parametrize(("plan", "total"), [("corpus", 24), ("ranker", 12)])
def test_her_share_is_her_part_of_the_plan_whatever_the_others_do(session, plan, total):
    study, a, b, _ = nurses_of(session, plan=plan, test_size=6, notes=invented_notes(12, 5))
    answer_next(session, a, 2)
    answer_next(session, b, 9)
    assert own_share(session, a) == (2, total, "phrases")
    draw(session, study, 10)
    check_next(session, a, 1)
    check_next(session, b, 3)
    assert own_share(session, a) == (1, 4, "notes")

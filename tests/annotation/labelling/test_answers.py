import pytest
from sqlalchemy import select

from annotation.db.tables import Answer
from annotation.labelling.answers import Closed, answered_count, history, save_answer, skip
from annotation.labelling.disagreements import find_disagreements, open_answers, with_answers
from annotation.labelling.queue import open_offers
from annotation.study.progress import measure_progress
from learners.errors import WardrankError
from tests.making import answer_next, make_study, member


@pytest.fixture
def study(session):
    return make_study(session)


@pytest.fixture
def nurses(session, study):
    return [member(session, study, name) for name in "abc"]


def test_the_same_ticks_again_change_nothing(session, study, nurses):
    [offer] = answer_next(session, nurses[0], ticks=["pain", "breathing"])
    revision = study.revision
    save_answer(session, offer, ["breathing", "pain", "pain"])
    assert session.scalars(select(Answer.ticks)).all() == [["breathing", "pain"]]
    assert study.revision == revision


def test_a_correction_counts_once_and_the_earlier_answer_stays(session, nurses):
    [offer] = answer_next(session, nurses[0], ticks=["pain"])
    save_answer(session, offer, [])
    rows = session.scalars(select(Answer).order_by(Answer.id))
    assert [(row.ticks, row.replaced_at is None) for row in rows] == [(["pain"], False), ([], True)]
    assert offer.phrase.answer_count == answered_count(session, nurses[0]) == 1


def test_a_skip_never_counts_as_none(session, study, nurses):
    for nurse in nurses[:2]:
        answer_next(session, nurse, ticks=["pain"])
    skip(open_offers(session, nurses[2])[0])
    progress = measure_progress(session, study)
    assert (progress.complete, progress.incomplete) == (0, 1)
    assert progress.ranks["pain"] == [0, 0, 0, 0]
    assert [(n.answered, n.skipped) for n in progress.nurses] == [(1, 0), (1, 0), (0, 1)]


def test_a_rank_is_how_many_of_three_nurses_ticked(session, study, nurses):
    for nurse, ticks in zip(nurses, (["pain", "breathing"], ["pain"], []), strict=True):
        answer_next(session, nurse, ticks=ticks)
    assert measure_progress(session, study).ranks == {
        "breathing": [0, 1, 0, 0],
        "circulation": [1, 0, 0, 0],
        "pain": [0, 0, 1, 0],
    }


def test_a_skip_can_be_answered_later_but_never_removes_an_answer(session, nurses):
    [offer] = open_offers(session, nurses[0])
    skip(offer)
    assert history(session, nurses[0], 9)[0].ticks is None
    save_answer(session, offer, ["pain"])
    skip(offer)
    assert [line.ticks for line in history(session, nurses[0], 9)] == [["pain"]]


def test_an_unknown_topic_is_refused(session, nurses):
    with pytest.raises(WardrankError, match="no topic 'sleep'"):
        answer_next(session, nurses[0], ticks=["sleep"])


def test_answers_are_fixed_once_a_lead_has_opened_them(session, study, nurses):
    disputed, agreed, incomplete = answer_next(session, nurses[0], 3, ticks=[])
    for nurse in nurses[1:]:
        answer_next(session, nurse, ticks=["pain"])
        answer_next(session, nurse, ticks=[])
    answer_next(session, nurses[1], ticks=["pain"])
    found = find_disagreements(session, study)
    assert (found.unopened, found.opened) == ([disputed.phrase_id], [])

    open_answers(session, study, found.unopened, "lead")
    [shown] = with_answers(session, find_disagreements(session, study).opened)
    assert shown.ticks == {"ward-a": [], "ward-b": ["pain"], "ward-c": ["pain"]}
    with pytest.raises(Closed, match="fixed"):
        save_answer(session, disputed, ["pain"])
    for offer in (agreed, incomplete):
        save_answer(session, offer, ["breathing"])
    assert [line.ticks for line in history(session, nurses[0], 9)].count(["breathing"]) == 2

import pytest

from annotation.labelling.answers import Closed, save_answer
from annotation.labelling.queue import open_offers
from annotation.study.settings import set_topics, topics_from_names
from learners.errors import WardrankError
from tests.making import answer_next, make_study, member


def test_a_pause_takes_the_answer_on_her_screen_and_closing_does_not(session):
    study = make_study(session)
    nurse = member(session, study, "a")
    first, second = open_offers(session, nurse, 2)
    study.state = "paused"
    assert open_offers(session, nurse) == []
    save_answer(session, first, ["pain"])
    study.state = "closed"
    for offer in (first, second):
        with pytest.raises(Closed, match="closed"):
            save_answer(session, offer, [])


def test_topics_can_be_set_only_before_the_first_answer(session):
    study = make_study(session, language="fi")
    set_topics(session, study, topics_from_names("fi", "kipu\r\n\r\n Uni ja lepo "))
    assert [(t.key, t.label) for t in study.topics] == [
        ("pain", "Kipu"),
        ("sleep", "Uni ja lepo"),
    ]
    answer_next(session, member(session, study, "a"), ticks=["sleep"])
    with pytest.raises(WardrankError, match="once there are answers"):
        set_topics(session, study, ["pain"])

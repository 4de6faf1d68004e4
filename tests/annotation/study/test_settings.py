import pytest

from annotation.labelling.answers import Closed, save_answer
from annotation.labelling.queue import open_offers
from tests.making import make_study, member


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

import pytest

from tests.faults.killing import KINDS, kill_at_random


@pytest.mark.sqlite
@pytest.mark.slow
def test_every_answer_and_every_job_is_there_once_whichever_process_is_killed(home):
    kills, jobs, tally = kill_at_random(home, kills=6, seed=1)
    assert set(kills) == set(KINDS)
    assert set(jobs) >= {"imports", "removals", "releases"}
    assert tally.acknowledged >= 63
    assert tally.faults == dict.fromkeys(tally.faults, 0)

from annotation.labelling.answer_matrix import read_matrix
from annotation.labelling.answers import answered_count, skip
from annotation.labelling.practice import practice_answers
from annotation.labelling.queue import open_offers
from annotation.study.progress import measure_progress
from tests.making import answer_next, make_study, member


def test_every_nurse_practises_on_the_same_phrases_and_they_count_nowhere(session):
    study = make_study(session)
    study.practice_size = 3
    a, b, c = (answer_next(session, member(session, study, name), 5) for name in "abc")
    assert [o.phrase for o in a] == [o.phrase for o in b] == [o.phrase for o in c]
    assert [(o.phrase.use, o.phrase.split) for o in a[:3]] == [("practice", "train")] * 3
    assert set(read_matrix(session, study).phrases) == {offer.phrase_id for offer in a[3:]}
    assert measure_progress(session, study).complete == 2
    assert answered_count(session, member(session, study, "a")) == 2
    assert [len(shown.ticks) for shown in practice_answers(session, study)] == [3, 3, 3]


def test_a_nurse_who_has_begun_is_not_sent_back_to_practise(session):
    study = make_study(session)
    answer_next(session, member(session, study, "a"))
    study.practice_size = 3
    assert open_offers(session, member(session, study, "a"))[0].phrase.use == "study"


def test_a_skipped_practice_phrase_is_listed_with_the_round_and_not_among_the_skips(session):
    study = make_study(session)
    study.practice_size = 3
    skip(open_offers(session, member(session, study, "a"))[0])
    answer_next(session, member(session, study, "b"), ticks=[])
    assert [shown.ticks for shown in practice_answers(session, study)] == [
        {"ward-a": None, "ward-b": []}
    ]
    assert [nurse.skipped for nurse in measure_progress(session, study).nurses] == [0, 0, 0]

import pytest
from sqlalchemy import select

from annotation.agreement.pairs import measure_agreement
from annotation.db.tables import Answer, Phrase
from annotation.labelling import skips
from annotation.labelling.answer_matrix import read_matrix
from annotation.labelling.answers import Closed, answered_count, save_answer, skip
from annotation.labelling.practice import practice_answers
from annotation.labelling.queue import open_offers
from annotation.study.guidelines import TopicText, revise, versions
from annotation.study.progress import measure_progress
from annotation.study.settings import set_topics, topics_from_names
from learners.errors import WardrankError
from tests.making import answer_next, make_study, member


def reword(session, study, text):
    same = {t.key: TopicText(t.label, t.description, ", ".join(t.examples)) for t in study.topics}
    return revise(session, study, text, same, "lead")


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


def test_each_answer_records_the_guideline_that_was_on_her_screen(session):
    study = make_study(session)
    a, b = member(session, study, "a"), member(session, study, "b")
    answer_next(session, a, 2)
    answer_next(session, b)
    assert not reword(session, study, study.guideline.replace("\n", "\r\n"))
    assert reword(session, study, "Read it twice.")
    save_answer(session, open_offers(session, b)[0], [], guideline_version=1)
    for nurse in (a, b):
        answer_next(session, nurse)
    assert [version.version for version in versions(session, study)] == [1, 2]
    by_version = [measure_agreement(session, study, version=v) for v in (1, 2, None)]
    assert [found.topics["pain"][0].figure.n for found in by_version] == [2, 1, 3]


def test_topics_can_be_set_only_before_the_first_answer(session):
    study = make_study(session, language="fi")
    set_topics(session, study, topics_from_names("fi", "kipu\r\n\r\n Uni ja lepo "))
    assert [(t.key, t.label) for t in study.topics] == [
        ("pain", "Kipu"),
        ("uni_ja_lepo", "Uni ja lepo"),
    ]
    answer_next(session, member(session, study, "a"), ticks=["uni_ja_lepo"])
    with pytest.raises(WardrankError, match="once there are answers"):
        set_topics(session, study, ["pain"])


@pytest.fixture
def stuck(session):
    """A study whose middle phrase two nurses have answered and the third has skipped."""
    study = make_study(session, notes={"p": "Slept well\nChest clear no pain\nAte lunch"})
    for name in "ab":
        answer_next(session, member(session, study, name), 3, ["pain"])
    for offer in open_offers(session, member(session, study, "c"), 3):
        skip(offer) if "Chest" in offer.phrase.text else save_answer(session, offer, [])
    [row] = skips.skipped_phrases(session, study, 9)
    assert row.nurses == ["ward-c"]
    return study, row


def waiting_for(session, study, name):
    offers = open_offers(session, member(session, study, name), 9)
    return sorted((offer.phrase.text, offer.phrase.answer_count) for offer in offers)


def test_a_skipped_phrase_can_be_offered_again(session, stuck):
    study, row = stuck
    skips.offer_again(session, study, row.phrase, "lead")
    assert waiting_for(session, study, "c") == [("Chest clear no pain", 2)]
    assert skips.skipped_phrases(session, study, 9) == []


def test_a_dropped_phrase_counts_nowhere_and_its_answers_stay_in_the_history(session, stuck):
    study, row = stuck
    skips.drop(session, study, row.phrase, "lead")
    assert measure_agreement(session, study).topics["pain"][0].figure.n == 2
    assert len(session.scalars(select(Answer).filter_by(phrase_id=row.phrase.id)).all()) == 2
    assert waiting_for(session, study, "a") == []


def test_answers_never_move_to_the_parts_of_a_split_phrase(session, stuck):
    study, row = stuck
    with pytest.raises(WardrankError, match="between two of its words"):
        skips.split(session, study, row.phrase, 3, "lead")
    skips.split(session, study, row.phrase, row.cuts[1], "lead")
    for name in "ac":
        assert waiting_for(session, study, name) == [("Chest clear", 0), ("no pain", 0)]


def test_answers_never_move_to_a_merged_phrase(session, stuck):
    study, row = stuck
    row.after.chosen = "uncertainty"
    skips.merge(session, study, row.phrase, row.after.id, "lead")
    [offer] = open_offers(session, member(session, study, "a"), 9)
    merged = offer.phrase
    assert merged.text == merged.note.text[merged.start : merged.end]
    assert (merged.text, merged.chosen) == ("Chest clear no pain\nAte lunch", "uncertainty")
    assert (merged.answer_count, measure_progress(session, study).complete) == (0, 1)


def test_a_merge_never_takes_in_the_words_of_a_dropped_phrase(session):
    study = make_study(session, notes={"p": "Slept well\nChest clear\nAte lunch"})
    first, middle, last = session.scalars(select(Phrase).order_by(Phrase.start))
    skips.drop(session, study, middle, "lead")
    with pytest.raises(WardrankError, match="before or after it"):
        skips.merge(session, study, first, last.id, "lead")

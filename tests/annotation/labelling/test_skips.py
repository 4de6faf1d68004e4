import pytest
from sqlalchemy import select

from annotation.agreement.pairs import measure_agreement
from annotation.db.tables import Answer, Phrase
from annotation.labelling import skips
from annotation.labelling.answers import save_answer, skip
from annotation.labelling.queue import open_offers
from annotation.study.progress import measure_progress
from learners.errors import WardrankError
from tests.making import answer_next, make_study, member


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

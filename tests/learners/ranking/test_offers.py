import pytest

from learners.ranking import Passage
from learners.ranking.context import note_passages
from learners.ranking.selection.offers import WordOffers

NOTES = [
    "Breathing: sats fine on room air. Wheeze at times.\nSkin: dressing dry.\nSister phoned.",
    "Breathing: room air all night. Wheezes.\nSkin: dressing changed.\nAte porridge.",
    "Skin: heels red.\nPlan: wheeze, so nebs given.\nOther: sister visited. Ate soup.",
] * 4
PASSAGES = [p for n, text in enumerate(NOTES) for _, p in note_passages(text, "en", note=f"n{n}")]
OFFERS = WordOffers(PASSAGES, "en")


def offered(*arguments, **options):
    return [offer.word for offer in OFFERS.offer(*arguments, **options)]


def test_words_and_collocations_come_with_their_count_and_a_phrase_that_holds_them():
    offers = {offer.word: offer for offer in OFFERS.offer(["Breathing"], count=30)}
    assert (offers["room air"].count, offers["wheeze"].count) == (8, 12)
    assert {"dressing", "sister", "on", "wheezes"}.isdisjoint(offers)
    for word, offer in offers.items():
        assert word in offer.phrase.lower()
        assert offer.phrase == PASSAGES[offer.row].text


def test_a_taken_word_leads_to_others_and_no_word_is_offered_twice():
    assert "nebs" not in offered(["breathing"], count=30)
    after = offered(["breathing", "Wheezes"], ["sats"], count=30)
    assert "nebs" in after
    assert {"wheeze", "sats"}.isdisjoint(after)


def test_leaving_a_word_lowers_those_in_its_company():
    before, after = (offered(["breathing"], left, count=30) for left in ([], ["sats"]))
    others = set(before) & set(after)
    assert [w for w in after if w in others].index("fine") >= [
        w for w in before if w in others
    ].index("fine")
    assert after != [word for word in before if word != "sats"]


def test_answers_alone_give_offers_and_overrule_her_words():
    sisters = {row: float("sister" in p.text.lower()) for row, p in enumerate(PASSAGES[:12])}
    assert offered(["relatives"]) == []
    assert offered(["relatives"], ticked=sisters)[0] == "sister"
    noes = {row: 0.0 for row, p in enumerate(PASSAGES) if "sats" in p.text}
    assert "sats" not in offered(["breathing"], ticked=noes, count=30)


def test_no_collocation_spans_masked_text():
    passages = [Passage("wife ████ phoned", "Family"), Passage("slept soundly")] * 20
    offers = WordOffers(passages, "en").offer(["family"])
    assert {offer.word for offer in offers} == {"wife", "phoned"}


@pytest.mark.parametrize("texts", [[], [""], ["███", "12"], ["dry cough"] * 5])
def test_phrases_with_nothing_to_offer_give_no_offers(texts):
    assert WordOffers([Passage(text) for text in texts], "en").offer(["cough"]) == []


def test_long_shots_end_once_she_has_left_three():
    near = [Passage("ate well", before="she fell"), *[Passage("ate well")] * 3]
    offers = WordOffers([Passage("she fell"), *near, *[Passage("slept soundly")] * 40], "en")
    assert "ate" in [offer.word for offer in offers.offer(["fell"], ["bed", "chair"])]
    assert offers.offer(["fell"], ["bed", "chair", "door"]) == []

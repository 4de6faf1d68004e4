import numpy as np
import pytest

from learners.ranking import Passage, choose_uncertain, rls, selection, train_ranker
from tests.learners.ranking.examples import WORDS, complete, kernel, phrases, study

LABELLED = study(60)


@pytest.fixture(scope="module")
def ranker():
    return train_ranker(LABELLED, "en")


def distinct_pool(n):
    """Each phrase has a word of its own, repeated so that no two phrases tie."""
    return [
        Passage(f"{p.text} {f'own{i} ' * (1 + i % 3)}")
        for i, p in enumerate(phrases(n, 1, (*WORDS, "unseen", "novel")))
    ]


@pytest.mark.parametrize(("first_topic", "waiting"), [(0, 0), (1, 0), (5, 8)])
def test_each_pick_is_the_least_certain_by_a_gaussian_process_refitted_after_every_pick(
    ranker, first_topic, waiting
):
    both = distinct_pool(40 + waiting)
    pool, pending = both[:40], both[40:]
    picks = choose_uncertain(ranker, LABELLED, pool, 9, pending=pending, first_topic=first_topic)

    assert len(set(picks)) == 9
    for turn, pick in enumerate(picks):
        t = (first_topic + turn) % 3
        known = [*LABELLED.passages, *pending, *(pool[i] for i in picks[:turn])]
        w = np.concatenate([LABELLED.answers / 3, np.ones(waiting + turn)])
        k = kernel(known, pool)
        G = np.linalg.inv(kernel(known, known) + np.diag(ranker.lambdas[t] / w))
        certainty = np.abs(ranker.score(pool)[:, t] - 1.5) / np.sqrt(1 - np.diag(k.T @ G @ k))
        assert certainty[pick] == pytest.approx(np.delete(certainty, picks[:turn]).min())


def test_a_batch_holds_a_wording_once_however_uncertain_it_is(ranker):
    others = distinct_pool(30)
    text = others.pop(choose_uncertain(ranker, LABELLED, others, 1)[0]).text
    pool = [Passage(text), Passage(text.upper()), Passage(f"{text}.")] * 500 + others
    picks = choose_uncertain(ranker, LABELLED, pool, 100)
    assert sum(pick < 1500 for pick in picks) == 1
    assert len(set(picks)) == 30


def test_a_pending_wording_is_asked_again_only_when_nothing_else_is_left(ranker):
    pending = [Passage("Cough")]
    pool = [Passage("cough."), Passage("slept")]
    assert choose_uncertain(ranker, LABELLED, pool, 2, pending=pending) == [1]
    assert choose_uncertain(ranker, LABELLED, pool[:1], 2, pending=pending) == [0]


def test_a_shortlist_keeps_the_picks_that_the_whole_pool_gives(ranker, monkeypatch):
    pool = distinct_pool(600)
    whole = choose_uncertain(ranker, LABELLED, pool, 9)
    monkeypatch.setattr(selection, "SHORTLIST", 90)
    assert choose_uncertain(ranker, LABELLED, pool, 9) == whole


def test_a_batch_is_full_even_past_the_shortlist_and_the_dense_limit(ranker, monkeypatch):
    monkeypatch.setattr(selection, "SHORTLIST", 5)
    monkeypatch.setattr(rls, "DENSE_LIMIT", 10)
    assert len(set(choose_uncertain(ranker, LABELLED, distinct_pool(50), 20))) == 20


def test_a_topic_with_no_ticks_explores_unseen_words():
    labelled = complete(["ache", "slept"], [[0, 3], [0, 0]], ("breathing", "pain"))
    pool = [Passage("ache"), Passage("wheezing"), Passage("slept ache")]
    assert choose_uncertain(train_ranker(labelled, "en"), labelled, pool, 1) == [1]


def test_a_phrase_with_no_text_comes_last(ranker):
    assert choose_uncertain(ranker, LABELLED, [Passage(""), Passage("calm")], 5) == [1, 0]


def test_a_ranker_chooses_without_any_labelled_phrases(ranker):
    assert len(choose_uncertain(ranker, complete([], []), distinct_pool(5), 3)) == 3


def test_an_empty_pool_or_an_empty_order_gives_an_empty_batch(ranker):
    assert choose_uncertain(ranker, LABELLED, [], 5) == []
    assert choose_uncertain(ranker, LABELLED, distinct_pool(5), 0) == []

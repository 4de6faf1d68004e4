from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from learners.ranking import Passage, train_ranker
from learners.ranking.evaluation import learning_curve
from learners.ranking.inputs import Answered
from learners.ranking.model import learner as learning
from learners.ranking.model import prior
from learners.ranking.model.recipes import RECIPES
from tests.learners.ranking.examples import (
    complete,
    dense_kernel,
    in_notes,
    kernel_ridge,
    study,
    taught,
)

LABELLED = in_notes(study(40))
EXAMPLES = {"pain": ["ache", "migraine"], "breathing": ["cough"]}
# Of one to nine answers, the earlier ones may not have been asked about the later topics.
answers = (
    st.integers(1, 9)
    .flatmap(lambda n: st.tuples(st.just(n), st.sampled_from([n, n, 0]), st.integers(0, n)))
    .flatmap(lambda ns: st.tuples(st.tuples(*[st.integers(0, n) for n in ns]), st.just(ns)))
)
changes = st.dictionaries(st.integers(2, 39), st.none() | answers, min_size=1, max_size=12)


def refit(learner, K, answered, rows):
    """Scores of `rows` by scikit-learn, with the learner's λ, IDF and examples."""
    scores = []
    for t, lam in enumerate(learner.search.lambdas):
        asked = answered.answers[:, t] > 0
        own, ticks, n = answered.rows[asked], answered.ticks[asked, t], answered.answers[asked, t]
        first = learner.prior_scores(np.arange(len(K)))[:, t] / (1 + len(own) / 5000)
        ridge = kernel_ridge(K[np.ix_(own, own)], 3 * ticks / n - first[own], n / 3, lam)
        scores.append(first[rows] + ridge.predict(K[np.ix_(rows, own)]))
    return np.column_stack(scores)


@settings(max_examples=25)
@given(st.lists(changes, min_size=1, max_size=5), st.sampled_from(["default", "paper"]))
def test_any_run_of_additions_edits_and_removals_equals_a_fresh_fit(run, recipe):
    learner = taught(LABELLED, 20, recipe, examples=EXAMPLES)
    K, search = dense_kernel(learner), learner.search
    state = {i: (LABELLED.ticks[i], LABELLED.answers[i]) for i in range(20)}
    # These two stay, so that every topic varies.
    state |= {0: ([0, 0, 0], [3] * 3), 1: ([3, 3, 3], [3] * 3)}
    for step in run:
        state = {row: given for row, given in (state | step).items() if given}
        ticks, counts = zip(*state.values(), strict=True)
        answered = Answered(np.array(list(state)), np.array(ticks), np.array(counts))
        learner.learn(answered, search=False)
        assert_allclose(learner.scores(), refit(learner, K, answered, np.arange(40)), atol=1e-7)
    assert learner.search is search
    for fit in learner.fits:
        rows = learner.sample.rows[fit.places]
        noise = np.diag([3 * fit.lam / state[row][1][fit.topics[-1]] for row in rows])
        assert_allclose(fit.G, np.linalg.inv(K[np.ix_(rows, rows)] + noise), atol=1e-7)


def test_held_out_scores_equal_a_refit_without_each_note_after_an_update():
    learner = taught(LABELLED, 25)
    learner.learn(LABELLED.answered(np.arange(3, 38)), search=False)
    K, sample = dense_kernel(learner), learner.sample
    for note in range(10):
        out = sample.rows // 4 == note
        rest = sample.take(np.flatnonzero(~out))
        assert_allclose(learner.held_out[out], refit(learner, K, rest, sample.rows[out]), atol=1e-8)


def test_past_the_dense_limit_updates_still_fit_every_phrase(monkeypatch):
    monkeypatch.setattr(learning, "DENSE_LIMIT", 15)
    learner = taught(LABELLED, 30, examples=EXAMPLES)
    answered = LABELLED.answered(np.arange(39, 4, -1))
    learner.learn(answered, search=False)
    expected = refit(learner, dense_kernel(learner), answered, np.arange(40))
    assert len(learner.sample) == 15
    assert_allclose(learner.scores(), expected, atol=1e-4)


def test_a_full_search_comes_when_a_tenth_of_the_phrases_have_changed(monkeypatch):
    monkeypatch.setattr(learning, "ALWAYS_SEARCH", 0)
    learner = taught(LABELLED, 30)
    searched = []
    for n in range(30, 38):
        assert learner.learn(LABELLED.answered(np.arange(n))) == (n > 30)
        searched.append(len(learner.search.answered))
    assert searched == [30, 30, 30, 33, 33, 33, 33, 37]


def test_the_default_kernel_is_the_documented_one():
    passages = [
        Passage("no ache, no cough", "Night", "ate", "aches"),
        Passage("Headache", "", "no"),
    ]
    learner = taught(replace(complete("ab", [[3], [0]], ("pain",)), passages=passages))
    recipe = RECIPES["default"]

    def terms_of(word):
        T, terms = recipe.terms([word], "en")
        return dict(zip(terms, T.toarray()[0], strict=True))

    assert terms_of("no") == {
        **{"\tno": 2, " n": 0.25, "no": 0.25, "o ": 0.25},
        **{" no": 0.75, "no ": 0.75, " no ": 1},
    }
    holding = Counter(t for p in passages for w in recipe.words(p.text) for t in terms_of(w))
    terms = list(learner.corpus.terms)
    idf = np.array([(1 + np.log(3 / (1 + min(holding[t], 2)))) ** 1.5 for t in terms])

    def vector(text):
        own = [terms_of(word) for word in recipe.words(text)]
        v = idf * [sum(word.get(t, 0) for word in own) for t in terms]
        return 2 * v / np.sqrt(v @ v + 64 * (1 + np.log(3)) ** 3)

    def row(p):
        heading, around = vector(p.heading), vector(p.before) + vector(p.after)
        return [*vector(p.text) + 0.2 * heading + 0.15 * around, *0.3 * heading, *0.15 * around, 1]

    X = np.array([row(p) for p in passages])
    assert_allclose(dense_kernel(learner), X @ X.T)


@pytest.mark.parametrize("recipe", ["default", "paper"])
def test_without_words_the_pool_has_no_part_in_the_models_scores(recipe):
    pool = [*LABELLED.passages[:30], *[Passage("quiet dressing", "Skin", "ache")] * 10]
    learner = taught(replace(LABELLED, passages=pool), 30, recipe)
    labelled = replace(
        LABELLED, passages=pool[:30], ticks=LABELLED.ticks[:30], answers=LABELLED.answers[:30]
    )
    alone = train_ranker(labelled, "en", recipe)
    assert learner.ranker().words == alone.words
    assert_allclose(learner.scores(), alone.score(pool), atol=1e-9)
    other = [Passage("unheard aching", "Cough", "pulse", "novel")]
    assert_allclose(learner.score_other(learner.read(other)), alone.score(other), atol=1e-9)


def test_an_example_word_finds_phrases_that_no_answer_mentions_and_fades(monkeypatch):
    def migraine(**options):
        ranker = train_ranker(LABELLED, "en", **options)
        return ranker.score([Passage("a migraine at night")])[0, 2]

    without = migraine()
    assert without < 1 < 1.5 < migraine(examples=EXAMPLES)
    monkeypatch.setattr(prior, "HALF_FADED_AT", 0.01)
    assert migraine(examples=EXAMPLES) == pytest.approx(without, abs=0.01)


def test_answers_overrule_a_misleading_example():
    ranker = train_ranker(study(100), "en", examples={"pain": ["family"]})
    (*_, family), (*_, ache) = ranker.score([Passage("family"), Passage("ache")])
    assert family < 0.7 < 1.5 < ache


def test_the_weightiest_words_are_the_cues_with_what_each_adds_as_a_phrase():
    learner = taught(study(100))
    ranker = learner.ranker()
    words = learner.weightiest_words(2)
    assert [own[0][0] for own in words] == ["cough", "pulse", "ache"]
    ache, nothing = ranker.score([Passage("ache"), Passage("")])[:, 2]
    assert words[2][0][1] == pytest.approx(ache - nothing)


def test_each_point_of_a_folds_curve_equals_a_refit_on_that_many_phrases():
    learner = taught(LABELLED, examples=EXAMPLES)
    K, train, out = dense_kernel(learner), np.arange(31, -1, -1), np.arange(32, 40)
    for point, scores in enumerate(
        learning_curve.growing_scores(learner, {False: K}, train, out), 1
    ):
        assert_allclose(scores, refit(learner, K, LABELLED.answered(train[: 4 * point]), out))


def test_leaving_out_the_newest_answers_equals_a_refit_without_them():
    learner = taught(LABELLED, 36, examples=EXAMPLES)
    earlier = LABELLED.answered(np.arange(30))
    expected = refit(learner, dense_kernel(learner), earlier, np.arange(40))
    assert_allclose(learning_curve.scores_without(learner, np.arange(30, 36)), expected, atol=1e-9)


def test_a_curve_rises_where_there_is_something_to_learn_and_stays_at_chance_elsewhere():
    labelled = study(200)
    labelled.ticks[:, 0] = 0
    labelled.ticks[:, 1] = np.random.default_rng(0).binomial(1, 0.3, 200) * labelled.answers[:, 1]
    never, noise, cued = learning_curve.learning_curves(taught(labelled))
    assert [point.labels for point in cued] == list(range(20, 161, 20))
    assert {point.average_precision for point in never} == {None}
    assert noise[-1].average_precision < 0.45
    assert cued[0].average_precision < cued[-1].average_precision > 0.7

"""The wider context: the line, the phrases around and the place in the note."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import average_precision_score

from learners.ranking import Labelled, dump_ranker, load_ranker, train_ranker
from learners.ranking.context import note_passages
from tests.learners.ranking.examples import dense_kernel, kernel_ridge, taught

FILLERS = ["Slept", "Ate well", "Calm", "Walked", "Washed", "Rested", "Talked", "Drank tea"]


def labelled_by(signal, seed, notes=14):
    """Notes of three lines. Only the one kind of context tells which phrases are ticked."""
    rng, passages = np.random.default_rng(seed), []
    for n in range(notes):
        lines = rng.choice(FILLERS, (3, 8)).astype(object)
        lines[rng.integers(3), rng.integers(8)] = "Fever"
        text = "\n".join(". ".join(line) + "." for line in lines)
        passages += [p for _, p in note_passages(text, "en", note=f"n{n}")]
    is_ticked = {
        "line": lambda p: "Fever" in p.line,
        "around": lambda p: "Fever" in "".join(p.around),
        "place": lambda p: p.place > 0.7,
        "none": lambda p: "Calm" in p.text,
    }[signal]
    ticks = np.array([[3 * is_ticked(p)] for p in passages])
    return Labelled(passages, ("topic",), ticks, np.full(len(passages), 3))


def test_a_passage_has_its_line_four_phrases_on_each_side_and_its_place():
    text = "Ate. Slept. Woke. Sat. Stood.\nWalked. Ran.\nFell. Rose. Sang. Left."
    found = {p.text: p for _, p in note_passages(text, "en")}
    walked = found["Walked"]
    assert (walked.line, walked.place) == ("Walked. Ran.", text.index("Walked") / len(text))
    assert " ".join(walked.around) == "Slept Woke Sat Stood Ran Fell Rose Sang"
    assert " ".join(found["Ate"].around) == " Slept Woke Sat Stood"


def test_a_very_long_line_is_carried_in_pieces():
    passages = [p for _, p in note_passages("Slept well. " * 500, "en")]
    assert all(0 < len(p.line) <= 1000 for p in passages)


@pytest.mark.parametrize("signal", ["line", "around", "place"])
def test_the_answers_choose_the_context_that_explains_them(signal):
    ranker = load_ranker(dump_ranker(train_ranker(labelled_by(signal, 0), "en")))
    test = labelled_by(signal, 1)
    assert getattr(ranker.context, signal) > 0
    assert average_precision_score(test.ticks > 0, ranker.score(test.passages)) > 0.9


def test_context_that_explains_nothing_gets_no_weight():
    assert train_ranker(labelled_by("none", 0), "en").context == (0, 0, 0)


@pytest.mark.parametrize("signal", ["line", "around", "place"])
def test_updates_with_wider_context_equal_kernel_ridge_and_the_saved_model(signal):
    labelled = labelled_by(signal, 0)
    learner = taught(labelled, 280)
    learner.learn(labelled.answered(np.arange(300)), search=False)
    K, y = dense_kernel(learner), labelled.ticks[:300]
    ridge = kernel_ridge(K[:300, :300], y, None, learner.search.lambdas[0])
    assert any(learner.ranker().context)
    assert_allclose(learner.scores(), ridge.predict(K[:, :300]), atol=1e-7)
    assert_allclose(learner.ranker().score(labelled.passages), learner.scores(), atol=1e-9)

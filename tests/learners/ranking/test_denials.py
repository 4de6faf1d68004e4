"""Topics that count only what is present."""

import numpy as np
import pytest
from scipy.sparse import csr_array

from learners.errors import CommandError
from learners.ranking import Labelled, Passage, dump_ranker, load_ranker, ranker_from_words
from learners.ranking.context import note_passages
from learners.ranking.model.training import new_learner, train_ranker
from learners.text.negation import denies
from tests.learners.ranking.examples import CUES, TOPICS, in_notes, phrases, study, taught

WORDS = {topic: [cue] for topic, cue in zip(TOPICS, CUES, strict=True)}
LABELLED = in_notes(study(60))


def passages(note, language="en"):
    return [passage for _, passage in note_passages(note, language)]


@pytest.mark.parametrize(
    ("language", "word", "has", "lacks"),
    [
        ("en", "pain", "Severe pain", "No pain"),
        ("en", "pain", "No fever but pain", "Denies:\n- cough\n- pain"),
        ("en", "pain", "Fever: No  Pain: Yes", "No cough, nausea, chest pain or rash"),
        ("fi", "kipua", "Kovaa kipua", "Ei kuumetta, yskää eikä kipua"),
    ],
)
def test_from_its_words_alone_a_denial_ranks_only_where_mentions_count(language, word, has, lacks):
    ranker = ranker_from_words({"mention": [word], "has": [word]}, language, present=["has"])
    affirmed, denied = (
        ranker.rank(ranker.score(passages(note, language))).max(axis=0) for note in (has, lacks)
    )
    assert (affirmed >= 2).tolist() == [True, True]
    assert (denied >= 2).tolist() == [True, False]


def test_a_phrase_without_its_note_is_denied_by_itself_or_by_its_heading():
    ranker = ranker_from_words({"pain": ["pain"]}, "en", present=["pain"])
    given = [Passage("pain"), Passage("no pain"), Passage("pain", heading="Denies")]
    assert (ranker.rank(ranker.score(given))[:, 0] >= 2).tolist() == [True, False, False]


def test_a_topic_that_is_a_lack_is_found_by_words_that_deny():
    ranker = ranker_from_words({"anuria": ["no urine"]}, "en", present=["anuria"])
    ranks = ranker.rank(ranker.score(passages("No urine today. Clear urine.")))
    assert (ranks[:, 0] >= 2).tolist() == [True, False]


@pytest.mark.parametrize("recipe", ["default", "paper"])
@pytest.mark.parametrize("examples", [None, WORDS])
def test_the_saved_model_scores_as_its_learner_and_both_as_the_kernel_says(recipe, examples):
    learner = taught(LABELLED, 40, recipe, examples=examples, present=["pain"])
    loaded = load_ranker(dump_ranker(learner.ranker()))
    assert loaded.present == ("pain",)
    assert loaded.only(["breathing"]).present == ()
    np.testing.assert_allclose(loaded.score(LABELLED.passages), learner.scores(), atol=1e-6)
    new = [*phrases(20, seed=5), *passages("No new ache, wheeze or cough. Unheard of ache.")]
    np.testing.assert_allclose(loaded.score(new), learner.score_other(learner.read(new)), atol=1e-6)
    if not examples:
        X = csr_array(learner.features(np.arange(60))[True]).toarray()
        K, sample = X @ X[learner.sample.rows].T, learner.sample
        noise = np.diag(learner.search.lambdas[2] / sample.weights[:, 2])
        expected = K @ np.linalg.solve(K[sample.rows] + noise, sample.targets[:, 2])
        np.testing.assert_allclose(learner.scores()[:, 2], expected, atol=1e-6)


def test_following_answers_and_new_phrases_gives_what_the_saved_model_does():
    learner = taught(LABELLED, 30, examples=WORDS, present=["pain"])
    more = passages("No ache or stiffness. Stiffness and ache.")
    learner.extend(learner.read(more), np.ones(len(more), bool))
    learner.learn(LABELLED.answered(np.arange(35)), search=False)
    scores = learner.ranker().score([*LABELLED.passages, *more])
    np.testing.assert_allclose(scores, learner.scores(), atol=1e-6)


@pytest.mark.parametrize("examples", [None, WORDS])
def test_the_topics_that_count_mentions_score_as_if_the_others_had_no_answers(examples):
    mentions = np.array([1, 1, 0])
    alone = Labelled(
        LABELLED.passages, TOPICS, LABELLED.ticks * mentions, LABELLED.answers * mentions
    )
    plain = train_ranker(alone, "en", examples=examples)
    mixed = train_ranker(LABELLED, "en", examples=examples, present=["pain"])
    new = phrases(30, seed=3)
    np.testing.assert_allclose(mixed.score(new)[:, :2], plain.score(new)[:, :2], atol=1e-6)
    np.testing.assert_allclose(mixed.thresholds[:2], plain.thresholds[:2], atol=1e-6)


def test_a_misspelt_topic_is_refused():
    with pytest.raises(CommandError, match="no topic 'pian'"):
        new_learner(LABELLED, "en", present=["pian"])


@pytest.mark.parametrize(
    ("language", "note", "denied"),
    [
        ("en", "No fever. Coughs.", [True, False]),
        ("en", "Fell without injury", [False]),
        ("en", "Patient is afebrile", [True]),
        ("en", "Denies:\n- fever\n- cough\nSlept", [True, True, True, False]),
        ("fi", "Kipuja ei ole. Kaatui ilman vammoja.", [True, False]),
    ],
)
def test_a_phrase_is_a_denial_if_it_affirms_nothing(language, note, denied):
    spans = [(span.start, span.end) for span, _ in note_passages(note, language)]
    assert denies(note, language, spans) == denied

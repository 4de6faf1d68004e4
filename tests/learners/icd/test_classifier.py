import io
import json
import os
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.metrics import roc_auc_score

from learners.errors import WardrankError
from learners.icd.classifier import Predictions
from learners.icd.default.lexicon import load_lexicon
from learners.icd.default.words import ngrams_of
from learners.icd.groups import GROUPS
from learners.icd.labels import label_patients
from learners.icd.model_file import dump_classifier, load_classifier
from learners.icd.progress import silent
from learners.icd.recipes import NETWORKS, RECIPES
from learners.icd.tags import doc2vec
from learners.icd.tags.lda import Topics, coherence, fit_topics
from learners.icd.tags.networks import apply_network, build_network, fit_network
from tests.learners.icd.examples import CUES, invented, predicted, trained


@pytest.fixture(scope="module")
def classifiers():
    """By language and recipe."""
    return {
        (language, classifier.recipe): classifier
        for language in CUES
        for classifier in trained(*invented(30, language), RECIPES, language, topic_counts=(5,))
    }


@pytest.mark.parametrize("language", CUES)
@pytest.mark.parametrize("recipe", RECIPES)
def test_a_loaded_model_predicts_the_same_whoever_else_is_asked(classifiers, language, recipe):
    classifier = classifiers[language, recipe]
    notes = [*invented(4, language, seed=1)[0], [""], ["zzz"]]
    expected = predicted(classifier, notes)
    loaded = load_classifier(dump_classifier(classifier))
    assert ((expected.probabilities > 0) & (expected.probabilities < 1)).all()
    assert np.ptp(expected.probabilities[:4], axis=0).max() > 0
    np.testing.assert_array_equal(predicted(loaded, notes).probabilities, expected.probabilities)
    assert predicted(loaded, notes).evidence == expected.evidence
    alone = predicted(loaded, notes[2:3]).probabilities
    np.testing.assert_allclose(alone, expected.probabilities[2:3], atol=1e-9)
    assert predicted(loaded, []).probabilities.shape == (0, len(GROUPS))


@pytest.mark.slow
def test_a_seed_repeats_a_run_in_another_process(classifiers, request):
    recipes = ["default", "tags-lstm", "doc2vec-mlp", "lda-cnn"]
    notes = invented(3, seed=1)[0]
    code = f"""if True:
        from tests.learners.icd.examples import *
        for classifier in trained(*invented(30), {recipes}, topic_counts=(5,)):
            print(predicted(classifier, {notes}).probabilities.tolist())
    """
    printed = subprocess.check_output(
        [sys.executable, "-c", code],
        cwd=request.config.rootpath,
        env={**os.environ, "PYTHONHASHSEED": "7"},
    )
    assert [json.loads(line) for line in printed.splitlines()] == [
        predicted(classifiers["en", recipe], notes).probabilities.tolist() for recipe in recipes
    ]


def test_another_seed_gives_another_model(classifiers):
    notes, codes = invented(30)
    for other in trained(notes, codes, ["default", "tags-mlp"], seed=1):
        first = predicted(classifiers["en", other.recipe], notes).probabilities
        assert not np.allclose(predicted(other, notes).probabilities, first)


@pytest.mark.parametrize("language", CUES)
def test_the_default_finds_the_word_that_gives_a_group_away(classifiers, language):
    notes, codes = invented(20, language, seed=1)
    classifier, labels = classifiers[language, "default"], label_patients(codes)
    found = predicted(classifier, notes)
    assert [g for g, known in zip(GROUPS, classifier.learnable, strict=True) if known] == [
        *CUES[language]
    ]
    for group, cue in CUES[language].items():
        has = labels[:, GROUPS.index(group)]
        assert (has == (found.probabilities[:, GROUPS.index(group)] > 0.5)).all()
        assert {found.evidence[patient][group][0] for patient in np.flatnonzero(has)} == {cue}
    for [note], evidence in zip(notes, found.evidence, strict=True):
        assert all(word in note for words in evidence.values() for word in words)


def test_an_inflection_that_training_never_saw_counts(classifiers):
    found = predicted(classifiers["fi", "default"], [["söi keuhkokuumeen"], ["söi päivällisen"]])
    sick, well = found.probabilities[:, GROUPS.index("460-519")]
    assert sick > 0.5 > well
    assert found.evidence[0]["460-519"] == ["keuhkokuumeen"]


def test_a_grammatical_word_moves_a_prediction_but_is_never_named():
    notes = [["from back today"], ["quiet today"]] * 8
    [classifier] = trained(notes, [["7242"], ["4019"]] * 8)
    found = predicted(classifier, [["from back"], ["from today"], ["today"]])
    assert [own["710-739"] for own in found.evidence] == [["back"], [], []]
    with_it, without = found.probabilities[1:, GROUPS.index("710-739")]
    assert with_it > without


def test_the_code_titles_place_medical_words():
    words = {"nephritic": "580-629", "schizophrenia": "290-319", "bronchitis": "460-519"}
    affinity = load_lexicon().affinity(ngrams_of(words))
    assert [GROUPS[best] for best in affinity.argmax(axis=1)] == list(words.values())


def test_notes_with_no_words_are_refused():
    with pytest.raises(WardrankError, match="no words"):
        trained([["12 ███"]] * 12, invented(12)[1])


def test_uncertainty_is_the_mean_entropy_of_the_learnable_groups():
    predictions = Predictions(np.array([[0.5, 0.5, 0.0], [0.5, 1.0, 0.5], [0.0, 1.0, 0.5]]), [])
    assert predictions.uncertainty(np.array([True, True, False])) == pytest.approx([1, 0.5, 0])


def test_the_networks_have_the_papers_sizes():
    sizes = {n: [tuple(p.shape) for p in build_network(n, 40, 19).parameters()] for n in NETWORKS}
    assert [[shape for shape in own if len(shape) > 1] for own in sizes.values()] == [
        [(75, 40), (19, 75)],
        [(289, 40), (4 * 300, 17), (4 * 300, 300), (19, 300)],
        [(289, 40), (19, 1, 3, 3), (19, 19 * 15 * 15)],
    ]


@pytest.mark.parametrize("network", NETWORKS)
def test_a_network_learns_what_its_features_show(network):
    random = np.random.default_rng(0)
    labels = random.random((240, 2)) < 0.5
    features = csr_array(3.0 * labels.repeat(20, axis=1) * (random.random((240, 40)) < 0.7))
    parameters = fit_network(network, features[:140], labels[:140], seed=0, device="cpu")
    assert roc_auc_score(labels[140:], apply_network(network, parameters, features[140:], 2)) > 0.9


@pytest.fixture(scope="module")
def themes():
    """Documents that each draw on one of three sets of twenty terms."""
    random = np.random.default_rng(0)
    return [(20 * (n % 3) + random.integers(20, size=40)).tolist() for n in range(60)]


def nearest_shares_its_theme(vectors):
    vectors = vectors - vectors.mean(axis=0)
    similarity = vectors @ vectors.T
    np.fill_diagonal(similarity, -np.inf)
    return (similarity.argmax(axis=1) % 3 == np.arange(len(vectors)) % 3).all()


def test_paragraph_vectors_find_the_themes_and_read_past_gensims_limit(themes):
    model = doc2vec.fit_paragraph_vectors(themes, 60, seed=0, progress=silent)
    assert nearest_shares_its_theme(model.transform(themes).toarray())
    assert list(map(len, doc2vec._pieces([0] * 20_001, ["a"]))) == [10_000, 10_000, 1]


def test_coherence_chooses_the_number_of_themes(themes):
    topics = fit_topics(themes, 60, counts=(2, 3, 30), seed=0, progress=silent)
    assert len(topics.terms) == 3
    assert nearest_shares_its_theme(topics.transform(themes).toarray())


def test_coherence_is_npmi():
    documents = [[0, 1], [0, 1], [0], [1], [1], []]
    npmi = np.log((2 / 6) / (3 / 6 * 4 / 6)) / -np.log(2 / 6)
    assert coherence(Topics(np.ones((1, 2))), documents) == pytest.approx(npmi, abs=1e-6)
    documents[2:] = [[0], [2]]
    both, alone = np.log(0.5 / (0.75 * 0.5)) / -np.log(0.5), 1e-12
    apart = [np.log(alone / (p * 0.25)) / -np.log(alone) for p in (0.75, 0.5)]
    assert coherence(Topics(np.ones((1, 3))), documents) == pytest.approx(np.mean([both, *apart]))


def rewritten(data, name, change):
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(file, "w") as new:
        for member in old.namelist():
            new.writestr(member, change(old.read(member)) if name in member else old.read(member))
    return file.getvalue()


def saved(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


@pytest.mark.parametrize(
    ("recipe", "name", "change", "cause"),
    [
        ("default", "json", lambda b: b.replace(b'"version": ', b'"version": 9'), "newer"),
        ("default", "json", lambda b: b.replace(b"wardrank-icd", b"wardrank-ranker"), "not a"),
        ("default", "json", lambda b: b.replace(b'"Weights"', b'"Popen"'), "damaged"),
        ("default", "slopes", lambda _: saved(np.array([print], dtype=object)), "damaged"),
        ("default", "slopes", lambda _: saved(np.full((5, 19), np.nan)), "damaged"),
        ("default", "idf", lambda _: saved(np.ones(3)), "damaged"),
        ("tags-mlp", "idf", lambda _: saved(np.ones(3)), "damaged"),
        ("doc2vec-mlp", "outputs", lambda _: saved(np.ones((2, 500))), "damaged"),
    ],
)
def test_a_changed_model_file_is_refused(classifiers, recipe, name, change, cause):
    with pytest.raises(WardrankError, match=cause):
        load_classifier(rewritten(dump_classifier(classifiers["en", recipe]), name, change))


def test_a_cut_model_file_is_refused(classifiers):
    with pytest.raises(WardrankError, match="damaged"):
        load_classifier(dump_classifier(classifiers["en", "tags-mlp"])[:-30])

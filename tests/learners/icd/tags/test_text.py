from math import log2
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import Jaro
from sklearn.feature_extraction.text import CountVectorizer

from learners.errors import WardrankError
from learners.icd.default.words import count_words, ngrams_of
from learners.icd.tags import aggregation
from learners.icd.tags.aggregation import kept_notes
from learners.icd.tags.term_weights import fit_term_weights
from learners.icd.tags.terms import aggregate_patients, frequent_terms, tokens_of


def kept_by_equation_1(notes, threshold):
    kept = []
    for place, note in enumerate(notes):
        if note and all(
            sum(max(Jaro.similarity(a, b) for b in notes[k]) for a in note) / len(note)
            <= threshold + 1e-12
            for k in kept
        ):
            kept.append(place)
    return kept


@given(
    st.lists(st.lists(st.text("abcä", min_size=1, max_size=5), max_size=6), max_size=14),
    st.sampled_from([0.5, 0.7, 0.825, 0.95, 1.0]),
    st.sampled_from([0, 60, 1 << 25]),
)
def test_aggregation_keeps_what_the_papers_equation_keeps(notes, threshold, memory):
    with patch.object(aggregation, "_MOST_REMEMBERED", memory):
        assert kept_notes(notes, threshold) == kept_by_equation_1(notes, threshold)


def test_similarity_is_a_mean_over_the_later_notes_tokens():
    short, long = ["pain"], ["pain", "wheezy", "cough"]
    assert kept_notes([long, short]) == [0]
    assert kept_notes([short, long]) == [0, 1]


def test_the_papers_text_steps_drop_images_marks_and_stop_words_but_no_short_word():
    note = "The FEET were swelling; see MRI_Scan.JPG and ████. DM, K 4, MRI!"
    assert aggregate_patients([[note]], "en") == [[["foot", "swell", "dm", "k", "4", "mri"]]]


def test_finnish_is_stemmed_and_loses_its_stop_words():
    [[terms]] = aggregate_patients([["Haavassa ja haavasta"]], "fi")
    assert len(terms) == 2
    assert len(set(terms)) == 1


def test_letters_typed_in_two_parts_stay_in_their_word():
    assert (
        tokens_of("Pa\u0308a\u0308")
        == list(count_words([["Pa\u0308a\u0308"]], "fi")[0].words)
        == ["pää"]
    )


def test_a_term_needs_ten_notes_however_often_it_is_repeated():
    aggregates = [[["rare"] * 5, ["common"]]] * 9
    assert frequent_terms([*aggregates, [["common"]]]) == ("common",)
    with pytest.raises(WardrankError, match="10 or more notes"):
        frequent_terms(aggregates)


def test_term_weights_follow_equation_3():
    weights = fit_term_weights([[0, 1], [0, 2], [0, 2], [0]], terms=3)
    found = weights.transform([[0, 1, 1, 1, 2], []]).toarray()
    np.testing.assert_allclose(found, [[0, (1 + log2(3)) * 2, 1], [0, 0, 0]], rtol=1e-6)


def test_the_default_drops_only_sentences_that_one_patient_repeats():
    found, _ = count_words(
        [["Chest pain. Slept.", "No chest pain.\nSlept"], ["Slept. ███ 12"]], "en"
    )
    assert found.words == ("chest", "no", "pain", "slept")
    assert found.counts.toarray().tolist() == [[2, 1, 2, 1], [0, 0, 0, 1]]


@given(st.text("abä", min_size=3, max_size=9))
def test_ngrams_are_scikit_learns(word):
    analyse = CountVectorizer(analyzer="char_wb", ngram_range=(3, 5)).build_analyzer()
    assert list(ngrams_of([word]).words) == sorted(set(analyse(word)))

import pytest

from annotation.study.library import DEFAULT_TOPICS, read_library
from learners.languages import LANGUAGES
from learners.ranking import Passage, dump_ranker, load_ranker, ranker_from_words

KEYS = "breathing circulation pain consciousness excretion nutrition skin sleep mobility infection"


@pytest.mark.parametrize("language", LANGUAGES)
def test_every_language_has_the_fifteen_topics_each_with_eighty_words(language):
    topics = read_library(language).topics
    assert list(topics) == [*KEYS.split(), "mood", "family", "falls", "delirium", "pressure_ulcers"]
    assert len({topic.label for topic in topics.values()}) == 15
    for topic in topics.values():
        assert topic.description
        assert 3 <= len(topic.examples) < 80 <= len(set(topic.vocabulary))
        assert {*topic.examples, *topic.vocabulary} == set(topic.words)


@pytest.mark.parametrize(
    ("language", "texts"),
    [
        ("fi", ["Saturaatiot laskevat", "Verenpaine matala", "Valittaa kipuja", "Sisko soitti"]),
        ("en", ["Coughing at night", "Pulse is irregular", "Painful knee", "Sister phoned"]),
    ],
)
def test_a_saved_ranker_of_the_librarys_words_alone_finds_each_topic(language, texts):
    topics = read_library(language).topics
    words = {key: topics[key].words for key in DEFAULT_TOPICS}
    ranker = load_ranker(dump_ranker(ranker_from_words(words, language)))
    ranks = ranker.rank(ranker.score([Passage(text) for text in texts]))
    assert ranker.vocabulary_alone == DEFAULT_TOPICS
    assert (ranks >= 2).tolist() == [[i == t for t in range(3)] for i in range(4)]

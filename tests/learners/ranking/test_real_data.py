from statistics import fmean

import pytest

from benchmarks.ranking import DATA_SETS, read_labels
from learners.ranking import evaluate_ranker, train_ranker

pytestmark = pytest.mark.real_data


def qualities(folder):
    language, topics = DATA_SETS[folder.name]
    train, _ = read_labels(topics, folder / "labels-train.csv")
    test, patients = read_labels(topics, folder / "labels-test.csv")
    ranker = train_ranker(train, language, "paper")
    return evaluate_ranker(ranker, test.passages, test.ticks, patients)


@pytest.mark.parametrize(
    ("name", "tau_b", "precision", "resampled"),
    [("icu-fi", 0.31, 0.51, "notes"), ("gp-en", 0.66, 0.68, "patients")],
)
def test_the_paper_recipe_holds_its_floor_on_clinical_notes(
    data, name, tau_b, precision, resampled
):
    topics = qualities(data / name).values()
    assert fmean(topic.tau_b for topic in topics) >= tau_b
    assert fmean(topic.average_precision for topic in topics) >= precision
    assert {topic.resampled for topic in topics} == {resampled}


def test_the_paper_recipe_holds_its_floor_on_labels_by_people(data):
    topics = qualities(data / "finnsentiment")
    assert topics["positive"].tau_b >= 0.49
    assert topics["negative"].tau_b >= 0.22
    assert all(topic.low < topic.tau_b < topic.high for topic in topics.values())

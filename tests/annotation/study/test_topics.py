import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from annotation.db import audit
from annotation.labelling.practice import practice_answers
from annotation.labelling.queue import open_offers
from annotation.study.guidelines import plain_text, versions
from annotation.study.settings import create_study
from annotation.study.topics import Row, first_topics, practice_loss, set_topics
from learners.errors import WardrankError
from tests.making import answer_next, make_study, member

BREATHING, CIRCULATION, PAIN = (Row(k.title(), k) for k in ("breathing", "circulation", "pain"))


@pytest.fixture
def study(session):
    """Two nurses have had their practice round of two phrases."""
    study = make_study(session)
    study.practice_size = 2
    answer_next(session, member(session, study, "a"), 2, ["breathing", "pain"])
    answer_next(session, member(session, study, "b"), 2, ["pain"])
    return study


def practised(session, study):
    return [list(shown.ticks.values()) for shown in practice_answers(session, study)]


def test_saving_the_same_topics_does_nothing(session, study):
    def state():
        return study.revision, len(versions(session, study)), audit.trail(session, study.id, 99)

    before = state()
    assert not set_topics(session, study, [BREATHING, CIRCULATION, Row(" Pain ")], "lead")
    assert state() == before
    assert practised(session, study) == [[["breathing", "pain"], ["pain"]]] * 2


def test_renaming_and_moving_keep_the_key_the_words_and_the_practice(session, study):
    pain = study.topics[2]
    pain.description, pain.examples = "Ours", ["ouch"]
    rows = [Row("Aches", "pain"), BREATHING, CIRCULATION]
    assert practice_loss(session, study, rows) is None
    assert set_topics(session, study, rows, "lead")
    assert versions(session, study)[-1].topics[0] == {
        "key": "pain",
        "label": "Aches",
        "description": "Ours",
        "examples": ["ouch"],
        "present": False,
    }
    assert practised(session, study) == [[["pain", "breathing"], ["pain"]]] * 2
    assert audit.trail(session, study.id, 1)[0].action == "Changed the topics"


def test_removing_a_topic_costs_only_the_ticks_for_it(session, study):
    assert practice_loss(session, study, [BREATHING, PAIN]) is None
    assert practice_loss(session, study, [CIRCULATION, PAIN]).endswith("removed topic: 2.")
    set_topics(session, study, [CIRCULATION, PAIN], "lead")
    assert practised(session, study) == [[["pain"], ["pain"]]] * 2


def test_adding_a_topic_starts_the_practice_again_on_the_same_phrases(session, study):
    nurse, first = member(session, study, "a"), practice_answers(session, study)[0].phrase
    assert open_offers(session, nurse)[0].phrase.use == "study"
    rows = [BREATHING, CIRCULATION, PAIN, Row("24 h diureesi")]
    assert practice_loss(session, study, rows).endswith("deleted: 4.")
    set_topics(session, study, rows, "lead")
    assert study.topic_keys[-1] == "topic_24_h_diureesi"
    assert practised(session, study) == []
    assert open_offers(session, nurse)[0].phrase == first


def test_a_library_topics_name_brings_its_key_unless_another_topic_has_had_it(session):
    study = make_study(session, language="fi", topics=["pain=Särky"])
    set_topics(session, study, [Row("kipu"), Row(" Uni ja lepo ")], "lead")
    assert [(t.key, t.label) for t in study.topics] == [
        ("pain_2", "kipu"),
        ("sleep", "Uni ja lepo"),
    ]
    assert study.topics[1].examples


def test_after_the_first_answer_topics_can_only_be_renamed_or_added_last(session):
    study = make_study(session)
    answer_next(session, member(session, study, "a"))
    assert set_topics(session, study, [BREATHING, CIRCULATION, Row("Aches", "pain")], "lead")
    for rows in ([PAIN], [PAIN, BREATHING, CIRCULATION], [BREATHING, Row("X"), CIRCULATION, PAIN]):
        with pytest.raises(WardrankError, match="once there are answers"):
            set_topics(session, study, rows, "lead")
    assert set_topics(session, study, [BREATHING, CIRCULATION, PAIN, Row("X")], "lead")


def test_once_the_work_has_begun_a_new_topic_costs_no_practice_answer_or_offer(session, study):
    nurse = member(session, study, "a")
    answer_next(session, nurse)
    waiting, rows = open_offers(session, nurse), [BREATHING, CIRCULATION, PAIN, Row("X")]
    assert practice_loss(session, study, rows) is None
    set_topics(session, study, rows, "lead")
    assert (open_offers(session, nurse), len(practised(session, study))) == (waiting, 2)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([], "at least one"),
        ([Row(str(n)) for n in range(10)], "at most 9"),
        ([PAIN, Row("Pain")], "twice"),
        ([Row(" ", "pain")], "needs a name"),
    ],
)
def test_topics_that_cannot_be_asked_are_refused(session, study, rows, cause):
    with pytest.raises(WardrankError, match=cause):
        set_topics(session, study, rows, "lead")


NAMES = st.text(max_size=60) | st.sampled_from(
    ["Text", "text!", "?", "a" * 50, "a" * 51, "İ", "_x"]
)


@settings(suppress_health_check=[HealthCheck.too_slow])
@given(st.lists(NAMES.filter(plain_text), min_size=1, max_size=9, unique_by=plain_text))
def test_any_names_get_keys_that_could_have_been_given_outright(names):
    keys = [topic.key for topic in first_topics("en", [Row(name) for name in names])]
    given_outright = first_topics("en", [f"{key}={n}" for n, key in enumerate(keys)])
    assert [topic.key for topic in given_outright] == keys


def test_names_that_differ_only_in_case_are_the_same_topic_or_study(session):
    study = create_study(session, "Kipu", "fi", [Row("Kipu")])
    with pytest.raises(WardrankError, match="given twice"):
        set_topics(session, study, [Row("Kipu", "pain"), Row("kipu")], "lead")
    with pytest.raises(WardrankError, match="'Kipu' already"):
        create_study(session, "kipu", "fi")

"""A Label Studio project is fetched whole each time, and the study has moved on meanwhile."""

import pytest
from sqlalchemy import select

from annotation.db.tables import Answer, Phrase, Study
from annotation.files.formats.source import StudioProject
from annotation.imports import import_file
from learners.errors import WardrankError
from tests.annotation.imports.test_staging import everyone_answers, label
from tests.making import add_topic, invented_notes, make_study

TEXT = label()["text"]
IN_A_NOTE = {"text": TEXT, "note_id": "note-of-patient-0", "start": 0, "end": len(TEXT)}
NEW = ({"text": "Aches"}, {1: ["pain"]})


@pytest.fixture
def study(database):
    with database.write() as session:
        return make_study(session, notes=invented_notes(4, 3), topics=["pain"])


@pytest.fixture
def fetch(database, study):
    """Takes each task's data, with the ticks of each user. Gives what the lead is told."""

    def annotation(user, ticks):
        result = {"from_name": "topics", "to_name": "text", "type": "choices"}
        return {"completed_by": user, "result": [result | {"value": {"choices": ticks}}]}

    def run(*tasks, offered=("pain",)):
        listed = [
            {"id": n, "data": data, "annotations": [annotation(*a) for a in said.items()]}
            for n, (data, said) in enumerate(tasks, start=1)
        ]
        project = StudioProject(1, listed, {"topics": list(offered)})
        return " ".join(import_file(database, study, "labels", project).remarks())

    return run


def test_an_answer_to_a_phrase_that_nurses_have_completed_keeps_no_other_out(
    fetch, database, study
):
    fetch((IN_A_NOTE, {1: ["pain"]}))
    everyone_answers(database, study, "abc")
    said = fetch((IN_A_NOTE, {1: ["pain"], 2: ["pain"]}), NEW)
    assert "Added answers: 1, on phrases: 1." in said
    assert "had already: 1." in said
    assert "left out: 1 (1). In each, this phrase would have more than 3 annotators" in said


def test_a_task_that_was_moved_is_left_out_and_displaces_nothing(fetch, database):
    fetch(({"text": TEXT}, {1: ["pain"]}))
    with database.read() as session:
        before = set(session.scalars(select(Phrase.id)))
    said = fetch((IN_A_NOTE | {"text": TEXT[:7], "end": 7}, {1: ["pain"]}), NEW)
    assert "Added answers: 1, on phrases: 1." in said
    assert "left out: 1 (1). In each, the study has this phrase_id, or this span" in said
    with database.read() as session:
        assert before < set(session.scalars(select(Phrase.id)))


def test_a_new_topic_is_named_only_where_it_was_ticked(fetch, database, study):
    fetch(({"text": "Fell"}, {1: ["pain"]}), NEW)
    with database.write() as session:
        add_topic(session, session.get_one(Study, study.id), "Ours")
    said = fetch(({"text": "Fell"}, {1: ["pain", "ours"]}), NEW, offered=["pain", "ours"])
    assert "had already: 1." in said
    assert "left out: 1 (1). In each, the study has this annotator's answer" in said
    with database.read() as session:
        assert session.scalars(select(Answer.asked)).all() == [["pain"], ["pain"]]


def test_a_new_task_with_too_many_annotators_is_still_refused(fetch):
    with pytest.raises(WardrankError, match="Raise the study's panel"):
        fetch(({"text": "Hurts"}, {user: ["pain"] for user in range(4)}), NEW)

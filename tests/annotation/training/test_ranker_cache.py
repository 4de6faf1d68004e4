import weakref

from annotation.training import ranker_cache
from annotation.training.passages import stream_passages
from annotation.training.ranker import retrain
from annotation.training.ranker_cache import checked_out, get_or_load
from learners.ranking.context import note_passages
from tests.making import make_study

NOTE = "BREATHING: Coughs at night. No wheeze heard.\nPAIN: Sore back today."


def test_a_phrase_gets_its_heading_and_both_neighbours():
    first, second, third = (passage for _, passage in note_passages(NOTE, "en"))
    assert second[:4] == ("No wheeze heard", "BREATHING", first.text, third.text)
    assert (first.before, third.heading, third.after) == ("", "PAIN", "")


def test_a_phrase_that_was_cut_otherwise_gets_what_is_left_of_its_neighbours():
    start, end = NOTE.index("night"), NOTE.index(" wheeze")
    ((span, passage),) = note_passages(NOTE, "en", [(start, end)])
    assert (span.start, span.end) == (start, end)
    assert passage[:4] == ("night. No", "BREATHING", "Coughs at ", " wheeze heard")


def test_a_stored_phrase_has_the_passage_that_its_note_gives(session):
    study = make_study(session, notes={"p": NOTE})
    expected = [
        passage for _, passage in note_passages(NOTE, "en", note="note-of-p", denials=False)
    ]
    assert list(dict(sorted(stream_passages(session, study))).values()) == expected


def test_the_worker_keeps_as_many_studies_as_its_memory_holds(database, monkeypatch):
    def use(study):
        retrain(database, study.id)
        with database.read() as session:
            loaded = get_or_load(session, study)
        with checked_out(database, study, loaded) as memory:
            return weakref.ref(memory)

    monkeypatch.setattr(ranker_cache.MEMORIES, "most", 3.5 * 30 * ranker_cache.PHRASE_BYTES)
    with database.write() as session:
        studies = [make_study(session, f"s{number}") for number in range(5)]
    held = [use(study) for study in studies[:3]]
    assert use(studies[0])() is held[0]()
    held += [use(study) for study in studies[3:]]
    assert [memory() is not None for memory in held] == [True, False, False, True, True]

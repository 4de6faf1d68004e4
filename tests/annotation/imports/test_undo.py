"""What happens around an import that is being undone."""

from unittest.mock import patch

import pytest
from sqlalchemy import select

from annotation.db.tables import Note, Phrase, Study
from annotation.db.turns import Turns
from annotation.imports import import_labels, import_notes
from annotation.imports.finishing import finish_study
from annotation.labelling.skips import split
from annotation.patients.forget import forget_patient
from annotation.patients.redaction import redact_words
from tests.annotation.imports import test_staging
from tests.annotation.imports.test_staging import FIRST, everyone_answers, label, note, undo

study, file = test_staging.study, test_staging.file


@pytest.mark.parametrize("forget", [False, True])
def test_a_note_that_is_cut_again_does_not_bring_removed_text_back(database, study, file, forget):
    def remove():
        with database.write() as session:
            own, first = session.get_one(Study, study.id), session.get_one(Note, 1)
            if forget:
                forget_patient(session, own, first.patient, "lead")
            else:
                redact_words(session, own, first, "p0n0", "lead")

    insert, waiting = Turns.insert, [remove]

    def interleaved(*arguments):
        if waiting:
            waiting.pop()()
        insert(*arguments)

    import_labels(database, study, file(label()))
    undo(database, study)
    with patch.object(Turns, "insert", interleaved):
        finish_study(database, study.id)
    with database.read() as session:
        texts = session.scalars(select(Phrase.text)).all()
    assert len(texts) == (9 if forget else 12)
    assert FIRST not in texts


def test_the_lead_is_told_of_answers_on_phrases_that_were_made_in_a_note_that_goes(
    database, study, file
):
    everyone_answers(database, study)
    import_labels(database, study, file(label(patient_id="q", note_id="q1")))
    import_notes(database, study, file(note("q", "q1", f"{FIRST}\nSlept well")))
    with database.write() as session:
        slept = session.scalars(select(Phrase).filter_by(text="Slept well")).one()
        split(session, session.get_one(Study, study.id), slept, 6, "lead")
    everyone_answers(database, study)
    assert undo(database, study).answers == {"ward-a": 2}

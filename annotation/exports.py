"""A study's tables, as they are exported."""

from collections.abc import Callable, Iterator
from itertools import groupby
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from annotation.files.notes import NOTE_COLUMNS
from annotation.files.phrases import PHRASE_COLUMNS
from annotation.files.writing import Cell, Rows, write_table
from annotation.tables import PLACES, Answer, Member, Note, Patient, Phrase, Study

_PHRASE_COLUMNS = (*PHRASE_COLUMNS, "split", "chosen")


def export_table(
    session: Session, study: Study, table: str, path: Path, *, bom: bool = False
) -> int:
    """Write one of `TABLES`, and count its rows."""
    return write_table(path, *TABLES[table](session, study), bom=bom)


def _phrases(session: Session, study: Study) -> tuple[list[str], Rows]:
    topics = study.topic_keys

    def rows() -> Iterator[list[Cell]]:
        for phrase, answers in groupby(_answers(session, study), key=lambda answer: answer[0]):
            given = [ticks for _, _, ticks in answers]
            complete = len(given) == PLACES
            ranks = [sum(t in ticks for ticks in given) if complete else None for t in topics]
            yield [*phrase, len(given), *ranks]

    return [*_PHRASE_COLUMNS, "answers", *(f"{topic}_rank" for topic in topics)], rows()


def _labels(session: Session, study: Study) -> tuple[list[str], Rows]:
    topics = study.topic_keys
    rows = (
        [*phrase, annotator, *(int(topic in ticks) for topic in topics)]
        for phrase, annotator, ticks in _answers(session, study)
    )
    return [*_PHRASE_COLUMNS, "annotator", *topics], rows


def _notes(session: Session, study: Study) -> tuple[list[str], Rows]:
    notes = session.execute(
        select(Patient.key, Note.key, Note.text, Note.written_at)
        .join(Note.patient)
        .where(Note.study_id == study.id, Note.text.is_not(None))
        .order_by(Note.id)
        .execution_options(yield_per=1000)
    )
    rows = ([*note, written.isoformat(" ") if written else None] for *note, written in notes)
    return [*NOTE_COLUMNS, "written_at"], rows


def _answers(session: Session, study: Study) -> Iterator[tuple[list[Cell], str, list[str]]]:
    """Each current answer's phrase, annotator and ticks, a phrase's answers together."""
    for *phrase, annotator, ticks in session.execute(
        select(Phrase.key, Patient.key, Note.key, Phrase.start, Phrase.end, Phrase.text)
        .add_columns(Phrase.split, Phrase.chosen, Member.name, Answer.ticks)
        .select_from(Answer)
        .join(Answer.phrase)
        .join(Answer.member)
        .outerjoin(Phrase.patient)
        .outerjoin(Phrase.note)
        .where(Phrase.study_id == study.id, Answer.replaced_at.is_(None))
        .order_by(Phrase.id, Answer.id)
        .execution_options(yield_per=1000)
    ):
        yield phrase, annotator, ticks


TABLES: dict[str, Callable[[Session, Study], tuple[list[str], Rows]]] = {
    "phrases": _phrases,
    "labels": _labels,
    "notes": _notes,
}

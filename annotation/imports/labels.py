"""Importing labels: finding or making each row's phrase, and putting it on its side."""

from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from annotation.files.labels import LabelledPhrase, in_stored_offsets, read_labels
from annotation.holdout import Claim, hold_out
from annotation.imports.answers import add_answers
from annotation.imports.register import Register
from annotation.tables import Candidate, Note, Patient, Phrase, Split, Study, now


@dataclass(frozen=True)
class LabelsImported:
    phrases: int
    """Phrases that gained answers."""
    answers: int
    known_answers: int
    """Answers that the study had already."""
    displaced: int
    """Unanswered phrases that gave way to imported ones."""
    ignored_columns: tuple[str, ...]
    """Columns of 0s and 1s that are not the study's topics."""


@dataclass(frozen=True)
class _Placed:
    given: LabelledPhrase
    patient: Patient | None
    note: Note | None


def import_labels(session: Session, study: Study, path: Path) -> LabelsImported:
    file = read_labels(path, study.topic_keys)
    register = Register(session, study)
    stored = {p.key: p for p in session.scalars(select(Phrase).filter_by(study_id=study.id))}
    placed = [
        _place(given, mapped, stored.get(given.key), register)
        for given, mapped in zip(
            file.phrases, in_stored_offsets(file.phrases, register.notes), strict=True
        )
    ]
    claims = [
        Claim(p.given.row, p.patient, p.note, p.given.split)
        for p in placed
        if p.patient and p.given.split
    ]
    hold_out(session, study, register.new, claims)

    displaced = _displace(session, placed, stored)
    phrases = _open(session, study, placed, stored)
    gained, answers = add_answers(session, study, phrases)
    if answers or register.new:
        study.changed(phrases=True)
    known = sum(len(phrase.labels) for phrase in file.phrases) - answers
    return LabelsImported(gained, answers, known, displaced, file.ignored)


def _place(
    given: LabelledPhrase, mapped: LabelledPhrase, namesake: Phrase | None, register: Register
) -> _Placed:
    note = register.note(given.row, given.note, given.patient) if given.note else None
    patient = note.patient if note else register.patient(given.patient) if given.patient else None
    # A row that leaves out where a known phrase is from must not free it from its patient.
    if (
        namesake
        and namesake.text == given.text
        and patient in (None, namesake.patient)
        and note in (None, namesake.note)
        and given.span in (None, _span(namesake))
    ):
        return _Placed(replace(given, span=_span(namesake)), namesake.patient, namesake.note)
    return _Placed(mapped, patient, note)


def _span(phrase: Phrase) -> tuple[int, int] | None:
    return None if phrase.start is None or phrase.end is None else (phrase.start, phrase.end)


def _displace(session: Session, placed: list[_Placed], stored: dict[str, Phrase]) -> int:
    spans = {(p.note.id, p.given.span) for p in placed if p.note and p.given.span}
    covered: dict[int | None, set[int]] = defaultdict(set)
    for note, span in spans:
        covered[note].update(range(*span))
    displaced = [
        phrase
        for phrase in stored.values()
        if not phrase.answer_count
        and (own := _span(phrase))
        and (phrase.note_id, own) not in spans
        and not covered[phrase.note_id].isdisjoint(range(*own))
    ]
    for phrase in displaced:
        session.delete(stored.pop(phrase.key))
    session.flush()
    return len(displaced)


def _open(
    session: Session, study: Study, placed: list[_Placed], stored: dict[str, Phrase]
) -> list[tuple[Phrase, LabelledPhrase]]:
    by_span = {(p.note_id, _span(p)): p for p in stored.values() if p.note_id and _span(p)}
    phrases = []
    for entry in placed:
        given = entry.given
        phrase = by_span.get((entry.note.id, given.span)) if entry.note else None
        phrase = phrase or stored.get(given.key) or _new_phrase(session, study, entry)
        found = (phrase.patient_id, phrase.note_id, _span(phrase), phrase.text)
        if found != (_id(entry.patient), _id(entry.note), given.span, given.text):
            raise given.row.error(
                "the study has this phrase_id, or this span, with other text or from another "
                "place. Give each phrase an id of its own, across all files."
            )
        if given.split not in (None, phrase.split):
            raise given.row.error(
                f"split is {given.split}, but the study has this phrase as {phrase.split}."
            )
        if not phrase.answer_count and given.key not in stored:
            # Its owner knows it by the file's id.
            phrase.key = given.key
        if phrase.opened_at is None:
            phrase.opened_at, phrase.chosen = now(), given.chosen or "imported"
            # It takes a place in the test set ahead of every phrase that is still to be drawn.
            phrase.lot = 0.0
        if phrase.note_id and given.span:
            by_span[phrase.note_id, given.span] = phrase
        phrases.append((phrase, given))
    session.flush()
    opened = select(Phrase.id).where(Phrase.study_id == study.id, Phrase.opened_at.is_not(None))
    session.execute(delete(Candidate).where(Candidate.phrase_id.in_(opened)))
    return phrases


def _new_phrase(session: Session, study: Study, entry: _Placed) -> Phrase:
    start, end = entry.given.span or (None, None)
    phrase = Phrase(
        study_id=study.id,
        patient_id=_id(entry.patient),
        note_id=_id(entry.note),
        key=entry.given.key,
        start=start,
        end=end,
        text=entry.given.text,
        split=_split(entry),
        answer_count=0,
    )
    session.add(phrase)
    return phrase


def _split(entry: _Placed) -> Split:
    if entry.note:
        return entry.note.split
    if entry.patient is None:
        return entry.given.split or "train"
    if split := entry.patient.split or entry.given.split:
        return split
    raise entry.given.row.error(
        "some of this patient's notes are held out for the test, "
        "so the row needs a note_id or a split."
    )


def _id(unit: Patient | Note | None) -> int | None:
    return unit.id if unit else None

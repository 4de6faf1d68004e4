"""A study's tables, as they are exported. They are read and written a patient at a time."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache, partial
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from sqlalchemy import ColumnElement, Row, and_, bindparam, exists, select
from sqlalchemy.orm import Session

from annotation.batches import batches
from annotation.db.actions import Action
from annotation.db.database import Database
from annotation.db.short_transactions import Turns
from annotation.db.tables import (
    Answer,
    Check,
    Diagnosis,
    DrawnNote,
    Member,
    Note,
    Patient,
    Phrase,
    Study,
)
from annotation.db.tables.corpus import FILE_ORDER
from annotation.exports import label_studio
from annotation.exports.outgoing import Cleared, Outgoing, outgoing
from annotation.files.diagnoses import DIAGNOSIS_COLUMNS
from annotation.files.formats.writing import Cell, Rows, TypedRows, write_table
from annotation.files.label_columns import beside
from annotation.files.notes import NOTE_COLUMNS
from annotation.files.phrases import CONTEXT_COLUMNS, PHRASE_COLUMNS
from annotation.labelling.answer_matrix import read_matrix
from annotation.labelling.answers import lock_answers, lock_checks, lock_in_turns
from annotation.labelling.checks.sample import read_sample
from annotation.labelling.ranks import Said, tally_phrases
from annotation.privacy.pseudonyms import Kind, nurse_pseudonym, pseudonym, shifted, time_shift
from annotation.study.extra_columns import extra_columns, kept_by_note
from annotation.training.passages import with_ids
from learners.errors import CommandError, WardrankError
from learners.icd.codes import Code
from learners.messages import Message
from learners.ranking import Passage

_PHRASE_COLUMNS = {**PHRASE_COLUMNS, "split": str, "chosen": str}
NOT_FREE_TEXT = frozenset(
    {"patient_id", "note_id", "phrase_id", "split", "chosen", "plan", "not_asked", "annotator"}
    | {*DIAGNOSIS_COLUMNS, "entered_by", "present_only"}
)

_Answers = list[Row[*tuple[Any, ...]]]


@dataclass(frozen=True)
class Export:
    """A study's ids, times and extra columns as they leave."""

    session: Session
    study: Study
    real_ids: bool

    def id(self, kind: Kind, key: str | None) -> str | None:
        return key if self.real_ids or key is None else pseudonym(self.study, kind, key)

    def time(self, patient: str, time: datetime | None) -> datetime | None:
        """Move a time by the shift of the patient who has this real id."""
        return time if self.real_ids else shifted(time, time_shift(self.study, patient))

    def patients(self, having: ColumnElement[bool]) -> list[tuple[str | None, int]]:
        """List ids and rows. Pseudonyms are sorted: the order of import would betray the ids."""
        rows = self.session.execute(
            select(Patient.key, Patient.id)
            .where(Patient.study_id == self.study.id, having)
            .order_by(Patient.id)
            .execution_options(yield_per=1000)
        )
        patients = [(self.id("patient", key), patient) for key, patient in rows]
        return patients if self.real_ids else sorted(patients)

    def nurses(self) -> dict[int, str]:
        """Give each member's name or pseudonym, by id."""
        members = self.session.scalars(select(Member).filter_by(study_id=self.study.id))
        return {m.id: m.name if self.real_ids else nurse_pseudonym(self.study, m) for m in members}

    def weights(self) -> dict[int, float]:
        """Give each answered phrase's sampling weight, by id."""
        matrix = read_matrix(self.session, self.study)
        return dict(zip(matrix.phrases.tolist(), matrix.weights.tolist(), strict=True))

    def kept(self) -> tuple[dict[str, type], Callable[[int | None, str | None], list[Cell]]]:
        """Give the extra columns that leave, and what gives the cells of a patient's note."""
        columns = extra_columns(self.session, self.study)
        approved = {c.name: set(c.approved) for c in columns if c.approved or self.real_ids}
        of_patient = lru_cache(maxsize=1)(partial(kept_by_note, self.session))

        def cells(patient: int | None, note: str | None) -> list[Cell]:
            values = of_patient(patient)[note] if approved and patient and note else {}
            return [
                Cleared(values[name])
                if name in values and (self.real_ids or values[name] in seen)
                else None
                for name, seen in approved.items()
            ]

        return dict.fromkeys(approved, str), cells


def export_table(
    database: Database,
    study_id: int,
    table: str,
    path: Path,
    actor: str,
    *,
    real_ids: bool = False,
    bom: bool = False,
    lock: bool = True,
) -> int:
    """Write one of `TABLES`, and count its rows. No file is in place without its line in the trail.

    `lock` ends corrections, if the table shows answers. It is left off where no lead sees the file.
    """

    def then_record(rows: Rows) -> Iterator[Sequence[Cell]]:
        yield from rows
        out.session.close()
        locks = lock and table in ("phrases", "labels")
        newest = lock_in_turns(Turns(database), study_id) if locks else 0
        detail = export_detail(f"{study.name}-{table}{path.suffix}", real_ids=real_ids)
        with out.recording(Action.EXPORTED, detail) as session:
            if locks:
                lock_answers(session, study, Answer.id > newest)
            if lock and table == "checks":
                lock_checks(session, study)

    with outgoing(database, study_id, actor) as out:
        study = out.study
        columns, rows = table_rows(out, table, real_ids=real_ids)
        if path.suffix.lower() == label_studio.SUFFIX:
            if table != "labels" or bom:
                raise WardrankError(
                    "export.not_label_studio",
                    "Only the labels table can be Label Studio's JSON, with no byte-order "
                    "mark. For other JSON, choose JSON Lines (.jsonl).",
                )
            return label_studio.write_tasks(path, study.topic_keys, [*columns], then_record(rows))
        return write_table(path, columns, then_record(rows), bom=bom)


def export_detail(file: str, *, real_ids: bool) -> Message:
    """Say in the trail which file was exported, and how."""
    if real_ids:
        return Message("export.with_real_ids", "{file}, with real ids", file=file)
    return Message("export.with_pseudonyms", "{file}, with pseudonyms", file=file)


def table_rows(out: Outgoing, table: str, *, real_ids: bool = False) -> TypedRows:
    """Give a table's columns and rows. Any string that Wardrank did not make passes the gate."""
    if table not in TABLES:
        raise CommandError(f"There is no table '{table}'. Choose from {', '.join(TABLES)}.")
    columns, rows = TABLES[table](Export(out.session, out.study, real_ids))
    is_free = [name not in NOT_FREE_TEXT for name in columns]
    return columns, (
        [
            out.text(c) if free and isinstance(c, str) else c
            for free, c in zip(is_free, row, strict=True)
        ]
        for row in rows
    )


def _phrases(export: Export) -> TypedRows:
    panel, topics = export.study.panel, export.study.topic_keys
    columns = {**_PHRASE_COLUMNS, "answers": int}
    columns |= {f"{topic}_{kind}": int for kind in ("rank", "ruling") for topic in topics}
    columns |= {"plan": str, "not_asked": str, **dict.fromkeys(CONTEXT_COLUMNS, str)}
    columns |= {"sampling_weight": float}
    (extra, kept), weights = export.kept(), export.weights()

    def rows() -> Iterator[list[Cell]]:
        for batch in batches(_answered(export)):
            tally = tally_phrases([answers for *_, answers in batch], topics)
            ranked = np.where(tally.ranked(panel), tally.ticks, -1).tolist()
            for (phrase, passage, answers), ticks in zip(batch, ranked, strict=True):
                first, ranks = answers[0], [None if rank < 0 else rank for rank in ticks]
                rulings = _ticked(topics, first.ruling or (), first.ruled_on or ())
                said = [*ranks, *rulings, first.plan, _not_asked(topics, answers)]
                said += [Cleared(getattr(passage, name)) for name in CONTEXT_COLUMNS]
                said += [weights[first.id]]
                # A lead's own words may name a nurse or a patient.
                comment = [first.comment] if export.real_ids else []
                yield [*phrase, len(answers), *said, *comment, *kept(first.patient_id, first.note)]

    return columns | ({"comment": str} if export.real_ids else {}) | extra, rows()


def _labels(export: Export) -> TypedRows:
    study, weights, names = export.study, export.weights(), export.nurses()
    topics = study.topic_keys
    # Each row says it, so that no part of the file can be taken to count every mention.
    present = [" ".join(study.present_keys)] if study.present_keys else []
    rows = (
        [
            *(*phrase, names[a.member_id], *_ticked(topics, a.ticks, a.asked), a.guideline_version),
            *(_not_asked(topics, [a]), a.plan, a.given_at, a.seconds, weights[a.id]),
            *present,
        ]
        for phrase, _, answers in _answered(export)
        for a in sorted(answers, key=lambda answer: names[answer.member_id])
    )
    columns = {**_PHRASE_COLUMNS, "annotator": str, **dict.fromkeys(topics, int)}
    rest = {"not_asked": str, "plan": str, "given_at": datetime, "seconds": float}
    columns |= {"guideline_version": int, **{beside(topics, c): kind for c, kind in rest.items()}}
    columns |= {"sampling_weight": float}
    return columns | ({beside(topics, "present_only"): str} if present else {}), rows


def _checks(export: Export) -> TypedRows:
    """A topic that some notes were not read for has other chances, and so weights of its own."""
    topics, names = export.study.topic_keys, export.nurses()
    sample = read_sample(export.session, export.study)
    drawn = {note.note_id: note for note in sample.notes}
    late = [topic for topic in topics if (sample.read(topic) != sample.read()).any()]
    weights = {
        f"{topic}_" if topic else "": (sample.weights(topic), sample.patient_weights(topic))
        for topic in (None, *late)
    }
    checked = exists().where(Check.note_id == Note.id, Check.replaced_at.is_(None))
    of_patient = select(Note.id, Note.key).where(Note.patient_id == bindparam("patient"), checked)
    theirs = select(Note.patient_id).join(DrawnNote).where(DrawnNote.study_id == export.study.id)
    rows = (
        [
            *(export.id("note", key), name, names[check.member_id]),
            *(*_ticked(topics, check.ticks, check.asked), check.guideline_version),
            *(_not_asked(topics, [check]), check.given_at, check.seconds),
            *(w for own, whole in weights.values() for w in (own.get(note), whole.get(patient))),
        ]
        for name, patient in export.patients(Patient.id.in_(theirs))
        for note, key in export.session.execute(
            of_patient.order_by(*FILE_ORDER), {"patient": patient}
        )
        for check in sorted(drawn[note].readings, key=lambda check: names[check.member_id])
    )
    columns = dict.fromkeys(("note_id", "patient_id", "annotator"), str)
    rest = {"guideline_version": int, "not_asked": str, "given_at": datetime, "seconds": float}
    rest |= {f"{of}{kind}_weight": float for of in weights for kind in ("sampling", "patient")}
    return {
        **columns,
        **dict.fromkeys(topics, int),
        **{beside(topics, column): kind for column, kind in rest.items()},
    }, rows


def _ticked(topics: Sequence[str], ticks: Collection[str], asked: Collection[str]) -> list[Cell]:
    return [int(topic in ticks) if topic in asked else None for topic in topics]


def _not_asked(topics: Sequence[str], answers: Sequence[Said]) -> str | None:
    """Explains the empty cells of a row."""
    return " ".join(t for t in topics if any(t not in a.asked for a in answers)) or None


def _notes(export: Export) -> TypedRows:
    of_patient = (
        select(Patient.key, Note.key, Note.text, Note.written_at)
        .join_from(Note, Patient)
        .where(Note.patient_id == bindparam("patient"), Note.text.is_not(None))
        .order_by(*FILE_ORDER)
        .execution_options(yield_per=100)
    )
    extra, kept = export.kept()
    rows = (
        [name, export.id("note", key), text, export.time(real_id, written_at), *kept(patient, key)]
        for name, patient in export.patients(exists().where(Note.patient_id == Patient.id))
        for real_id, key, text, written_at in export.session.execute(
            of_patient, {"patient": patient}
        )
    )
    return {**dict.fromkeys(NOTE_COLUMNS, str), "written_at": datetime, **extra}, rows


def _diagnoses(export: Export) -> TypedRows:
    of_patient = select(
        Diagnosis.code, Diagnosis.icd10, Diagnosis.entered_by, Diagnosis.prediction_seen
    ).where(Diagnosis.patient_id == bindparam("patient"))
    rows = (
        [
            *(name, icd9 or None, icd10 or None, Code(icd9, icd10).group),
            *(export.id("nurse", lead), None if seen is None else int(seen)),
        ]
        for name, patient in export.patients(exists().where(Diagnosis.patient_id == Patient.id))
        for icd9, icd10, lead, seen in sorted(
            export.session.execute(of_patient, {"patient": patient}), key=lambda row: row[:2]
        )
    )
    return dict.fromkeys(DIAGNOSIS_COLUMNS, str) | {"entered_by": str, "prediction_seen": int}, rows


def _answered(export: Export) -> Iterator[tuple[list[Cell], Passage, _Answers]]:
    """Each answered phrase's cells, its passage as its note leaves, and its current answers."""
    for batch in batches(_answers_by_phrase(export)):
        passages = dict(with_ids(export.session, export.study, (given[0].id for _, given in batch)))
        for patient, given in batch:
            first, passage = given[0], passages[given[0].id]
            ids = export.id("phrase", first.key), patient, export.id("note", first.note)
            place = first.start, first.end, Cleared(passage.text), first.split, first.chosen
            yield [*ids, *place], passage, given


def _answers_by_phrase(export: Export) -> Iterator[tuple[str | None, _Answers]]:
    """With its patient's id, as that is exported."""
    answers = (
        select(Phrase.key, Note.key.label("note"), Phrase.start, Phrase.end)
        .add_columns(Phrase.split, Phrase.chosen, Phrase.plan)
        .add_columns(Phrase.ruling, Phrase.ruled_on, Phrase.comment, Phrase.patient_id, Phrase.id)
        .add_columns(Answer.member_id, Answer.ticks, Answer.asked, Answer.guideline_version)
        .add_columns(Answer.given_at, Answer.seconds)
        .select_from(Answer)
        .join(Answer.phrase)
        .outerjoin(Phrase.note)
        .where(Answer.replaced_at.is_(None))
        .order_by(*(part.nulls_last() for part in FILE_ORDER), Phrase.start.nulls_last(), Phrase.id)
        .execution_options(yield_per=1000)
    )
    of_patient = answers.where(Phrase.patient_id == bindparam("patient"))
    nobodys = answers.where(and_(Phrase.study_id == export.study.id, Phrase.patient_id.is_(None)))
    answered = exists().where(Phrase.patient_id == Patient.id, Phrase.answer_count > 0)
    for name, patient in [*export.patients(answered), (None, 0)]:
        rows = export.session.execute(of_patient if name else nobodys, {"patient": patient})
        yield from ((name, list(given)) for _, given in groupby(rows, key=lambda row: row.key))


TABLES: dict[str, Callable[[Export], TypedRows]] = {
    "phrases": _phrases,
    "labels": _labels,
    "checks": _checks,
    "notes": _notes,
    "diagnoses": _diagnoses,
}

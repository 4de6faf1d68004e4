"""Importing or previewing any table, as the pages and the command line both do."""

import os
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Literal

from sqlalchemy import distinct, func, select
from sqlalchemy.orm import Session

from annotation.batches import seldom_collecting
from annotation.db.actions import COMMAND_LINE
from annotation.db.tables import Answer, Diagnosis, Phrase, Study
from annotation.files.formats.source import (
    Reading,
    Source,
    StudioProject,
    listing_mistakes,
    storable,
)
from annotation.imports.diagnoses import DiagnosesImported, stage_diagnoses
from annotation.imports.ids import id_warnings
from annotation.imports.labels.run import LabelsImported, stage_labels
from annotation.imports.notes.run import NotesImported, Progress, stage_notes
from annotation.imports.staging import Staging, Target, run_import, unpublished_import
from learners.icd.codes import Code
from learners.messages import Message

Outcome = NotesImported | LabelsImported | DiagnosesImported

SAMPLES = 12
SAMPLE_CHARACTERS = 200
_NOTES = Message("preview.notes", "Notes")
_PATIENTS = Message("preview.patients", "Patients")
_PHRASES = Message("preview.phrases", "Phrases")
_ANSWERS = Message("preview.answers", "Answers")
_ANNOTATORS = Message("preview.annotators", "Annotators")
_CODES = Message("preview.codes", "Codes")


@dataclass(frozen=True)
class Preview:
    counts: list[tuple[Message, int]]
    samples: list[str]
    remarks: list[Message]
    """Those that the import would make."""


def preview(staging: Staging, outcome: Outcome) -> Preview:
    match outcome:
        case NotesImported():
            counts = [
                (_NOTES, outcome.notes),
                (_PATIENTS, outcome.patients),
                (_PHRASES, outcome.phrases),
            ]
            samples = _new_phrases(staging)
            # Which phrases train rests on a draw, which nobody may see before it is final.
            outcome = replace(outcome, repeats=0)
        case LabelsImported():
            counts = [(_ANSWERS, outcome.answers), (_PHRASES, outcome.phrases), *_ticks(staging)]
            samples = _answered_phrases(staging)
            outcome = replace(outcome, moved=outcome.moved_in_preview)
            outcome = replace(outcome, sides=Counter()) if outcome.drawn else outcome
        case DiagnosesImported():
            counts = [(_CODES, outcome.codes), (_PATIENTS, outcome.patients)]
            samples = _codes(staging)
    shown = [sample[:SAMPLE_CHARACTERS] for sample in samples]
    return Preview(counts, shown, outcome.remarks()[1:])


def _new_phrases(staging: Staging) -> list[str]:
    added = select(Phrase.text).filter_by(import_id=staging.id).order_by(Phrase.id)
    with staging.read() as session:
        return list(session.scalars(added.limit(SAMPLES)))


def _answered_phrases(staging: Staging) -> list[str]:
    answered = select(Answer.phrase_id).filter_by(import_id=staging.id)
    added = select(Phrase.text).where(Phrase.id.in_(answered)).order_by(Phrase.id)
    with staging.read() as session:
        return list(session.scalars(added.limit(SAMPLES)))


def _ticks(staging: Staging) -> list[tuple[Message, int]]:
    ticks, asked = Counter[str](), set[str]()
    answers = select(Answer.ticks, Answer.asked).filter_by(import_id=staging.id)
    members = select(func.count(distinct(Answer.member_id))).where(Answer.import_id == staging.id)
    with staging.read() as session:
        for answer in session.execute(answers.execution_options(yield_per=10_000)):
            ticks.update(answer.ticks)
            asked.update(answer.asked)
        annotators = session.scalar(members) or 0
    topics = [topic for topic in staging.study.topics if topic.key in asked]
    return [(_ANNOTATORS, annotators)] + [
        (Message("preview.ticks", "Ticks for {topic}", topic=t.label), ticks[t.key]) for t in topics
    ]


def _codes(staging: Staging) -> list[str]:
    added = select(Diagnosis.code, Diagnosis.icd10).filter_by(import_id=staging.id)
    with staging.read() as session:
        return [str(Code(*c)) for c in session.execute(added.order_by(Diagnosis.id).limit(SAMPLES))]


FileTable = Literal["notes", "labels", "diagnoses"]


@dataclass(frozen=True)
class ImportOptions(Reading):
    codes: str = "icd9"
    keep: Sequence[str] = ()
    any_language: bool = False
    test_only: bool = False

    def source(self, path: Path | StudioProject, name: str | None) -> Source:
        if isinstance(path, StudioProject):
            name = f"Label Studio project {path.number}"
            return Source(Path(os.devnull), name, self, project=path)
        return Source(path, name or str(path), self, keep=self.keep, any_language=self.any_language)


def import_file(
    target: Target,
    study: Study,
    table: FileTable,
    path: Path | StudioProject,
    options: ImportOptions | None = None,
    *,
    actor: str = COMMAND_LINE,
    name: str | None = None,
    progress: Progress | None = None,
    when_published: Callable[[Session, list[Message]], None] = lambda session, said: None,
) -> Outcome:
    """Import all of the file or none of it. The outcome's `remarks()` are for the user.

    `name` stands for `path` in messages, and gives the format.
    """

    def work(staging: Staging) -> Outcome:
        return stage_file(staging, table, path, options or ImportOptions(), name, progress)

    def publish(session: Session, outcome: Outcome) -> None:
        when_published(session, outcome.remarks())

    return run_import(target, study.id, table, actor, work, lambda done: done.remarks()[0], publish)


def preview_file(
    target: Target,
    study: Study,
    table: FileTable,
    path: Path | StudioProject,
    options: ImportOptions,
    name: str | None = None,
    progress: Progress | None = None,
) -> Preview:
    """Do all that `import_file` does, short of publishing. It raises what that would."""
    with unpublished_import(target, study.id, table, COMMAND_LINE) as staging:
        return preview(staging, stage_file(staging, table, path, options, name, progress))


@seldom_collecting()
def stage_file(
    staging: Staging,
    table: FileTable,
    path: Path | StudioProject,
    options: ImportOptions,
    name: str | None,
    progress: Progress | None,
) -> Outcome:
    """Check a file and write its rows, which stay hidden."""
    stages: dict[FileTable, Callable[[Staging, Source], Outcome]] = {
        "notes": partial(stage_notes, progress=progress, test_only=options.test_only),
        "labels": stage_labels,
        "diagnoses": partial(stage_diagnoses, codes=options.codes),
    }
    on_columns: dict[Message, None] = {}
    file = replace(options.source(path, name), tell=on_columns.setdefault)
    staging.last_turn.file_name = " ".join(storable(Path(file.name).name).split())
    with listing_mistakes(file) as source:
        staging.mistakes = source.mistakes
        outcome = stages[table](staging, source)
    outcome.on_file.extend([*id_warnings(staging), *on_columns])
    return outcome

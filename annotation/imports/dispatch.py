"""Importing or previewing any table, as the pages and the command line both do."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

from sqlalchemy.orm import Session

from annotation.db.audit import COMMAND_LINE
from annotation.db.tables import Study
from annotation.files.formats.source import Reading, Source
from annotation.imports.diagnoses import DiagnosesImported, stage_diagnoses
from annotation.imports.labels.run import LabelsImported, stage_labels
from annotation.imports.notes import NotesImported, Progress, stage_notes
from annotation.imports.previews import Preview, preview_diagnoses, preview_labels, preview_notes
from annotation.imports.staging import Staging, Table, Target, run_import
from learners.errors import WardrankError

Outcome = NotesImported | LabelsImported | DiagnosesImported
Result = TypeVar("Result", bound=Outcome)


@dataclass(frozen=True)
class ImportOptions(Reading):
    codes: str = "icd9"
    keep: Sequence[str] = ()
    any_language: bool = False

    def source(self, path: Path, name: str | None) -> Source:
        return Source(path, name or str(path), self, keep=self.keep, any_language=self.any_language)


def import_notes(target: Target, study: Study, file: Path | Source) -> NotesImported:
    return _run(target, study, "notes", COMMAND_LINE, lambda staging: stage_notes(staging, file))


def import_labels(target: Target, study: Study, file: Path | Source) -> LabelsImported:
    return _run(target, study, "labels", COMMAND_LINE, lambda staging: stage_labels(staging, file))


def import_diagnoses(
    target: Target, study: Study, file: Path | Source, codes: str = "icd9"
) -> DiagnosesImported:
    work = partial(stage_diagnoses, file=file, codes=codes)
    return _run(target, study, "diagnoses", COMMAND_LINE, work)


def import_file(
    target: Target,
    study: Study,
    table: str,
    path: Path,
    options: ImportOptions,
    *,
    actor: str,
    name: str | None = None,
    progress: Progress | None = None,
    when_published: Callable[[Session, list[str]], None] = lambda session, said: None,
) -> list[str]:
    """Import all of the file or none of it, and return sentences for the user.

    `name` stands for `path` in messages, and gives the format.
    """
    source = options.source(path, name)
    stages: dict[Table, Callable[[Staging], Outcome]] = {
        "notes": partial(stage_notes, file=source, progress=progress),
        "labels": partial(stage_labels, file=source),
        "diagnoses": partial(stage_diagnoses, file=source, codes=options.codes),
    }
    for kind, work in stages.items():
        if kind == table:
            return _run(target, study, kind, actor, work, when_published).remarks()
    raise _unknown(table)


def _run(
    target: Target,
    study: Study,
    table: Table,
    actor: str,
    work: Callable[[Staging], Result],
    when_published: Callable[[Session, list[str]], None] = lambda session, said: None,
) -> Result:
    def publish(session: Session, result: Result) -> None:
        when_published(session, result.remarks())

    return run_import(target, study.id, table, actor, work, lambda r: r.remarks()[0], publish)


def preview_file(
    session: Session,
    study: Study,
    table: str,
    path: Path,
    options: ImportOptions,
    name: str | None = None,
) -> Preview:
    """Read the whole file, and change nothing."""
    source = options.source(path, name)
    match table:
        case "notes":
            return preview_notes(session, study, source)
        case "labels":
            return preview_labels(session, study, source)
        case "diagnoses":
            return preview_diagnoses(session, study, source, options.codes)
    raise _unknown(table)


def _unknown(table: str) -> WardrankError:
    return WardrankError(f"Import notes, labels or diagnoses, not '{table}'.")

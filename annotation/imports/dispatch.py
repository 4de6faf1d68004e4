"""Importing or previewing any table, as the pages and the command line both do."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from sqlalchemy.orm import Session

from annotation.db import audit
from annotation.db.tables import Study
from annotation.files.formats.source import Source
from annotation.imports.diagnoses import import_diagnoses
from annotation.imports.labels.run import import_labels
from annotation.imports.notes import Progress, import_notes
from annotation.imports.previews import Preview, preview_diagnoses, preview_labels, preview_notes
from learners.errors import WardrankError


@dataclass(frozen=True)
class ImportOptions:
    columns: Mapping[str, str] = field(default_factory=dict)
    """The file's own heading, for each of our columns that has another."""
    codes: str = "icd9"


def import_file(
    session: Session,
    study: Study,
    table: str,
    path: Path,
    options: ImportOptions,
    *,
    actor: str,
    name: str | None = None,
    progress: Progress | None = None,
) -> list[str]:
    """Import all of the file or none of it, and return sentences for the user.

    `name` stands for `path` in messages, and gives the format.
    """
    source = Source(path, name or str(path), options.columns)
    with session.begin_nested():
        match table:
            case "notes":
                remarks = import_notes(session, study, source, progress).remarks()
            case "labels":
                remarks = import_labels(session, study, source).remarks()
            case "diagnoses":
                remarks = import_diagnoses(session, study, source, options.codes).remarks()
            case _:
                raise _unknown(table)
        # A file may be named after its patient, so the trail holds the counts alone.
        audit.record(session, study.id, actor, f"Imported {table}", remarks[0])
    return remarks


def preview_file(
    session: Session,
    study: Study,
    table: str,
    path: Path,
    options: ImportOptions,
    name: str | None = None,
) -> Preview:
    """Read the whole file, and change nothing."""
    source = Source(path, name or str(path), options.columns)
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

"""Commands that bring files into a study, and write its tables out."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Literal

import click

from annotation.db.actions import COMMAND_LINE
from annotation.files.formats.source import Source
from server.cli.forget import warn_of_no_test
from server.cli.reading import any_language_option, asking_about_language, keep_option, reads_tables
from server.cli.session import opened_study

INPUT = click.Path(exists=True, path_type=Path)
OUTPUT = click.Path(dir_okay=False, path_type=Path)


@click.group("import")
def import_() -> None:
    """Bring a CSV, TSV, Excel, JSON Lines or Parquet file into a study."""


@import_.command()
@click.argument("study")
@click.argument("file", type=INPUT)
@click.option("--test-only", is_flag=True, help="No model ever learns from these patients.")
@keep_option
@any_language_option
@reads_tables("file")
def notes(
    study: str, file: Source, test_only: bool, keep: tuple[str, ...], any_language: bool
) -> None:
    """Import notes, mask them, and cut them into phrases.

    FILE has the columns patient_id, note_id, text and, optionally, written_at and split. It can
    also be a folder or zip of .txt files, with a folder for each patient.
    """
    work = partial(_import, study, "notes", file, "icd9", keep, test_only=test_only)
    asking_about_language(work, any_language)


@import_.command()
@click.argument("study")
@click.argument("file", type=INPUT)
@reads_tables("file")
def labels(study: str, file: Source) -> None:
    """Import answers that were given elsewhere.

    FILE has the columns phrase_id, text, annotator and a 0/1 column for each topic. Optional:
    patient_id, note_id, start, end, split, chosen, guideline_version. It can also be a JSON export
    from Label Studio.
    """
    _import(study, "labels", file)


@import_.command()
@click.argument("study")
@click.argument("file", type=INPUT)
@click.option(
    "--codes",
    type=click.Choice(["icd9", "icd10"]),
    default="icd9",
    show_default=True,
    help="What the codes are in, where the file does not say.",
)
@reads_tables("file")
def diagnoses(study: str, file: Source, codes: str) -> None:
    """Import diagnoses.

    FILE has the columns patient_id and icd9_code, or icd10_code, with one code or more in a row.
    An icd_version column, with 9 or 10, is obeyed.
    """
    _import(study, "diagnoses", file, codes)


@import_.command()
@click.argument("study")
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "--category",
    "categories",
    multiple=True,
    default=["Nursing"],
    show_default=True,
    help="A category of notes to take, such as Nursing/other. Repeat it for more.",
)
@any_language_option
def mimic(study: str, folder: Path, categories: tuple[str, ...], any_language: bool) -> None:
    """Import the TAGS paper's cohort from MIMIC-III.

    FOLDER holds NOTEEVENTS, PATIENTS, ADMISSIONS and DIAGNOSES_ICD, as .csv or .csv.gz.
    """
    from annotation.imports import import_mimic

    def work(meant: bool) -> list[str]:
        with opened_study(study) as (database, found), progress_bar() as progress:
            return import_mimic(
                database,
                found,
                folder,
                actor=COMMAND_LINE,
                categories=categories,
                progress=progress,
                any_language=meant,
            )

    click.echo("\n".join(asking_about_language(work, any_language)))


@import_.command()
@click.argument("study")
@click.option(
    "--number", type=int, metavar="N", help="As `import list` gives it.  [default: the latest]"
)
@click.option("--yes", is_flag=True, help="Do not ask first.")
def undo(study: str, number: int | None, yes: bool) -> None:
    """Take an import back, with the answers that were given on its phrases."""
    from annotation.imports.undo import describe, plan_undoing
    from annotation.removal.forget import plan_erasing_import, undo_import
    from annotation.removal.job import finish_removal
    from annotation.removal.names import what_writing_loses
    from annotation.study.settings import find_study

    with opened_study(study) as (database, found):
        with database.read() as session:
            plan = plan_undoing(session, found, number)
            erasing = plan_erasing_import(session, found, plan.record)
            quoted = what_writing_loses(session, found, erasing)
        record = plan.record
        click.echo(describe(record))
        if plan.first:
            raise click.ClickException(plan.obstacle())
        click.echo(" ".join(filter(None, [plan.losses(), quoted, plan.rest()])))
        if not yes:
            click.confirm("Undo this import for good?", abort=True)
        with database.write() as session:
            removal = undo_import(
                session, find_study(session, study), record.id, COMMAND_LINE, plan=erasing
            )
        finish_removal(database, removal)
        click.echo("The import is undone.")
        warn_of_no_test(database, found)


@import_.command("list")
@click.argument("study")
def list_(study: str) -> None:
    """List the imports that can be undone, the latest first."""
    from annotation.imports.undo import describe, past_imports

    with opened_study(study) as (database, found), database.read() as session:
        lines = [describe(record) for record in past_imports(session, found)]
    click.echo("\n".join(lines) or "There are no imports.")


@click.command()
@click.argument("study")
@click.option(
    "-o",
    "--output",
    type=OUTPUT,
    required=True,
    help="A .csv, .jsonl, .xlsx or .parquet file, or .json for Label Studio.",
)
@click.option(
    "--table",
    type=click.Choice(["phrases", "labels", "checks", "notes", "diagnoses"]),
    default="phrases",
    show_default=True,
    help="Answered phrases with their ranks, each answer, the notes, or their patients' codes.",
)
@click.option("--real-ids", is_flag=True, help="Write real ids and names, and the lead's comments.")
@click.option(
    "--bom", is_flag=True, help="Mark a CSV file as UTF-8, which Excel needs for ä and ö."
)
def export(study: str, output: Path, table: str, real_ids: bool, bom: bool) -> None:
    """Write one of a study's tables to a file, with pseudonyms for ids and nurses."""
    from annotation.db import audit
    from annotation.exports.label_studio import SUFFIX, labelling_config
    from annotation.exports.tables import export_table
    from annotation.study.extra_columns import extra_columns

    with opened_study(study) as (database, found):
        # A script may run this while people label.
        options = {"real_ids": real_ids, "bom": bom, "lock": False}
        rows = export_table(database, found.id, table, output, audit.COMMAND_LINE, **options)
        with database.read() as session:
            unseen = [c.name for c in extra_columns(session, found) if c.waiting != []]
    if unseen and not real_ids and table in ("notes", "phrases"):
        names = ", ".join(unseen)
        click.echo(
            f"Left out until you approve them with `study columns`: values of {names}.", err=True
        )
    click.echo(f"Wrote {click.format_filename(output)}. Rows: {rows:,}.")
    if output.suffix.lower() == SUFFIX:
        click.echo("Give the Label Studio project this labelling configuration:")
        click.echo(labelling_config(found.topic_keys))


def _import(
    study: str,
    table: Literal["notes", "labels", "diagnoses"],
    file: Source,
    codes: str = "icd9",
    keep: tuple[str, ...] = (),
    any_language: bool = False,
    test_only: bool = False,
) -> None:
    from annotation.imports import ImportOptions, import_file

    options = ImportOptions(
        **vars(file.reading), codes=codes, keep=keep, any_language=any_language, test_only=test_only
    )
    with opened_study(study) as (database, found), progress_bar() as progress:
        outcome = import_file(database, found, table, file.path, options, progress=progress)
    click.echo("\n".join(outcome.remarks()))


@contextmanager
def progress_bar(doing: str = "Cutting") -> Iterator[Callable[[int, int | None], None]]:
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress, TimeRemainingColumn

    console = Console(stderr=True)
    columns = (*Progress.get_default_columns()[:2], MofNCompleteColumn(), TimeRemainingColumn())
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("Reading", total=None)
        yield lambda done, total: bar.update(
            task, completed=done, total=total, description=doing if total else "Reading"
        )

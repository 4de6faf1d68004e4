"""Commands that bring files into a study, and write its tables out."""

from pathlib import Path

import click

from server.cli.session import transaction

INPUT = click.Path(exists=True, dir_okay=False, path_type=Path)
OUTPUT = click.Path(dir_okay=False, path_type=Path)


@click.group("import")
def import_() -> None:
    """Bring a CSV, TSV or JSON Lines file into a study."""


@import_.command()
@click.argument("study")
@click.argument("file", type=INPUT)
def notes(study: str, file: Path) -> None:
    """Import notes, and cut them into phrases.

    FILE has the columns patient_id, note_id, text and, optionally, written_at.
    """
    from annotation.imports import import_notes
    from annotation.studies import find_study

    with transaction(writes=True) as session:
        added = import_notes(session, find_study(session, study), file)
    click.echo(
        f"Added notes: {added.notes:,}, patients: {added.patients:,}, phrases: {added.phrases:,}."
    )
    if added.known_notes:
        click.echo(f"Notes that the study had already: {added.known_notes:,}.")
    if added.empty_notes:
        click.echo(f"Notes left out because their text is empty: {added.empty_notes:,}.")


@import_.command()
@click.argument("study")
@click.argument("file", type=INPUT)
def labels(study: str, file: Path) -> None:
    """Import answers that were given elsewhere.

    FILE has the columns phrase_id, text, annotator and a 0/1 column for each topic. Optional:
    patient_id, note_id, start, end, split, chosen.
    """
    from annotation.imports import import_labels
    from annotation.studies import find_study

    with transaction(writes=True) as session:
        added = import_labels(session, find_study(session, study), file)
    click.echo(f"Added answers: {added.answers:,}, on phrases: {added.phrases:,}.")
    if added.known_answers:
        click.echo(f"Answers that the study had already: {added.known_answers:,}.")
    if added.displaced:
        click.echo(f"Unanswered phrases that they overlap, now removed: {added.displaced:,}.")
    if added.ignored_columns:
        click.echo(f"Ignored, as no topic of the study: {', '.join(added.ignored_columns)}.")


@click.command()
@click.argument("study")
@click.option("-o", "--output", type=OUTPUT, required=True, help="A .csv or .jsonl file.")
@click.option(
    "--table",
    type=click.Choice(["phrases", "labels", "notes"]),
    default="phrases",
    show_default=True,
    help="Answered phrases with their ranks, each answer, or the notes.",
)
@click.option(
    "--bom", is_flag=True, help="Mark a CSV file as UTF-8, which Excel needs for ä and ö."
)
def export(study: str, output: Path, table: str, bom: bool) -> None:
    """Write one of a study's tables to a file."""
    from annotation.exports import export_table
    from annotation.studies import find_study

    with transaction(writes=False) as session:
        rows = export_table(session, find_study(session, study), table, output, bom=bom)
    click.echo(f"Wrote {click.format_filename(output)}. Rows: {rows:,}.")

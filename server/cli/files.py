"""Commands that work on files alone, with no study and no server."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from learners.languages import LANGUAGES, Language
from server.cli.corpus import INPUT, OUTPUT

if TYPE_CHECKING:
    from annotation.files.ranking import Trained
    from learners.ranking import TopicQuality

language_option = click.option("--language", type=click.Choice(LANGUAGES), required=True)
table_option = click.option(
    "-o", "--output", type=OUTPUT, required=True, help="A .csv or .jsonl file."
)
notes_option = click.option(
    "--notes", type=INPUT, help="The phrases' notes. Offsets are checked against them."
)
recipe_option = click.option(
    "--recipe", default="default", show_default=True, metavar="NAME", help="default or paper."
)
topic_option = click.option(
    "--topic",
    "topics",
    multiple=True,
    metavar="KEY",
    help="A column to learn. Repeat it for more. By default, every 0/1 column.",
)


@click.command()
@click.argument("notes", type=INPUT)
@language_option
@table_option
def split(notes: Path, language: Language, output: Path) -> None:
    """Cut a file's notes into phrases."""
    from annotation.files.phrases import split_file

    phrases = split_file(notes, language, output)
    click.echo(f"Wrote {click.format_filename(output)}. Phrases: {phrases:,}.")


@click.group()
def rank() -> None:
    """Train, apply and test a ranker on files."""


@rank.command()
@click.argument("labels", type=INPUT)
@language_option
@notes_option
@recipe_option
@topic_option
@click.option("-o", "--output", type=OUTPUT, required=True, help="The model file.")
def train(
    labels: Path,
    language: Language,
    notes: Path | None,
    recipe: str,
    topics: tuple[str, ...],
    output: Path,
) -> None:
    """Train a ranker on labels, leaving out rows whose split is test."""
    from annotation.files.ranking import train_file

    _describe_training(train_file(labels, output, language, recipe, notes, topics))
    click.echo(f"Wrote {click.format_filename(output)}. It holds words from the phrases.")


@rank.command()
@click.argument("model", type=INPUT)
@click.argument("phrases", type=INPUT)
@notes_option
@table_option
def predict(model: Path, phrases: Path, notes: Path | None, output: Path) -> None:
    """Score and rank phrases, from a file with the columns phrase_id and text."""
    from annotation.files.ranking import predict_file

    rows = predict_file(model, phrases, output, notes)
    click.echo(f"Wrote {click.format_filename(output)}. Phrases: {rows:,}.")


@rank.command()
@click.argument("train", type=INPUT)
@click.argument("test", type=INPUT)
@language_option
@notes_option
@recipe_option
@topic_option
@click.option("--json", "as_json", is_flag=True, help="Print JSON alone.")
def evaluate(
    train: Path,
    test: Path,
    language: Language,
    notes: Path | None,
    recipe: str,
    topics: tuple[str, ...],
    as_json: bool,
) -> None:
    """Train on one label file, and score the complete phrases of another.

    A study's labels export can be both: its train rows train, and its test rows are scored.
    """
    from annotation.files.ranking import evaluate_files

    result = evaluate_files(train, test, language, recipe, notes, topics)
    if result.shared_patients:
        click.echo(
            f"Warning: patients in both training and test: {result.shared_patients:,}. "
            "These figures do not show how the model does on new patients.",
            err=True,
        )
    if as_json:
        click.echo(json.dumps(asdict(result), indent=2, allow_nan=False))
        return
    _describe_training(result.training)
    if result.train_phrases_left_out:
        click.echo(f"Train phrases left out of the test: {result.train_phrases_left_out:,}.")
    if result.incomplete_phrases_left_out:
        click.echo(
            f"Incomplete phrases left out of the test: {result.incomplete_phrases_left_out:,}."
        )
    for topic, quality in result.topics.items():
        _describe_quality(topic, quality)


def _describe_training(trained: "Trained") -> None:
    click.echo(
        f"Trained the {trained.recipe} recipe for {', '.join(trained.topics)}. "
        f"Phrases: {trained.phrases:,}."
    )
    if trained.test_phrases_left_out:
        click.echo(f"Test phrases left out of training: {trained.test_phrases_left_out:,}.")


def _describe_quality(topic: str, quality: "TopicQuality") -> None:
    if quality.tau_b is None:
        tau_b = f"undefined. {quality.reason}"
    elif quality.low is None:
        tau_b = f"{quality.tau_b:.3f}, interval undefined. {quality.interval_reason}"
    else:
        tau_b = (
            f"{quality.tau_b:.3f} (95% interval {quality.low:.3f} to {quality.high:.3f}, "
            f"bootstrap over {quality.resampled})"
        )
    if quality.average_precision is None:
        precision = f"undefined. {quality.precision_reason}"
    else:
        precision = f"{quality.average_precision:.3f}"
    click.echo(f"\n{topic}: {quality.n:,} test phrases, {quality.positives:,} of rank 2 or 3")
    click.echo(f"  τ_b {tau_b}\n  AP  {precision}")

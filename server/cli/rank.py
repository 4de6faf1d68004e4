"""Commands that work on files alone, with no study and no server."""

from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from annotation.files.formats.source import File
from learners.languages import LANGUAGES, Language
from server.cli.import_export import INPUT, OUTPUT
from server.cli.note_options import any_language_option, asking_about_language, keep_option
from server.cli.rank_figures import (
    describe_comparison,
    describe_quality,
    describe_replay,
    describe_training,
)
from server.cli.reading import reads_tables

if TYPE_CHECKING:
    from annotation.offline.rank_input import Settings
    from learners.ranking.replay import Plan

language_option = click.option("--language", type=click.Choice(LANGUAGES), required=True)
table_option = click.option(
    "-o", "--output", type=OUTPUT, required=True, help="A .csv or .jsonl file."
)
notes_option = click.option(
    "--notes", type=INPUT, help="The phrases' notes, which give them headings and neighbours."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON alone.")
_TRAINING_OPTIONS = (
    language_option,
    notes_option,
    click.option("--recipe", metavar="NAME", help="default, paper or encoder."),
    click.option(
        "--encoder",
        metavar="NAME",
        help="A sentence encoder's folder, or its hub id, which may be downloaded. "
        "It implies the encoder recipe.",
    ),
    click.option(
        "--examples",
        metavar="FILE",
        help="Words to start from: a table with the columns topic and word, or 'default' for "
        "the library's examples and vocabulary.",
    ),
    click.option(
        "--topic",
        "topics",
        multiple=True,
        metavar="KEY",
        help="A column to learn. Repeat it for more. By default, every 0/1 column.",
    ),
)


def training_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_TRAINING_OPTIONS):
        command = option(command)
    return command


@click.command()
@click.argument("notes", type=INPUT)
@language_option
@table_option
@keep_option
@any_language_option
@reads_tables("notes")
def split(
    notes: File, language: Language, output: Path, keep: tuple[str, ...], any_language: bool
) -> None:
    """Cut a file's notes into phrases."""
    from annotation.files.formats.source import Source
    from annotation.files.phrases import split_file

    def work(meant: bool) -> int:
        return split_file(
            replace(Source.of(notes), keep=keep, any_language=meant), language, output
        )

    phrases = asking_about_language(work, any_language)
    click.echo(f"Wrote {click.format_filename(output)}. Phrases: {phrases:,}.")


@click.group()
def rank() -> None:
    """Train, apply, test and replay a ranker on files."""


@rank.command()
@click.argument("labels", type=INPUT)
@training_options
@click.option("-o", "--output", type=OUTPUT, required=True, help="The model file.")
@reads_tables("labels", "notes")
def train(labels: File, output: Path, **options: Any) -> None:
    """Train a ranker on labels, leaving out rows whose split is test."""
    from annotation.offline.rank import train_file

    describe_training(train_file(labels, output, _settings(**options)))
    click.echo(f"Wrote {click.format_filename(output)}. It holds words from the phrases.")


@rank.command()
@click.argument("model", type=INPUT)
@click.argument("phrases", type=INPUT)
@notes_option
@click.option(
    "--encoder",
    metavar="NAME",
    help="Where the model's encoder is: a folder, or a hub id, which may be downloaded.",
)
@table_option
@reads_tables("phrases", "notes")
def predict(
    model: Path, phrases: File, notes: File | None, encoder: str | None, output: Path
) -> None:
    """Score and rank phrases, from a file with the columns phrase_id and text."""
    from annotation.offline.rank import predict_file

    result = predict_file(model, phrases, output, notes, encoder)
    if result.lacks_context:
        click.echo(
            "Warning: the model learned from headings and neighbouring phrases, so its ranks run "
            "low without them. Give --notes, and each phrase's note_id, start and end.",
            err=True,
        )
    click.echo(f"Wrote {click.format_filename(output)}. Phrases: {result.phrases:,}.")


@rank.command()
@click.argument("train", type=INPUT)
@click.argument("test", type=INPUT)
@training_options
@json_option
@reads_tables("train", "test", "notes")
def evaluate(train: File, test: File, as_json: bool, **options: Any) -> None:
    """Train on one label file, and score the most fully answered phrases of another.

    A study's labels export can be both: its train rows train, and its test rows are scored.
    """
    from annotation.offline.rank import evaluate_files

    comparison, topics = evaluate_files(train, test, _settings(**options))
    describe_comparison(
        comparison, {"topics": {key: asdict(q) for key, q in topics.items()}}, as_json
    )
    if not as_json:
        for topic, quality in topics.items():
            describe_quality(topic, quality)


@rank.command()
@click.argument("train", type=INPUT)
@click.argument("test", type=INPUT)
@training_options
@click.option(
    "--plan",
    type=click.Choice(["corpus", "ranker"]),
    default="corpus",
    show_default=True,
    help="Whether a chosen phrase gets all its answers, or one. Random ones always get all.",
)
@click.option("--seeds", type=click.IntRange(min=1), default=5, show_default=True)
@click.option(
    "--batch",
    type=click.IntRange(min=1),
    default=10,
    show_default=True,
    help="Phrases labelled between two models.",
)
@click.option(
    "--max-labels",
    "most_labels",
    type=click.IntRange(min=1),
    default=1000,
    show_default=True,
    help="Where the curves end, if the phrases last.",
)
@click.option("-o", "--output", "chart", type=OUTPUT, help="Draw the curves: .svg, .png or .pdf.")
@json_option
@reads_tables("train", "test", "notes")
def replay(
    train: File,
    test: File,
    plan: "Plan",
    seeds: int,
    batch: int,
    most_labels: int,
    chart: Path | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Replay labels, chosen as a study chooses them and at random, to see what choosing saves."""
    from annotation.offline.rank import replay_files

    comparison, result = replay_files(
        train,
        test,
        _settings(**options),
        plan=plan,
        seeds=seeds,
        batch=batch,
        most_labels=most_labels,
        chart=chart,
    )
    describe_comparison(comparison, asdict(result), as_json)
    if not as_json:
        describe_replay(result)
        click.echo(f"Wrote {click.format_filename(chart)}." if chart else "To draw them: -o FILE.")


def _settings(recipe: str | None, **options: Any) -> "Settings":
    from annotation.offline.rank_input import Settings

    return Settings(recipe=recipe or ("encoder" if options["encoder"] else "default"), **options)

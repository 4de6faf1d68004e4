"""Commands that work on files alone, with no study and no server."""

import json
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from learners.languages import LANGUAGES, Language
from server.cli.corpus import INPUT, OUTPUT

if TYPE_CHECKING:
    from annotation.files.ranking import Comparison, Settings, Trained
    from learners.ranking import TopicQuality
    from learners.ranking.replay import Replay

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
        help="Example words: a table with the columns topic and word, or 'default' for those "
        "that a new study gets.",
    ),
    click.option(
        "--topic",
        "topics",
        multiple=True,
        metavar="KEY",
        help="A column to learn. Repeat it for more. By default, every 0/1 column.",
    ),
)
_ROWS_SHOWN = 20


def training_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_TRAINING_OPTIONS):
        command = option(command)
    return command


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
    """Train, apply, test and replay a ranker on files."""


@rank.command()
@click.argument("labels", type=INPUT)
@training_options
@click.option("-o", "--output", type=OUTPUT, required=True, help="The model file.")
def train(labels: Path, output: Path, **options: Any) -> None:
    """Train a ranker on labels, leaving out rows whose split is test."""
    from annotation.files.ranking import train_file

    _describe_training(train_file(labels, output, _settings(**options)))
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
def predict(
    model: Path, phrases: Path, notes: Path | None, encoder: str | None, output: Path
) -> None:
    """Score and rank phrases, from a file with the columns phrase_id and text."""
    from annotation.files.ranking import predict_file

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
def evaluate(train: Path, test: Path, as_json: bool, **options: Any) -> None:
    """Train on one label file, and score the complete phrases of another.

    A study's labels export can be both: its train rows train, and its test rows are scored.
    """
    from annotation.files.ranking import evaluate_files

    comparison, topics = evaluate_files(train, test, _settings(**options))
    _describe(comparison, {"topics": {key: asdict(q) for key, q in topics.items()}}, as_json)
    if not as_json:
        for topic, quality in topics.items():
            _describe_quality(topic, quality)


@rank.command()
@click.argument("train", type=INPUT)
@click.argument("test", type=INPUT)
@training_options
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
def replay(
    train: Path,
    test: Path,
    seeds: int,
    batch: int,
    most_labels: int,
    chart: Path | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Replay labels, chosen as a study chooses them and at random, to see what choosing saves."""
    from annotation.files.ranking import replay_files

    comparison, result = replay_files(
        train,
        test,
        _settings(**options),
        seeds=seeds,
        batch=batch,
        most_labels=most_labels,
        chart=chart,
    )
    _describe(comparison, asdict(result), as_json)
    if not as_json:
        _describe_replay(result)
        click.echo(f"Wrote {click.format_filename(chart)}." if chart else "To draw them: -o FILE.")


def _settings(recipe: str | None, **options: Any) -> "Settings":
    from annotation.files.ranking import Settings

    return Settings(recipe=recipe or ("encoder" if options["encoder"] else "default"), **options)


def _describe(comparison: "Comparison", figures: dict[str, Any], as_json: bool) -> None:
    if comparison.shared_patients:
        click.echo(
            f"Warning: patients in both training and test: {comparison.shared_patients:,}. "
            "These figures do not show how the model does on new patients.",
            err=True,
        )
    if as_json:
        click.echo(json.dumps(asdict(comparison) | figures, indent=2, allow_nan=False))
        return
    _describe_training(comparison.training)
    if left_out := comparison.train_phrases_left_out:
        click.echo(f"Train phrases left out of the test: {left_out:,}.")
    if left_out := comparison.incomplete_phrases_left_out:
        click.echo(f"Incomplete phrases left out of the test: {left_out:,}.")


def _describe_training(trained: "Trained") -> None:
    click.echo(
        f"Trained the {trained.recipe} recipe for {', '.join(trained.topics)}. "
        f"Phrases: {trained.phrases:,}."
    )
    if trained.topics_with_examples:
        click.echo(f"With example words for {', '.join(trained.topics_with_examples)}.")
    if trained.test_phrases_left_out:
        click.echo(f"Test phrases left out of training: {trained.test_phrases_left_out:,}.")


def _describe_replay(result: "Replay") -> None:
    def shown(mean: float | None, sd: float | None, seeds: int = result.seeds) -> str:
        if mean is None:
            return "undefined"
        return f"{mean:.3f}" + ("" if sd is None else f" ± {sd:.3f}") + "*" * (seeds < result.seeds)

    row = "{:>7}  {:<17}{:<17}{:<17}{}".format
    click.echo(
        f"\nMeans over {', '.join(result.topics)}, ± the standard deviation between seeds "
        f"({result.seeds}).\n"
    )
    click.echo(row("Labels", "AP, uncertainty", "AP, random", "τ_b, uncertainty", "τ_b, random"))
    pairs = list(zip(result.curves["uncertainty"], result.curves["random"], strict=True))
    step = -(-len(pairs) // _ROWS_SHOWN)
    pairs = [*pairs[:-1:step], pairs[-1]]
    for pair in pairs:
        precisions = (shown(p.average_precision, p.average_precision_sd) for p in pair)
        taus = (shown(p.tau_b, p.tau_b_sd, p.tau_b_seeds) for p in pair)
        click.echo(row(f"{pair[0].labels:,}", *precisions, *taus))
    if any(p.tau_b_seeds < result.seeds for pair in pairs for p in pair):
        click.echo(
            "τ_b is undefined while a model gives all test phrases one rank in some topic. "
            "* leaves out such seeds."
        )
    click.echo(
        f"\nAP with all {result.full_labels:,} labels: {result.full_average_precision:.3f}. "
        f"Labels to reach 95% of it ({result.target:.3f}):"
    )
    for strategy, labels in result.labels_needed.items():
        click.echo(f"  {strategy}: {labels or f'more than {pairs[-1][0].labels}'}")
    saved = result.labels_saved
    click.echo(
        "Labels saved: unknown. Raise --max-labels." if saved is None else f"Labels saved: {saved}."
    )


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

"""Commands that work on files alone, with no study and no server."""

from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import wardrank
from annotation.batches import seldom_collecting
from annotation.files.formats.source import File
from annotation.files.formats.writing import protect_inputs
from learners.languages import LANGUAGES, Language
from server.cli.import_export import INPUT, OUTPUT, progress_bar
from server.cli.rank_figures import (
    describe_comparison,
    describe_differences,
    describe_quality,
    describe_replay,
    describe_tested,
    describe_training,
    telling_warnings,
)
from server.cli.reading import (
    any_language_option,
    asking_about_language,
    keep_as_is_option,
    keep_option,
    let_go_option,
    reads_tables,
    together,
)

if TYPE_CHECKING:
    from annotation.offline.rank_input import Settings
    from learners.ranking.evaluation.replay import Plan

language_option = click.option("--language", type=click.Choice(LANGUAGES), required=True)
table_option = click.option(
    "-o", "--output", type=OUTPUT, required=True, help="A .csv, .jsonl, .xlsx or .parquet file."
)
notes_option = click.option(
    "--notes", type=INPUT, help="The phrases' notes, which give them headings and neighbours."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON alone.")
some_notes_option = click.option(
    "--some-notes", is_flag=True, help="Allow phrases whose notes are not in --notes."
)
panel_option = click.option(
    "--panel",
    type=click.IntRange(min=1),
    metavar="N",
    help="The answers that a test phrase needs about a topic. By default, the most that any has.",
)
encoder_place_option = click.option(
    "--encoder",
    metavar="NAME",
    help="Where the model's encoder is: a folder, or a hub id, which may be downloaded.",
)
workers_option = click.option(
    "--workers",
    type=click.IntRange(min=1),
    metavar="N",
    help="How many processes to use. By default, one for each core.",
)
training_options = together(
    language_option,
    notes_option,
    some_notes_option,
    let_go_option,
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
    click.option(
        "--present",
        multiple=True,
        metavar="TOPIC",
        help="A topic that counts only what is present: 'no pain' is not pain. Repeat it for more.",
    ),
)


@click.command()
@click.argument("notes", type=INPUT)
@language_option
@table_option
@keep_option
@keep_as_is_option
@let_go_option
@any_language_option
@workers_option
@reads_tables("notes")
@seldom_collecting()
def split(notes: File, language: Language, output: Path, **options: Any) -> None:
    """Cut a file's notes into phrases."""
    _stream(partial(wardrank.write_phrases, notes, language), "Cutting", output, **options)


@click.command()
@click.argument("notes", type=INPUT)
@language_option
@table_option
@let_go_option
@any_language_option
@workers_option
@reads_tables("notes")
@seldom_collecting()
def doubtful(notes: File, language: Language, output: Path, **options: Any) -> None:
    """List the doubtful words of a file of notes, phrases or labels, likeliest names first.

    The commands on files hide them. Delete the rows that may identify someone, and give the rest
    to --let-go.
    """

    def write(output: Path, **options: Any) -> int:
        words = wardrank.doubtful_words(notes, language, **options)
        wardrank.write_table(words, output)
        return len(words)

    protect_inputs(output, notes)
    _stream(write, "Reading", output, what="Words", **options)


@click.group()
def rank() -> None:
    """Train, apply, test, compare and replay rankers on files."""


@rank.command()
@click.argument("labels", type=INPUT)
@training_options
@click.option("-o", "--output", type=OUTPUT, required=True, help="The model file.")
@reads_tables("labels", "notes")
def train(labels: File, output: Path, **options: Any) -> None:
    """Train a ranker on labels, leaving out rows whose split is test."""
    from annotation.offline.rank import input_files

    protect_inputs(output, labels, *input_files(_settings(**options)))
    with telling_warnings():
        ranker = wardrank.train_ranker(labels, **options)
    ranker.save(output)
    assert ranker.training
    describe_training(ranker.training)
    click.echo(f"Wrote {click.format_filename(output)}. It holds words from the phrases.")


@rank.command("notes")
@click.argument("model", type=INPUT)
@click.argument("notes", type=INPUT)
@table_option
@click.option(
    "--top",
    type=click.IntRange(min=1),
    metavar="N",
    help="Keep only each patient's best N phrases for each topic.",
)
@keep_option
@keep_as_is_option
@let_go_option
@any_language_option
@workers_option
@encoder_place_option
@reads_tables("notes")
@seldom_collecting()
def rank_notes(model: Path, notes: File, output: Path, encoder: str | None, **options: Any) -> None:
    """Mask notes, cut them into phrases, and score and rank each.

    NOTES has the columns patient_id, note_id, text and, optionally, written_at.
    """
    protect_inputs(output, model)
    ranker = wardrank.load_ranker(model, encoder=encoder)
    with telling_warnings():
        _stream(partial(ranker.write_ranked_notes, notes), "Ranking", output, **options)


@rank.command()
@click.argument("model", type=INPUT)
@click.argument("phrases", type=INPUT)
@notes_option
@let_go_option
@encoder_place_option
@table_option
@reads_tables("phrases", "notes")
def predict(
    model: Path,
    phrases: File,
    notes: File | None,
    encoder: str | None,
    output: Path,
    let_go: frozenset[str],
) -> None:
    """Score and rank phrases, from a file with the columns phrase_id and text."""
    protect_inputs(output, model, phrases, notes)
    with telling_warnings():
        predicted = wardrank.load_ranker(model, encoder=encoder).predict(
            phrases, notes, let_go=let_go
        )
    wardrank.write_table(predicted, output)
    click.echo(f"Wrote {click.format_filename(output)}. Phrases: {len(predicted):,}.")


@rank.command()
@click.argument("test", type=INPUT)
@click.argument("a", type=INPUT)
@click.argument("b", type=INPUT)
@notes_option
@let_go_option
@some_notes_option
@panel_option
@click.option(
    "--topic",
    "topics",
    multiple=True,
    metavar="KEY",
    help="A topic to compare. Repeat it for more. By default, all that both predict.",
)
@json_option
@reads_tables("test", "a", "b", "notes")
def compare(test: File, a: File, b: File, as_json: bool, **options: Any) -> None:
    """Score A and B on the same test phrases, and give A − B with its 95% interval.

    TEST is a label file, whose train rows are left out. A and B are model files, or tables of
    predictions with phrase_id, and <topic>_rank, <topic>_score or both.
    """
    from annotation.offline import compare

    describe_differences(compare.compare(test, a, b, **options), str(a), str(b), as_json)


@rank.command("test")
@click.argument("model", type=INPUT)
@click.argument("labels", type=INPUT)
@notes_option
@let_go_option
@some_notes_option
@panel_option
@encoder_place_option
@click.option(
    "--topic",
    "topics",
    multiple=True,
    metavar="KEY",
    help="A topic to test. Repeat it for more. By default, all of the model's.",
)
@json_option
@reads_tables("labels", "notes")
def test_model(
    model: Path, labels: File, encoder: str | None, as_json: bool, **options: Any
) -> None:
    """Score a saved ranker on labels. Nothing is trained.

    Rows marked train are left out, so of a snapshot's labels only the test set counts.
    """
    from annotation.offline.rank import evaluate_saved, read_ranker

    describe_tested(evaluate_saved(read_ranker(model, encoder), labels, **options), as_json)


@rank.command()
@click.argument("train", type=INPUT)
@click.argument("test", type=INPUT)
@training_options
@panel_option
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


def _stream(
    write: Callable[..., int],
    doing: str,
    output: Path,
    any_language: bool,
    what: str = "Phrases",
    **options: Any,
) -> None:
    def work(meant: bool) -> int:
        with progress_bar(doing) as progress:
            return write(output, any_language=meant, progress=progress, **options)

    rows = asking_about_language(work, any_language)
    click.echo(f"Wrote {click.format_filename(output)}. {what}: {rows:,}.")


def _settings(recipe: str | None, **options: Any) -> "Settings":
    from annotation.offline.rank import recipe_for
    from annotation.offline.rank_input import Settings

    return Settings(recipe=recipe_for(recipe, options["encoder"]), **options)

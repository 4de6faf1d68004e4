"""What the `rank` commands print."""

import json
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from annotation.offline.rank_input import Comparison, Trained
    from learners.ranking import TopicQuality
    from learners.ranking.replay import Replay

_ROWS_SHOWN = 20


def describe_comparison(comparison: "Comparison", figures: dict[str, Any], as_json: bool) -> None:
    if comparison.shared_patients:
        click.echo(
            f"Warning: patients in both training and test: {comparison.shared_patients:,}. "
            "These figures do not show how the model does on new patients.",
            err=True,
        )
    if unplaced := comparison.phrases_without_context:
        click.echo(
            f"Warning: phrases with no note_id, start and end: {unplaced:,}. They get no heading "
            "or neighbours from --notes, so the figures run low.",
            err=True,
        )
    if as_json:
        click.echo(json.dumps(asdict(comparison) | figures, indent=2, allow_nan=False))
        return
    describe_training(comparison.training)
    if left_out := comparison.train_phrases_left_out:
        click.echo(f"Train phrases left out of the test: {left_out:,}.")
    if left_out := comparison.chosen_phrases_left_out:
        click.echo(
            f"Phrases left out of the test, as they were not chosen at random: {left_out:,}."
        )
    if left_out := comparison.incomplete_phrases_left_out:
        click.echo(f"Incomplete phrases left out of the test: {left_out:,}.")


def describe_training(trained: "Trained") -> None:
    click.echo(
        f"Trained the {trained.recipe} recipe for {', '.join(trained.topics)}. "
        f"Phrases: {trained.phrases:,}."
    )
    if trained.topics_with_examples:
        click.echo(f"With example words for {', '.join(trained.topics_with_examples)}.")
    if trained.test_phrases_left_out:
        click.echo(f"Test phrases left out of training: {trained.test_phrases_left_out:,}.")


def describe_replay(result: "Replay") -> None:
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
    click.echo(f"Labels saved: {_saved(result)}.")


def _saved(result: "Replay") -> str:
    chosen, last = result.labels_needed["uncertainty"], result.curves["random"][-1].labels
    if chosen is None:
        return "unknown. Raise --max-labels"
    if result.labels_saved is None:
        return f"more than {last - chosen}"
    if result.labels_saved < 0:
        return f"none. Random needed {-result.labels_saved} fewer"
    return str(result.labels_saved)


def describe_quality(topic: str, quality: "TopicQuality") -> None:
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

"""What the `rank` commands print."""

import json
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from annotation.offline.compare import Compared
    from annotation.offline.rank import SavedQuality
    from annotation.offline.rank_input import Comparison, LeftOut, Trained
    from learners.ranking import TopicQuality
    from learners.ranking.evaluation.paired import Difference
    from learners.ranking.evaluation.replay import Replay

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
    warn(comparison.warnings)
    if as_json:
        click.echo(json.dumps(asdict(comparison) | figures, indent=2, allow_nan=False))
        return
    describe_training(comparison.training)
    _describe_left_out(comparison)


def describe_tested(tested: "SavedQuality", as_json: bool) -> None:
    if tested.lacks_context:
        warn_of_context()
    warn(tested.warnings)
    if as_json:
        click.echo(json.dumps(asdict(tested), indent=2, allow_nan=False))
        return
    click.echo("Nothing was trained.")
    if marked := tested.phrases_marked_test:
        click.echo(f"Tested on phrases marked test: {marked:,}.")
    if unmarked := tested.phrases - tested.phrases_marked_test:
        click.echo(
            f"Tested on phrases with no split: {unmarked:,}. A model cannot tell whether it "
            "learned from a phrase, so give it only new patients'."
        )
    _describe_left_out(tested)
    for topic, quality in tested.topics.items():
        describe_quality(topic, quality)


def warn(messages: list[str]) -> None:
    for message in messages:
        click.echo(f"Warning: {message}", err=True)


@contextmanager
def telling_warnings() -> Iterator[None]:
    """The package's warnings, in the command line's words."""
    from wardrank import WardrankWarning
    from wardrank.ranker import LACKS_CONTEXT

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", WardrankWarning)
        yield
    for message in (str(one.message) for one in caught if one.category is WardrankWarning):
        if message == LACKS_CONTEXT:
            warn_of_context()
        else:
            click.echo(f"Warning: {message}", err=True)


def warn_of_context() -> None:
    click.echo(
        "Warning: the model learned from headings and neighbouring phrases, so its ranks run "
        "low without them. Give --notes, and each phrase's note_id, start and end.",
        err=True,
    )


def describe_differences(compared: "Compared", a: str, b: str, as_json: bool) -> None:
    if compared.phrases_without_context:
        warn_of_context()
    warn(compared.warnings)
    if as_json:
        click.echo(json.dumps({"a": a, "b": b} | asdict(compared), indent=2, allow_nan=False))
        return
    click.echo(f"A is {click.format_filename(a)}, and B is {click.format_filename(b)}.")
    _describe_left_out(compared)
    if compared.topics_left_out:
        click.echo(f"Topics that not both predict: {', '.join(compared.topics_left_out)}.")
    for topic, found in compared.topics.items():
        _describe_test(topic, found.n, found.positives, found.panel)
        click.echo(f"  τ_b {_difference(found.tau_b, found.resampled, 'ranks')}")
        click.echo(f"  AP  {_difference(found.average_precision, found.resampled, 'scores')}")


def _difference(figure: "Difference", resampled: str, usual: str) -> str:
    a, b = ("undefined" if value is None else f"{value:z.3f}" for value in (figure.a, figure.b))
    sides = f"of the {figure.of}: " * (figure.of not in (usual, None)) + f"A {a}, B {b}"
    if figure.difference is None:
        return f"{sides}. {figure.reason}"
    sides += f", A − B {figure.difference:+z.3f}"
    if figure.low is None:
        return f"{sides}, interval undefined. {figure.reason}"
    return f"{sides} (95% interval {figure.low:+z.3f} to {figure.high:+z.3f}, over {resampled})"


def _describe_left_out(comparison: "LeftOut") -> None:
    if left_out := comparison.train_phrases_left_out:
        click.echo(f"Train phrases left out of the test: {left_out:,}.")
    if left_out := comparison.chosen_phrases_left_out:
        click.echo(
            f"Phrases left out of the test, as they were not chosen at random: {left_out:,}."
        )
    if left_out := comparison.incomplete_phrases_left_out:
        click.echo(f"Incomplete phrases left out of the test: {left_out:,}.")
    if copied := comparison.copied_phrases_left_out:
        click.echo(f"Phrases left out of the test, in copies of training notes: {copied:,}.")


def describe_training(trained: "Trained") -> None:
    click.echo(
        f"Trained the {trained.recipe} recipe for {', '.join(trained.topics)}. "
        f"Phrases: {trained.phrases:,}."
    )
    if trained.present:
        click.echo(f"Only what is present counts for {', '.join(trained.present)}.")
    if trained.topics_with_examples:
        click.echo(f"With example words for {', '.join(trained.topics_with_examples)}.")
    if trained.test_phrases_left_out:
        click.echo(f"Test phrases left out of training: {trained.test_phrases_left_out:,}.")


def describe_replay(result: "Replay") -> None:
    def shown(mean: float | None, sd: float | None, seeds: int = result.seeds) -> str:
        if mean is None:
            return "undefined"
        return f"{mean:.3f}" + ("" if sd is None else f" ± {sd:.3f}") + "*" * (seeds < result.seeds)

    row = "{:>7}  {:>7}  {:<15}{:<16}{:>7}  {:<15}{}".format
    click.echo(
        f"\nMeans over {', '.join(result.topics)}, ± the standard deviation between seeds "
        f"({result.seeds}).\n"
    )
    click.echo(f"{'':9}{f'Uncertainty, {result.plan} plan':<40}Random, whole panel")
    click.echo(row("Phrases", *["Answers", "AP", "τ_b"] * 2))
    pairs = list(zip(result.curves["uncertainty"], result.curves["random"], strict=True))
    step = -(-len(pairs) // _ROWS_SHOWN)
    pairs = [*pairs[:-1:step], pairs[-1]]
    for pair in pairs:
        cells = [
            cell
            for p in pair
            for cell in (
                f"{p.answers:,}",
                shown(p.average_precision, p.average_precision_sd),
                shown(p.tau_b, p.tau_b_sd, p.tau_b_seeds),
            )
        ]
        click.echo(row(f"{pair[0].labels:,}", *cells))
    if any(p.tau_b_seeds < result.seeds for pair in pairs for p in pair):
        click.echo(
            "τ_b is undefined while a model gives all test phrases one rank in some topic. "
            "* leaves out such seeds."
        )
    click.echo(
        f"\nAP with all {result.full_answers:,} answers: {result.full_average_precision:.3f}. "
        f"Answers to reach 95% of it ({result.target:.3f}):"
    )
    for strategy, answers in result.answers_needed.items():
        last = result.curves[strategy][-1].answers
        click.echo(f"  {strategy}: " + (f"{answers:,}" if answers else f"more than {last:,}"))
    click.echo(f"Answers saved: {_saved(result)}.")


def _saved(result: "Replay") -> str:
    chosen, last = result.answers_needed["uncertainty"], result.curves["random"][-1]
    if chosen is None:
        more = last.labels < result.full_labels
        return "unknown. " + ("Raise --max-labels" if more else "The phrases ran out first")
    if result.answers_saved is None:
        return f"more than {last.answers - chosen:,}"
    if result.answers_saved < 0:
        return f"none. Random needed {-result.answers_saved:,} fewer"
    return f"{result.answers_saved:,}"


def describe_quality(topic: str, quality: "TopicQuality") -> None:
    if quality.tau_b is None:
        tau_b = f"undefined. {quality.reason}"
    else:
        tau_b = (
            f"{quality.tau_b:.3f} (95% interval {quality.low:.3f} to {quality.high:.3f}, "
            f"over {quality.resampled})"
        )
    _describe_test(topic, quality.n, quality.positives, quality.panel)
    if quality.caution:
        click.echo(f"  {quality.caution}")
    click.echo(f"  τ_b {tau_b}")
    for title, name, reason in (
        ("AP ", "average_precision", quality.precision_reason),
        ("Sensitivity at rank 2 or more", "sensitivity", quality.sensitivity_reason),
        ("PPV at rank 2 or more", "ppv", quality.ppv_reason),
    ):
        value, low, high = (getattr(quality, name + end) for end in ("", "_low", "_high"))
        shown = f"undefined. {reason}" if reason else f"{value:.3f} ({low:.3f} to {high:.3f})"
        click.echo(f"  {title} {shown}")


def _describe_test(topic: str, phrases: int, positives: int, panel: int) -> None:
    click.echo(
        f"\n{topic}: {phrases:,} test phrases, {positives:,} ticked by at least "
        f"{panel // 2 + 1} of {panel}"
    )

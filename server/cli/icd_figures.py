"""What the `icd` commands print."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from learners.icd.groups import TITLES

if TYPE_CHECKING:
    from annotation.offline.icd import Run
    from learners.icd.evaluation import Figure, Quality


def describe_run(what: str, run: "Run") -> None:
    click.echo(f"{what} on {run.device}, with seed {run.seed}. Patients: {run.patients:,}.")
    for remark in run.remarks:
        click.echo(remark)
    if run.not_learnable:
        click.echo(f"Not learnable yet, with too few examples: {', '.join(run.not_learnable)}.")


def describe_metrics(recipes: dict[str, "Quality"]) -> None:
    from learners.icd.metrics import METRICS, PAPER_METRICS

    def table(keys: Sequence[str]) -> list[list[str]]:
        rows = [[name, *(_spread(q.metrics[key]) for key in keys)] for name, q in recipes.items()]
        return [["Recipe", *(METRICS[key].name for key in keys)], *rows]

    click.echo("\nMean ± standard error over the folds, on the learnable groups")
    _print_table(table(PAPER_METRICS))
    click.echo()
    further = table([key for key in METRICS if key not in PAPER_METRICS])
    errors = ["Calibration error", *(_number(q.calibration_error) for q in recipes.values())]
    _print_table([[*row, error] for row, error in zip(further, errors, strict=True)])
    for name, quality in recipes.items():
        for key, figure in quality.metrics.items():
            if figure.reason:
                click.echo(f"{METRICS[key].name} of {name} is undefined. {figure.reason}")


def describe_groups(recipe: str, quality: "Quality") -> None:
    click.echo(f"\n{recipe}, by group")
    rows = [
        [
            group,
            f"{own.patients:,}",
            _number(own.auroc),
            _number(own.auprc),
            str(own.folds),
            f"{TITLES[group]}. {own.reason}" if own.reason else TITLES[group],
        ]
        for group, own in quality.groups.items()
    ]
    _print_table([["Group", "Patients", "AUROC", "AUPRC", "Folds", ""], *rows])


def _print_table(rows: list[list[str]]) -> None:
    """Never wrapped or cut to the terminal's width, so that it can be pasted."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        click.echo("  ".join(map(str.ljust, row, widths)).rstrip())


def _number(figure: float | None) -> str:
    return "undefined" if figure is None else f"{figure:.4f}"


def _spread(figure: "Figure") -> str:
    return "undefined" if figure.mean is None else f"{figure.mean:.4f} ± {figure.error:.4f}"

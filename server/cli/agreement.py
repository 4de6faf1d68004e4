"""`agreement`."""

import json

import click

from server.cli.session import transaction


@click.command()
@click.argument("study")
@click.option("--all-phrases", is_flag=True, help="Include the phrases that the ranker chose.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON alone.")
def agreement(study: str, all_phrases: bool, as_json: bool) -> None:
    """Print Cohen's κ for each topic and pair of nurses."""
    from rich.console import Console
    from rich.table import Table

    from annotation.agreement.pairs import measure_agreement
    from annotation.study.settings import find_study

    with transaction(writes=False) as session:
        measured = measure_agreement(session, find_study(session, study), all_phrases=all_phrases)
    if as_json:
        click.echo(json.dumps(measured.as_json(), indent=2))
        return
    if not any(measured.topics.values()):
        click.echo("κ is undefined: the study has fewer than two nurses.")
        return
    table = Table("Topic", "Nurses", "Phrases", "κ (95% interval)", box=None)
    for topic, pairs in measured.topics.items():
        for pair in pairs:
            k = pair.figure
            shown = (
                f"undefined. {k.reason}"
                if k.kappa is None
                else f"{k.kappa:.4f} ({k.low:.4f} to {k.high:.4f}) {k.caution or ''}"
            )
            table.add_row(topic, f"{pair.a.name} – {pair.b.name}", str(k.n), shown)
    click.echo(f"Covers: {measured.covers}")
    Console(markup=False, emoji=False, highlight=False).print(table)

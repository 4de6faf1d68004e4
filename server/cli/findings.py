"""`findings`."""

import json
from datetime import datetime
from typing import TYPE_CHECKING, Any

import click

from annotation.db.actions import COMMAND_LINE
from server.cli.session import opened_study

if TYPE_CHECKING:
    from annotation.findings.question import Per
    from learners.shares import Of


@click.command()
@click.argument("study")
@click.option("--of", type=click.Choice(["notes", "patients"]), default="notes", show_default=True)
@click.option("--by", metavar="COLUMN", help="An extra column, such as the ward.")
@click.option("--per", type=click.Choice(["month", "week"]), help="Give each period's share too.")
@click.option(
    "--change-at",
    type=click.DateTime(["%Y-%m-%d", "%d.%m.%Y"]),
    metavar="DATE",
    help="Compare the notes from this day on with those before.",
)
@click.option("--between", nargs=2, metavar="A B", help="Compare two values of the column: B − A.")
@click.option("--topic", "topics", multiple=True, metavar="KEY", help="Only this one. Repeatable.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON alone, with methods paragraphs.")
def findings(
    study: str,
    of: "Of",
    by: str | None,
    per: "Per | None",
    change_at: datetime | None,
    between: tuple[str, str] | None,
    topics: tuple[str, ...],
    as_json: bool,
) -> None:
    """Print the share of notes or patients that document each topic.

    It scores the notes first, if they have changed. Groups of under five patients are withheld.
    """
    from rich.console import Console
    from rich.table import Table

    from annotation.exports.findings.figures import findings_json
    from annotation.exports.outgoing import outgoing
    from annotation.files.formats.headers import column_name
    from annotation.findings.question import Question
    from annotation.findings.scoring import score_now

    question = Question(of, by and column_name(by), per, change_at, between)
    with opened_study(study) as (database, found):
        score_now(database, found.id)
        with outgoing(database, found.id, COMMAND_LINE) as out:
            answered = findings_json(out, question, topics, any_value=True)
    if as_json:
        click.echo(json.dumps(answered, indent=2))
        return
    if not (rows := answered["findings"]):
        click.echo("The study has no notes yet.")
        return
    table = Table("Topic", "Figure", of.capitalize(), "Checked", "Value (95% interval)", box=None)
    for row in rows:
        counts = ("" if row[name] is None else f"{row[name]:,}" for name in (of, "checked"))
        table.add_row(row["topic"], _name(row), *counts, _value(row))
    Console(markup=False, emoji=False, highlight=False).print(table)
    remarks = [*(row["reason"] for row in rows if row["reason"]), *answered["notices"]]
    click.echo("\n".join(dict.fromkeys(remarks)), nl=bool(remarks))


def _name(row: dict[str, Any]) -> str:
    first, last = row["first_day"], row["last_day"]
    parts = [
        {"share": None, "ppv": "PPV", "kappa": "κ"}.get(row["figure"], row["figure"]),
        f"{row['group']} − {row['versus']}" if row["versus"] else row["group"],
        f"{first} to {last}" if first and last else f"from {first}" if first else None,
        f"to {last}" if last and not first else None,
    ]
    return " ".join(filter(None, parts)) or "all"


def _value(row: dict[str, Any]) -> str:
    if row["share"] is None:
        return "–" if row["guess"] is None else f"the model's guess: {row['guess']:.1%}"
    form = {"share": "z.1%", "change": "+z.1%", "difference": "+z.1%"}.get(row["figure"], "z.2f")
    ends = "" if row["low"] is None else f" ({row['low']:{form}} to {row['high']:{form}})"
    return f"{row['share']:{form}}{ends}"

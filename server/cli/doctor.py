"""`doctor`."""

import click

from learners.errors import CommandError
from server.home import Home

_COLOURS = {"ok": "green", "note": None, "fault": "red"}


@click.command()
def doctor() -> None:
    """Check the database, Label Studio, the queues, the GPU and the data folder."""
    from server.run.doctor import examine

    faulty = []
    for finding in examine(Home.from_environment(create=False)):
        verdict = click.style(f"{finding.verdict:<6}", fg=_COLOURS[finding.verdict])
        click.echo(f"{verdict} {finding.part:<13} {finding.said}")
        if finding.verdict == "fault":
            faulty.append(finding.part)
            click.echo(f"{'':<20} → {finding.remedy}")
    if faulty:
        raise CommandError(f"Faults in: {', '.join(faulty)}.")

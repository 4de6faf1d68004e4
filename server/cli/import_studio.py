"""`import studio`: bringing in a project from a team's own Label Studio."""

import os
import re
import sys
from urllib.parse import urlsplit

import click

from server.cli.import_export import progress_bar
from server.cli.reading import column_pair, hinting, ids_differ_option
from server.cli.session import opened_study
from server.settings import is_loopback

TOKEN_VARIABLE = "LABEL_STUDIO_API_KEY"


@click.command()
@click.argument("study")
@click.argument("url")
@click.option(
    "--project",
    "number",
    type=click.IntRange(1),
    required=True,
    metavar="N",
    help="The number after /projects/ in its address.",
)
@click.option(
    "--column",
    multiple=True,
    metavar="OURS=THEIRS",
    help="The project's own name for a topic or a column, such as pain=Ache. Repeat it for more.",
)
@ids_differ_option
@click.option("--yes", is_flag=True, help="Do not show a preview and ask first.")
@click.option(
    "--allow-plain-http",
    "plain_http",
    is_flag=True,
    help="Let the token and patient text cross the network unencrypted.",
)
def studio(
    study: str,
    url: str,
    number: int,
    column: tuple[str, ...],
    ids_differ: bool,
    yes: bool,
    plain_http: bool,
) -> None:
    """Import the answers in a project of your own Label Studio.

    The token, personal or legacy, is in LABEL_STUDIO_API_KEY. A terminal shows a preview and asks.
    Run it again to add the answers that have been given since.
    """
    url = _address(url, plain_http=plain_http)
    if not (token := os.environ.get(TOKEN_VARIABLE, "").strip()):
        raise click.ClickException(
            f"Set {TOKEN_VARIABLE} to your token, from Account & Settings in Label Studio."
        )
    from annotation.imports import ImportOptions, import_file, preview_file
    from annotation.imports.labels.studio_project import fetch_project
    from annotation.people.members import members_of

    options = ImportOptions(dict(map(column_pair, column)), ids_differ=ids_differ)
    with opened_study(study) as (database, found), hinting():
        with database.read() as session:
            nurses = [m.name for m in members_of(session, found) if m.role == "nurse"]
        with progress_bar("Fetching") as progress:
            project = fetch_project(url, token, number, progress, nurses)
        if not project.tasks:
            click.echo(f"Project {number} has no annotations yet.")
            return
        if not yes and sys.stdin.isatty():
            shown = preview_file(database, found, "labels", project, options)
            counts = [f"{label}: {count:,}" for label, count in shown.counts]
            samples = [f"  {' '.join(sample.split())}" for sample in shown.samples]
            click.echo("\n".join(["New to the study", *counts, *samples, *shown.remarks]))
            click.confirm("Import these?", abort=True)
        outcome = import_file(database, found, "labels", project, options)
    click.echo("\n".join(outcome.remarks()))


def _address(url: str, *, plain_http: bool) -> str:
    """Give Label Studio's own address, also from that of a project's page in it."""
    try:
        parts = urlsplit(url.strip())
        is_whole = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_whole = False
    if not is_whole or "@" in parts.netloc:
        raise click.BadParameter(
            "Write it as https://studio.example.org, with no name or password.", param_hint="URL"
        )
    if parts.scheme == "http" and not (plain_http or is_loopback(parts.hostname or "")):
        raise click.ClickException(
            "The token and patient text would cross the network unencrypted. Give an https:// "
            "address, or accept that with --allow-plain-http."
        )
    folder = re.sub(r"/projects(/.*)?$", "", parts.path).rstrip("/")
    return f"{parts.scheme}://{parts.netloc}{folder}"

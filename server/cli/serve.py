"""`serve`, `demo` and `doctor`, and the parts that can run alone: `worker` and `studio`."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from learners.errors import CommandError
from server.cli.session import opened
from server.home import Home
from server.settings import SHORTEST_SECRET

if TYPE_CHECKING:
    from server.jobs import Queue

WEB_PATIENCE = 10
"""A nurse's screen sends her answer again, so no thread need wait long for the database."""

_host = click.option(
    "--host", default="127.0.0.1", show_default=True, help="The address to listen on."
)
_plain_http = click.option(
    "--allow-plain-http",
    "plain_http",
    is_flag=True,
    help="Let patient text cross the network unencrypted.",
)


def _with_study_queue(_: click.Context, __: click.Option, names: Sequence[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys([*names, *(["study"] if "ranker" in names else [])]))


_queues = click.option(
    "--queue",
    "queues",
    type=click.Choice(["ranker", "icd"]),
    multiple=True,
    default=["ranker", "icd"],
    callback=_with_study_queue,
    help="Run only this queue's worker here. `ranker` brings those for uploads and removals.",
)


def _port(default: int) -> click.Option:
    return click.Option(
        ["--port"], type=click.IntRange(0, 65535), default=default, show_default=True
    )


@click.command(params=[_port(8000)])
@_host
@_plain_http
@_queues
@click.option("--no-workers", is_flag=True, help="Leave all jobs to `wardrank worker`.")
def serve(
    host: str, port: int, plain_http: bool, queues: tuple["Queue", ...], no_workers: bool
) -> None:
    """Serve the studies, with Label Studio and the training workers."""
    _begin(plain_http)
    from annotation.people.invitations import invite_first_lead
    from server.run.serve import check_settings, run_server
    from server.run.startup import claim, listen

    home = Home.from_environment()
    queues = () if no_workers else queues
    check_settings(home.settings, queues, plain_http=plain_http)
    with (
        claim(home),
        listen(host, port, plain_http=plain_http) as listener,
        opened(WEB_PATIENCE) as database,
    ):
        click.echo(f"Starting in {home.path} …")

        def announce(address: str) -> None:
            public = home.settings.public_url
            with database.write() as session:
                token = invite_first_lead(session)
            if token:
                link = f"{public or address}/join/{token}"
                click.echo(f"The first lead makes her sign-in, once, at {link}")
            if public:
                click.echo(f"People reach it through the proxy, at {public}")
            _announce(address)

        run_server(home, database, listener, announce, queues, plain_http=plain_http)


@click.command(params=[_port(8001)])
def demo(port: int) -> None:
    """Try Wardrank on invented notes, in a temporary folder."""
    _begin()
    from contextlib import closing
    from tempfile import TemporaryDirectory

    from annotation.db.database import Database
    from server.demo.studies import create_demo
    from server.run.serve import run_server
    from server.run.startup import claim, listen

    with TemporaryDirectory(prefix="wardrank-demo-") as folder:
        home = Home.at(Path(folder))
        with claim(home), listen("127.0.0.1", port) as listener:
            click.echo("Creating studies of invented notes, with simulated answers …")
            sign_ins = create_demo(home)
            click.echo("Starting Label Studio and the workers …")

            def announce(address: str) -> None:
                click.echo(f"\n  {'Name':<10} {'Password':<19} Role")
                for name, password, role in sign_ins:
                    click.echo(f"  {name:<10} {password:<19} {role}")
                click.echo("\nSuomi / English, at the top of every page, changes the language.")
                click.echo("The demo's data is deleted when it stops.")
                _announce(address)

            with closing(Database(home.database, WEB_PATIENCE)) as database:
                run_server(home, database, listener, announce)


@click.command()
@_queues
def worker(queues: tuple["Queue", ...]) -> None:
    """Train and import for a server on another machine."""
    _begin()
    from server.run.startup import claim, run_workers

    home = Home.from_environment()
    if not (home.settings.database_url and home.settings.redis_url):
        raise CommandError(
            "A worker needs the server's WARDRANK_DATABASE_URL and WARDRANK_REDIS_URL. "
            "On one machine, `wardrank serve` starts its own workers."
        )
    said = f"Working on {', '.join(queues)} jobs, with logs in {home.path}  (Ctrl-C stops it)"
    with claim(home), opened():
        run_workers(home, queues, lambda: click.echo(said))


@click.command(params=[_port(8080)])
@_host
@_plain_http
def studio(host: str, port: int, plain_http: bool) -> None:
    """Run Label Studio alone, for web processes to share. It starts empty each time."""
    _begin(plain_http)
    from server.run.startup import address_of, claim, listen, run_studio

    home = Home.from_environment()
    if len(home.settings.studio_token) < SHORTEST_SECRET:
        raise CommandError(
            f"Set WARDRANK_STUDIO_TOKEN to {SHORTEST_SECRET} characters or more, here and for each "
            "web process. `openssl rand -hex 20` makes one."
        )
    with claim(home), listen(host, port, plain_http=plain_http) as listener:
        run_studio(home, listener, lambda: _announce(address_of(listener), "Label Studio"))


def _begin(plain_http: bool = False) -> None:
    click.echo("Loading Wardrank …")
    if plain_http:
        click.echo("Warning: patient text may cross the network unencrypted.", err=True)
    logging.basicConfig(format="%(asctime)s %(message)s")


def _announce(address: str, name: str = "Wardrank") -> None:
    click.echo(f"{name} is ready at {address}  (Ctrl-C stops it)")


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

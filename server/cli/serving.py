"""`serve` and `demo`."""

import ipaddress
import logging
from pathlib import Path

import click

from server.cli.session import opened
from server.home import Home


def _port(default: int) -> click.Option:
    return click.Option(
        ["--port"], type=click.IntRange(0, 65535), default=default, show_default=True
    )


@click.command(params=[_port(8000)])
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
def serve(host: str, port: int) -> None:
    """Serve the studies, with Label Studio and the training workers."""
    _begin()
    from annotation.invitations import invite_first_lead
    from server import serving

    home = Home.from_environment()
    with serving.claim(home, host, port) as listener, opened() as database:
        if not ipaddress.ip_address(listener.getsockname()[0]).is_loopback:
            click.echo("Warning: patient text crosses the network unencrypted.", err=True)
        click.echo(f"Starting Label Studio and the workers for {home.path} …")

        def announce(address: str) -> None:
            with database.write() as session:
                token = invite_first_lead(session)
            if token:
                click.echo(f"The first lead makes her sign-in, once, at {address}/join/{token}")
            _announce(address)

        serving.serve(home, listener, announce)


@click.command(params=[_port(8001)])
def demo(port: int) -> None:
    """Try Wardrank on invented notes, in a temporary folder."""
    _begin()
    from tempfile import TemporaryDirectory

    from server import serving
    from server.demo.studies import create_demo

    with TemporaryDirectory(prefix="wardrank-demo-") as folder:
        home = Home.at(Path(folder))
        with serving.claim(home, "127.0.0.1", port) as listener:
            click.echo("Creating two studies of invented notes, with simulated answers …")
            sign_ins = create_demo(home)
            click.echo("Starting Label Studio and the workers …")

            def announce(address: str) -> None:
                click.echo(f"\n  {'Name':<10} {'Password':<19} Role")
                for name, password, role in sign_ins:
                    click.echo(f"  {name:<10} {password:<19} {role}")
                click.echo("\nThe demo's data is deleted when it stops.")
                _announce(address)

            serving.serve(home, listener, announce)


def _begin() -> None:
    click.echo("Loading Wardrank …")
    logging.basicConfig(format="%(asctime)s %(message)s")


def _announce(address: str) -> None:
    click.echo(f"Wardrank is ready at {address}  (Ctrl-C stops it)")

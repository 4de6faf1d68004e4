import click


@click.command("split")
def split() -> None:
    raise NotImplementedError


@click.command("rank")
def rank() -> None:
    raise NotImplementedError

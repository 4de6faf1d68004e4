import click


@click.command("study")
def study() -> None:
    raise NotImplementedError


@click.command("user")
def user() -> None:
    raise NotImplementedError

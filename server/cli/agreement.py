import click


@click.command("agreement")
def agreement() -> None:
    raise NotImplementedError

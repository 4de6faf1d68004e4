import click


@click.command("demo")
def demo() -> None:
    raise NotImplementedError


@click.command("serve")
def serve() -> None:
    raise NotImplementedError

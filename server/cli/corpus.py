import click


@click.command("import")
def import_() -> None:
    raise NotImplementedError


@click.command("export")
def export() -> None:
    raise NotImplementedError

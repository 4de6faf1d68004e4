"""`icd`."""

import click


@click.group()
def icd() -> None:
    """Train and use ICD-9 group classifiers, on files."""

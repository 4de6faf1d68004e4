"""The options that say how to read a table, for every command that reads one."""

from collections.abc import Callable, Sequence
from functools import cache, partial, wraps
from pathlib import Path
from typing import Any

import click

from annotation.files.formats.source import Reading, Source

Command = Callable[..., None]

_OPTIONS = (
    click.option(
        "--column",
        multiple=True,
        metavar="OURS=THEIRS",
        help="The file's own heading for one of our columns. Repeat it for more.",
    ),
    click.option(
        "--encoding",
        multiple=True,
        metavar="NAME",
        help="Such as cp850 or mac-roman. UTF-8, UTF-16 and Windows-1252 need no naming.",
    ),
    click.option("--sheet", multiple=True, metavar="NAME", help="The sheet of a workbook."),
    click.option(
        "--header-row",
        multiple=True,
        metavar="N",
        help="The row of the headings, or 0 if there is none. Like the three above, it is for "
        "one file alone if it starts with that file's name and a colon.",
    ),
    click.option(
        "--ids-differ",
        is_flag=True,
        help="Patient ids that differ only in case or leading zeros are different people.",
    ),
)


def reads_tables(*parameters: str) -> Callable[[Command], Command]:
    """Add the options, and hand the command each of these paths as a `Source` that holds them."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**given: Any) -> None:
            from annotation.files.formats.headers import MissingColumns

            paths = {name: given[name] for name in parameters if given[name] is not None}
            typed = [given.pop(name) for name in ("column", "encoding", "sheet", "header_row")]
            ids_differ, tell = given.pop("ids_differ"), cache(partial(click.echo, err=True))
            for name, path in paths.items():
                own = (_for_file(path, list(paths.values()), values) for values in typed)
                reading = _reading(*own, ids_differ=ids_differ)
                given[name] = Source(path, str(path), reading, tell=tell)
            try:
                command(**given)
            except MissingColumns as error:
                raise click.ClickException(
                    f"{error} Use --column OURS=THEIRS for other headings."
                ) from error

        decorated: Command = run
        for option in reversed(_OPTIONS):
            decorated = option(decorated)
        return decorated

    return decorate


def _for_file(path: Path, paths: Sequence[Path], values: Sequence[str]) -> list[str]:
    """The values that name no file, and then those that name this one."""
    shared, own = [], []
    for value in values:
        name, _, rest = value.partition(":")
        named = [other for other in paths if name == other.name or Path(name) == other]
        if not (named and rest):
            shared.append(value)
        elif path in named:
            own.append(rest)
    return shared + own


def _reading(
    *values: list[str],
    ids_differ: bool,
) -> Reading:
    pairs, encodings, sheets, rows = values
    parts = [pair.partition("=") for pair in pairs]
    if not all(ours.strip() and equals for ours, equals, _ in parts):
        raise click.BadParameter(
            "Write it as OURS=THEIRS, such as patient_id=Potilas.", param_hint="--column"
        )
    if rows and not rows[-1].isdecimal():
        raise click.BadParameter("Give the row's number.", param_hint="--header-row")
    return Reading(
        {ours: theirs for ours, _, theirs in parts},
        encoding=encodings[-1] if encodings else None,
        sheet=sheets[-1] if sheets else None,
        header_row=int(rows[-1]) if rows else None,
        ids_differ=ids_differ,
    )

"""The options that say how to read a table or notes, for every command that reads one."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial, reduce, wraps
from pathlib import Path
from typing import Any, TypeVar

import click

from annotation.files.formats.source import Reading, Source
from learners.errors import WardrankError

Command = Callable[..., None]


def together(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    """Make one decorator of several options, which help lists in this order."""
    return lambda command: reduce(lambda given, option: option(given), reversed(options), command)


ids_differ_option = click.option(
    "--ids-differ",
    is_flag=True,
    help="Patient ids that differ only in case or leading zeros are different people.",
)
_reading_options = together(
    click.option(
        "--column",
        multiple=True,
        metavar="OURS=THEIRS",
        help="The file's own heading for one of our columns, #3 for its third column, or nothing "
        "for none. Repeat it for more.",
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
    ids_differ_option,
)


def reads_tables(*parameters: str) -> Callable[[Command], Command]:
    """Add the options, and hand the command each of these paths as a `Source` that holds them."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**given: Any) -> None:
            paths = {name: given[name] for name in parameters if given[name] is not None}
            typed = [given.pop(name) for name in ("column", "encoding", "sheet", "header_row")]
            sources = _sources(list(paths.values()), *typed, ids_differ=given.pop("ids_differ"))
            if "let_go" in given:
                given["let_go"] = _let_go(given["let_go"], given.get("output"))
            with hinting(has_workers="workers" in given):
                command(**given | dict(zip(paths, sources, strict=True)))

        return _reading_options(run)

    return decorate


@contextmanager
def hinting(*, has_workers: bool = False) -> Iterator[None]:
    """Add to an error the options that would put it right."""
    try:
        yield
    except WardrankError as error:
        if not (hint := _hint(error, has_workers=has_workers)):
            raise
        raise click.ClickException(f"{error}\n{hint}") from error


def _let_go(given: Sequence[str], output: Path | None) -> frozenset[str]:
    from annotation.files.doubting import read_let_go
    from annotation.files.formats.writing import protect_inputs

    if output:
        protect_inputs(output, *map(Path, filter(os.path.exists, given)))
    return read_let_go(given)


def _sources(paths: Sequence[Path], *typed: Sequence[str], ids_differ: bool) -> list[Source]:
    tell, sources, fitted = cache(partial(click.echo, err=True)), [], set()
    several = len(set(paths)) > 1
    for path in paths:
        pairs, encodings, sheets, rows = (_for_file(path, paths, values) for values in typed)
        if rows and not rows[-1].isdecimal():
            raise click.BadParameter("Give the row's number.", param_hint="--header-row")
        reading = Reading(
            encoding=encodings[-1] if encodings else None,
            sheet=sheets[-1] if sheets else None,
            header_row=int(rows[-1]) if rows else None,
            ids_differ=ids_differ,
            shared=len(paths) > 1,
        )
        # Two files may head the same column differently, so each takes the headings that it has.
        plain = Source(path, str(path), reading)
        fitting = [
            pair for pair in pairs if not several or _has_heading(plain, column_pair(pair)[1])
        ]
        fitted.update(fitting)
        reading = replace(reading, columns=dict(map(column_pair, fitting)))
        told = partial(_tell_of, tell, path) if several else tell
        sources.append(Source(path, str(path), reading, tell=told))
    for path in paths:
        for pair in set(_for_file(path, paths, typed[0])) - fitted:
            cause = f"No file has a column called {column_pair(pair)[1]}."
            raise click.BadParameter(cause, param_hint="--column")
    return sources


def _for_file(path: Path, paths: Sequence[Path], values: Sequence[str]) -> list[str]:
    """The values that name no file, and then those that name this one."""
    shared, specific = [], []
    for value in values:
        name, _, rest = value.partition(":")
        named = [other for other in paths if name == other.name or Path(name) == other]
        if not (named and rest):
            shared.append(value)
        elif path in named:
            specific.append(rest)
    return shared + specific


def column_pair(pair: str) -> tuple[str, str]:
    """Split the value of a `--column` into our name and theirs."""
    ours, equals, theirs = pair.partition("=")
    if not (ours.strip() and equals):
        raise click.BadParameter(
            "Write it as OURS=THEIRS, such as patient_id=Potilas.", param_hint="--column"
        )
    return ours, theirs.strip()


def _has_heading(source: Source, heading: str) -> bool:
    from annotation.files.formats.headers import Columns
    from annotation.files.formats.reading import first_rows
    from annotation.files.label_columns import label_format

    wanted = Columns(["it"], mapped={"it": heading})
    found = first_rows(source, wanted, 1, label_format(source, ())).header.headings.values()
    return not heading or bool(wanted.find(list(found)))


def _tell_of(tell: Callable[[str], object], path: Path, remark: str) -> None:
    tell(f"{click.format_filename(path)}: {remark}")


def _hint(error: WardrankError, *, has_workers: bool) -> str:
    """The options that would put it right."""
    from annotation.cores import WorkerLost
    from annotation.files.diagnoses import Icd10Code
    from annotation.files.formats.garbling import WrongEncoding
    from annotation.files.formats.headers import MissingColumns
    from annotation.files.formats.lookalikes import LookalikeIds
    from annotation.files.formats.mistakes import each_of

    hints: dict[type[WardrankError], str] = {
        MissingColumns: "Use --column OURS=THEIRS for other headings.",
        WrongEncoding: "Use --encoding NAME.",
        LookalikeIds: "Correct the ids or, if they really differ, add --ids-differ.",
        Icd10Code: "For ICD-10 codes, add --codes icd10.",
    }
    if has_workers:
        hints[WorkerLost] = "Use fewer --workers."
    return " ".join(hint for kind, hint in hints.items() if kind in map(type, each_of(error)))


Result = TypeVar("Result")

keep_option = click.option(
    "--keep",
    multiple=True,
    metavar="COLUMN",
    help="An extra column to keep, such as the ward. Repeat it for more. "
    "None is kept by default, since they may identify.",
)
keep_as_is_option = click.option(
    "--keep-as-is",
    multiple=True,
    metavar="COLUMN",
    help="An extra column that identifies nobody, so that what looks like a name, a date or a "
    "number is not hidden in it.",
)
let_go_option = click.option(
    "--let-go",
    multiple=True,
    metavar="WORD|FILE",
    help="A doubtful word that is not to be hidden, or a table of them with the column word, as "
    "`wardrank doubtful` writes. Repeat it for more.",
)
any_language_option = click.option(
    "--any-language", is_flag=True, help="Take notes that seem to be in the other language."
)


def asking_about_language(work: Callable[[bool], Result], any_language: bool) -> Result:
    """Tell `work` whether to take any language, and do it again if the user says to go on."""
    from annotation.files.language import OtherLanguage

    try:
        return work(any_language)
    except OtherLanguage as error:
        if not sys.stdin.isatty():
            raise click.ClickException(f"{error} If that is meant, add --any-language.") from error
        click.confirm(f"{error} Go on all the same?", abort=True)
    return work(True)

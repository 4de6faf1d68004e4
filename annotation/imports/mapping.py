"""The mapping screen: an upload's first rows, a choice over each column, and what is chosen."""

import hashlib
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any, TypedDict

from sqlalchemy.orm import Session

from annotation.db.short_transactions import Turns
from annotation.db.tables import Study
from annotation.files import diagnoses, notes
from annotation.files.extra_columns import SHORTEST_TELLING_ID, can_be_kept, kept_cells
from annotation.files.formats.garbling import WrongEncoding
from annotation.files.formats.headers import Columns
from annotation.files.formats.lookalikes import LookalikeIds
from annotation.files.formats.mistakes import FileError, Place, SeveralMistakes, each_of
from annotation.files.formats.reading import first_rows, is_text
from annotation.files.formats.rows import Row
from annotation.files.formats.text import ENCODINGS
from annotation.files.headings import with_doubtful
from annotation.files.label_columns import label_columns, label_format
from annotation.files.language import OtherLanguage
from annotation.files.markup import plain_text
from annotation.files.offsets import normalise
from annotation.files.styles import BrokenMarkup
from annotation.imports.labels.batches import topic_names
from annotation.imports.run import ImportOptions
from annotation.patients.forgotten import KeptOut
from annotation.privacy.hiding import Hiding
from learners.errors import WardrankError
from learners.messages import Message, all_of, any_of, joined

ROWS = 5
MOST_COLUMNS = 200
LAST_HEADER_ROW = 10_000
CELL_CHARACTERS = 120
KEEP = "+"
"""The use of a column that is kept as an extra one. One that is not used has "" instead."""

_LOOKED_AT = 5000
_ROWS_READ = 1000
"""The first ones may be a forgotten patient's."""
_IDS = ("patient_id", "note_id", "phrase_id")
_NAMES = {
    "patient_id": Message("mapping.patient_id", "Patient"),
    "note_id": Message("mapping.note_id", "Note id"),
    "text": Message("mapping.text", "Text"),
    "written_at": Message("mapping.written_at", "Date or time of writing"),
    "clock_time": Message("mapping.clock_time", "Time of day"),
    "note_line": Message("mapping.note_line", "Line number within the note"),
    "phrase_id": Message("mapping.phrase_id", "Phrase id"),
    "annotator": Message("mapping.annotator", "Annotator"),
    "start": Message("mapping.start", "Start offset"),
    "end": Message("mapping.end", "End offset"),
    "split": Message("mapping.split", "Train or test"),
    "chosen": Message("mapping.chosen", "How it was chosen"),
    "guideline_version": Message("mapping.guideline_version", "Guideline version"),
    "plan": Message("mapping.plan", "Plan"),
    "not_asked": Message("mapping.not_asked", "Topics not asked"),
    "present_only": Message("mapping.present_only", "Topics that count only what is present"),
    "given_at": Message("mapping.given_at", "Time of the answer"),
    "seconds": Message("mapping.seconds", "Seconds taken"),
    "sampling_weight": Message("mapping.sampling_weight", "Sampling weight"),
    "icd9_code": Message("mapping.icd9_code", "ICD-9 code"),
    "icd10_code": Message("mapping.icd10_code", "ICD-10 code"),
    "icd_version": Message("mapping.icd_version", "ICD version"),
}


class Column(TypedDict):
    key: str
    """What `Reading.columns` calls it."""
    heading: str
    cells: list[str]
    use: str
    can_keep: bool


class Screen(TypedDict):
    """Stored with the upload, so it shows no more than the study will."""

    id: str
    """Changes whenever the columns do."""
    columns: list[Column]
    uses: dict[str, Message]
    """Our columns, with their names for people."""
    needed: list[Message]
    """A request for each that the file needs, and that no column is chosen for."""
    garbled: list[Message]
    """Why no heading may have been recognised."""
    encodings: dict[str, str]
    sheets: list[str]


@dataclass(frozen=True)
class Choices:
    screen: str
    """The id of the screen that they were made on."""
    uses: list[str]
    encoding: str | None = None
    sheet: str | None = None
    header_row: int | None = None
    ids_differ: bool = False
    any_language: bool = False
    test_only: bool = False


def screen_of(
    session: Session, study: Study, table: str, path: Path, name: str, options: ImportOptions
) -> tuple[Screen, ImportOptions]:
    """With options that read the file exactly as the screen shows it, guesses and all."""
    source, read = options.source(path, name), None
    if table == "labels":
        columns = label_columns(study.topic_keys, topic_names(study))
        read = label_format(source, study.topic_keys)
    else:
        columns = notes.IN_STUDIES if table == "notes" else diagnoses.COLUMNS[options.codes]
    columns = with_doubtful(columns)
    first = first_rows(source, columns, _ROWS_READ, read)
    keys = list(first.header.headings)[:MOST_COLUMNS]
    if keys and not options.columns:
        found = columns.find([first.header.headings[key] for key in keys])
        guessed = {ours: keys[found[ours][0]] if ours in found else "" for ours in columns.known}
        options = replace(options, columns=guessed)
    uses = dict.fromkeys(options.keep, KEEP) | {
        key: ours for ours, heading in options.columns.items() for key in heading.split("\n")
    }
    kept_out = KeptOut(Turns(session), study)
    rows = list(islice((r for r in first.rows if not _is_kept_out(r, uses, kept_out)), ROWS))
    headings = first.header.headings
    # In a file with no headings, the first row stands in their place.
    if _is_kept_out(headings, uses, kept_out):
        headings = {key: f"#{number}" for number, key in enumerate(keys, start=1)}
    patients = (row.get(options.columns.get("patient_id", ""), "") for row in first.rows)
    hiding = Hiding.of(session, study, patients)
    shown = [
        Column(
            key=key,
            heading=_as_text(headings[key], hiding.mask if columns.find([key]) else hiding.hide),
            cells=[_shown(row, key, uses, hiding) for row in rows],
            use=uses.get(key, ""),
            can_keep=table == "notes" and not key.startswith("#") and can_be_kept(key),
        )
        for key in keys
    ]
    names = _names(study, columns) if table == "labels" else {c: _NAMES[c] for c in columns.known}
    screen = Screen(
        id=hashlib.blake2b(repr(keys).encode(), digest_size=8).hexdigest(),
        columns=shown,
        uses=names,
        needed=_needed(columns, names, set(uses.values())) if keys else [],
        garbled=[error.message for error in first.errors if isinstance(error, WrongEncoding)],
        encodings=ENCODINGS if is_text(source) else {},
        sheets=first.header.sheets,
    )
    return screen, replace(options, sheet=first.header.sheet, header_row=first.header.row)


def chosen_options(options: ImportOptions, screen: Screen, choices: Choices) -> dict[str, Any]:
    """As an upload stores them. Columns that she has not seen yet are left to be guessed."""
    if choices.encoding not in (None, *ENCODINGS) or choices.sheet not in (None, *screen["sheets"]):
        raise WardrankError(
            "mapping.not_offered", "Choose one of the encodings and sheets that are offered."
        )
    if not 0 <= (choices.header_row or 0) <= LAST_HEADER_ROW:
        raise WardrankError(
            "mapping.header_row",
            "The row of the headings is from 0 to {last:,}.",
            last=LAST_HEADER_ROW,
        )
    keys = [column["key"] for column in screen["columns"]]
    elsewhere = choices.sheet != options.sheet
    moved = elsewhere or choices.header_row != options.header_row
    respelt = choices.encoding != options.encoding and not "".join(keys).isascii()
    pairs = list(zip(keys, choices.uses, strict=False))
    # Two columns for one use are kept, so that the screen can show them again.
    columns = {ours: "\n".join(k for k, use in pairs if use == ours) for ours in screen["uses"]}
    keep = [key for key, use in pairs if use == KEEP]
    if moved or respelt or choices.screen != screen["id"] or not keys:
        columns, keep = {}, []
    found_anew = choices.header_row == options.header_row and (elsewhere or not columns)
    return asdict(
        replace(
            options,
            columns=columns,
            keep=keep,
            encoding=choices.encoding,
            sheet=choices.sheet,
            header_row=None if found_anew else choices.header_row,
            ids_differ=choices.ids_differ,
            any_language=choices.any_language,
            test_only=choices.test_only,
        )
    )


def check_uses(screen: Screen) -> None:
    """What is wrong with the choices themselves is said in the screen's own words."""
    counts = Counter(column["use"] for column in screen["columns"])
    causes = [
        Message(
            "mapping.chosen_twice",
            "{columns} are each chosen as “{name}”. Choose it for one of them.",
            columns=all_of(c["heading"] for c in screen["columns"] if c["use"] == ours),
            name=name,
        )
        for ours, name in screen["uses"].items()
        if counts[ours] > 1
    ]
    if screen["needed"]:
        causes += screen["garbled"] or screen["needed"]
    if causes:
        raise WardrankError(joined(causes))


def refusal(error: WardrankError) -> dict[str, Any]:
    """What the screen says of it, and asks."""
    errors = each_of(error)
    return {
        "title": error.title if isinstance(error, SeveralMistakes) else "",
        "mistakes": [e.without_file() if isinstance(e, FileError) else e.message for e in errors],
        "seems_icd10": any(isinstance(one, diagnoses.Icd10Code) for one in errors),
        "ask_ids": any(isinstance(one, LookalikeIds) for one in errors),
        "ask_language": any(isinstance(one, OtherLanguage) for one in errors),
    }


def _names(study: Study, columns: Columns) -> dict[str, Message]:
    topics = {
        topic.key: Message("mapping.topic", "Topic: {name}", name=topic.label)
        for topic in study.topics
    }
    return {c: topics.get(c) or _NAMES[c.removeprefix("wardrank_")] for c in columns.known}


def _needed(columns: Columns, names: dict[str, Message], chosen: set[str]) -> list[Message]:
    quoted = {
        c: Message("mapping.quoted", "“{name}”", name=names[c]) for c in columns.missing(chosen)
    }
    groups = [*([column] for column in columns.required), columns.one_of]
    return [
        Message("mapping.needed", "Choose which column is {name}.", name=any_of(lacking))
        for group in groups
        if (lacking := [quoted[column] for column in group if column in quoted])
    ]


def _in_use(cells: Mapping[str, str], uses: Mapping[str, str]) -> Row:
    """The row as the import will read it."""
    names = {key: key if use == KEEP else use for key, use in uses.items() if key in cells}
    return Row(Place(""), {name: cells[key] for key, name in names.items()})


def _is_kept_out(cells: Mapping[str, str], uses: Mapping[str, str], kept_out: KeptOut) -> bool:
    """Whether it is a forgotten patient's row. Her id may be in a column that is not chosen yet."""
    row, whole = _in_use(cells, uses), Row(Place(""), cells)
    shortest = SHORTEST_TELLING_ID if "patient_id" in row.cells else 1
    others = (value for value in map(whole.value, cells) if len(value) >= shortest)
    return kept_out.has(*map(row.value, _IDS)) or any(map(kept_out.has, others))


def _shown(cells: Mapping[str, str], key: str, uses: Mapping[str, str], hiding: Hiding) -> str:
    """A cell as the study will store and show it. One that it will not store is hidden as text."""
    use, row = uses.get(key, ""), _in_use(cells, uses)
    if use in (*_IDS, "annotator"):
        return _shortened(row.value(use))
    if use == KEEP:
        return _shortened(kept_cells(row, [key], hiding.names)[0][key])
    return _as_text(cells.get(key, ""), hiding.hide if use in ("", "text") else hiding.mask)


def _as_text(cell: str, hide: Callable[[str], str]) -> str:
    with suppress(BrokenMarkup):
        return _shortened(hide(normalise(plain_text(cell))[:_LOOKED_AT]))
    return "…"


def _shortened(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= CELL_CHARACTERS else f"{text[:CELL_CHARACTERS]}…"

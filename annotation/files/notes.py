"""Note files: one row per note."""

import hashlib
import pickle
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import chain, islice
from pathlib import Path

from annotation import limits
from annotation.files.extra_columns import kept_cells, kept_columns
from annotation.files.formats.garbling import UTF8_AS_WINDOWS
from annotation.files.formats.headers import Columns, column_name
from annotation.files.formats.mistakes import Mistake, Place
from annotation.files.formats.reading import open_table
from annotation.files.formats.report_rows import NOTE_LINE
from annotation.files.formats.rows import CLOCK_TIME, Row
from annotation.files.formats.source import Source, listing_mistakes
from annotation.files.headings import OF_NOTES, TIME_OF_NOTES
from annotation.files.language import LanguageWatch
from annotation.files.markup import plain_text
from annotation.files.offsets import Shifts, find_shifts, markup_shifts, normalise, to_supplied
from annotation.files.styles import BrokenMarkup, Writer
from annotation.privacy.masking import mask, same_but_for_masks
from learners.languages import Language
from learners.messages import Message
from learners.splitting import Span
from learners.splitting.characters import MASK

NOTE_COLUMNS = ("patient_id", "note_id", "text")
COLUMNS = Columns(
    ["patient_id", "text"],
    ["note_id", "written_at", CLOCK_TIME, NOTE_LINE],
    OF_NOTES,
    paired=TIME_OF_NOTES,
)
IN_STUDIES = replace(COLUMNS, optional=[*COLUMNS.optional, "split"])
"""Only a study has sides to put notes on."""
# Each line of JSON has keys of its own.
_KEYS_LOOKED_AT = 100
_NO_IDS = Message(
    "notes.no_ids", "The file has no note ids. Each note got one from its patient, time and text."
)


@dataclass(frozen=True)
class SuppliedNote:
    row: Row
    patient: str
    key: str
    text: str
    """Plain, NFC with LF, and masked."""
    shifts: Shifts
    written_at: datetime | None
    masked: Counter[str]
    kept: dict[str, str] = field(default_factory=dict)
    """Its value, masked, in each of the extra columns that are kept."""
    had_markup: bool = False
    has_made_id: bool = False
    is_unstyled: bool = False
    """Whether `text` is what an earlier version read, and the study has."""

    def as_supplied(self, spans: Sequence[Span], hidden: str) -> list[tuple[int, int, str]]:
        """Phrases' offsets and text as the file has them, unless they are masked in `hidden`.

        Where the note had markup, they are those of its plain text.
        """
        stored = [(start, end, hidden[start:end]) for start, end, _ in spans]
        supplied, shifts = self.row.cells["text"], self.shifts
        if self.had_markup or supplied == self.text:
            return stored
        moved = ((to_supplied(shifts, s), to_supplied(shifts, e), text) for s, e, text in stored)
        return [(s, e, text if MASK in text else supplied[s:e]) for s, e, text in moved]

    def is_stored_as(self, text: str) -> bool:
        """Also where a study has it with its markup, as earlier versions stored it."""
        return same_but_for_masks(text, self.text) or (
            self.had_markup and same_but_for_masks(text, normalise(self.row.cells["text"]))
        )


@dataclass(frozen=True)
class NoteFile:
    notes: Iterator[SuppliedNote]
    """One for each row, as it is read."""
    remarks: list[Message]
    kept: list[str]
    """The extra columns that are kept, as `Source.keep` asks."""


@contextmanager
def open_notes(
    file: Path | Source, names: Sequence[str] = (), columns: Columns = COLUMNS
) -> Iterator[NoteFile]:
    garbled = False

    def note(row: Row) -> SuppliedNote:
        nonlocal garbled
        if not garbled and (garbled := bool(UTF8_AS_WINDOWS.search(row.cells["text"]))):
            table.remarks.append(
                Message(
                    "notes.garbled",
                    "Letters are garbled, as in Ã¤ for ä, first in {place}. The file was once "
                    "opened in the wrong encoding and saved so. Export it again from its source.",
                    place=row.place.said(),
                )
            )
        patient = row.key("patient_id", required=True)
        time = row.time("written_at", table.day_first)
        if "note_id" in row.cells:
            return note_in(row, patient, row.key("note_id", required=True), time, names, kept)
        if _NO_IDS not in table.remarks:
            table.remarks.append(_NO_IDS)
        read = note_in(row, patient, "", time, names, kept)
        # The names that a study lists change, and the id must not.
        text = note_in(row, patient, "", time, ()).text if names else read.text
        # Nor may it change with the zone in which a file gives the time.
        instant = row.instant("written_at", table.day_first)
        return replace(read, key=made_id(patient, instant, text), has_made_id=True)

    def with_kept_times(row: Row) -> Row:
        """Let a column such as Date be kept too, though it is read as the time or the line."""
        named = {column_name(row.heading(c)): c for c in COLUMNS.optional[1:] if c in row.cells}
        wanted = named.keys() & map(column_name, source.keep)
        return Row(row.place, {**row.cells, **{name: row.cells[named[name]] for name in wanted}})

    def notes() -> Iterator[SuppliedNote]:
        yield from source.mistakes.map(note, chain(first, rows))
        if Source.of(file).mistakes is not source.mistakes:
            source.mistakes.check()  # Before anything is made of the other notes.

    with listing_mistakes(file) as source, open_table(source, columns, folders=True) as table:
        rows = map(with_kept_times, table.rows) if source.keep else table.rows
        first = list(islice(rows, _KEYS_LOOKED_AT if source.keep else 0))
        found = list(dict.fromkeys(column for row in first for column in row.cells))
        kept = kept_columns(source, found) if first else []
        table.used.update(kept)
        yield NoteFile(notes(), table.remarks, kept)


def made_id(patient: str, written_at: datetime | None, text: str) -> str:
    """The same for the same note, in whichever file, row and format it comes.

    It is made of the masked text, since trying every number would find a masked one from it.
    """
    whole = f"{patient}\n{written_at}\n{text}"
    return f"note-{hashlib.blake2b(whole.encode(), digest_size=8).hexdigest()}"


def in_language(
    notes: Iterable[SuppliedNote], language: Language, file: Path | Source
) -> Iterator[SuppliedNote]:
    """The same notes. Raises `OtherLanguage`, at the latest after the last, unless it is meant."""
    watch = LanguageWatch(None if Source.of(file).any_language else language)
    for note in notes:
        watch.see(note.text, note.row.place)
        yield note
    watch.check()


def note_in(
    row: Row,
    patient: str,
    key: str,
    written_at: datetime | None,
    names: Sequence[str],
    keep: Sequence[str] = (),
) -> SuppliedNote:
    # A database writes that for no text. "NA" may be a nurse's own word.
    supplied = "" if row.cells["text"] == "NULL" else row.text("text")
    if len(supplied) > limits.NOTE_CHARACTERS:
        raise row.error(
            "notes.too_long",
            "the note is longer than the limit, {limit:,} characters. Divide it into several "
            "notes.",
            limit=limits.NOTE_CHARACTERS,
        )
    try:
        plain = plain_text(supplied, writer := Writer())
    except BrokenMarkup as error:
        raise row.error(error.message) from None
    text, had_markup = normalise(plain), plain != supplied
    if had_markup:
        shifts = markup_shifts(supplied, text, writer.runs)
    else:
        shifts = [] if text == supplied else find_shifts(supplied)
    text, masked = mask(text, names)
    kept: dict[str, str] = {}
    if keep:
        kept, in_kept = kept_cells(row, keep, names)
        masked += in_kept
    return SuppliedNote(row, patient, key, text, shifts, written_at, masked, kept, had_markup)


def distinct(
    notes: Iterable[SuppliedNote], *, with_repeats: bool = False
) -> Iterator[SuppliedNote]:
    """Refuse two notes under one id, and leave out a row that repeats a note, unless told not to.

    What has been seen is kept as salted hashes, in a database that moves to disk as it grows.
    """
    with closing(sqlite3.connect("", check_same_thread=False)) as seen:
        seen.execute("CREATE TABLE firsts (key INTEGER PRIMARY KEY, patient, text, place)")
        for note in notes:
            key, *content = hash(note.key), hash(note.patient), hash(note.text)
            values = (key, *content, pickle.dumps(note.row.place[:-1]))
            if seen.execute("INSERT OR IGNORE INTO firsts VALUES (?, ?, ?, ?)", values).rowcount:
                yield note
                continue
            _, *first, place = seen.execute("SELECT * FROM firsts WHERE key = ?", [key]).fetchone()
            if first != content:
                patient = note.patient if first[0] == content[0] else ""
                raise clash(note, patient, Place(*pickle.loads(place)).within())
            if with_repeats:
                yield note


def clash(note: SuppliedNote, patient: str, where: Message) -> Mistake:
    """`patient` is that of the other note with this id."""
    values = {"column": note.row.heading("note_id"), "where": where}
    return note.row.error(
        Message(
            "notes.other_text",
            "this {column} has other text {where}. Give each note an id of its own, across all "
            "patients.",
            **values,
        )
        if patient == note.patient
        else Message(
            "notes.other_patient",
            "this {column} has another patient {where}. Give each note an id of its own, across "
            "all patients.",
            **values,
        )
    )

"""Phrase files: what `split` writes and `rank predict` reads."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple, TypeVar

from annotation.batches import batches
from annotation.cores import on_cores
from annotation.files.formats.headers import Columns
from annotation.files.formats.reading import open_table
from annotation.files.formats.rows import Row
from annotation.files.formats.source import File, Source, listing_mistakes
from annotation.files.formats.writing import (
    Cell,
    Packed,
    TypedRows,
    pack,
    protect_inputs,
    write_packed,
)
from annotation.files.headings import OF_PHRASES
from annotation.files.label_columns import RESERVED_COLUMNS, TickColumns
from annotation.files.labels import LabelledPhrase, check_same, phrase_in
from annotation.files.notes import SuppliedNote, distinct, in_language, open_notes, rows_by_patient
from annotation.files.offsets import normalise
from annotation.privacy.guesses import without_guesses
from annotation.privacy.masking import mask, wholly_masked
from annotation.privacy.own_ids import OwnIds
from learners.languages import Language
from learners.splitting import Span, splitter
from learners.splitting.characters import MASK

PHRASE_COLUMNS: dict[str, type] = {
    "phrase_id": str,
    "patient_id": str,
    "note_id": str,
    "start": int,
    "end": int,
    "text": str,
}
CONTEXT_COLUMNS = ("heading", "before", "after")
_WHERE = ("patient_id", "note_id", "start", "end")
NOTES_AT_ONCE = 2000
CHARACTERS_AT_ONCE = 500_000

Result = TypeVar("Result")


def phrase_key(note: str, start: int, end: int) -> str:
    """An automatic phrase's id. Stored offsets keep it the same however the note was saved."""
    return f"{note}:{start}-{end}"


class CutNote(NamedTuple):
    note: SuppliedNote
    hidden: str
    """Its text with the guesses hidden."""
    spans: list[Span]
    """Its phrases, but for those that are masked altogether."""
    split: Callable[[str], list[Span]]
    """What cut it, which is quick with the same sentences again."""

    def rows(self, *more: Cell) -> list[list[Cell]]:
        """Its phrases as `PHRASE_COLUMNS`, then these cells, and then its kept columns."""
        note, spans = self.note, self.spans
        patient, key, rest = note.patient, note.key, (*more, *note.kept.values())
        return [
            [phrase_key(key, start, end), patient, key, *placed, *rest]
            for (start, end, _), placed in zip(
                spans, note.as_supplied(spans, self.hidden), strict=True
            )
        ]


@dataclass(frozen=True)
class Pace:
    workers: int | None = None
    """How many processes to use. By default, one for each core."""
    progress: Callable[[int, int | None], object] | None = None
    """Told how many notes are done, and of how many."""


@contextmanager
def cutting(
    notes: File, language: Language, work: Callable[[list[CutNote]], Result], pace: Pace
) -> Iterator[tuple[dict[str, type], Iterator[Result]]]:
    """The kept columns, and what `work` makes of each batch of the notes, in their order."""

    def results() -> Iterator[Result]:
        done = 0
        for count, result in counted:
            progress(done := done + count, total)
            yield result

    progress = pace.progress or (lambda done, total: None)
    progress(0, None)
    notes = replace(Source.of(notes), streamed=True)
    patients = rows_by_patient(notes)
    total, job = patients.total(), partial(_cut, language, OwnIds(patients), work)
    with open_notes(notes) as file:
        wanted = in_language(distinct(file.notes), language, notes)
        some = batches(wanted, lambda note: len(note.text), NOTES_AT_ONCE, CHARACTERS_AT_ONCE)
        with closing(on_cores(job, some, pace.workers)) as counted:
            yield dict.fromkeys(file.kept, str), results()


def _cut(
    language: Language,
    own_ids: OwnIds,
    work: Callable[[list[CutNote]], Result],
    notes: list[SuppliedNote],
) -> tuple[int, Result]:
    split = splitter(language)

    def cut(note: SuppliedNote) -> CutNote:
        hidden = without_guesses(note.text, language, own_ids)
        # Cut as a study cuts it, with the guesses in view, so that the phrases are the same.
        spans = split(note.text)
        if MASK in hidden:
            spans = [span for span in spans if not wholly_masked(hidden[span.start : span.end])]
        return CutNote(note, hidden, spans, split)

    return len(notes), work(list(map(cut, notes)))


@contextmanager
def open_phrases(notes: File, language: Language, pace: Pace) -> Iterator[TypedRows]:
    """The notes' phrases, masked, with offsets into each note as it was supplied."""
    with cutting(notes, language, _phrase_rows, pace) as (kept, rows):
        yield PHRASE_COLUMNS | kept, chain.from_iterable(rows)


def _phrase_rows(notes: list[CutNote]) -> list[list[Cell]]:
    return [row for note in notes for row in note.rows()]


def split_file(notes: File, language: Language, output: Path, pace: Pace | None = None) -> int:
    """Write `open_phrases`, and count them."""
    protect_inputs(output, notes)
    with cutting(notes, language, partial(_packed, output), pace or Pace()) as (kept, packed):
        return write_packed(output, PHRASE_COLUMNS | kept, packed)


def _packed(output: Path, notes: list[CutNote]) -> Packed:
    return pack(output, _phrase_rows(notes))


def read_phrases(path: File) -> list[LabelledPhrase]:
    """Each phrase once and with no labels, so that a label file serves too.

    Its row keeps the cells of `CONTEXT_COLUMNS`, where the table has all three.
    """
    phrases: dict[str, LabelledPhrase] = {}
    ticks = TickColumns()
    columns = Columns(["phrase_id", "text"], [*_WHERE, *CONTEXT_COLUMNS], OF_PHRASES)
    with listing_mistakes(path) as source, open_table(source, columns) as table:
        for row in map(ticks.count, table.rows):
            cells = {c: row.cells.get(c, "") for c in PHRASE_COLUMNS}
            if row.cells.keys() >= set(CONTEXT_COLUMNS):
                cells |= {c: mask(normalise(row.word(c)))[0] for c in CONTEXT_COLUMNS}
            with source.mistakes:
                phrase = phrase_in(Row(row.place, cells))
                check_same(phrases.setdefault(phrase.key, phrase), phrase)
        # Nobody expects a label file's answers to be used here.
        table.used.update(RESERVED_COLUMNS, ticks.found())
    return list(phrases.values())

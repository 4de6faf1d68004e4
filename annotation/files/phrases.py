"""Phrase files: what `split` writes and `rank predict` reads."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from annotation.files.formats.headers import Columns
from annotation.files.formats.reading import open_table
from annotation.files.formats.rows import Row
from annotation.files.formats.source import File
from annotation.files.formats.writing import Cell, protect_inputs, write_table
from annotation.files.labels import LabelledPhrase, check_same, phrase_in
from annotation.files.notes import SuppliedNote, distinct, in_language, open_notes, read_own_ids
from annotation.privacy.guesses import without_guesses
from annotation.privacy.masking import wholly_masked
from annotation.privacy.own_ids import OwnIds
from learners.languages import Language
from learners.splitting import split_note

PHRASE_COLUMNS: dict[str, type] = {
    "phrase_id": str,
    "patient_id": str,
    "note_id": str,
    "start": int,
    "end": int,
    "text": str,
}
_WHERE = ("patient_id", "note_id", "start", "end")


def phrase_key(note: str, start: int, end: int) -> str:
    """An automatic phrase's id. Stored offsets keep it the same however the note was saved."""
    return f"{note}:{start}-{end}"


def split_file(notes: File, language: Language, output: Path) -> int:
    """Write the notes' phrases, masked, with offsets into each note as it was supplied."""

    def rows() -> Iterator[list[Cell]]:
        for note in in_language(distinct(file.notes), language, notes):
            hidden = without_guesses(note.text, language, own_ids)
            # Cut as a study cuts it, with the guesses in view, so that the phrases are the same.
            for span in split_note(note.text, language):
                if wholly_masked(hidden[span.start : span.end]):
                    continue
                key = phrase_key(note.key, span.start, span.end)
                start, end, text = note.as_supplied(span.start, span.end, hidden)
                yield [key, note.patient, note.key, start, end, text, *note.kept.values()]

    protect_inputs(output, notes)
    own_ids = read_own_ids(notes)
    with open_notes(notes) as file:
        return write_table(output, PHRASE_COLUMNS | dict.fromkeys(file.kept, str), rows())


def read_phrases(path: File) -> list[LabelledPhrase]:
    """Each phrase once and with no labels, so that a label file serves too."""
    phrases: dict[str, LabelledPhrase] = {}
    with open_table(path, Columns(["phrase_id", "text"], _WHERE)) as table:
        for row in table.rows:
            phrase = phrase_in(Row(row.place, {c: row.cells.get(c, "") for c in PHRASE_COLUMNS}))
            check_same(phrases.setdefault(phrase.key, phrase), phrase, "phrase_id")
    return list(phrases.values())


def hide_in_loose_phrases(
    phrases: list[LabelledPhrase], notes: Mapping[str, SuppliedNote], language: Language
) -> list[LabelledPhrase]:
    """Hide the guesses in the phrases that have no note. The others are hidden as their note is."""
    own_ids = OwnIds({p.patient for p in phrases} | {note.patient for note in notes.values()})
    return [
        p if p.note in notes else replace(p, text=without_guesses(p.text, language, own_ids))
        for p in phrases
    ]

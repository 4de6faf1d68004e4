"""Phrase files: what `split` writes and `rank predict` reads."""

from collections.abc import Iterator
from pathlib import Path

from annotation.files.labels import LabelledPhrase, check_same, phrase_in
from annotation.files.notes import read_notes
from annotation.files.offsets import to_supplied
from annotation.files.reading import read_table
from annotation.files.rows import Row
from annotation.files.writing import Cell, protect_inputs, write_table
from learners.languages import Language
from learners.splitting import split_note

PHRASE_COLUMNS = ("phrase_id", "patient_id", "note_id", "start", "end", "text")


def phrase_key(note: str, start: int, end: int) -> str:
    """An automatic phrase's id. Stored offsets keep it the same however the note was saved."""
    return f"{note}:{start}-{end}"


def split_file(notes: Path, language: Language, output: Path) -> int:
    """Write the notes' phrases, with offsets into each note as it was supplied."""

    def rows() -> Iterator[list[Cell]]:
        for note in supplied.values():
            for span in split_note(note.text, language):
                key = phrase_key(note.key, span.start, span.end)
                start, end = (to_supplied(note.shifts, at) for at in (span.start, span.end))
                yield [key, note.patient, note.key, start, end, note.row.cells["text"][start:end]]

    protect_inputs(output, notes)
    supplied = read_notes(notes)
    return write_table(output, PHRASE_COLUMNS, rows())


def read_phrases(path: Path) -> list[LabelledPhrase]:
    """Each phrase once and with no labels, so that a label file serves too."""
    phrases: dict[str, LabelledPhrase] = {}
    for row in read_table(path, ["phrase_id", "text"], PHRASE_COLUMNS).rows:
        phrase = phrase_in(Row(row.place, {c: row.cells.get(c, "") for c in PHRASE_COLUMNS}))
        check_same(phrases.setdefault(phrase.key, phrase), phrase, "phrase_id")
    return list(phrases.values())

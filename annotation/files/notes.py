"""Note files: one row per note."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from annotation.files.offsets import Shifts, find_shifts, normalise
from annotation.files.reading import read_table
from annotation.files.rows import Row, days_come_first

NOTE_COLUMNS = ("patient_id", "note_id", "text")


@dataclass(frozen=True)
class SuppliedNote:
    row: Row
    patient: str
    key: str
    text: str
    """NFC with LF."""
    shifts: Shifts
    written_at: datetime | None


def read_notes(path: Path) -> dict[str, SuppliedNote]:
    """The file's notes by their ids. A row that repeats a note adds nothing."""
    notes: dict[str, SuppliedNote] = {}
    rows = read_table(path, NOTE_COLUMNS, ["written_at"]).rows
    day_first = days_come_first(rows, "written_at")
    for row in rows:
        note = SuppliedNote(
            row=row,
            patient=row.key("patient_id", required=True),
            key=row.key("note_id", required=True),
            text=normalise(row.cells["text"]),
            shifts=find_shifts(row.cells["text"]),
            written_at=row.time("written_at", day_first=day_first),
        )
        first = notes.setdefault(note.key, note)
        if (first.patient, first.text) != (note.patient, note.text):
            other = "another patient" if first.patient != note.patient else "other text"
            raise row.error(
                f"this note_id has {other} in {first.row.place}. "
                "Give each note an id of its own, across all patients."
            )
    return notes

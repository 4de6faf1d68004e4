"""Importing notes, and cutting them into phrases, a batch at a time."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from sqlalchemy import Row, select
from sqlalchemy.orm import Session

from annotation.batches import batches
from annotation.db.short_transactions import update_rows
from annotation.db.tables import Change, Import, Note, Patient, Phrase, Study
from annotation.files.formats.mistakes import IN_EARLIER_ROW, IN_STUDY, Mistakes
from annotation.files.formats.remarks import listing, tallies
from annotation.files.formats.source import Source
from annotation.files.language import LanguageWatch
from annotation.files.notes import IN_STUDIES, SuppliedNote, clash, open_notes
from annotation.files.offsets import locate
from annotation.imports.ids import ids_by_key, patient_ids, with_real_ids
from annotation.imports.last_turn import LastStep
from annotation.imports.notes.cutting import Pending, cut_notes
from annotation.imports.notes.extra_columns import add_kept_cells
from annotation.imports.notes.generated_ids import as_earlier_stored
from annotation.imports.notes.guessing import NoteGuesses, guessing_remarks
from annotation.imports.notes.placing import Placing
from annotation.imports.staging import Staging
from annotation.labelling.duplicate_notes import Copies
from annotation.labelling.sides import draw_sides, take_census
from annotation.privacy.masking import masking_remarks
from annotation.study.texts import as_in_note, change_phrases
from learners.messages import Message

Progress = Callable[[int, int | None], None]
"""Told how many notes have been read, with no total, and then how many of all have been cut."""
Stored = Row[*tuple[Any, ...]]


@dataclass
class NotesImported:
    patients: int = 0
    notes: int = 0
    phrases: int = 0
    known_notes: int = 0
    """Notes that the study had already."""
    empty_notes: int = 0
    """Notes with no text. They are left out, since holding one out would test nothing."""
    repeated_rows: int = 0
    """Rows that hold the same note as an earlier row."""
    marked_up: int = 0
    misread: list[Message] = field(default_factory=list)
    """The rows of known notes whose formatting an earlier version read otherwise."""
    repeats: int = 0
    """Training phrases that no nurse will be asked about, since another is the same."""
    copies: Copies = field(default_factory=Copies)
    masked: Counter[str] = field(default_factory=Counter)
    guessed: Counter[str] = field(default_factory=Counter)
    kept: Counter[str] = field(default_factory=Counter)
    """How many values each extra column gained."""
    sides: list[Message] = field(default_factory=list)
    """What is said of the patients that the file puts on a side."""
    on_file: list[Message] = field(default_factory=list)

    def remarks(self) -> list[Message]:
        remarks = [
            Message(
                "imported.notes",
                "Added notes: {notes:,}, patients: {patients:,}, phrases: {phrases:,}.",
                notes=self.notes,
                patients=self.patients,
                phrases=self.phrases,
            ),
            *self.sides,
            *masking_remarks(self.masked),
            *guessing_remarks(self.guessed),
            *self.copies.remarks(),
        ]
        if self.repeats:
            remarks.append(
                Message(
                    "imported.repeats",
                    "Training phrases that are copies, in the same words and context: {count:,}. "
                    "Nurses are asked about the first alone.",
                    count=self.repeats,
                )
            )
        remarks += listing(
            (
                Message("imported.marked_up", "Notes whose HTML, RTF or \\n became plain text"),
                self.marked_up,
            )
        )
        if self.misread:
            remarks.append(
                Message(
                    "imported.misread",
                    "Notes that the study has as an earlier version read them: {count:,}, first in "
                    "{place}. They may hold struck-out or hidden text, or wrong signs, and stay as "
                    "they are. To mend them, undo their import and import them again.",
                    count=len(self.misread),
                    place=self.misread[0],
                )
            )
        if self.kept:
            remarks.append(
                Message(
                    "imported.kept",
                    "Values kept from the extra columns. {columns}.",
                    columns=tallies(self.kept.items()),
                )
            )
        remarks += listing(
            (Message("imported.known_notes", "Notes that the study had already"), self.known_notes),
            (
                Message(
                    "imported.repeated_rows",
                    "Rows left out because an earlier row holds the same note",
                ),
                self.repeated_rows,
            ),
            (
                Message("imported.empty_notes", "Notes left out because their text is empty"),
                self.empty_notes,
            ),
        )
        return remarks + self.on_file


def stage_notes(
    staging: Staging,
    file: Path | Source,
    progress: Progress | None = None,
    *,
    test_only: bool = False,
) -> NotesImported:
    study = staging.study
    with open_notes(with_real_ids(staging, study, file), study.masked_names, IN_STUDIES) as opened:
        result = add_notes(
            staging,
            opened.notes,
            progress,
            any_language=Source.of(file).any_language,
            test_only=test_only,
        )
    result.on_file = opened.remarks
    return result


def add_notes(
    staging: Staging,
    notes: Iterable[SuppliedNote],
    progress: Progress | None = None,
    *,
    any_language: bool = False,
    test_only: bool = False,
) -> NotesImported:
    """Store the notes, draw the test patients, and only then cut phrases, each on its side."""
    progress = progress or (lambda done, total: None)
    study, result, filling = staging.study, NotesImported(), _Filling()
    with staging.read() as session:
        before = take_census(session, study)
    watch = LanguageWatch(None if any_language else study.language)
    added, arrivals, read = array("q"), set[int](), 0
    placing = Placing(staging, test_only=test_only)
    for batch in batches(notes, lambda note: len(note.text)):
        written = [note for note in batch if note.text.strip()]
        result.empty_notes += len(batch) - len(written)
        with staging.read() as session:
            written = as_earlier_stored(session, study, written, before.last_note)
            stored = find_stored(session, study, written)
        same = partial(_as_stored, stored, before.last_note)
        written = list(staging.mistakes.map(same, written))
        new: dict[str, SuppliedNote] = {}
        for note in written:
            known = stored.get(note.key)
            if known and known.text is not None:
                result.known_notes += known.id <= before.last_note
                result.misread += [note.row.place.said()] * note.is_unstyled
            elif known and known.id in filling.pending:
                if filling.pending[known.id].text != note.text:
                    staging.mistakes.add(clash(note, note.patient, IN_EARLIER_ROW))
            elif (first := new.setdefault(note.key, note)) is note:
                result.masked.update(note.masked)
                result.marked_up += note.had_markup
                watch.see(note.text, note.row.place)
            elif (first.patient, first.text) != (note.patient, note.text):
                staging.mistakes.add(clash(note, first.patient, first.row.place.within()))
        patients = patient_ids(staging, (note.patient for note in new.values()))
        arrivals.update(patients.values(), placing.read(written))
        # An import's number leaves room for more rows than any file has.
        positions = dict(zip(new, count((staging.id << 32) + read), strict=False))
        if labelled := {stored[key].id: note for key, note in new.items() if key in stored}:
            with staging.read() as session:
                filling.add(session, labelled, positions, staging.mistakes)
        rows = [
            _row(study, patients, note, positions) for key, note in new.items() if key not in stored
        ]
        staging.insert(Note, rows)
        added.extend(sorted(ids_by_key(staging, study, Note, new).values()))
        result.kept.update(add_kept_cells(staging, written))
        progress(read := read + len(batch), None)
    watch.check()
    staging.mistakes.check()
    result.repeated_rows = read - result.empty_notes - result.known_notes - len(added)
    if added or placing.claims:
        with staging.read() as session:
            texts = {note: pending.text for note, pending in filling.pending.items()}
            claims, mistakes = list(placing.claims.values()), staging.mistakes
            moves = draw_sides(
                session, study, before, arrivals, texts=texts, placing=claims, mistakes=mistakes
            )
            result.sides = placing.remarks(session, moves)
        staging.move(moves, undoable=bool(claims))
        result.patients, result.notes = len(arrivals - before.patients), len(added)
        guesses = NoteGuesses(staging, filling.pending)
        staging.last_turn.steps += [filling.last_step, guesses.last_step]
        cut = cut_notes(
            staging, study, added, filling.pending, moves.notes, progress, guesses.store
        )
        result.guessed = guesses.kinds
        result.phrases, result.repeats, result.copies = cut.phrases, cut.repeats, moves.copies
        staging.last_turn.filled = list(filling.pending)
    return result


def find_stored(session: Session, study: Study, notes: Sequence[SuppliedNote]) -> dict[str, Stored]:
    """Find the study's notes with these ids."""
    rows = session.execute(
        select(Note.id, Note.key, Note.text, Patient.key.label("patient"))
        .join(Note.patient)
        .where(Note.study_id == study.id, Note.key.in_([note.key for note in notes]))
    )
    return {row.key: row for row in rows}


def _as_stored(stored: dict[str, Stored], last_note: int, note: SuppliedNote) -> SuppliedNote:
    """The note, which must be the same as the study's of its id."""
    if (known := stored.get(note.key)) and (
        known.patient != note.patient or not (known.text is None or note.is_stored_as(known.text))
    ):
        raise clash(note, known.patient, IN_EARLIER_ROW if known.id > last_note else IN_STUDY)
    return note


def _row(
    study: Study, patients: dict[str, int], note: SuppliedNote, positions: dict[str, int]
) -> dict[str, Any]:
    where = {"study_id": study.id, "patient_id": patients[note.patient], "key": note.key}
    return where | _content(note, positions) | {"split": "train"}


def _content(note: SuppliedNote, positions: dict[str, int]) -> dict[str, Any]:
    return {
        "text": note.text,
        "shifts": note.shifts,
        "written_at": note.written_at,
        "position": positions[note.key],
    }


class _Filled(NamedTuple):
    id: int
    text: str
    shifts: list[list[int]]
    written_at: datetime | None
    position: int


@dataclass(frozen=True, repr=False)
class FillNotes(LastStep):
    """Gives their text to the notes that were known from labels alone, and mends their phrases."""

    notes: list[_Filled] = field(default_factory=list)
    offsets: list[dict[str, int]] = field(default_factory=list)
    texts: dict[int, str] = field(default_factory=dict)

    def take(self, session: Session, study: Study, record: Import) -> None:
        update_rows(session, Note, [note._asdict() for note in self.notes])
        update_rows(session, Phrase, self.offsets)
        change_phrases(session, study, self.texts)
        study.changed(Change.TEXT_REWRITTEN if self.notes else Change.NOTES_ADDED)


@dataclass(repr=False)
class _Filling:
    """Notes whose labels came before them, so that the labels' offsets can be checked at last."""

    pending: dict[int, Pending] = field(default_factory=dict)
    last_step: FillNotes = field(default_factory=FillNotes)

    def add(
        self,
        session: Session,
        given: dict[int, SuppliedNote],
        positions: dict[str, int],
        mistakes: Mistakes,
    ) -> None:
        phrases = defaultdict(list)
        for phrase in session.scalars(select(Phrase).where(Phrase.note_id.in_(given))):
            phrases[phrase.note_id].append(phrase)
        for note_id, note in given.items():
            spans = _locate(note, phrases[note_id], mistakes)
            for phrase in phrases[note_id]:
                start, end = spans.get(phrase.id, (None, None))
                if start is not None and end and (start, end) != (phrase.start, phrase.end):
                    self.last_step.offsets.append({"id": phrase.id, "start": start, "end": end})
                if (text := as_in_note(phrase.text, start, end, note.text)) != phrase.text:
                    self.last_step.texts[phrase.id] = text
            self.pending[note_id] = Pending(note.text, list(spans.values()))
            self.last_step.notes.append(_Filled(note_id, **_content(note, positions)))


def _locate(
    note: SuppliedNote, phrases: list[Phrase], mistakes: Mistakes
) -> dict[int, tuple[int, int]]:
    placed = [phrase for phrase in phrases if phrase.start is not None]
    spans = locate(note.text, note.shifts, [(p.start or 0, p.end or 0, p.text) for p in placed])
    found = {}
    for phrase, span in zip(placed, spans, strict=True):
        if span is None:
            cause = Message(
                "notes.labelled_elsewhere",
                "the labelled phrase '{key}' is not what this note holds at its offsets, {start} "
                "to {end}.",
                key=phrase.key,
                start=phrase.start,
                end=phrase.end,
            )
            mistakes.add(note.row.error(cause))
        else:
            found[phrase.id] = span
    return found

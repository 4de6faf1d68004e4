"""Hiding the guesses in what an import has stored, before it is published."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from annotation.batches import batches
from annotation.db.short_transactions import update_rows
from annotation.db.tables import Import, Note, Original, Phrase, Study
from annotation.files.formats.remarks import tallies
from annotation.files.preparing import Prepared
from annotation.imports.last_turn import LastStep
from annotation.imports.staging import Staging
from annotation.privacy.hiding import original_rows
from annotation.study.derived import look_for_doubts_again
from annotation.study.texts import rewrite_notes
from learners.messages import Message

_KINDS = {
    "name": Message("imported.likely_name", "name"),
    "address": Message("imported.likely_address", "address"),
    "number": Message("imported.likely_number", "number"),
    "date": Message("imported.likely_date", "date"),
    "link": Message("imported.likely_link", "link"),
    "patient id": Message("imported.likely_patient_id", "patient id"),
}


class NoteGuesses:
    """Stores the guesses that are found while an import's notes are cut, and counts their kinds."""

    def __init__(self, staging: Staging, pending: Collection[int]) -> None:
        """`pending` are the older notes that get their text in the import's last turn."""
        self._staging, self._pending = staging, pending
        self.last_step = HideInFilled(list(pending), {})
        self.kinds = Counter[str]()

    def store(self, notes: dict[int, Prepared]) -> None:
        changed: list[dict[str, Any]] = []
        originals = []
        for note, (text, guesses, _) in notes.items():
            self.kinds.update(place.kind for place in guesses)
            originals += original_rows(self._staging.study.id, "note", note, guesses)
            if note in self._pending:
                self.last_step.texts[note] = text
            else:
                changed.append({"id": note, "text": text})
        self._staging.each(changed, lambda session, some: update_rows(session, Note, some))
        self._staging.insert(Original, originals)


@dataclass(frozen=True, repr=False)
class HideInFilled(LastStep):
    """Hides the guesses in the older notes that get their text, once that is stored."""

    notes: list[int]
    texts: dict[int, str]
    """Of those that have guesses."""

    def take(self, session: Session, study: Study, record: Import) -> None:
        for batch in batches(self.notes):
            # These were guessed with no context, and are now slices of their notes.
            placed = select(Phrase.id).where(Phrase.note_id.in_(batch), Phrase.start.is_not(None))
            outdated = (Original.phrase_id.in_(placed), Original.part == "phrase")
            session.execute(delete(Original).where(*outdated))
        for batch in batches(self.texts):
            texts = {note: self.texts[note] for note in batch}
            rewrite_notes(session, study, texts, for_good=False)
        look_for_doubts_again(study)


def guessing_remarks(kinds: Counter[str]) -> list[Message]:
    if not kinds:
        return []
    listed = tallies((_KINDS[kind], count) for kind, count in sorted(kinds.items()))
    return [
        Message(
            "imported.hidden",
            "Hidden until a lead reviews them, as a likely {kinds}.",
            kinds=listed,
        )
    ]

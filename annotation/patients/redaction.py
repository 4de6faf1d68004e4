"""Masking more of what a study already holds. It cannot be undone."""

import re
import unicodedata
from collections.abc import Iterable

from sqlalchemy import delete, or_, select
from sqlalchemy.orm import Session

from annotation import limits
from annotation.batches import batches
from annotation.db import audit
from annotation.db.tables import PLACES, Note, Phrase, Study, Upload
from annotation.exports.release import restart_release
from annotation.files.offsets import normalise
from annotation.labelling.skips import take_out
from annotation.labelling.studio.retire import retire_seats
from annotation.privacy.masking import Span, hide, mask, masked_like, wholly_masked
from annotation.privacy.pseudonyms import pseudonym
from annotation.training.runs import discard_models
from learners.errors import WardrankError


def mask_names(session: Session, study: Study, names: Iterable[str]) -> int:
    """Set the names that this study masks, now and in later imports, and count the places."""
    listed = list(dict.fromkeys(" ".join(unicodedata.normalize("NFC", n).split()) for n in names))
    listed = [name for name in listed if name]
    if len(listed) > limits.MASKED_NAMES:
        raise WardrankError(f"List at most {limits.MASKED_NAMES:,} names.")
    study.masked_names = listed
    places = 0
    notes = select(Note.id).filter_by(study_id=study.id).order_by(Note.id)
    for batch in batches(session.scalars(notes).all()):
        for note in session.scalars(select(Note).where(Note.id.in_(batch))).all():
            text, counts = mask(note.text or "", listed)
            if counts:
                places += counts.total()
                _rewrite(session, note, text)
    # The rest have text of their own, which no note's masks have reached.
    for phrase in session.scalars(
        select(Phrase)
        .outerjoin(Phrase.note)
        .where(Phrase.study_id == study.id)
        .where(or_(Note.text.is_(None), Phrase.start.is_(None), Phrase.comment.is_not(None)))
    ).all():
        if phrase.comment:
            phrase.comment, counts = mask(phrase.comment, listed)
            places += counts.total()
        if phrase.start is None or phrase.note is None or phrase.note.text is None:
            text, counts = mask(phrase.text, listed)
            places += counts.total()
            _set_text(session, phrase, text)
    if places:
        study.changed(phrases=True, patients=True)
    return places


def find_words(text: str, words: str) -> list[Span]:
    """In any case and spacing, but not inside a longer word: "Ann" is not in "cannula"."""
    if not words.strip():
        return []
    spaced = r"\s+".join(map(re.escape, words.split()))
    edge = r"(?!(?<=[^\W\d_])[^\W\d_]|(?<=\d)\d)"
    return [found.span() for found in re.finditer(edge + spaced + edge, text, re.IGNORECASE)]


def redact(session: Session, study: Study, note: Note, start: int, end: int) -> None:
    """Mask a span of a note, in its phrases and in the comments that quote it."""
    if note.study_id != study.id or note.text is None or not 0 <= start < end <= len(note.text):
        raise WardrankError("Choose a span inside the note.")
    commented = select(Phrase).where(Phrase.note_id == note.id, Phrase.comment.is_not(None))
    for phrase in session.scalars(commented):
        comment = phrase.comment or ""
        phrase.comment = hide(comment, find_words(comment, note.text[start:end]))
    _rewrite(session, note, hide(note.text, [(start, end)]))
    study.changed(phrases=True, patients=True)


def follow_note(session: Session, phrase: Phrase, note: str) -> None:
    """Hide in a phrase what its note hides."""
    whole = phrase.start is None
    text = masked_like(phrase.text, note) if whole else note[phrase.start : phrase.end]
    _set_text(session, phrase, text)


def _set_text(session: Session, phrase: Phrase, text: str) -> None:
    """A phrase with nothing left to read goes to no more nurses. A complete one keeps its rank."""
    phrase.text = text
    if not wholly_masked(text) or phrase.answer_count == PLACES or phrase.use == "dropped":
        return
    if phrase.opened_at is None:
        session.delete(phrase)
    else:
        take_out(session, session.get_one(Study, phrase.study_id), phrase)


def _rewrite(session: Session, note: Note, text: str) -> None:
    note.text = text
    for phrase in session.scalars(select(Phrase).filter_by(note_id=note.id)).all():
        follow_note(session, phrase, text)


def redact_words(session: Session, study: Study, note: Note, typed: str, actor: str) -> int:
    """Mask each place in one note where the words stand, and count the places."""
    places = find_words(note.text or "", normalise(typed))
    if not places:
        raise WardrankError("Those words are not in this note. Select or type whole words.")
    for start, end in places:
        redact(session, study, note, start, end)
    audit.record(session, study.id, actor, "Redacted", pseudonym(study, "note", note.key))
    discard_copies(session, study)
    return len(places)


def mask_listed_names(session: Session, study: Study, typed: str, actor: str) -> int:
    """Mask names, given one on a line or with commas, now and in later imports."""
    names = [name.strip() for name in re.split(r"[,;\n]", normalise(typed)) if name.strip()]
    count = mask_names(session, study, names)
    audit.record(session, study.id, actor, "Listed names to mask", f"Names: {len(names)}")
    if count:
        discard_copies(session, study)
    return count


def discard_copies(session: Session, study: Study) -> None:
    """Delete whatever was made from text that has now been masked or removed."""
    discard_models(session, study)
    restart_release(session, study)
    session.execute(delete(Upload).filter_by(study_id=study.id))
    retire_seats(session, study, "stale")

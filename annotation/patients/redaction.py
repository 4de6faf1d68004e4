"""Masking more of what a study already holds. It cannot be undone."""

import re
from collections.abc import Mapping, Sequence
from functools import partial

from sqlalchemy import delete, or_, select
from sqlalchemy.orm import Session

from annotation import limits
from annotation.batches import batches
from annotation.db import audit
from annotation.db.tables import Answer, KeptCell, Note, Patient, Phrase, Removal, Study
from annotation.db.turns import Turns, update_rows
from annotation.db.visibility import seeing
from annotation.exports.holding import SnapshotSearch
from annotation.exports.release import restart_release
from annotation.exports.snapshots import withdraw_named
from annotation.files.offsets import normalise
from annotation.labelling.skips import take_out
from annotation.patients.removals import begin_removal, discard_copies
from annotation.privacy.masking import Span, hide, mask, masked_like, wholly_masked
from annotation.privacy.names import find_names
from annotation.privacy.pseudonyms import Kind, pseudonym
from learners.errors import WardrankError


def search_for_words(study: Study, unit: Note | Patient, typed: str) -> SnapshotSearch:
    """Finds the snapshots that redacting would withdraw."""
    finds = partial(find_words, words=normalise(typed))
    return SnapshotSearch(finds, {f"{_kind(unit)}_id": pseudonym(study, _kind(unit), unit.key)})


def redact_words(
    session: Session,
    study: Study,
    unit: Note | Patient,
    typed: str,
    actor: str,
    search: SnapshotSearch | None = None,
) -> Removal:
    """Mask the words in one note, or in a patient's phrases that have no note.

    Comments that quote them follow, and the snapshots that hold them are withdrawn.
    """
    words = normalise(typed)
    if isinstance(unit, Note):
        hers = select(Phrase).filter_by(note_id=unit.id)
        texts = {unit.id: unit.text or ""}
    else:
        hers = select(Phrase).filter_by(patient_id=unit.id).outerjoin(Phrase.note)
        hers = hers.where(Note.text.is_(None))
        texts = {phrase.id: phrase.text for phrase in session.scalars(hers)}
    places = {id: found for id, text in texts.items() if (found := find_words(text, words))}
    if not places:
        where = "this note" if isinstance(unit, Note) else "these phrases"
        raise WardrankError(f"Those words are not in {where}. Select or type whole words.")
    for phrase in session.scalars(hers.where(Phrase.comment.is_not(None))):
        phrase.comment = hide(phrase.comment or "", find_words(phrase.comment or "", words))
    audit.record(session, study.id, actor, "Redacted", pseudonym(study, _kind(unit), unit.key))
    store = _rewrite if isinstance(unit, Note) else change_phrases
    store(session, study, {id: hide(texts[id], found) for id, found in places.items()})
    held = (search or search_for_words(study, unit, typed)).snapshots(session, study)
    removal = begin_removal(session, study, "redaction", actor, held)
    removal.places = sum(map(len, places.values()))
    return removal


def _kind(unit: Note | Patient) -> Kind:
    return "note" if isinstance(unit, Note) else "patient"


def find_words(text: str, words: str) -> list[Span]:
    """In any case and spacing, but not inside a longer word: "Ann" is not in "cannula"."""
    if not words.strip():
        return []
    spaced = r"\s+".join(map(re.escape, words.split()))
    edge = r"(?!(?<=[^\W\d_])[^\W\d_]|(?<=\d)\d)"
    return [found.span() for found in re.finditer(edge + spaced + edge, text, re.IGNORECASE)]


def typed_names(typed: str) -> list[str]:
    """They are given one on a line, or with commas."""
    spaced = (" ".join(name.split()) for name in re.split(r"[,;\n]", normalise(typed)))
    names = list(dict.fromkeys(filter(None, spaced)))
    if len(names) > limits.MASKED_NAMES:
        raise WardrankError(f"List at most {limits.MASKED_NAMES:,} names.")
    return names


def search_for_names(study: Study, typed: str) -> SnapshotSearch:
    """Finds the snapshots that listing these names would withdraw."""
    new = [name for name in typed_names(typed) if name not in study.masked_names]
    return SnapshotSearch(partial(find_names, names=new))


def list_names(
    session: Session, study: Study, typed: str, actor: str, search: SnapshotSearch | None = None
) -> Removal | None:
    """Set the names to mask, and withdraw the snapshots that hold them. Later imports mask them.

    Returns the removal that masks them in the notes that are here, if any name is new.
    """
    names, search = typed_names(typed), search or search_for_names(study, typed)
    new, study.masked_names = set(names).difference(study.masked_names), names
    audit.record(session, study.id, actor, "Listed names to mask", f"Names: {len(names)}")
    if not new:
        return None
    # The masking waits for a release under way, which would publish the names first.
    restart_release(session, study)
    session.add(removal := Removal(study_id=study.id, actor=actor, kind="names", state="masking"))
    removal.withdrawn = search.snapshots(session, study)
    withdraw_named(session, study, removal.withdrawn, actor)
    session.flush()
    return removal


def mask_listed_names(turns: Turns, removal: Removal) -> None:
    """Look for the names with no lock held, and mask a few notes in each turn."""
    with turns.read() as session:
        study = session.get_one(Study, removal.study_id)
        notes = session.scalars(select(Note.id).filter_by(study_id=study.id)).all()
    names = study.masked_names
    masked: dict[str, tuple[str, int]] = {}

    def without_names(text: str) -> tuple[str, int]:
        # A lead may have redacted the note since it was looked through.
        if text in masked:
            return masked[text]
        hidden, counts = mask(text, names)
        return hidden, counts.total()

    def mask_notes(session: Session, some: Sequence[int]) -> None:
        rows = session.execute(select(Note.id, Note.text).where(Note.id.in_(some)))
        found = {note: without_names(text) for note, text in rows if text}
        texts = {note: text for note, (text, _) in found.items()}
        _rewrite(session, session.get_one(Study, study.id), texts)
        session.get_one(Removal, removal.id).places += sum(count for _, count in found.values())

    def mask_phrases(session: Session, some: Sequence[int]) -> None:
        texts, record = {}, session.get_one(Removal, removal.id)
        for phrase in session.scalars(select(Phrase).where(Phrase.id.in_(some))):
            comment, count = without_names(phrase.comment or "")
            texts[phrase.id], in_text = without_names(phrase.text)
            if phrase.start is not None and phrase.note and phrase.note.text is not None:
                texts[phrase.id], in_text = phrase.text, 0
            phrase.comment = comment or None
            record.places += count + in_text
        change_phrases(session, session.get_one(Study, study.id), texts)

    def mask_cells(session: Session, some: Sequence[int]) -> None:
        for cell in session.scalars(select(KeptCell).where(KeptCell.id.in_(some))):
            cell.value, count = without_names(cell.value)
            session.get_one(Removal, removal.id).places += count

    for batch in batches(sorted(notes), size=100):
        with turns.read() as session:
            rows = session.execute(select(Note.id, Note.text).where(Note.id.in_(batch))).all()
        masked = {text: without_names(text) for _, text in rows if text}
        turns.each([note for note, text in rows if text and masked[text][1]], mask_notes)
    with turns.read() as session:
        # These have text of their own, which no note's masks have reached.
        own = session.execute(
            select(Phrase.id, Phrase.text, Phrase.comment)
            .outerjoin(Phrase.note)
            .where(Phrase.study_id == study.id)
            .where(or_(Note.text.is_(None), Phrase.start.is_(None), Phrase.comment.is_not(None)))
        ).all()
    named = [id for id, *texts in own if any(without_names(text or "")[1] for text in texts)]
    turns.each(named, mask_phrases)
    with turns.read() as session:
        cells = session.execute(
            select(KeptCell.id, KeptCell.value).filter_by(study_id=study.id)
        ).all()
    named_values = {value for value in {value for _, value in cells} if without_names(value)[1]}
    turns.each([cell for cell, value in cells if value in named_values], mask_cells)
    with turns.write() as session:
        record = session.get_one(Removal, removal.id)
        record.state = "scrubbing" if record.places or record.withdrawn else "scrubbed"
        if record.places:
            discard_copies(session, session.get_one(Study, study.id))


def as_in_note(text: str, start: int | None, end: int | None, note: str) -> str:
    """A phrase's text, with what its note hides hidden."""
    return masked_like(text, note) if start is None else note[start:end]


def change_phrases(session: Session, study: Study, texts: Mapping[int, str]) -> None:
    """A phrase with nothing left to read goes to no more nurses. A complete one keeps its rank."""
    update_rows(session, Phrase, [{"id": phrase, "text": text} for phrase, text in texts.items()])
    for batch in batches(phrase for phrase, text in texts.items() if wholly_masked(text)):
        blank = select(Phrase).where(Phrase.id.in_(batch), Phrase.answer_count < study.panel)
        opened = blank.where(Phrase.opened_at.is_not(None), Phrase.use != "dropped")
        for phrase in session.scalars(opened).all():
            take_out(session, study, phrase)
        unopened = (Phrase.id.in_(batch), Phrase.opened_at.is_(None))
        # An import that this stops may have hidden answers on it.
        with seeing(session):
            pool = select(Phrase.id).where(*unopened)
            session.execute(delete(Answer).where(Answer.phrase_id.in_(pool)))
            session.execute(delete(Phrase).where(*unopened))


def _rewrite(session: Session, study: Study, notes: Mapping[int, str]) -> None:
    update_rows(session, Note, [{"id": note, "text": text} for note, text in notes.items()])
    phrases = select(Phrase.id, Phrase.note_id, Phrase.text, Phrase.start, Phrase.end)
    changed = {
        phrase: masked
        for phrase, note, text, start, end in session.execute(
            phrases.where(Phrase.note_id.in_(notes))
        )
        if (masked := as_in_note(text, start, end, notes[note or 0])) != text
    }
    change_phrases(session, study, changed)

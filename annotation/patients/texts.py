"""All the free text that a study holds of its patients, with the guesses that it hides."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sqlalchemy import Select, or_, select
from sqlalchemy.orm import Session

from annotation.batches import batches
from annotation.db.tables import Note, Phrase, Study
from annotation.db.turns import Turns
from annotation.privacy.guesses import Hidden
from annotation.privacy.originals import Part, originals_in, reveal

_OWN = or_(Note.text.is_(None), Phrase.start.is_(None))
_CONTEXT = 60


class Place(NamedTuple):
    before: str
    typed: str
    after: str


class Text(NamedTuple):
    part: Part
    owner: int
    """The id of its note or phrase."""
    stored: str
    guesses: list[Hidden]

    @property
    def in_view(self) -> str:
        return reveal(self.stored, self.guesses)


def sides(text: str, start: int, end: int, reach: int) -> tuple[str, str]:
    """The whole words within reach before and after a span, with "…" where the text goes on."""
    before, after = text[max(0, start - reach) : start], text[end : end + reach]
    if start > reach:
        before = "…" + re.sub(r"^\S*\s+", "", before)
    if end + reach < len(text):
        after = re.sub(r"\s+\S*\Z", "", after) + "…"
    return before, after


def around(text: str, start: int, end: int) -> Place:
    """A word with some whole words on each side, on one line."""
    before, after = sides(text, start, end, _CONTEXT)
    return Place(*(re.sub(r"\s+", " ", part) for part in (before, text[start:end], after)))


def with_own_text(study: Study) -> Select[int]:
    """The ids of the phrases that have a comment, or are no slice of a note."""
    phrases = select(Phrase.id).outerjoin(Phrase.note).where(Phrase.study_id == study.id)
    return phrases.where(or_(_OWN, Phrase.comment.is_not(None)))


def note_texts(session: Session, notes: Sequence[int]) -> Iterator[Text]:
    guesses = originals_in(session, "note", notes)
    written = select(Note.id, Note.text).where(Note.text.is_not(None)).order_by(Note.id)
    for batch in batches(notes):
        for note, text in session.execute(written.where(Note.id.in_(batch))).all():
            yield Text("note", note, text or "", guesses[note])


def phrase_texts(session: Session, phrases: Sequence[int]) -> Iterator[Text]:
    """Their comments, and their own texts."""
    in_texts = originals_in(session, "phrase", phrases)
    in_comments = originals_in(session, "comment", phrases)
    rows = select(Phrase.id, Phrase.text, Phrase.comment, _OWN).outerjoin(Phrase.note)
    for batch in batches(phrases):
        for phrase, text, comment, own in session.execute(rows.where(Phrase.id.in_(batch))).all():
            if own:
                yield Text("phrase", phrase, text, in_texts[phrase])
            if comment:
                yield Text("comment", phrase, comment, in_comments[phrase])


def texts_again(session: Session, texts: Sequence[Text]) -> list[Text]:
    """These texts as they are now, without those that have gone."""
    wanted = {(text.part, text.owner) for text in texts}
    notes = sorted(owner for part, owner in wanted if part == "note")
    phrases = sorted({owner for part, owner in wanted if part != "note"})
    found = [*note_texts(session, notes), *phrase_texts(session, phrases)]
    return [text for text in found if (text.part, text.owner) in wanted]


def all_texts(turns: Turns, study: Study, after_note: int = 0) -> Iterator[list[Text]]:
    """A few at a time, notes first and in order. No transaction is open between the lists."""
    with turns.read() as session:
        later = select(Note.id).where(Note.study_id == study.id, Note.id > after_note)
        notes = sorted(session.scalars(later))
        phrases = session.scalars(with_own_text(study)).all()
    for read, owners in ((note_texts, notes), (phrase_texts, phrases)):
        for batch in batches(owners, size=100):
            with turns.read() as session:
                texts = list(read(session, batch))
            yield texts

"""Taking a patient out of what a lead has written, before the rows that tell what is hers go."""

from sqlalchemy import or_, select
from sqlalchemy.orm import Session

from annotation.db.tables import Note, Original, Patient, Phrase, Study
from annotation.patients.redaction import find_words
from annotation.privacy.masking import Span, hide
from annotation.privacy.own_ids import OwnIds
from annotation.study.wording import all_wording, erase_in_wording, find_named

SHORTEST_QUOTATION = 4
"""In words. A shorter phrase is anyone's."""


def erase_quotations(session: Session, study: Study, patient: Patient) -> None:
    """Erase her id, what guesses hid in her text, and phrases that are hers alone."""
    written = " ".join(" ".join(all_wording(session, study)).casefold().split())
    if not written:
        return
    notes = select(Note.id).filter_by(patient_id=patient.id)
    phrases = select(Phrase.id).filter_by(patient_id=patient.id)
    hers = or_(Original.note_id.in_(notes), Original.phrase_id.in_(phrases))
    guessed = session.execute(select(Original.word, Original.kind).where(hers).distinct()).all()
    names = {word for word, kind in guessed if kind == "name"}
    quoted = [w for w, kind in guessed if kind != "name" and len(w) > 4 and w in written]
    others = select(Phrase.id).where(Phrase.study_id == study.id, Phrase.patient_id != patient.id)
    for text in set(session.scalars(select(Phrase.text).filter_by(patient_id=patient.id))):
        words = text.casefold().rstrip(".").split()
        is_quoted = len(words) >= SHORTEST_QUOTATION and " ".join(words) in written
        if is_quoted and not session.scalar(others.where(Phrase.text == text).limit(1)):
            quoted.append(text.rstrip("."))
    her_id = OwnIds([patient.key])

    def erase(text: str) -> str:
        found: list[list[Span]] = [
            *(find_words(text, words) for words in quoted),
            *([span] for span in her_id.find(text)),
            find_named(text, names, study.language),
        ]
        for spans in found:
            text = hide(text, spans)
        return text

    erase_in_wording(session, study, erase)

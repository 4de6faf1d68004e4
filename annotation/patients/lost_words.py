"""Taking out of the vocabularies what has been masked or removed in the notes."""

from sqlalchemy import select

from annotation.db.tables import Note, Phrase, Study, Topic, Word
from annotation.db.turns import Turns
from annotation.privacy.names import find_names
from annotation.study.vocabulary import holds
from learners.inflection import fold


def drop_lost_words(turns: Turns, study_id: int) -> bool:
    """A word from the notes goes once no training note has it, and any listed name goes.

    Returns whether the lead has words of her own, which a removal sets aside.
    """
    with turns.read() as session:
        study = session.get_one(Study, study_id)
        query = select(Word).join(Topic).where(Topic.study_id == study_id, Word.origin != "library")
        own = session.scalars(query).all()
        unseen = {word.text: holds(study, word.text) for word in own if word.origin != "typed"}
        notes = select(Note.text).filter_by(study_id=study_id, split="train")
        imported = select(Phrase.text).filter_by(study_id=study_id, split="train")
        for texts in (notes, imported.where(Phrase.opened_at.is_not(None))) if unseen else ():
            for some in session.scalars(texts.execution_options(yield_per=500)).partitions():
                text = fold("\n".join(filter(None, some))) if unseen else ""
                unseen = {word: finds for word, finds in unseen.items() if not finds.search(text)}
    lost = [
        word.id
        for word in own
        if (word.origin != "typed" and word.text in unseen)
        or any(find_names(word.text.title(), study.masked_names))
    ]
    turns.delete(Word, lost)
    return bool(own)

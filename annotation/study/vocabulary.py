"""A topic's vocabulary: words for the ranker and the lead, which are no part of the guideline.

Neither the audit trail nor a message names a word, since it may have come from a note.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Literal

from sqlalchemy import select
from sqlalchemy.orm import Session

from annotation.db import audit
from annotation.db.actions import Action
from annotation.db.tables import Change, Origin, Phrase, Removal, Study, Topic, Word
from annotation.privacy.doubts import Doubting
from annotation.privacy.hiding import doubting_of
from annotation.study.lead_text import HiddenParts, hidden_parts, leaving_texts
from annotation.study.library import read_library
from learners.errors import WardrankError
from learners.messages import Message, joined, verbatim
from learners.splitting.characters import MASK
from learners.text.inflection import fold, word_pattern

MOST_WORDS = 1000
MOST_CHARACTERS = 60

Choice = Literal["take", "leave", "undo"]


def ranker_words(session: Session, study: Study) -> dict[str, tuple[str, ...]]:
    """Each topic's example words and vocabulary, in the study's order.

    Any that may not leave is left out, since a model file holds those it began with. While text
    is being removed, the lead's own words are set aside, since some may go with it.
    """
    query = (
        select(Word.topic_id, Word.text, Word.origin).join(Topic).where(Topic.study_id == study.id)
    )
    removing = (
        select(Removal.id)
        .filter_by(study_id=study.id)
        .where(Removal.state != "scrubbed", Removal.kind != "review")
    )
    origins = ["library"] if session.scalar(removing.limit(1)) else ["library", "typed", "taken"]
    by_topic, doubting = defaultdict(list), doubting_of(session, study)
    for word in session.execute(query.where(Word.origin.in_(origins)).order_by(Word.id)):
        if not _doubts_in_taken(doubting, word.text, word.origin):
            by_topic[word.topic_id].append(word.text)
    words = {t.key: dict.fromkeys(t.examples + by_topic[t.id]) for t in study.topics}
    return {
        key: tuple(word for word in leaving_texts(session, study, listed) if MASK not in word)
        for key, listed in words.items()
    }


def words_left_out(session: Session, study: Study, topic: Topic) -> HiddenParts:
    """Tell a lead which parts of a topic's vocabulary keep their words from the ranker."""
    parts, doubting = (
        hidden_parts(session, study, vocabulary_of(topic)),
        doubting_of(session, study),
    )
    taken = [part for w in topic.words for part in _doubts_in_taken(doubting, w.text, w.origin)]
    return parts._replace(doubtful=[*parts.doubtful, *taken])


def _doubts_in_taken(doubting: Doubting, word: str, origin: Origin) -> list[str]:
    """An offer from the notes has lost any capital that it had there."""
    found = doubting.find(word.title()) if origin == "taken" else []
    return [word[doubt.start : doubt.end] for doubt in found]


def vocabulary_of(topic: Topic) -> list[str]:
    return [word.text for word in topic.words if word.origin != "left"]


def unready_topics(session: Session, study: Study) -> dict[Topic, tuple[bool, bool]]:
    """Those that lack a description or words, each with whether it lacks the one and the other."""
    kept = select(Word.topic_id).join(Topic).where(Topic.study_id == study.id)
    worded = set(session.scalars(kept.where(Word.origin != "left").distinct()))
    lacks = {t: (not t.description, not (t.examples or t.id in worded)) for t in study.topics}
    return {topic: lacking for topic, lacking in lacks.items() if any(lacking)}


def split_words(typed: str) -> list[str]:
    """They are parted by commas or line breaks."""
    parts = re.split(r"[,;\n]", unicodedata.normalize("NFC", typed))
    return [" ".join(part.split()) for part in parts if any(map(str.isalnum, part))]


def edit_words(
    session: Session,
    study: Study,
    topic: Topic,
    shown: Collection[str],
    wanted: Sequence[str],
    actor: str,
) -> Message:
    """Make the changes that lead from the words that she was `shown` to those `wanted`.

    So an old page undoes nobody's work, and brings back no word that has been masked since.
    """
    before = vocabulary_of(topic)
    dropped = set(shown).difference(wanted)
    topic.words = [word for word in topic.words if word.text not in dropped]
    _add(session, topic, [word for word in wanted if word not in shown], "typed")
    return _changed(session, study, topic, before, actor)


def library_words_lacking(study: Study, topic: Topic, key: str) -> list[str]:
    known = read_library(study.language).topics.get(key)
    has = {fold(word) for word in vocabulary_of(topic)}
    return [word for word in known.vocabulary if fold(word) not in has] if known else []


def take_library_words(
    session: Session, study: Study, topic: Topic, key: str, actor: str
) -> Message:
    """Add those of the library's topic `key`. Her own stay."""
    if key not in read_library(study.language).topics:
        raise WardrankError("words.not_in_library", "The library has no such topic.")
    before = vocabulary_of(topic)
    _add(session, topic, library_words_lacking(study, topic, key), "library")
    return _changed(session, study, topic, before, actor)


def decide_offer(
    session: Session,
    study: Study,
    topic: Topic,
    word: str,
    phrase_id: int,
    choice: Choice,
    actor: str,
) -> None:
    """Take or leave a word that was offered with that phrase, or undo either."""
    before, earlier = vocabulary_of(topic), list(topic.words)
    topic.words = [w for w in earlier if w.text != word or w.origin not in ("taken", "left")]
    if choice != "undo":
        phrase = session.get(Phrase, phrase_id) if 0 < phrase_id < 2**31 else None
        trains = phrase and phrase.study_id == study.id and phrase.split == "train"
        if not (phrase and trains and holds(study, word).search(fold(phrase.text))):
            raise WardrankError(
                "words.offer_gone", "That offer's phrase has changed or gone. Reload the page."
            )
        _add(session, topic, [word], "taken" if choice == "take" else "left")
    if vocabulary_of(topic) != before:
        _changed(session, study, topic, before, actor)
    elif topic.words != earlier:
        action = Action.LEFT_AN_OFFERED_WORD if choice == "leave" else Action.UNDID_LEAVING_A_WORD
        audit.record(session, study.id, actor, action, verbatim(topic.label))


def holds(study: Study, word: str) -> re.Pattern[str]:
    """Finds the word as it is, in folded text."""
    return word_pattern([word], study.language, "exact")


def _add(session: Session, topic: Topic, words: Sequence[str], origin: Origin) -> None:
    if any(len(word) > MOST_CHARACTERS for word in words):
        raise WardrankError(
            "words.too_long",
            "A word has at most {most} characters. Put commas between the words.",
            most=MOST_CHARACTERS,
        )
    known = {fold(word.text): word for word in topic.words}
    for text in words:
        if (word := known.get(fold(text))) is None:
            known[fold(text)] = Word(text=text, origin=origin)
        elif word.origin == "left":
            word.origin = "taken" if origin == "typed" else origin
    if sum(word.origin != "left" for word in known.values()) > MOST_WORDS:
        raise WardrankError(
            "words.too_many", "A topic has at most {most:,} words.", most=MOST_WORDS
        )
    topic.words = list(known.values())
    session.flush()


def _changed(
    session: Session, study: Study, topic: Topic, before: list[str], actor: str
) -> Message:
    old, new = set(before), set(vocabulary_of(topic))
    if old == new:
        return Message("words.unchanged", "Nothing was changed.")
    study.changed(Change.ANSWERS)
    said = Message(
        "words.changed",
        "Words added: {added:,}, removed: {removed:,}.",
        added=len(new - old),
        removed=len(old - new),
    )
    audit.record(
        session, study.id, actor, Action.CHANGED_A_VOCABULARY, joined([topic.label, said], ". ")
    )
    return said

"""Creating and finding studies, and their settings."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, Literal

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from annotation.db import audit
from annotation.db.tables import Answer, Member, Offer, Study, Topic
from annotation.files.labels import RESERVED_COLUMNS
from annotation.labelling.studio.retire import retire_seats
from annotation.study.guidelines import plain_text, publish
from annotation.study.library import DEFAULT_TOPICS, read_library
from learners.errors import WardrankError
from learners.languages import Language

MOST_TOPICS = 9
"""Each topic has one of the keys 1 to 9."""
MOST_TEST_PHRASES = 1_000_000
MOST_PRACTICE_PHRASES = 100


def create_study(
    session: Session,
    name: str,
    language: Language,
    topics: Sequence[str] = (),
    guideline: str = "",
    *,
    practice: int = 0,
    actor: str = audit.COMMAND_LINE,
) -> Study:
    """Create a study. Each topic is `KEY` or `KEY=Label`; none means the default three."""
    name = checked_name(name, "study")
    if session.scalar(select(Study).filter_by(name=name)):
        raise WardrankError(f"There is a study called '{name}' already.")
    study = Study(
        name=name,
        language=language,
        practice_size=_checked_practice(practice),
        guideline=plain_text(guideline) or read_library(language).guideline,
        topics=_topics(topics or DEFAULT_TOPICS, _library_topics(language)),
    )
    session.add(study)
    session.flush()
    publish(session, study)
    audit.record(session, study.id, actor, "Created the study", ", ".join(study.topic_keys))
    return study


def checked_name(name: str, kind: str) -> str:
    """A name that can stand in an address and in a file's name."""
    name = unicodedata.normalize("NFC", name).strip()
    if not re.fullmatch(r"\w[\w.-]{0,63}", name):
        raise WardrankError(
            f"'{name}' cannot name a {kind}. Use up to 64 letters, digits, '.', '-' and '_', "
            "with no spaces."
        )
    return name


def find_study(session: Session, name: str) -> Study:
    study = session.scalar(select(Study).filter_by(name=unicodedata.normalize("NFC", name)))
    if study is None:
        raise WardrankError(f"There is no study called '{name}'. Create it with `study create`.")
    return study


def topics_from_names(language: Language, typed: str) -> list[str]:
    """`KEY=Label` for each line that a lead has typed. A default topic's name brings its key."""
    known = {t["label"].lower(): key for key, t in _library_topics(language).items()}
    names = filter(None, map(str.strip, plain_text(typed).splitlines()))
    keys = {name: known.get(name.lower()) or re.sub(r"\W+", "_", name).strip("_") for name in names}
    return [key if key in known.values() else f"{key[:40]}={name}" for name, key in keys.items()]


def has_answers(session: Session, study: Study) -> bool:
    any_answer = select(Answer.id).join(Answer.member).where(Member.study_id == study.id)
    return session.scalar(any_answer.limit(1)) is not None


def set_topics(session: Session, study: Study, topics: Sequence[str]) -> None:
    if has_answers(session, study):
        raise WardrankError(
            "Topics cannot be added or removed once there are answers, which would then count as "
            "a no to a question that nobody was asked."
        )
    if not topics:
        raise WardrankError("A study needs at least one topic.")
    written = {t.key: {"description": t.description, "examples": t.examples} for t in study.topics}
    known = _library_topics(study.language)
    fresh = _topics(
        topics, {key: known.get(key, {}) | written.get(key, {}) for key in known | written}
    )
    session.execute(delete(Topic).filter_by(study_id=study.id))
    session.expire(study, ["topics"])
    study.topics.extend(fresh)
    # Open screens still ask the old question.
    members = select(Member.id).filter_by(study_id=study.id)
    session.execute(delete(Offer).where(Offer.member_id.in_(members)))
    retire_seats(session, study, "gone")
    study.changed(phrases=True)
    session.flush()
    publish(session, study)


def set_state(
    session: Session, study: Study, state: Literal["open", "paused", "closed"], actor: str
) -> None:
    study.state = state
    audit.record(session, study.id, actor, "Changed the study's state", state)


def set_sizes(session: Session, study: Study, test: int, practice: int, actor: str) -> str:
    """Returns a sentence that says what they now are."""
    # Lowering it once phrases are handed out would let a lead stop at a figure that she likes.
    least = study.test_size if study.drawn else 1
    if not least <= test <= MOST_TEST_PHRASES:
        raise WardrankError(
            f"The test size {'can only be raised' if study.drawn else 'is out of range'}: "
            f"give a number from {least:,} to {MOST_TEST_PHRASES:,}."
        )
    study.test_size, study.practice_size = test, _checked_practice(practice)
    said = f"The test size is {test:,}, and the practice size {practice}."
    audit.record(session, study.id, actor, "Changed the sizes", said)
    return said


def set_recipe(
    session: Session, study: Study, recipe: str, encoder: str | None, actor: str
) -> None:
    study.recipe, study.encoder = recipe, encoder
    study.changed(phrases=True)
    audit.record(session, study.id, actor, "Changed the ranker's recipe", recipe)


def _checked_practice(size: int) -> int:
    if not 0 <= size <= MOST_PRACTICE_PHRASES:
        raise WardrankError(f"A practice round has 0 to {MOST_PRACTICE_PHRASES} phrases.")
    return size


def _library_topics(language: Language) -> dict[str, dict[str, Any]]:
    return {key: asdict(topic) for key, topic in read_library(language).topics.items()}


def _topics(given: Sequence[str], known: dict[str, dict[str, Any]]) -> list[Topic]:
    if len(given) > MOST_TOPICS:
        raise WardrankError(f"A study has at most {MOST_TOPICS} topics, one for each number key.")
    topics: list[Topic] = []
    for position, entry in enumerate(given):
        typed, _, label = map(str.strip, unicodedata.normalize("NFC", entry).partition("="))
        key = typed.lower()
        if not re.fullmatch(r"[^\W\d_]\w{0,39}", key):
            raise WardrankError(
                f"'{typed}' cannot be a topic's key, which names a column in files. Start with a "
                "letter, and use letters, digits and '_'."
            )
        if key in RESERVED_COLUMNS:
            raise WardrankError(f"'{key}' cannot be a topic's key: label files have that column.")
        default = known.get(key, {})
        label = label or default.get("label") or key.replace("_", " ").capitalize()
        if any(key == topic.key or label == topic.label for topic in topics):
            raise WardrankError(f"The topic '{label}' is given twice.")
        topics.append(
            Topic(
                position=position,
                key=key,
                label=label,
                description=default.get("description", ""),
                examples=list(default.get("examples", [])),
            )
        )
    return topics

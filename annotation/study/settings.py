"""Creating and finding studies, and their settings."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Literal

from sqlalchemy import select
from sqlalchemy.orm import Session

from annotation.db import audit
from annotation.db.tables import Study
from annotation.study.guidelines import plain_text, publish
from annotation.study.library import read_library
from annotation.study.topics import Row, first_topics
from learners.errors import WardrankError
from learners.languages import Language

MOST_TEST_PHRASES = 1_000_000
MOST_PRACTICE_PHRASES = 100


def create_study(
    session: Session,
    name: str,
    language: Language,
    topics: Sequence[str | Row] = (),
    guideline: str = "",
    *,
    practice: int = 0,
    actor: str = audit.COMMAND_LINE,
) -> Study:
    """Create a study. Each topic is `KEY`, `KEY=Label` or a row; none means the default three."""
    name = checked_name(name, "study")
    if session.scalar(select(Study).filter_by(name=name)):
        raise WardrankError(f"There is a study called '{name}' already.")
    study = Study(
        name=name,
        language=language,
        practice_size=_checked_practice(practice),
        guideline=plain_text(guideline) or read_library(language).guideline,
        topics=first_topics(language, topics),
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


def set_state(
    session: Session, study: Study, state: Literal["open", "paused", "closed"], actor: str
) -> None:
    if study.state == state:
        return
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
    said = f"The test size is {test:,}, and the practice size {practice}."
    if (test, practice) != (study.test_size, study.practice_size):
        study.test_size, study.practice_size = test, _checked_practice(practice)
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

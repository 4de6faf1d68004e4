"""Creating and finding studies."""

import re
import tomllib
import unicodedata
from collections.abc import Sequence
from importlib import resources

from sqlalchemy import select
from sqlalchemy.orm import Session

from annotation.files.labels import RESERVED_COLUMNS
from annotation.tables import Study, Topic
from learners.errors import WardrankError
from learners.languages import Language

MOST_TOPICS = 9
"""Each topic has one of the keys 1 to 9."""
MOST_TEST_PHRASES = 1_000_000


def create_study(
    session: Session,
    name: str,
    language: Language,
    topics: Sequence[str] = (),
    guideline: str = "",
) -> Study:
    """Create a study. Each topic is `KEY` or `KEY=Label`; none means the default three."""
    name = unicodedata.normalize("NFC", name)
    if not re.fullmatch(r"\w[\w.-]{0,63}", name):
        raise WardrankError(
            f"'{name}' cannot name a study. Use up to 64 letters, digits, '.', '-' and '_'."
        )
    if session.scalar(select(Study).filter_by(name=name)):
        raise WardrankError(f"There is a study called '{name}' already.")
    defaults = tomllib.loads(
        resources.files("annotation").joinpath(f"defaults/{language}.toml").read_text("utf-8")
    )
    study = Study(
        name=name,
        language=language,
        guideline="\n".join(guideline.strip().splitlines()) or defaults["guideline"],
        topics=_topics(topics or list(defaults["topics"]), defaults["topics"]),
    )
    session.add(study)
    session.flush()
    return study


def find_study(session: Session, name: str) -> Study:
    study = session.scalar(select(Study).filter_by(name=unicodedata.normalize("NFC", name)))
    if study is None:
        raise WardrankError(f"There is no study called '{name}'. Create it with `study create`.")
    return study


def raise_test_size(study: Study, size: int) -> None:
    # Lowering it would let a lead stop the test at a figure that she likes.
    if not study.test_size <= size <= MOST_TEST_PHRASES:
        raise WardrankError(
            f"The test size can only be raised: give a number from {study.test_size:,} "
            f"to {MOST_TEST_PHRASES:,}."
        )
    study.test_size = size


def _topics(given: Sequence[str], known: dict[str, dict[str, str]]) -> list[Topic]:
    if len(given) > MOST_TOPICS:
        raise WardrankError(f"A study has at most {MOST_TOPICS} topics, one for each number key.")
    topics: list[Topic] = []
    for position, entry in enumerate(given):
        typed, _, label = map(str.strip, unicodedata.normalize("NFC", entry).partition("="))
        key = typed.lower()
        if not re.fullmatch(r"[^\W\d_]\w{0,39}", key):
            raise WardrankError(
                f"'{typed}' cannot be a topic's key, which names a column in files. Start with a "
                "letter, and use letters, digits and '_'. Give a longer name as KEY=Name."
            )
        if key in RESERVED_COLUMNS:
            raise WardrankError(f"'{key}' cannot be a topic's key: label files have that column.")
        default = known.get(key, {})
        label = label or default.get("label") or key.replace("_", " ").capitalize()
        if any(key == topic.key or label == topic.label for topic in topics):
            raise WardrankError(f"The topic '{entry}' is given twice.")
        description = default.get("description", "")
        topics.append(Topic(position=position, key=key, label=label, description=description))
    return topics

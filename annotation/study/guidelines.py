"""The guideline's versions."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from annotation.db import audit
from annotation.db.actions import Action
from annotation.db.tables import Change, Guideline, Member, Study
from annotation.people.accounts import plain_name
from annotation.study.counting import set_present
from learners.errors import WardrankError
from learners.messages import Message


@dataclass(frozen=True)
class TopicText:
    label: str
    description: str
    examples: str
    """Separated by commas or line breaks."""
    present: bool = False


def plain_text(typed: str) -> str:
    return "\n".join(unicodedata.normalize("NFC", typed).strip().splitlines())


def check_labels(labels: list[str]) -> None:
    if not all(labels):
        raise WardrankError("topic.unnamed", "Each topic needs a name.")
    plain = [plain_name(label) for label in labels]
    if twice := [label for label in labels if plain.count(plain_name(label)) > 1]:
        raise WardrankError("topic.twice", "The topic '{name}' is given twice.", name=twice[0])


def revise(
    session: Session, study: Study, text: str, topics: Mapping[str, TopicText], actor: str
) -> bool:
    """Publish a new version, unless nothing differs. Returns whether it did."""
    before = _current(study)
    study.guideline = plain_text(text)
    for topic in study.topics:
        typed = topics[topic.key]
        topic.label, topic.description = plain_text(typed.label), plain_text(typed.description)
        words = map(str.strip, re.split(r"[,;\n]", plain_text(typed.examples)))
        topic.examples = list(dict.fromkeys(filter(None, words)))
    check_labels([topic.label for topic in study.topics])
    set_present(session, study, [key for key in study.topic_keys if topics[key].present])
    after = _current(study)
    if (after.text, after.topics) == (before.text, before.topics):
        return False
    publish(session, study)
    version = Message("guideline.version", "Version {version}", version=study.guideline_version)
    audit.record(session, study.id, actor, Action.CHANGED_THE_GUIDELINE, version)
    return True


def publish(session: Session, study: Study) -> None:
    """Store what the study now says as the next version."""
    if versions(session, study):
        study.guideline_version += 1
        study.changed(Change.ANSWERS)
    session.add(_current(study))


def versions(session: Session, study: Study) -> list[Guideline]:
    query = select(Guideline).filter_by(study_id=study.id).order_by(Guideline.version)
    return list(session.scalars(query))


def note_as_seen(session: Session, member_id: int, version: int) -> None:
    session.execute(update(Member).filter_by(id=member_id).values(guideline_seen=version))


def _current(study: Study) -> Guideline:
    fields = ("key", "label", "description", "examples", "present")
    return Guideline(
        study_id=study.id,
        version=study.guideline_version,
        text=study.guideline,
        topics=[{field: getattr(topic, field) for field in fields} for topic in study.topics],
    )

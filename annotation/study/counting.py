"""What a topic counts: every mention, or only what is present."""

import json
from collections.abc import Collection

from sqlalchemy import Text, cast, select, union
from sqlalchemy.orm import Session

from annotation.db.tables import Answer, Check, Member, Study
from annotation.labelling.studio.seats import retire_seats
from annotation.study.derived import discard_ranker
from annotation.study.library import read_library
from learners.errors import WardrankError


def answered_topics(session: Session, study: Study) -> set[str]:
    """Give the topics that some answer or check was asked about. What they count is settled."""
    members = select(Member.id).filter_by(study_id=study.id)
    asked = union(
        *(select(cast(t.asked, Text)).where(t.member_id.in_(members)) for t in (Answer, Check))
    )
    return {key for keys in session.scalars(asked) for key in json.loads(keys)}


def set_present(session: Session, study: Study, keys: Collection[str]) -> None:
    """Let these topics count only what is present, and the others every mention."""
    changing = [topic for topic in study.topics if topic.present != (topic.key in keys)]
    if not changing:
        return
    answered = answered_topics(session, study)
    for topic in changing:
        if topic.key in answered:
            raise WardrankError(
                "topic.counting_locked",
                "What {topic} counts cannot be changed, since nurses have answered about it. "
                "Add a new topic under List of topics instead.",
                topic=topic.label,
            )
        topic.present = topic.key in keys
    fit_wording(study)
    discard_ranker(session, study)
    retire_seats(session, study)


def fit_wording(study: Study) -> None:
    """Make the library's wording agree with what the topics count. A lead's own is left alone."""
    library = read_library(study.language)
    guidelines = library.guideline, library.present_guideline
    if study.guideline in guidelines:
        study.guideline = guidelines[bool(study.present_keys)]
    for topic in study.topics:
        if known := library.topics.get(topic.key):
            descriptions = known.description, known.present_description
            examples = list(known.examples), list(known.present_examples)
            if topic.description in descriptions:
                topic.description = descriptions[topic.present]
            if topic.examples in examples:
                topic.examples = examples[topic.present]

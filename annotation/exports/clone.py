"""Starting a study from another's topics and guideline."""

from sqlalchemy import delete, insert, literal, select
from sqlalchemy.orm import Session

from annotation.db import audit
from annotation.db.actions import Action
from annotation.db.tables import Forgotten, Guideline, Study, Word
from annotation.exports.outgoing import Outgoing
from annotation.study.guidelines import publish
from annotation.study.settings import create_study
from annotation.study.topics import Row
from learners.messages import Message
from learners.splitting.characters import MASK


def create_like(
    session: Session,
    source: Study,
    name: str,
    *,
    practice: int | None = None,
    panel: int | None = None,
    plan: str | None = None,
    actor: str = audit.COMMAND_LINE,
) -> Study:
    """Create a study with the source's language, topics, guideline, and by default its plan.

    It masks the same listed names, and keeps the same forgotten patients out. Nothing of the
    source's notes comes along, since forgetting a patient there would not reach it. Nor does what
    its nurses cannot see.
    """
    out = Outgoing(session, source.id, actor)
    study = create_study(
        session,
        name,
        source.language,
        [Row(topic.label, topic.key, topic.present) for topic in out.study.topics],
        practice=source.practice_size if practice is None else practice,
        panel=source.panel if panel is None else panel,
        plan=plan or source.plan,
        actor=actor,
    )
    study.guideline, study.masked_names = out.study.guideline, list(source.masked_names)
    for topic, model, public in zip(study.topics, source.topics, out.study.topics, strict=True):
        topic.description = public.description
        topic.examples = [word for word in public.examples if MASK not in word]
        topic.words = [
            Word(text=word.text, origin=word.origin)
            for word in model.words
            if word.origin in ("library", "typed") and MASK not in out.writing(word.text)
        ]
    # They keep their own secret. The new study's pseudonyms are made with another.
    columns = [c for c in Forgotten.__table__.columns if c.name not in ("id", "study_id")]
    forgotten = select(literal(study.id), *columns).where(Forgotten.study_id == source.id)
    session.execute(
        insert(Forgotten).from_select(["study_id", *(c.name for c in columns)], forgotten)
    )
    session.execute(delete(Guideline).filter_by(study_id=study.id))
    publish(session, study)
    detail = Message("study.copied_to", "To {name}", name=study.name)
    out.record(Action.COPIED_THE_TOPICS_AND_GUIDELINE, detail)
    return study

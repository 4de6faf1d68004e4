"""A study's topics. A topic's key names its column in files and models, and outlasts renaming."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import chain, count

from sqlalchemy import delete, or_, select
from sqlalchemy.orm import Session

from annotation.db import audit
from annotation.db.actions import Action
from annotation.db.tables import Answer, Change, Check, Member, Offer, Phrase, Study, Topic, Word
from annotation.files.label_columns import RESERVED_COLUMNS
from annotation.labelling.checks.serving import ask_again
from annotation.labelling.studio.seats import retire_seats
from annotation.people.accounts import plain_name
from annotation.privacy.hiding import Hiding
from annotation.study.counting import fit_wording
from annotation.study.guidelines import check_labels, plain_text, publish
from annotation.study.library import DEFAULT_TOPICS, read_library
from learners.errors import CommandError, WardrankError
from learners.languages import Language
from learners.messages import Message, joined

MOST_TOPICS = 9
"""Each topic has one of the keys 1 to 9."""

_KEY = re.compile(r"[^\W\d_]\w{0,39}")


@dataclass(frozen=True)
class Row:
    """A topic as a lead wants it. A new one has no key yet."""

    label: str
    key: str | None = None
    present: bool = False
    """Whether a new one counts only what is present. An old one's is changed in the guideline."""


def first_topics(
    language: Language, given: Sequence[str | Row], present: Collection[str] = ()
) -> list[Topic]:
    """Make a new study's topics. A string is `KEY` or `KEY=Label`, and `present` has keys."""
    rows = [_parse(language, g) if isinstance(g, str) else g for g in given or DEFAULT_TOPICS]
    keyed = _keyed(Hiding(language), rows)
    present = [unicodedata.normalize("NFC", key).strip().lower() for key in present]
    if unknown := [key for key in present if key not in keyed]:
        raise CommandError(
            f"There is no topic '{unknown[0]}' to count only where it is present. "
            f"The topics are: {', '.join(keyed)}."
        )
    return [
        _new_topic(language, key, label, place, present=row.present or key in present)
        for place, (row, (key, label)) in enumerate(zip(rows, keyed.items(), strict=True))
    ]


def library_rows(language: Language, keys: Collection[str]) -> list[Row]:
    """Those of the library's topics, in its order, and named in the study's language."""
    return [Row(t.label, key) for key, t in read_library(language).topics.items() if key in keys]


def has_answers(session: Session, study: Study) -> bool:
    """Tell whether any phrase has been answered, or any note checked."""
    given = (select(table.id).join(Member) for table in (Answer, Check))
    return any(session.scalar(rows.where(Member.study_id == study.id).limit(1)) for rows in given)


def practice_loss(session: Session, study: Study, rows: Sequence[Row]) -> Message | None:
    """What these topics would cost of the practice answers, in a sentence."""
    keys = _wanted(session, study, rows)
    ticks = [offer.practice_ticks or [] for offer in _practised(session, study)]
    if _restarts_practice(session, study, keys):
        return Message(
            "topic.practice_restarts",
            "Nobody was asked about a new topic, so the practice round starts again. Practice"
            " answers that are deleted: {answers:,}.",
            answers=len(ticks),
        )
    if lost := sum(not set(ticked).issubset(keys) for ticked in ticks):
        return Message(
            "topic.practice_ticks_lost",
            "Practice answers that lose their tick for a removed topic: {lost:,}.",
            lost=lost,
        )
    return None


def set_topics(session: Session, study: Study, rows: Sequence[Row], actor: str) -> bool:
    """Rename, add, remove and order topics. Returns whether anything differed.

    It does not ask about the `practice_loss`. Models fit only while `topic_keys` stays the same.
    """
    wanted = _wanted(session, study, rows)
    old = {topic.key: topic for topic in study.topics}
    if list(wanted.items()) == [(key, topic.label) for key, topic in old.items()]:
        return False
    if tuple(wanted) != study.topic_keys:
        _change_the_question(session, study, list(wanted))
    for place, (row, (key, label)) in enumerate(zip(rows, wanted.items(), strict=True)):
        topic = old.pop(key, None) or _new_topic(
            study.language, key, label, place, present=row.present
        )
        topic.study_id, topic.label, topic.position = study.id, label, place
        session.add(topic)
    for topic in old.values():
        session.delete(topic)
    session.flush()
    session.expire(study, ["topics"])
    ask_again(session, study)
    fit_wording(study)
    publish(session, study)
    detail = joined(wanted.values(), ", ")
    audit.record(session, study.id, actor, Action.CHANGED_THE_TOPICS, detail)
    return True


def _wanted(session: Session, study: Study, rows: Sequence[Row]) -> dict[str, str]:
    # One that is removed, and added again under its name, stays.
    kept = {row.key for row in rows}
    removed = {plain_name(t.label): t.key for t in study.topics if t.key not in kept}
    rows = [Row(row.label, row.key or removed.get(plain_name(row.label))) for row in rows]
    wanted = _keyed(Hiding.of(session, study, in_writing=True), rows, taken=study.topic_keys)
    if tuple(wanted)[: len(study.topics)] != study.topic_keys and has_answers(session, study):
        raise WardrankError(
            "topic.order_locked",
            "Topics cannot be removed or moved once there are answers: the nurses know them "
            "by their number keys. A new one goes last.",
        )
    return wanted


def _change_the_question(session: Session, study: Study, keys: list[str]) -> None:
    if _restarts_practice(session, study, keys):
        # What was not asked is not a no. Her open offers would come before the new round.
        members = select(Member.id).filter_by(study_id=study.id)
        practice = select(Phrase.id).filter_by(study_id=study.id, use="practice")
        outdated = or_(Offer.state == "open", Offer.phrase_id.in_(practice))
        session.execute(delete(Offer).where(Offer.member_id.in_(members), outdated))
    for offer in _practised(session, study):
        offer.practice_ticks = [key for key in keys if key in (offer.practice_ticks or [])]
    # Open screens still ask the old question. Their answers are kept, as not asked the new one.
    retire_seats(session, study)
    study.changed(Change.PHRASES_REWORKED)


def _restarts_practice(session: Session, study: Study, keys: Collection[str]) -> bool:
    """A new topic does, until the real work has begun."""
    adds = not set(keys).issubset(study.topic_keys)
    return adds and bool(_practised(session, study)) and not has_answers(session, study)


def _practised(session: Session, study: Study) -> Sequence[Offer]:
    theirs = select(Offer).join(Offer.member).where(Member.study_id == study.id)
    return session.scalars(theirs.where(Offer.practice_ticks.is_not(None))).all()


def _keyed(hiding: Hiding, rows: Sequence[Row], taken: Collection[str] = ()) -> dict[str, str]:
    """Each label by its key. A library topic's name brings its key, and others are made up."""
    if not 0 < len(rows) <= MOST_TOPICS:
        raise WardrankError(
            "topic.range",
            "A study has at least one topic and at most {most}, one for each number key.",
            most=MOST_TOPICS,
        )
    labels = [plain_text(row.label) for row in rows]
    check_labels(labels)
    known = {t.label.lower(): key for key, t in read_library(hiding.language).topics.items()}
    used = {*taken, *(row.key for row in rows if row.key)}
    keyed: dict[str, str] = {}
    for row, label in zip(rows, labels, strict=True):
        # A key heads columns, and is not hidden on its way out.
        key = row.key or free_key(known.get(label.lower()) or hiding.hide(label), {*used, *keyed})
        if key in keyed:
            raise WardrankError("topic.twice", "The topic '{name}' is given twice.", name=key)
        keyed[key] = label
    return keyed


def free_key(name: str, taken: Collection[str]) -> str:
    stem = "_".join(re.findall(r"[^\W_]+", name.lower()))[:40]
    if not _KEY.fullmatch(stem) or stem in RESERVED_COLUMNS:
        stem = f"topic_{stem}"[:40]
    numbered = (f"{stem[:37]}_{number}" for number in count(2))
    return next(key for key in chain([stem.rstrip("_")], numbered) if key not in taken)


def _parse(language: Language, entry: str) -> Row:
    typed, _, label = map(str.strip, unicodedata.normalize("NFC", entry).partition("="))
    key = typed.lower()
    if not _KEY.fullmatch(key):
        raise CommandError(
            f"'{typed}' cannot be a topic's key, which names a column in files. Start with a "
            "letter, and use letters, digits and '_'."
        )
    if key in RESERVED_COLUMNS:
        raise CommandError(f"'{key}' cannot be a topic's key: label files have that column.")
    known = read_library(language).topics.get(key)
    return Row(label or (known.label if known else key.replace("_", " ").capitalize()), key)


def _new_topic(language: Language, key: str, label: str, position: int, *, present: bool) -> Topic:
    known = read_library(language).topics.get(key)
    return Topic(
        position=position,
        key=key,
        label=label,
        present=present,
        description=known.description if known else "",
        examples=list(known.examples) if known else [],
        words=[Word(text=text, origin="library") for text in known.vocabulary] if known else [],
    )

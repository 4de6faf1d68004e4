"""What a lead has written, as others get it: the guideline, topics, vocabularies and the like.

It is stored as she typed it, and hidden on its way out, so a name that is found later goes too.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import FrozenInstanceError, dataclass, field
from types import SimpleNamespace
from typing import Any, NamedTuple, TypeVar, cast

from sqlalchemy import select
from sqlalchemy.orm import Session

from annotation.batches import batches
from annotation.db.cache import StudyCache
from annotation.db.tables import Guideline, Original, Study, Topic
from annotation.privacy.guesses import hide_guesses, word_key
from annotation.privacy.hiding import Hiding, doubting_of
from annotation.privacy.lexicon import look_up
from annotation.privacy.masking import Span, hide
from annotation.study.guidelines import versions
from annotation.study.library import library_texts
from annotation.study.writing import strings_in
from learners.languages import Language
from learners.splitting.characters import MASK

_WORD = re.compile(r"(?:\b[ODLodl]['’])?[^\W\d_]{2,}")
_TOPIC_TEXTS = ("label", "description", "examples")
_MOST_REMEMBERED = 50_000
_Row = TypeVar("_Row", Study, Topic, Guideline)


@dataclass(repr=False)
class _Known:
    hiding: Hiding
    hidden: dict[str, str] = field(default_factory=dict)


class HiddenParts(NamedTuple):
    certain: list[str]
    guessed: list[str]
    """These can be restored."""
    doubtful: list[str]
    """Nurses see these, and they leave once they are let go."""


_kept = StudyCache[_Known]()


def hide_texts(session: Session, study: Study, texts: Iterable[str]) -> list[str]:
    """Give the texts without what a note would lose, and the names that the notes hide."""
    texts, public = list(texts), library_texts(study.language)
    if public.issuperset(texts):
        return texts
    known = _known(session, study)
    new = {t: known.hiding.hide(t) for t in texts if t not in public and t not in known.hidden}
    names = _hidden_in_notes(session, study, new.values())
    known.hidden.update(
        {t: hide(rest, find_named(rest, names, study.language)) for t, rest in new.items()}
    )
    return [text if text in public else known.hidden[text] for text in texts]


def leaving_texts(session: Session, study: Study, texts: Iterable[str]) -> list[str]:
    """Give the texts as they leave the study: also without their doubtful words."""
    public, doubting = library_texts(study.language), doubting_of(session, study)
    return [t if t in public else doubting.hide(t) for t in hide_texts(session, study, texts)]


def public_study(
    session: Session, study: Study, shown: Callable[[str], str] | None = None
) -> Study:
    """Give a frozen copy of a study and its topics, as all but its leads see them."""
    shown = shown or (lambda text: hide_texts(session, study, [text])[0])
    topics = [_frozen(topic, shown, *_TOPIC_TEXTS) for topic in study.topics]
    labels = {topic.key: topic.label for topic in topics}
    keys = {"topic_keys": study.topic_keys, "present_keys": study.present_keys}
    return _frozen(study, shown, "guideline", topics=topics, topic_labels=labels, **keys)


def public_versions(session: Session, study: Study, shown: Callable[[str], str]) -> list[Guideline]:
    """Give frozen copies of the guideline's versions, with each text as `shown` gives it."""
    return [_frozen(version, shown, "text", "topics") for version in versions(session, study)]


class _Frozen(SimpleNamespace):
    def __setattr__(self, name: str, value: object) -> None:
        raise FrozenInstanceError(name)


def _frozen(row: _Row, shown: Callable[[str], str], *written: str, **more: object) -> _Row:
    """It reads as the row does, but belongs to no session, so hidden text cannot be stored."""
    values = {name: getattr(row, name) for name in row.__table__.columns.keys()}  # noqa: SIM118
    hidden = {name: _shown(values[name], shown) for name in written}
    return cast(_Row, _Frozen(**values | hidden | more))


def _shown(value: Any, shown: Callable[[str], object]) -> Any:
    """Pass each free text of a string, a list or a version's topic through `shown`."""
    if isinstance(value, dict):
        return value | {name: _shown(value[name], shown) for name in _TOPIC_TEXTS}
    return shown(value) if isinstance(value, str) else [_shown(part, shown) for part in value]


def hidden_parts(session: Session, study: Study, texts: Sequence[str] | None = None) -> HiddenParts:
    """Tell a lead what others do not see of the texts, or else of the present guideline."""
    texts = _current(study) if texts is None else texts
    inside = hide_texts(session, study, texts)
    doubting, public = doubting_of(session, study), library_texts(study.language)
    doubtful = [t[d.start : d.end] for t in inside if t not in public for d in doubting.find(t)]
    pairs = zip(texts, inside, strict=True)
    changed = [(text, shown) for text, shown in pairs if text != shown]
    certain: list[str] = []
    guessed: list[str] = []
    for text, shown in changed:
        hiding = _known(session, study).hiding
        guesses = hiding.guess(masked := hiding.mask(text))
        certain += _lost(text, masked, f"{MASK}+(?: {MASK}+)*")
        guessed += [place.typed for place in guesses]
        guessed += _lost(hide_guesses(masked, guesses), shown, f"{MASK}+")
    listed = ({word_key(word): word for word in words} for words in (certain, guessed, doubtful))
    return HiddenParts(*(list(words.values()) for words in listed))


def _lost(text: str, shown: str, run: str) -> list[str]:
    parts = (text[slice(*found.span())].strip(f"{MASK} ") for found in re.finditer(run, shown))
    return list(filter(None, parts))


def find_named(text: str, names: set[str], language: Language) -> list[Span]:
    """Find the words that are names elsewhere. "Mr Brown" there leaves "brown" here."""
    return [
        word.span()
        for word in _WORD.finditer(text)
        if word_key(word[0]) in names
        and not (word[0].islower() and look_up(word[0], language).ordinary)
    ]


def _known(session: Session, study: Study) -> _Known:
    basis = study.phrases_revision, study.patients_revision, study.masked_names
    known = _kept.get(study, basis)
    if known is None or len(known.hidden) > _MOST_REMEMBERED:
        _kept.put(study, basis, known := _Known(Hiding.of(session, study, in_writing=True)))
    return known


def _hidden_in_notes(session: Session, study: Study, texts: Iterable[str]) -> set[str]:
    words = {word_key(word) for text in texts for word in _WORD.findall(text)}
    names = select(Original.word).filter_by(study_id=study.id, kind="name").distinct()
    return {
        n for some in batches(words) for n in session.scalars(names.where(Original.word.in_(some)))
    }


def _current(study: Study) -> list[str]:
    topics = [getattr(topic, name) for topic in study.topics for name in _TOPIC_TEXTS]
    return strings_in([study.guideline, topics])

"""A sample of a study's training phrases, kept by a web process, and the words that it offers.

They are kept in memory only, and are read again once any phrase has come, gone or been masked.
"""

import threading
from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from annotation.db.cache import StudyCache
from annotation.db.tables import Phrase, Study, Topic
from annotation.labelling.answer_matrix import read_matrix
from annotation.study.vocabulary import MOST_CHARACTERS, holds, vocabulary_of
from annotation.training.passages import TRAINING_SIDE, draw_notes, in_notes, with_ids
from learners.languages import Language
from learners.ranking import Passage, Ranker, ranker_from_words
from learners.text.inflection import fold

if TYPE_CHECKING:
    from learners.ranking.selection.offers import WordOffers

RANDOM_PHRASES = 12_000
ANSWERED_PHRASES = 1000
MOST_STUDIES = 4
# A sample is read again for new answers only when they have grown by this share.
_GROWTH = 0.25


@dataclass(frozen=True, repr=False)
class Sample:
    language: Language
    present: tuple[str, ...]
    ids: list[int]
    passages: list[Passage]
    is_whole: bool
    """Whether it holds every training phrase."""
    answered: int
    """How many training phrases had answers when it was read."""
    rankers: dict[Hashable, Ranker] = field(default_factory=dict)
    """The latest one from words alone."""

    @cached_property
    def offers(self) -> "WordOffers":
        # NLTK is slow to import.
        from learners.ranking.selection.offers import WordOffers

        return WordOffers(self.passages, self.language)

    @property
    def has_offers(self) -> bool:
        return "offers" in vars(self)

    def ranker(self, words: dict[str, tuple[str, ...]]) -> Ranker:
        """Give a ranker from these words alone, which has seen no answer."""
        if (ranker := self.rankers.get(key := tuple(words.items()))) is None:
            ranker = ranker_from_words(words, self.language, self.passages, self.present)
            self.rankers.clear()
            self.rankers[key] = ranker
        return ranker


_samples = StudyCache[Sample](MOST_STUDIES)
_reading = threading.Lock()


def kept_sample(study: Study) -> Sample | None:
    """Give the sample that is in memory, even if answers have come that it lacks."""
    return _samples.get(study, study.phrases_revision)


def training_sample(session: Session, study: Study) -> Sample:
    """Give the study's sample, which is read anew if its phrases or many answers have changed."""
    with _reading:
        if (sample := kept_sample(study)) and is_outgrown(session, study, sample):
            _samples.evict(study)
        return _samples.get_or_load(study, study.phrases_revision, lambda: _read(session, study))


def is_outgrown(session: Session, study: Study, sample: Sample) -> bool:
    return not sample.is_whole and len(_answered(session, study)) > (1 + _GROWTH) * sample.answered


def _answered(session: Session, study: Study) -> list[int]:
    opened = select(Phrase.id).where(Phrase.study_id == study.id, Phrase.opened_at.is_not(None))
    latest = opened.where(TRAINING_SIDE, Phrase.answer_count > 0).order_by(Phrase.opened_at.desc())
    return list(session.scalars(latest))


def _read(session: Session, study: Study) -> Sample:
    """Random notes, and the latest answered phrases."""
    draw, answered = draw_notes(session, study, RANDOM_PHRASES), _answered(session, study)
    found = dict(in_notes(session, study, draw.notes))
    others = [phrase for phrase in answered if phrase not in found]
    most = ANSWERED_PHRASES if draw.rest else RANDOM_PHRASES
    found.update(with_ids(session, study, others[:most]))
    is_whole = not draw.rest and len(others) <= most
    return Sample(
        study.language, study.present_keys, [*found], [*found.values()], is_whole, len(answered)
    )


AHEAD = 8
"""How many offers a page holds, so that the next is there when she presses a key."""
ENOUGH_LEFT = 10
"""After leaving this many in a row, she is told that she can stop."""


@dataclass(frozen=True, repr=False)
class OfferedWord:
    word: str
    count: int
    phrase_id: int
    around: tuple[str, str, str]
    """The phrase: before the word, the word, and after it."""


@dataclass(frozen=True)
class Offered:
    offers: list[OfferedWord]
    phrases: int
    """How many the counts are of."""
    is_whole: bool
    is_behind: bool
    """Reading the notes again would bring in many more answers."""
    is_spent: bool
    """She has left the last `ENOUGH_LEFT`."""


def offer_words(session: Session, study: Study, topic: Topic, *, may_wait: bool) -> Offered | None:
    """Offer words for a topic. None if she may not wait a second or two while notes are read."""
    sample = training_sample(session, study) if may_wait else kept_sample(study)
    if sample is None or not (may_wait or sample.has_offers):
        return None
    words = topic.examples + vocabulary_of(topic) or [topic.label]
    left = [word.text for word in topic.words if word.origin == "left"]
    offers = []
    for offer in sample.offers.offer(words, left, _ticked(session, study, topic, sample), AHEAD):
        found = holds(study, offer.word).search(fold(offer.phrase))
        if found and len(offer.word) <= MOST_CHARACTERS:
            # The sample has its doubtful words hidden, and a lead sees them.
            stored = session.scalar(select(Phrase.text).filter_by(id=sample.ids[offer.row]))
            text, (start, end) = stored or offer.phrase, found.span()
            around = text[:start], text[start:end], text[end:]
            offers.append(OfferedWord(offer.word, offer.count, sample.ids[offer.row], around))
    is_behind = is_outgrown(session, study, sample)
    is_spent = [word.origin for word in topic.words[-ENOUGH_LEFT:]] == ["left"] * ENOUGH_LEFT
    return Offered(offers, len(sample.ids), sample.is_whole, is_behind, is_spent)


def _ticked(session: Session, study: Study, topic: Topic, sample: Sample) -> dict[int, float]:
    """By the sample's row, the share of those who were asked about the topic who ticked it."""
    given, t = read_matrix(session, study).of(sample.ids), study.topics.index(topic)
    given = given.take(given.asked[:, t])
    phrases, places = np.unique(given.phrases, return_inverse=True)
    shares = np.bincount(places, given.ticks[:, t]) / np.bincount(places)
    row_of = {phrase: row for row, phrase in enumerate(sample.ids)}
    return {row_of[phrase]: share for phrase, share in zip(phrases, shares, strict=True)}

"""What the worker keeps in memory between a study's runs, so that an answer costs little.

That is every training phrase that was handed out, and those of a random sample of the notes: all
of them, in a small study. `sweep` adds the best of the rest.
"""

import random
from array import array
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import chain

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from annotation.db.cache import StudyCache
from annotation.db.database import Database
from annotation.db.tables import Phrase, Study
from annotation.privacy.hiding import doubting_of
from annotation.study.vocabulary import ranker_words
from annotation.training.passages import (
    TRAINING_SIDE,
    discard_stale_vectors,
    draw_notes,
    in_notes,
    phrase_vectors,
    stream_passages,
    training_notes,
    with_ids,
)
from annotation.training.stopping import Trend
from learners.ranking import Passage, Ranker
from learners.ranking.inputs import Floats, Integers
from learners.ranking.model.corpus import read_corpus
from learners.ranking.model.encoder import SUGGESTED_ENCODER, load_encoder
from learners.ranking.model.learner import Learner
from learners.ranking.model.recipes import find_recipe

SAMPLE = 50_000
"""Phrases."""
MOST_ADDED = 100_000
"""Phrases. Once so many have joined those that were read, most are of no more use."""
MOST_GROWTH = 0.1
"""Once the notes have grown by this share, the first model should learn from them too."""
MOST_BYTES = 2_000_000_000
"""The study in hand is kept whatever its size. Others make way for it, the longest idle first."""
PHRASE_BYTES = 1000


class Unread:
    """The notes outside the sample, in a ring. The next `due` are to be looked through, and the
    first `unseen` of those never have been.
    """

    def __init__(self, notes: list[int]) -> None:
        self._ring = deque(notes)
        self.due = self.unseen = len(notes)

    def __len__(self) -> int:
        return len(self._ring)

    def add(self, notes: list[int]) -> None:
        self._ring.extendleft(notes)
        self.due += len(notes)
        self.unseen += len(notes)

    def go_round_again(self) -> None:
        self.due = len(self)

    def take(self, most: int) -> list[int]:
        notes = [self._ring.popleft() for _ in range(min(most, self.due))]
        self._ring.extend(notes)
        self.due, self.unseen = self.due - len(notes), max(self.unseen - len(notes), 0)
        return notes


@dataclass(eq=False, repr=False)
class Memory:
    """`phrases` holds the id of each row of the learner's corpus."""

    basis: tuple[Hashable, ...]
    phrases_revision: int
    learner: Learner
    phrases: Integers
    let_go: tuple[str, ...]
    drawn_notes: int
    last_note: int
    unread: Unread
    opened: Integers = field(default_factory=lambda: np.zeros(0, int))
    """The ids of the training phrases that had been handed out at the last run."""
    drawn: dict[int, Passage] = field(default_factory=dict)
    found: dict[int, Passage] = field(default_factory=dict)
    """Phrases that wait for `take_in`, by id: those that join the sample, and the others."""
    ranker: Ranker | None = None
    trend: Trend | None = None
    tests: dict[int, tuple[Passage, Floats]] = field(default_factory=dict)
    """Test phrases with their vectors, by id. The learner never sees them."""

    def __post_init__(self) -> None:
        self._order = self.phrases.argsort()
        self._most_phrases = len(self.phrases) + MOST_ADDED
        self._room_for_notes = MOST_GROWTH * (self.drawn_notes + len(self.unread))

    def bytes_held(self) -> int:
        """Roughly."""
        return PHRASE_BYTES * len(self.phrases) + self.learner.nbytes

    def rows_of(self, phrases: Integers) -> Integers:
        rows = self._order[self.phrases.searchsorted(phrases, sorter=self._order)]
        if (self.phrases[rows] != phrases).any():
            # Failing drops this memory. Going on would give answers to the wrong phrases.
            raise LookupError("A phrase that was handed out has not been read.")
        return rows

    def lacks(self, phrases: Integers) -> list[int]:
        lacking: list[int] = phrases[~np.isin(phrases, self.phrases)].tolist()
        return lacking

    def follows_imports(self, session: Session, study: Study) -> bool:
        """Read its share of any new notes. False where it is time to read the study afresh."""
        if study.phrases_revision != self.phrases_revision:
            new = training_notes(session, study, after=self.last_note)
            self._room_for_notes -= len(new)
            if self._room_for_notes < 0:
                return False
            drawn = {note for note in new if random.Random(note).random() < self.learner.share}
            self.drawn.update(in_notes(session, study, drawn))
            self.unread.add([note for note in new if note not in drawn])
            self.drawn_notes += len(drawn)
            self.phrases_revision = study.phrases_revision
            self.last_note = max(new, default=self.last_note)
        return len(self.phrases) <= self._most_phrases

    def follow_queue(self, session: Session, study: Study, opened: Integers) -> None:
        """Read those that were drawn at random, sent by a lead, split or merged."""
        self.found.update(with_ids(session, study, self.lacks(opened)))

    def take_in(self, database: Database) -> None:
        passages = self.drawn | self.found
        if ids := self.lacks(np.array(list(passages), int)):
            new = {phrase: passages[phrase] for phrase in ids}
            more = replace(self.learner.read(new.values()), vectors=self._vectors(database, new))
            self.learner.extend(more, np.isin(ids, list(self.drawn)))
            self.phrases = np.append(self.phrases, ids)
            self._order = self.phrases.argsort()
        self.drawn, self.found = {}, {}

    def add_tests(self, database: Database, passages: dict[int, Passage]) -> None:
        vectors = self._vectors(database, passages)
        self.tests.update(zip(passages, zip(passages.values(), vectors, strict=True), strict=True))

    def _vectors(self, database: Database, passages: dict[int, Passage]) -> Floats:
        texts, encoder = (
            {id: passage.text for id, passage in passages.items()},
            self.learner.encoder,
        )
        return phrase_vectors(database, encoder, texts) if encoder else np.zeros((len(texts), 0))


Unencoded = Callable[[Database], Memory]
"""A study's training side as it was read. Its vectors are stored, so it is called afterwards."""

MEMORIES = StudyCache(MOST_BYTES, Memory.bytes_held)


def get_or_load(session: Session, study: Study) -> Memory | Unencoded:
    """Take a study's memory out. It is read afresh if text or settings changed, or a run failed."""
    memory = MEMORIES.get(study, _basis(session, study, ranker_words(session, study)))
    MEMORIES.evict(study)
    if memory is not None and memory.follows_imports(session, study):
        return memory
    # The old text goes before anything can fail: a patient may have been forgotten.
    del memory
    return read_afresh(session, study)


@contextmanager
def checked_out(database: Database, study: Study, loaded: Memory | Unencoded) -> Iterator[Memory]:
    """Work on a memory outside any transaction. It is kept for the next run, unless that fails."""
    memory = loaded if isinstance(loaded, Memory) else loaded(database)
    with MEMORIES.checked_out(study, memory.basis, memory):
        memory.take_in(database)
        yield memory


def _basis(
    session: Session, study: Study, words: dict[str, tuple[str, ...]]
) -> tuple[Hashable, ...]:
    # A new name makes its places in the older notes doubtful.
    doubting = doubting_of(session, study)
    return (
        study.recipe,
        study.encoder,
        tuple(words.items()),
        study.present_keys,
        hash((doubting.names, doubting.let_go)),
    )


def read_afresh(session: Session, study: Study) -> Unencoded:
    recipe, ids, texts = find_recipe(study.recipe), array("q"), {}
    draw = draw_notes(session, study, SAMPLE)
    others: list[int] = []
    phrases: Iterable[tuple[int, Passage]]
    if draw.rest:
        opened = select(Phrase.id, Phrase.note_id).where(Phrase.opened_at.is_not(None))
        rows = session.execute(opened.where(Phrase.study_id == study.id, TRAINING_SIDE))
        drawn = set(draw.notes)
        others = [phrase for phrase, note in rows if note not in drawn]
        phrases = chain(in_notes(session, study, drawn), with_ids(session, study, others))
    else:
        phrases = stream_passages(session, study, TRAINING_SIDE)

    def passages() -> Iterator[Passage]:
        for phrase, passage in phrases:
            ids.append(phrase)
            if recipe.encoding:
                texts[phrase] = passage.text
            yield passage

    words = ranker_words(session, study)
    present = [topic.present for topic in study.topics]
    corpus = read_corpus(passages(), study.language, recipe, list(words.values()), present=present)
    basis, revision = _basis(session, study, words), study.phrases_revision
    let_go = tuple(sorted(doubting_of(session, study).let_go or ()))
    notes, rest = draw.notes, draw.rest

    def encode(database: Database) -> Memory:
        discard_stale_vectors(database, study)
        encoder = load_encoder(study.encoder or SUGGESTED_ENCODER) if recipe.encoding else None
        encoded = (
            replace(corpus, vectors=phrase_vectors(database, encoder, texts)) if encoder else corpus
        )
        learner = Learner(encoded, study.topic_keys, encoder)
        if rest:
            learner.drawn[len(ids) - len(others) :] = False
            learner.share = len(notes) / (len(notes) + len(rest))
        last_note = max(notes + rest, default=0)
        return Memory(
            basis, revision, learner, np.array(ids), let_go, len(notes), last_note, Unread(rest)
        )

    return encode

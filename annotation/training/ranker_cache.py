"""What the worker keeps in memory between a study's runs, so that an answer costs little."""

from array import array
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import groupby

import numpy as np
from sqlalchemy import ColumnElement, exists, select
from sqlalchemy.orm import Session

from annotation.db.database import Database
from annotation.db.tables import Note, Phrase, Study
from annotation.study.vocabulary import ranker_words
from annotation.training.stopping import Trend
from annotation.training.vectors import (
    discard_stale_vectors,
    phrase_vectors,
)
from learners.ranking import Passage, Ranker
from learners.ranking.context import note_passages
from learners.ranking.corpus import Corpus, read_corpus
from learners.ranking.encoder import named_encoder
from learners.ranking.inputs import Floats, Integers
from learners.ranking.learner import Learner
from learners.ranking.recipes import find_recipe

MOST_BYTES = 2_000_000_000
"""The study in hand is kept whatever its size. Others make way for it, the longest idle first."""
PHRASE_BYTES = 1000
TRAINING_SIDE = (Phrase.split == "train") & ~exists().where(
    Note.id == Phrase.note_id, Note.split == "test"
)
"""After an import has moved a note to the test side, its phrases take a moment to follow."""


@dataclass(eq=False, repr=False)
class Memory:
    """`phrases` holds the id of each row of the learner's corpus: all the training side."""

    basis: Hashable
    learner: Learner
    phrases: Integers
    ranker: Ranker | None = None
    trend: Trend | None = None
    tests: dict[int, tuple[Passage, Floats]] = field(default_factory=dict)
    """Test phrases with their vectors, by id. The learner never sees them."""

    def __post_init__(self) -> None:
        self._order = self.phrases.argsort()

    def bytes_held(self) -> int:
        """Roughly."""
        return PHRASE_BYTES * len(self.phrases) + self.learner.nbytes

    def rows_of(self, phrases: Integers) -> Integers:
        rows = self._order[self.phrases.searchsorted(phrases, sorter=self._order)]
        if (self.phrases[rows] != phrases).any():
            # Failing drops this memory. Going on would give answers to the wrong phrases.
            raise LookupError("Phrases have changed, and the study's phrases_revision has not.")
        return rows

    def add_tests(self, database: Database, passages: dict[int, Passage]) -> None:
        texts, encoder = (
            {id: passage.text for id, passage in passages.items()},
            self.learner.encoder,
        )
        vectors = phrase_vectors(database, encoder, texts) if encoder else np.zeros((len(texts), 0))
        self.tests.update(zip(passages, zip(passages.values(), vectors, strict=True), strict=True))


@dataclass(frozen=True, repr=False)
class Unencoded:
    """A study's training side as it was read. Its vectors are stored, so they come afterwards."""

    basis: Hashable
    corpus: Corpus
    phrases: Integers
    texts: dict[int, str]


_kept: dict[Hashable, Memory] = {}


def recall(database: Database, session: Session, study: Study) -> Memory | Unencoded:
    """Read afresh when phrases or settings have changed, or the last run failed halfway."""
    memory = _kept.pop((database.engine.url, study.id), None)
    if memory is not None and memory.basis == _basis(study, ranker_words(session, study)):
        return memory
    # The old text goes before anything can fail: a patient may have been forgotten.
    del memory
    return read_afresh(session, study)


@contextmanager
def in_use(database: Database, study: Study, recalled: Memory | Unencoded) -> Iterator[Memory]:
    """Called outside any transaction. The memory is kept for the next run, unless this fails."""
    memory = recalled if isinstance(recalled, Memory) else encode(database, study, recalled)
    yield memory
    _kept[database.engine.url, study.id] = memory
    while len(_kept) > 1 and sum(kept.bytes_held() for kept in _kept.values()) > MOST_BYTES:
        del _kept[next(iter(_kept))]


def _basis(study: Study, words: dict[str, tuple[str, ...]]) -> Hashable:
    return study.secret, study.phrases_revision, study.recipe, study.encoder, tuple(words.items())


def read_afresh(session: Session, study: Study) -> Unencoded:
    recipe, ids, texts = find_recipe(study.recipe), array("q"), {}

    def passages() -> Iterator[Passage]:
        for phrase, passage in stream_passages(session, study, TRAINING_SIDE):
            ids.append(phrase)
            if recipe.encoding:
                texts[phrase] = passage.text
            yield passage

    words = ranker_words(session, study)
    corpus = read_corpus(passages(), study.language, recipe, list(words.values()))
    return Unencoded(_basis(study, words), corpus, np.array(ids), texts)


def encode(database: Database, study: Study, read: Unencoded) -> Memory:
    discard_stale_vectors(database, study)
    corpus = read.corpus
    encoder = named_encoder(study.encoder) if corpus.recipe.encoding else None
    if encoder:
        corpus = replace(corpus, vectors=phrase_vectors(database, encoder, read.texts))
    return Memory(read.basis, Learner(corpus, study.topic_keys, encoder), read.phrases)


def stream_passages(
    session: Session, study: Study, *conditions: ColumnElement[bool]
) -> Iterator[tuple[int, Passage]]:
    """The phrases that meet the conditions, with their ids, a note at a time."""
    rows = session.execute(
        select(Phrase.note_id, Phrase.id, Phrase.text, Phrase.start, Phrase.end)
        .where(Phrase.study_id == study.id, *conditions)
        .order_by(Phrase.note_id, Phrase.id)
        .execution_options(yield_per=5000)
    )
    for note_id, group in groupby(rows, key=lambda row: row[0]):
        key, text = "", None
        if note_id is not None:
            key, text = session.execute(select(Note.key, Note.text).filter_by(id=note_id)).one()
        placed, spans = [], []
        for _, phrase, words, start, end in group:
            if text is None or start is None or end is None:
                yield phrase, Passage(words, note=key)
            else:
                placed.append(phrase)
                spans.append((start, end))
        if text is not None and placed:
            found = note_passages(text, study.language, spans, key)
            yield from zip(placed, (passage for _, passage in found), strict=True)

"""What the worker keeps in memory between a study's runs, so that an answer costs little."""

from array import array
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import groupby

import numpy as np
from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from annotation.db.database import Database
from annotation.db.tables import Note, Phrase, Study
from annotation.training.stopping import Trend
from annotation.training.vectors import discard_encodings, phrase_vectors, stale_encodings
from learners.ranking import Passage, Ranker
from learners.ranking.context import note_passages
from learners.ranking.corpus import read_corpus
from learners.ranking.encoder import named_encoder
from learners.ranking.inputs import Floats, Integers
from learners.ranking.learner import Learner
from learners.ranking.recipes import find_recipe

MOST_BYTES = 2_000_000_000
"""The study in hand is kept whatever its size. Others make way for it, the longest idle first."""
PHRASE_BYTES = 1000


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

    def vectors(
        self, database: Database, session: Session, study: Study, phrases: Integers
    ) -> Floats:
        if self.learner.encoder is None:
            return np.zeros((len(phrases), 0))
        return phrase_vectors(database, session, study, self.learner.encoder, phrases)


_kept: dict[Hashable, Memory] = {}


@contextmanager
def memory_of(database: Database, session: Session, study: Study) -> Iterator[Memory]:
    """Made afresh when phrases or settings have changed, or the last run failed halfway."""
    key = (database.engine.url, study.id)
    examples = tuple((topic.key, *topic.examples) for topic in study.topics)
    basis = (study.secret, study.phrases_revision, study.recipe, study.encoder, examples)
    memory = _kept.pop(key, None)
    if memory is None or memory.basis != basis:
        # The old text goes before anything can fail: a patient may have been forgotten.
        del memory
        memory = _read(database, session, study, basis)
    yield memory
    _kept[key] = memory
    while len(_kept) > 1 and sum(kept.bytes_held() for kept in _kept.values()) > MOST_BYTES:
        del _kept[next(iter(_kept))]


def _read(database: Database, session: Session, study: Study, basis: Hashable) -> Memory:
    if stale := stale_encodings(session, study):
        with database.write() as writing:
            discard_encodings(writing, stale)
    recipe = find_recipe(study.recipe)
    encoder = named_encoder(study.encoder) if recipe.encoding else None
    ids = array("q")

    def passages() -> Iterator[Passage]:
        for phrase, passage in stream_passages(session, study, Phrase.split == "train"):
            ids.append(phrase)
            yield passage

    corpus = read_corpus(passages(), study.language, recipe, [t.examples for t in study.topics])
    phrases = np.array(ids)
    if encoder:
        corpus = replace(corpus, vectors=phrase_vectors(database, session, study, encoder, phrases))
    return Memory(basis, Learner(corpus, study.topic_keys, encoder), phrases)


def stream_passages(
    session: Session, study: Study, *conditions: ColumnElement[bool]
) -> Iterator[tuple[int, Passage]]:
    """The phrases that meet the conditions, with their ids, a note at a time."""
    rows = session.connection().execute(
        select(Phrase.note_id, Phrase.id, Phrase.text, Phrase.start, Phrase.end)
        .where(Phrase.study_id == study.id, *conditions)
        .order_by(Phrase.note_id, Phrase.id)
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

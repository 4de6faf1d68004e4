"""The phrases of some notes that bear on each topic, as rows of an array."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from annotation.privacy.doubts import Doubting
from annotation.training.highlights import passages_for
from learners.ranking import Passage, Ranker
from learners.ranking.inputs import Floats
from learners.ranking.model.corpus import read_corpus
from learners.ranking.model.recipes import RECIPES
from learners.text.negation import denies

PHRASE = np.dtype(
    [
        ("note", "<i8"),
        ("topic", "i1"),
        ("is_denied", "?"),
        ("start", "<i4"),
        ("end", "<i4"),
        ("score", "<f8"),
        ("rank", "i1"),
        ("is_best", "?"),
        ("has_word", "?"),
    ]
)
"""A phrase with its score for one topic. It `is_best` if no other of its note scores higher, and
`has_word` if one of the topic's words is in it or its heading."""
LEAST_MATCH = 0.35
"""Half of what one of a topic's words gives. Its inflected forms and compounds give more."""


def relevant_phrases(
    ranker: Ranker,
    score: Callable[[Sequence[Passage]], Floats],
    texts: dict[int, str],
    doubting: Doubting,
) -> NDArray[np.void]:
    """Score notes, by id, and give each phrase that has a rank, has a word or is the best."""
    cut = dict(zip(texts, passages_for(ranker, list(texts.values()), doubting), strict=True))
    if not (passages := [passage for found in cut.values() for _, passage in found]):
        return np.zeros(0, PHRASE)
    spans = {note: [span[:2] for span, _ in found] for note, found in cut.items() if found}
    sizes = [len(some) for some in spans.values()]
    firsts, notes = np.cumsum(sizes) - sizes, np.repeat(list(spans), sizes)
    starts, ends = np.array([span for some in spans.values() for span in some]).T
    denied = np.concatenate([denies(texts[n], ranker.language, some) for n, some in spans.items()])
    scores = score(passages)
    ranks = np.asarray(ranker.rank(scores))
    is_best, has_word = np.zeros(scores.shape, bool), _has_word(ranker, passages)
    for topic, column in enumerate(scores.T):
        is_best[np.lexsort((-column, notes))[firsts], topic] = True
    kept = rows, topics = np.nonzero((is_best | has_word | (ranks > 0)) & ~np.isnan(scores))
    places = notes[rows], topics, denied[rows], starts[rows], ends[rows]
    values = (table[kept] for table in (scores, ranks, is_best, has_word))
    return np.asarray(np.rec.fromarrays([*places, *values], dtype=PHRASE))


def _has_word(ranker: Ranker, passages: Sequence[Passage]) -> NDArray[np.bool_]:
    alone = (Passage(passage.text, passage.heading) for passage in passages)
    corpus = read_corpus(alone, ranker.language, RECIPES["default"], ranker.examples, widely=False)
    return np.asarray(corpus.matches[corpus.texts[:, :2]].max(axis=1) >= LEAST_MATCH)

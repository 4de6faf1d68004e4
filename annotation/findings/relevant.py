"""The phrases of some notes that bear on each topic, as rows of an array."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from annotation.privacy.doubts import Doubting
from annotation.training.highlights import passages_for
from learners.languages import Language
from learners.ranking import Passage, Ranker
from learners.ranking.inputs import Floats
from learners.text.inflection import fold, word_pattern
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
`has_word` if one of the topic's words is in it. Those are sought only in a note with no rank."""


def relevant_phrases(
    ranker: Ranker,
    score: Callable[[Sequence[Passage]], Floats],
    texts: dict[int, str],
    doubting: Doubting,
) -> NDArray[np.void]:
    """Score notes, by id, and give each phrase that has a rank, has a word or is the best."""
    cut = {note: passages_for(ranker, text, doubting) for note, text in texts.items()}
    if not (passages := [passage for found in cut.values() for _, passage in found]):
        return np.zeros(0, PHRASE)
    spans = {note: [span[:2] for span, _ in found] for note, found in cut.items() if found}
    sizes = [len(some) for some in spans.values()]
    firsts, notes = np.cumsum(sizes) - sizes, np.repeat(list(spans), sizes)
    starts, ends = np.array([span for some in spans.values() for span in some]).T
    denied = np.concatenate([denies(texts[n], ranker.language, some) for n, some in spans.items()])
    scores = score(passages)
    ranks = np.asarray(ranker.rank(scores))
    is_best, has_word = np.zeros((2, *scores.shape), bool)
    folded = [fold(texts[note]) for note in spans]
    for topic, words in enumerate(ranker.examples):
        is_best[np.lexsort((-scores[:, topic], notes))[firsts], topic] = True
        unranked = np.flatnonzero(np.maximum.reduceat(ranks[:, topic], firsts) <= 0)
        for n in unranked.tolist() if words else ():
            for word in _pattern(words, ranker.language).finditer(folded[n]):
                # A word of a heading counts for the phrase that follows it.
                place = ends[firsts[n] : firsts[n] + sizes[n]].searchsorted(word.start(), "right")
                has_word[firsts[n] + min(place, sizes[n] - 1), topic] = True
    kept = rows, topics = np.nonzero((is_best | has_word | (ranks > 0)) & ~np.isnan(scores))
    places = notes[rows], topics, denied[rows], starts[rows], ends[rows]
    values = (table[kept] for table in (scores, ranks, is_best, has_word))
    return np.asarray(np.rec.fromarrays([*places, *values], dtype=PHRASE))


@lru_cache(maxsize=64)
def _pattern(words: tuple[str, ...], language: Language) -> re.Pattern[str]:
    return word_pattern(words, language, "inside" if language == "fi" else "inflected")

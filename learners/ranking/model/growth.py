"""Adding phrases to a corpus and to its models, so that what was read is not read again.

New words, terms, texts and rows all go last. No new word has been counted or has a weight, so the
old rows keep their kernel and their scores.
"""

from collections.abc import Hashable, Iterable
from dataclasses import replace
from typing import TypeVar

import numpy as np
from scipy.sparse import csr_array, vstack

from learners.ranking.inputs import Integers
from learners.ranking.model import features
from learners.ranking.model.corpus import Corpus
from learners.ranking.model.features import Weighting, Weights
from learners.ranking.model.prior import Prior

Key = TypeVar("Key", bound=Hashable)


def joined(corpus: Corpus, more: Corpus) -> Corpus:
    """Append to a corpus `more`, which was read with the same recipe and examples."""
    word_of = dict(zip(corpus.words, range(len(corpus.words)), strict=True))
    terms, note_of = corpus.column_of.copy(), corpus.note_of.copy()
    words, columns = _numbers(word_of, more.words), _numbers(terms, more.terms)
    notes = _numbers(
        note_of, (len(corpus) + key if isinstance(key, int) else key for key in more.note_of)
    )
    is_stem = np.pad(corpus.is_stem, (0, len(terms) - len(corpus.terms)))
    is_stem[columns] = more.is_stem

    def texts(old: Integers, added: Integers) -> Integers:
        # The empty text stays the first.
        return np.vstack([old, np.where(added, added + corpus.P.shape[0], 0)])

    return replace(
        corpus,
        texts=texts(corpus.texts, more.texts),
        divided=texts(corpus.divided[:, None], more.divided[:, None]).ravel(),
        wide=texts(corpus.wide, more.wide),
        places=np.append(corpus.places, more.places),
        notes=np.append(corpus.notes, notes[more.notes]),
        note_of=note_of,
        P=_stacked(corpus.P, more.P, words, len(word_of)),
        T=_stacked(corpus.T, more.T[words >= len(corpus.words)], columns, len(terms)),
        words=list(word_of),
        terms=list(terms),
        is_stem=is_stem,
        matches=np.vstack([corpus.matches, more.matches]),
        vectors=np.vstack([corpus.vectors, more.vectors]),
    )


def grown_weighting(weighting: Weighting, corpus: Corpus, new: Integers) -> Weighting:
    """Extend a weighting to a joined corpus, whose rows `new` were added."""
    counts = np.pad(weighting.counts, (0, len(corpus.words) - len(weighting.counts)))
    grown = features.weigh(corpus.of(new), counts, weighting.phrases)
    grown.s[: len(weighting.s)], grown.unit[: len(weighting.s)] = weighting.s, weighting.unit
    return replace(grown, context=weighting.context)


def grown_weights(weights: Weights, corpus: Corpus) -> Weights:
    more = len(corpus.words) - len(weights.C)
    return replace(weights, C=np.pad(weights.C, ((0, more), (0, 0), (0, 0))))


def grown_prior(prior: Prior, corpus: Corpus, new: Integers) -> Prior:
    weighting = grown_weighting(prior.weighting, corpus, new)
    weights = grown_weights(prior.weights, corpus)
    scores = features.score(corpus.of(new), weighting, weights)
    return Prior(weighting, weights, np.vstack([prior.scores, scores]))


def _numbers(known: dict[Key, int], keys: Iterable[Key]) -> Integers:
    """Each key's number. `known` gains those that it lacked."""
    return np.array([known.setdefault(key, len(known)) for key in keys], dtype=np.int32)


def _stacked(top: csr_array, bottom: csr_array, columns: Integers, width: int) -> csr_array:
    parts = ((top, top.indices), (bottom, columns[bottom.indices]))
    return vstack(
        [csr_array((part.data, at, part.indptr), (part.shape[0], width)) for part, at in parts],
        format="csr",
    )

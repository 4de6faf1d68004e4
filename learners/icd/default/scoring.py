"""Applying the default recipe's weights, word by word. It needs only NumPy and SciPy."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

Floats = NDArray[np.float32]


@dataclass(frozen=True)
class Weights:
    """A group's logit is its intercept plus its slopes times the signals of `fit.py`."""

    ngrams: Floats
    words: Floats
    stems: Floats
    slopes: Floats
    """Signals × groups."""
    intercepts: Floats
    lengths: Floats
    """The least and greatest signal 4 in training, outside which its slope means nothing."""


@dataclass(frozen=True)
class Design:
    """Patients' words, and what is known of each word."""

    counts: csr_array
    """Patients × words."""
    known: csr_array
    """Words × the training words, 0 or 1."""
    ngrams: csr_array
    """Words × the training words' character n-grams, 0 or 1."""
    stems: csr_array
    """Words × the training words' stems, 0 or 1."""
    sizes: Floats
    """How many n-grams each word has, including those that training never saw."""
    idf: Floats
    affinity: Floats
    """Words × groups, from the lexicon. Not negative."""


@dataclass(frozen=True)
class Scored:
    logits: NDArray[np.float64]
    words: NDArray[np.int32]
    shares: NDArray[np.float64]
    """The patient's words × groups: how much each word adds to each logit."""


def score_patients(design: Design, weights: Weights) -> Iterator[Scored]:
    by_ngrams, by_words = design.ngrams @ weights.ngrams, design.known @ weights.words
    peaks = (design.stems @ weights.stems, design.idf[:, None] * design.affinity)
    slopes, counts = weights.slopes, design.counts
    groups = np.arange(len(weights.intercepts))
    for start, end in zip(counts.indptr[:-1], counts.indptr[1:], strict=True):
        words = counts.indices[start:end]
        shares = np.zeros((len(words), len(groups)))
        if len(words):
            damped = 1 + np.log(counts.data[start:end, None].astype(np.float64))
            squares = damped[:, 0] ** 2
            for slope, table, sizes in (
                (slopes[0], by_ngrams, design.sizes[words]),
                (slopes[1], by_words, design.idf[words] ** 2),
            ):
                shares += damped * table[words] * (slope / np.sqrt(squares @ sizes))
            for slope, table in zip(slopes[2:4], peaks, strict=True):
                best = table[words].argmax(axis=0)
                shares[best, groups] += slope * table[words[best], groups].clip(min=0)
        length = np.log1p(len(words)).clip(*weights.lengths)
        yield Scored(weights.intercepts + slopes[4] * length + shares.sum(axis=0), words, shares)

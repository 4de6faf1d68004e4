"""Applying the default recipe's weights, word by word. It needs only NumPy and SciPy."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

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
    sums, peaks = _tables(design, weights)
    slopes, counts = weights.slopes, design.counts
    groups = np.arange(len(weights.intercepts))
    for start, end in zip(counts.indptr[:-1], counts.indptr[1:], strict=True):
        words = counts.indices[start:end]
        shares = np.zeros((len(words), len(groups)))
        if len(words):
            damped = 1 + np.log(counts.data[start:end, None].astype(np.float64))
            squares = damped[:, 0] ** 2
            for slope, (table, sizes) in zip(slopes[:2], sums, strict=True):
                shares += damped * table[words] * (slope / np.sqrt(squares @ sizes[words]))
            for slope, table in zip(slopes[2:4], peaks, strict=True):
                best = table[words].argmax(axis=0)
                shares[best, groups] += slope * table[words[best], groups].clip(min=0)
        length = np.log1p(len(words)).clip(*weights.lengths)
        yield Scored(weights.intercepts + slopes[4] * length + shares.sum(axis=0), words, shares)


def score_notes(
    design: Design, bounds: NDArray[np.int64], weights: Weights
) -> Iterator[NDArray[np.float64]]:
    """Each patient's logits after each of her notes, which are the design's rows within `bounds`.

    A row is what `score_patients` gives for the notes so far, but each note is read only once.
    """
    sums, peaks = _tables(design, weights)
    sums = [(table.astype(np.float64), sizes.astype(np.float64)) for table, sizes in sums]
    slopes = weights.slopes
    for first, last in pairwise(bounds):
        notes = design.counts[first:last]
        after = _running_counts(notes)
        new, damped = after == notes.data, 1 + np.log(after)
        before = np.where(new, 0, 1 + np.log((after - notes.data).clip(min=1)))
        gains, square_gains = (
            csr_array((damped**n - before**n, notes.indices, notes.indptr), shape=notes.shape)
            for n in (1, 2)
        )
        distinct = np.concatenate([[0], new.cumsum()])[notes.indptr[1:]]
        lengths = np.log1p(distinct).clip(*weights.lengths)
        logits = weights.intercepts + slopes[4] * lengths[:, None]
        for slope, (table, sizes) in zip(slopes[:2], sums, strict=True):
            norms = np.sqrt((square_gains @ sizes).cumsum().clip(min=1e-12))
            logits += slope * (gains @ table).cumsum(axis=0) / norms[:, None]
        for slope, table in zip(slopes[2:4], peaks, strict=True):
            met = np.vstack([np.zeros_like(slope), table[notes.indices[new]]])
            logits += slope * np.maximum.accumulate(met)[distinct]
        yield logits


def _tables(
    design: Design, weights: Weights
) -> tuple[list[tuple[NDArray[np.floating], NDArray[np.floating]]], list[Floats]]:
    """Words × groups, for the signals that are sums, with each word's size, and for the peaks."""
    by_ngrams, by_words = design.ngrams @ weights.ngrams, design.known @ weights.words
    return (
        [(by_ngrams, design.sizes), (by_words, design.idf**2)],
        [design.stems @ weights.stems, design.idf[:, None] * design.affinity],
    )


def _running_counts(notes: csr_array) -> NDArray[np.int64]:
    """For each stored count, its sum with those above it in its column."""
    order = np.argsort(notes.indices, kind="stable")
    words, totals = notes.indices[order], notes.data[order].cumsum()
    earlier = np.where(np.diff(words, prepend=-1), totals - notes.data[order], 0)
    running = np.empty(len(order), dtype=np.int64)
    running[order] = totals - np.maximum.accumulate(earlier)
    return running

"""The first model m, which a topic's words and the unlabelled phrases give before any answer.

A passage first gets a score for how its text, heading and neighbours match the words. RLS is then
fitted to those scores, on a sample of the corpus and on the words themselves. That carries them
over to the words that keep the same company, above all under the same heading. m is the mean of
the two.

The learner fits what the answers add to it, y − fade · m. So a word never counts as an answer, and
answers overrule one that misleads.
"""

from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
from scipy.sparse import csr_array

from learners.ranking.inputs import Flags, Floats, Integers
from learners.ranking.model import features, rls
from learners.ranking.model.corpus import Corpus
from learners.ranking.model.denials import are_denied
from learners.ranking.model.features import Weighting, Weights

HALF_FADED_AT = 5000
WORD_THRESHOLDS = np.array([1.1, 1.5, 2.0])
"""For a topic with words, until `FEWEST_FOR_THRESHOLDS` phrases can place better ones."""
FEWEST_FOR_THRESHOLDS = 20
# The score of a full match. One word alone is 0.7 of that.
_FULL_MATCH = 4.2
_LAMBDA = 4.0
# A word of one note teaches nothing about others, and may be a name that no nurse has seen.
FEWEST_NOTES = 2


@dataclass(frozen=True, eq=False)
class Prior:
    """`weights` are m, which is 0 for a topic with no words, and `scores` are of all rows."""

    weighting: Weighting
    weights: Weights
    scores: Floats


def fade(phrases: Integers) -> Floats:
    """Give the share of m that is left at so many answered phrases."""
    return 1 / (1 + phrases / HALF_FADED_AT)


def learn_prior(corpus: Corpus) -> Prior:
    """Learn the first model. It reads no answer, and takes its IDF from the corpus's sample."""
    rows, P = corpus.sample, corpus.P
    known = {
        present: _known_words(corpus.read_as(present), rows)
        for present in {False, *corpus.readings}
    }
    counted = known[False] | (known.get(True, False) & are_denied(corpus.words))
    weighting = features.weigh(corpus, features.count_words(corpus, rows) * counted, len(rows))

    found = []
    for present in corpus.readings:
        read = corpus.read_as(present)
        lessons = replace(
            read.of(rows).with_texts(_example_texts(read)),
            P=csr_array((P.data * known[present][P.indices], P.indices, P.indptr), P.shape),
        )
        found.append(_weights(lessons, weighting, corpus.present == present))
    weights = replace(
        reduce(lambda one, other: one.plus(other, np.ones(1)), found),
        matched=corpus.has_examples * _FULL_MATCH / 2,
    )
    return Prior(weighting, weights, features.score(corpus, weighting, weights))


def _weights(lessons: Corpus, weighting: Weighting, topics: Flags) -> Weights:
    """Half the model that is fitted to these topics' matches. The other topics' is 0."""
    every = np.arange(len(lessons))
    X, Y = features.features(lessons, weighting, every), _FULL_MATCH * features.matches(lessons)
    noise, A = np.full(len(every), _LAMBDA), np.zeros_like(Y)
    for t in np.flatnonzero(topics):
        A[:, t] = rls.solve_iteratively(X, noise, Y[:, t], A[:, t])
    return features.primal(lessons, weighting, every, A / 2)


def _example_texts(corpus: Corpus) -> Integers:
    return np.array(sorted({text for texts in corpus.example_texts for text in texts}), int)


def _known_words(corpus: Corpus, rows: Integers) -> Flags:
    """Those that these rows hold in several notes, and those of the examples."""
    texts = corpus.texts[rows]
    notes = np.repeat(corpus.notes[rows], texts.shape[1])
    in_notes = csr_array(
        (np.ones(texts.size), (notes, np.arange(texts.size))), (len(corpus), texts.size)
    )
    held = in_notes @ corpus.P[texts.ravel()]
    known = np.bincount(held.indices, minlength=len(corpus.words)) >= FEWEST_NOTES
    known[corpus.P[_example_texts(corpus)].indices] = True
    return known

"""The guideline's example words, as the model that answers start from.

RLS on the example words alone, each with the top rank for its topics and 0 for the others, gives
a first model m. The learner then fits what the answers add to it, y − fade · m. So an example
never counts as an answer, and answers overrule one that misleads.
"""

import numpy as np

from learners.ranking import rls
from learners.ranking.corpus import Corpus
from learners.ranking.features import Weighting, Weights, scaled_words, term_vectors
from learners.ranking.inputs import TOP_RANK, Floats, Integers

HALF_FADED_AT = 1000
_LAMBDA = 0.25


def fade(phrases: Integers) -> Floats:
    """What is left of m at so many answered phrases."""
    return 1 / (1 + phrases / HALF_FADED_AT)


def example_weights(corpus: Corpus, weighting: Weighting, topics: int) -> Weights:
    """m, which is 0 for a topic with no examples."""
    texts = np.array(sorted({text for own in corpus.examples for text in own}), dtype=int)
    Y = np.zeros((len(texts), topics))
    for t, own in enumerate(corpus.examples):
        Y[np.isin(texts, own), t] = TOP_RANK
    Q = scaled_words(corpus, weighting, texts)
    V = term_vectors(corpus, weighting, Q)
    A = rls.invert(rls.gram(V, V), np.full(len(texts), _LAMBDA)) @ Y
    # An example word in the heading or a neighbour counts as much as any word there does.
    C = (Q.T @ A)[:, None, :] * np.array(corpus.recipe.mixing[0])[:, None]
    return Weights(C, np.zeros((corpus.vectors.shape[1], topics)), np.zeros(topics))

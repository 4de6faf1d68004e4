"""The `lda` features: a patient's mixture of topics (Blei, Ng and Jordan 2003)."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from learners.icd.default.scoring import Floats
from learners.icd.progress import Progress, tracked

PASSES = 10
TOP_TERMS = 20


@dataclass(frozen=True)
class Topics:
    terms: Floats
    """Topics × terms: exp E[log β], which is all that inference needs."""

    def transform(self, documents: Sequence[list[int]]) -> csr_array:
        model = _untrained(len(self.terms), self.terms.shape[1], seed=0)
        model.expElogbeta[:] = self.terms
        mixtures = np.zeros((len(documents), len(self.terms)), dtype=np.float32)
        for row, document in enumerate(documents):
            # Inference starts at random, and must not depend on who came before.
            model.random_state.seed(0)
            gamma = model.inference([_bag(document)])[0][0]
            mixtures[row] = gamma / gamma.sum()
        return csr_array(mixtures)


def fit_topics(
    documents: Sequence[list[int]], terms: int, counts: Sequence[int], seed: int, progress: Progress
) -> Topics:
    """LDA on bags of words. Among several topic counts, the most coherent wins."""
    bags = [_bag(document) for document in documents]
    candidates = []
    for count in tracked(counts, "LDA", progress):
        model = _untrained(count, terms, seed)
        model.update(bags, passes=PASSES)
        candidates.append(Topics(model.expElogbeta))
    if len(candidates) == 1:
        return candidates[0]
    return max(candidates, key=lambda topics: coherence(topics, documents))


def coherence(topics: Topics, documents: Sequence[list[int]]) -> float:
    """The mean NPMI, within windows of ten terms, of the pairs among each topic's top terms."""
    from gensim.corpora import Dictionary
    from gensim.models import CoherenceModel

    names = [str(term) for term in range(topics.terms.shape[1])]
    if len(names) < 2:
        return 0.0
    texts = [[names[term] for term in document] for document in documents]
    tops = np.argsort(-topics.terms, axis=1, kind="stable")[:, :TOP_TERMS]
    measure = CoherenceModel(
        topics=[[names[term] for term in top] for top in tops],
        texts=texts,
        dictionary=Dictionary(texts),
        coherence="c_npmi",
        topn=tops.shape[1],
        processes=1,
    )
    return float(measure.get_coherence())


def _untrained(topics: int, terms: int, seed: int) -> Any:
    from gensim.models import LdaModel

    words = {term: str(term) for term in range(terms)}
    return LdaModel(num_topics=topics, id2word=words, random_state=seed, eval_every=None)


def _bag(document: list[int]) -> list[tuple[int, int]]:
    return sorted(Counter(document).items())

"""The `tags` features: (1 + log₂ f) · log₂(N / df), the paper's Eq. 3."""

from array import array
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from learners.icd.default.scoring import Floats


@dataclass(frozen=True)
class TermWeights:
    idf: Floats

    def transform(self, documents: Sequence[list[int]]) -> csr_array:
        matrix = _counts(documents, len(self.idf))
        matrix.data = (1 + np.log2(matrix.data)) * self.idf[matrix.indices]
        return matrix


def fit_term_weights(documents: Sequence[list[int]], terms: int) -> TermWeights:
    users = np.bincount(_counts(documents, terms).indices, minlength=terms)
    return TermWeights(np.log2(len(documents) / users).astype(np.float32))


def _counts(documents: Sequence[list[int]], terms: int) -> csr_array:
    bounds, columns, counts = array("i", [0]), array("i"), array("f")
    for document in documents:
        found = Counter(document)
        columns.extend(found)
        counts.extend(found.values())
        bounds.append(len(columns))
    parts = (np.asarray(counts), np.asarray(columns), np.asarray(bounds))
    return csr_array(parts, shape=(len(documents), terms)).sorted_indices()

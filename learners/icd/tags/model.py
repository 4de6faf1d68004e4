"""The paper's nine recipes: one of three kinds of features, then one of three networks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from learners.icd.default.scoring import Floats
from learners.icd.groups import GROUPS
from learners.icd.progress import Progress
from learners.icd.recipes import Settings
from learners.icd.tags.doc2vec import ParagraphVectors, fit_paragraph_vectors
from learners.icd.tags.lda import Topics, fit_topics
from learners.icd.tags.term_weights import TermWeights, fit_term_weights
from learners.icd.tags.terms import Aggregate, frequent_terms, numbered

Features = TermWeights | ParagraphVectors | Topics


@dataclass(frozen=True)
class PaperModel:
    terms: tuple[str, ...]
    features: Features
    network: str
    parameters: dict[str, Floats]

    def predict(self, aggregates: Sequence[Aggregate]) -> NDArray[np.float64]:
        from learners.icd.tags.networks import apply_network

        features = self.features.transform(numbered(aggregates, self.terms))
        return apply_network(self.network, self.parameters, features, len(GROUPS))


def fit_paper(
    kind: str,
    networks: Sequence[str],
    aggregates: Sequence[Aggregate],
    labels: NDArray[np.bool_],
    settings: Settings,
    device: str,
    progress: Progress,
) -> Iterator[PaperModel]:
    """A model for each network. They share the features, which take most of the time."""
    from learners.icd.tags.networks import fit_network

    terms = frequent_terms(aggregates)
    documents = numbered(aggregates, terms)
    features: Features
    if kind == "tags":
        features = fit_term_weights(documents, len(terms))
    elif kind == "doc2vec":
        features = fit_paragraph_vectors(documents, len(terms), settings.seed, progress)
    else:
        features = fit_topics(documents, len(terms), settings.topic_counts, settings.seed, progress)
    matrix = features.transform(documents)
    quiet = kind == "tags"
    for network in networks:
        parameters = fit_network(network, matrix, labels, settings.seed, device, progress, quiet)
        yield PaperModel(terms, features, network, parameters)

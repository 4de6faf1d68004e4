"""The default recipe, from word counts to probabilities and the words behind them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from learners.errors import WardrankError
from learners.icd.default.lexicon import Lexicon
from learners.icd.default.scoring import Design, Floats, Weights, score_patients
from learners.icd.default.words import WordCounts, incidence, ngrams_of
from learners.icd.groups import GROUPS
from learners.icd.progress import Progress, silent
from learners.icd.recipes import Settings
from learners.languages import Language
from learners.stems import stems

Evidence = dict[str, list[str]]
"""By group, the words that speak most for it, the strongest first."""

EVIDENCE_WORDS = 5
LEAST_SHARE = 0.1
"""A word must add this much to a logit, about a tenth to the odds, to be named."""


@dataclass(frozen=True)
class Vocabulary:
    words: tuple[str, ...]
    ngrams: tuple[str, ...]
    stems: tuple[str, ...]
    idf: Floats
    """By word, and last for a word that training never saw."""
    lexicon: Lexicon

    def design(self, patients: WordCounts, language: Language) -> Design:
        words = patients.words
        pieces = [ngrams_of(word) for word in words]
        numbers = {word: number for number, word in enumerate(self.words)}
        return Design(
            counts=patients.counts,
            known=incidence(([word] for word in words), self.words),
            ngrams=incidence(pieces, self.ngrams),
            stems=incidence((stems(word, language) for word in words), self.stems),
            sizes=np.array([len(ngrams) for ngrams in pieces], dtype=np.float32),
            idf=self.idf[[numbers.get(word, -1) for word in words]],
            affinity=self.lexicon.affinity(pieces),
        )


@dataclass(frozen=True)
class DefaultModel:
    vocabulary: Vocabulary
    weights: Weights

    def predict(
        self, patients: WordCounts, language: Language
    ) -> tuple[NDArray[np.float64], list[Evidence]]:
        logits, evidence = [], []
        for scored in score_patients(self.vocabulary.design(patients, language), self.weights):
            logits.append(scored.logits)
            named = {}
            for group, shares in zip(GROUPS, scored.shares.T, strict=True):
                strong = np.flatnonzero(shares >= LEAST_SHARE)
                best = strong[np.argsort(-shares[strong], kind="stable")[:EVIDENCE_WORDS]]
                named[group] = [patients.words[word] for word in scored.words[best]]
            evidence.append(named)
        return expit(np.reshape(logits, (-1, len(GROUPS)))), evidence


def fit_default(
    patients: WordCounts,
    labels: NDArray[np.bool_],
    lexicon: Lexicon,
    settings: Settings,
    device: str,
    progress: Progress = silent,
) -> DefaultModel:
    # Predicting needs no torch.
    from learners.icd.default.fit import fit_weights

    words = patients.words
    if not words:
        raise WardrankError("The coded patients' notes have no words to learn from.")
    users = np.bincount(patients.counts.indices, minlength=len(words) + 1)
    vocabulary = Vocabulary(
        words=words,
        ngrams=tuple(sorted({ngram for word in words for ngram in ngrams_of(word)})),
        stems=tuple(sorted({stem for word in words for stem in stems(word, settings.language)})),
        idf=(1 + np.log((1 + len(labels)) / (1 + users))).astype(np.float32),
        lexicon=lexicon,
    )
    design = vocabulary.design(patients, settings.language)
    return DefaultModel(vocabulary, fit_weights(design, labels, settings.seed, device, progress))

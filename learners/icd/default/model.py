"""The default recipe, from word counts to probabilities and the words behind them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from learners.errors import WardrankError
from learners.icd.default.grammar import GRAMMATICAL
from learners.icd.default.lexicon import Lexicon
from learners.icd.default.scoring import Design, Floats, Weights, score_notes, score_patients
from learners.icd.default.words import NoteCounts, WordCounts, incidence, ngrams_of, places
from learners.icd.groups import GROUPS
from learners.icd.progress import Progress, silent
from learners.icd.recipes import Settings
from learners.languages import Language
from learners.text.stems import stems

Evidence = dict[str, list[str]]
"""By group, the words that speak most for it, the strongest first."""

EVIDENCE_WORDS = 5
LEAST_SHARE = 0.1
"""A word must add this much to a logit, about a tenth to the odds, to be named."""
TRIAL_PATIENTS, TRIAL_WORDS = 400, 10_000
"""In a larger cohort, so many patients and their commonest words try out negation."""


@dataclass(frozen=True)
class Spelling:
    """A row for each word."""

    ngrams: WordCounts
    stems: WordCounts

    @classmethod
    def of(cls, words: Sequence[str], language: Language) -> "Spelling":
        return cls(ngrams_of(words), incidence(stems(w, language) for w in words))


@dataclass(frozen=True)
class Vocabulary:
    words: tuple[str, ...]
    ngrams: tuple[str, ...]
    stems: tuple[str, ...]
    idf: Floats
    """By word, and last for a word that training never saw."""
    lexicon: Lexicon

    def design(self, patients: WordCounts, spelling: Spelling) -> Design:
        known = places(patients.words, self.words)
        return Design(
            counts=patients.counts,
            known=known,
            ngrams=spelling.ngrams.over(self.ngrams),
            stems=spelling.stems.over(self.stems),
            sizes=np.diff(spelling.ngrams.counts.indptr).astype(np.float32),
            idf=np.where(np.diff(known.indptr), known @ self.idf[:-1], self.idf[-1]),
            affinity=self.lexicon.affinity(spelling.ngrams),
        )


@dataclass(frozen=True)
class DefaultModel:
    vocabulary: Vocabulary
    weights: Weights

    def predict(
        self, patients: WordCounts, language: Language, nameable: WordCounts | None = None
    ) -> tuple[NDArray[np.float64], list[Evidence]]:
        """With `nameable`, a patient's evidence is only of her words in that."""
        allowed = nameable.over(patients.words) if nameable else None
        grammatical = np.array([word in GRAMMATICAL[language] for word in patients.words], bool)
        logits, evidence = [], []
        design = self.vocabulary.design(patients, Spelling.of(patients.words, language))
        for row, scored in enumerate(score_patients(design, self.weights)):
            logits.append(scored.logits)
            scored.shares[grammatical[scored.words]] = 0
            if allowed is not None:
                scored.shares[~np.isin(scored.words, allowed[[row]].indices)] = 0
            named = {}
            for group, shares in zip(GROUPS, scored.shares.T, strict=True):
                strong = np.flatnonzero(shares >= LEAST_SHARE)
                best = strong[np.argsort(-shares[strong], kind="stable")[:EVIDENCE_WORDS]]
                named[group] = [patients.words[word] for word in scored.words[best]]
            evidence.append(named)
        return expit(np.reshape(logits, (-1, len(GROUPS)))), evidence

    def follow(self, patients: NoteCounts, language: Language) -> list[NDArray[np.float64]]:
        """For each patient, notes × groups: her probabilities once each note had been written."""
        design = self.vocabulary.design(patients.notes, Spelling.of(patients.notes.words, language))
        return [expit(logits) for logits in score_notes(design, patients.bounds, self.weights)]


def fit_by_negation(
    words: WordCounts,
    undenied: WordCounts,
    labels: NDArray[np.bool_],
    lexicon: Lexicon,
    settings: Settings,
    device: str,
    progress: Progress = silent,
) -> tuple[DefaultModel, bool]:
    """The model, and whether it learned from `undenied`.

    It does unless that raises the inner folds' log loss by more than its standard error, as it
    may where coders code all that a note mentions.
    """
    fit = partial(fit_default, lexicon=lexicon, settings=settings, device=device, progress=progress)
    tried = np.sort(np.random.default_rng(settings.seed).permutation(len(labels))[:TRIAL_PATIENTS])
    whole, rest = words.take(tried), undenied.take(tried)
    if len(tried) < len(labels):
        common = _commonest(whole)
        whole, rest = (WordCounts(common, own.over(common)) for own in (whole, rest))
    if not rest.words or whole.counts.sum() == rest.counts.sum():
        negation = bool(undenied.words)
    else:
        (plain, plain_losses), (careful, losses) = (
            fit(own, labels[tried]) for own in (whole, rest)
        )
        gaps = losses - plain_losses
        negation = bool(gaps.mean() <= gaps.std(ddof=1) / np.sqrt(len(gaps)))
        if len(tried) == len(labels):
            return careful if negation else plain, negation
    return fit(undenied if negation else words, labels)[0], negation


def _commonest(patients: WordCounts) -> tuple[str, ...]:
    order = np.argsort(-np.bincount(patients.counts.indices), kind="stable")
    return tuple(patients.words[word] for word in np.sort(order[:TRIAL_WORDS]))


def fit_default(
    patients: WordCounts,
    labels: NDArray[np.bool_],
    lexicon: Lexicon,
    settings: Settings,
    device: str,
    progress: Progress = silent,
) -> tuple[DefaultModel, NDArray[np.float64]]:
    """With each patient's log loss in the inner folds."""
    # Predicting needs no torch.
    from learners.icd.default.fit import fit_weights

    words = patients.words
    if not words:
        raise WardrankError(
            "icd.no_words", "The coded patients' notes have no words to learn from."
        )
    users = np.bincount(patients.counts.indices, minlength=len(words) + 1)
    spelling = Spelling.of(words, settings.language)
    vocabulary = Vocabulary(
        words=words,
        ngrams=spelling.ngrams.words,
        stems=spelling.stems.words,
        idf=(1 + np.log((1 + len(labels)) / (1 + users))).astype(np.float32),
        lexicon=lexicon,
    )
    design = vocabulary.design(patients, spelling)
    weights, losses = fit_weights(design, labels, settings.seed, device, progress)
    return DefaultModel(vocabulary, weights), losses

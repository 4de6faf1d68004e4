"""Five-fold cross-validation over patients. Whatever is fitted is fitted inside a fold."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import KFold

from learners.icd.classifier import Classifier, Predictions, train_classifiers
from learners.icd.documents import Documents
from learners.icd.groups import GROUPS
from learners.icd.labels import Labels, learnable_groups, why_not_learnable
from learners.icd.metrics import METRICS, Scores, auprc, auroc, calibration_error
from learners.icd.progress import Progress, silent, tracked
from learners.icd.recipes import Settings
from learners.messages import Message

FOLDS = 5
BASELINE = "frequency"

Folds = Sequence[tuple[NDArray[np.int64], NDArray[np.int64]]]
"""Each fold's training patients and test patients."""
Watcher = Callable[[Classifier, NDArray[np.int64]], None]
"""Is shown each fold's classifier, with the patients that it did not train on."""


@dataclass(frozen=True)
class Figure:
    mean: float | None
    error: float | None
    """The standard error of the mean over the folds."""
    folds: list[float | None]
    reason: Message | None


@dataclass(frozen=True)
class GroupQuality:
    patients: int
    auroc: float | None
    auprc: float | None
    folds: int
    """The figures are means over this many folds: those with patients on both sides."""
    reason: Message | None


@dataclass(frozen=True)
class Quality:
    """Over the learnable groups."""

    metrics: dict[str, Figure]
    calibration_error: float
    groups: dict[str, GroupQuality]


@dataclass(frozen=True)
class Validation:
    held_out: dict[str, Predictions]
    """By recipe."""
    quality: dict[str, Quality]
    """The `BASELINE` first, and then by recipe."""


def cross_validate(
    documents: Documents,
    labels: Labels,
    recipes: Sequence[str],
    settings: Settings,
    device: str = "cpu",
    progress: Progress = silent,
    watch: Watcher | None = None,
) -> Validation:
    """Score the recipes, and each group's frequency, on the same folds."""
    folds = split_patients(len(labels), settings.seed)
    held_out = predict_held_out(
        documents, labels, folds, recipes, settings, device, progress, watch
    )
    scores = {BASELINE: predict_frequencies(labels, folds)}
    scores |= {recipe: predictions.probabilities for recipe, predictions in held_out.items()}
    return Validation(held_out, {name: assess(labels, own, folds) for name, own in scores.items()})


def split_patients(patients: int, seed: int) -> Folds:
    return list(KFold(FOLDS, shuffle=True, random_state=seed).split(np.arange(patients)))


def predict_held_out(
    documents: Documents,
    labels: Labels,
    folds: Folds,
    recipes: Sequence[str],
    settings: Settings,
    device: str = "cpu",
    progress: Progress = silent,
    watch: Watcher | None = None,
) -> dict[str, Predictions]:
    """By recipe, each patient's predictions from the fold that did not train on her."""
    found = {r: Predictions(np.zeros(labels.shape), [{} for _ in labels]) for r in recipes}
    for train, test in tracked(folds, "Folds", progress):
        tested = documents.take(test)
        for classifier in train_classifiers(
            documents.take(train), labels[train], recipes, settings, device, progress
        ):
            fold, whole = classifier.predict(tested), found[classifier.recipe]
            whole.probabilities[test] = fold.probabilities
            for patient, evidence in zip(test, fold.evidence, strict=True):
                whole.evidence[patient] = evidence
            if watch:
                watch(classifier, test)
    return found


def predict_frequencies(labels: Labels, folds: Folds) -> Scores:
    """The baseline, which reads no notes: each group's frequency among the training patients."""
    scores = np.zeros(labels.shape)
    for train, test in folds:
        scores[test] = labels[train].mean(axis=0)
    return scores


def assess(labels: Labels, scores: Scores, folds: Folds) -> Quality:
    learnable = learnable_groups(labels)
    y, p = labels[:, learnable], scores[:, learnable]
    return Quality(
        metrics={
            key: _figure([metric.measure(y[test], p[test]) for _, test in folds], metric.undefined)
            for key, metric in METRICS.items()
        },
        calibration_error=calibration_error(y, p),
        groups={
            group: _assess_group(labels[:, g], scores[:, g], folds)
            for g, group in enumerate(GROUPS)
        },
    )


def _figure(folds: list[float | None], undefined: Message | None) -> Figure:
    values = [value for value in folds if value is not None]
    if missing := len(folds) - len(values):
        reason = Message(
            "metric.undefined",
            "In {missing} of {folds} folds, {cause}.",
            missing=missing,
            folds=len(folds),
            cause=undefined,
        )
        return Figure(None, None, folds, reason)
    error = np.std(values, ddof=1) / np.sqrt(len(values))
    return Figure(float(np.mean(values)), float(error), folds, None)


def _assess_group(labels: Labels, scores: Scores, folds: Folds) -> GroupQuality:
    having = int(labels.sum())
    if reason := why_not_learnable(having, len(labels)):
        return GroupQuality(having, None, None, 0, reason)
    figures = [(auroc(labels[t], scores[t]), auprc(labels[t], scores[t])) for _, t in folds]
    defined = [pair for pair in figures if None not in pair]
    if not defined:
        reason = Message("icd.no_fold_varies", "No fold has patients both with and without it.")
        return GroupQuality(having, None, None, 0, reason)
    roc, precision = np.array(defined).mean(axis=0).tolist()
    return GroupQuality(having, roc, precision, len(defined), None)

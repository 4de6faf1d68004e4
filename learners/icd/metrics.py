"""Figures for one set of patients. One that is undefined is None, never 0, 1 or NaN."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray
from sklearn import metrics

from learners.icd.labels import Labels
from learners.messages import Message

Scores = NDArray[np.float64]
Measure = Callable[[Labels, Scores], float | None]

THRESHOLD = 0.5
BINS = 10


@dataclass(frozen=True)
class Metric:
    name: Message
    measure: Measure
    undefined: Message | None = None
    """When it has no value."""


def auroc(labels: Labels, scores: Scores) -> float | None:
    """Of one group, or of all pairs of a patient and a group."""
    if not _varies(labels):
        return None
    return float(metrics.roc_auc_score(labels.ravel(), scores.ravel()))


def auprc(labels: Labels, scores: Scores) -> float | None:
    """Average precision, which does not interpolate."""
    if not _varies(labels):
        return None
    return float(metrics.average_precision_score(labels.ravel(), scores.ravel()))


def calibration_error(labels: Labels, scores: Scores) -> float:
    """The mean gap between probability and outcome in bins of equal width, weighted by size."""
    bins = np.minimum((scores.ravel() * BINS).astype(int), BINS - 1)
    return float(np.abs(np.bincount(bins, (scores - labels).ravel())).sum() / scores.size)


def _varies(flags: Labels) -> bool:
    return bool(flags.any() and not flags.all())


def _accuracy(labels: Labels, scores: Scores) -> float:
    return float(np.mean(labels == (scores > THRESHOLD)))


def _f1(labels: Labels, scores: Scores) -> float | None:
    said = scores > THRESHOLD
    return float(metrics.f1_score(labels.ravel(), said.ravel())) if (labels | said).any() else None


def _mcc(labels: Labels, scores: Scores) -> float | None:
    said = scores > THRESHOLD
    if not (_varies(labels) and _varies(said)):
        return None
    return float(metrics.matthews_corrcoef(labels.ravel(), said.ravel()))


def _ranking_loss(labels: Labels, scores: Scores) -> float | None:
    # scikit-learn would count a patient with nothing to rank as a perfect 0.
    rows = labels.any(axis=1) & ~labels.all(axis=1)
    return float(metrics.label_ranking_loss(labels[rows], scores[rows])) if rows.any() else None


def _coverage_error(labels: Labels, scores: Scores) -> float | None:
    rows = labels.any(axis=1)
    if labels.shape[1] < 2 or not rows.any():
        return None
    return float(metrics.coverage_error(labels[rows], scores[rows]))


def _brier(labels: Labels, scores: Scores) -> float:
    return float(np.mean((scores - labels) ** 2))


def _macro(measure: Measure, labels: Labels, scores: Scores) -> float | None:
    figures = [measure(*group) for group in zip(labels.T, scores.T, strict=True)]
    defined = [figure for figure in figures if figure is not None]
    return float(np.mean(defined)) if defined else None


def _of_decisions(measure: Measure, labels: Labels, scores: Scores) -> float | None:
    return measure(labels, (scores > THRESHOLD).astype(np.float64))


_ONE_CLASS = Message("metric.one_class", "the patients all have every group, or none")
_NO_GROUP_VARIES = Message(
    "metric.no_group_varies", "no group has patients both with and without it"
)
_NO_PAIR = Message("metric.no_pair", "no patient has one group and lacks another")
_NO_ORDER = Message("metric.no_order", "there is only one group, or no patient has any")
_NO_GROUP = Message("metric.no_group", "no group is present or predicted")
_ALL_ALIKE = Message("metric.all_alike", "the predictions or the outcomes are all yes or all no")

METRICS = {
    "accuracy": Metric(Message("metric.accuracy", "Accuracy"), _accuracy),
    "micro_f1": Metric(Message("metric.micro_f1", "Micro F1"), _f1, _NO_GROUP),
    "mcc": Metric(Message("metric.mcc", "MCC"), _mcc, _ALL_ALIKE),
    "ranking_loss": Metric(Message("metric.ranking_loss", "Ranking loss"), _ranking_loss, _NO_PAIR),
    "coverage_error": Metric(
        Message("metric.coverage_error", "Coverage error"), _coverage_error, _NO_ORDER
    ),
    "micro_auprc": Metric(Message("metric.micro_auprc", "Micro AUPRC"), auprc, _ONE_CLASS),
    "macro_auroc": Metric(
        Message("metric.macro_auroc", "Macro AUROC"), partial(_macro, auroc), _NO_GROUP_VARIES
    ),
    "macro_auprc": Metric(
        Message("metric.macro_auprc", "Macro AUPRC"), partial(_macro, auprc), _NO_GROUP_VARIES
    ),
    "micro_auroc": Metric(Message("metric.micro_auroc", "Micro AUROC"), auroc, _ONE_CLASS),
    "ranking_loss_01": Metric(
        Message("metric.ranking_loss_01", "0/1 ranking loss"),
        partial(_of_decisions, _ranking_loss),
        _NO_PAIR,
    ),
    "coverage_error_01": Metric(
        Message("metric.coverage_error_01", "0/1 coverage error"),
        partial(_of_decisions, _coverage_error),
        _NO_ORDER,
    ),
    "brier": Metric(Message("metric.brier", "Brier score"), _brier),
}
PAPER_METRICS = tuple(METRICS)[:7]

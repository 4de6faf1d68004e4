"""What a lead sees of the classifier: its scores, and a prediction for every patient."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from learners.icd.classifier import Predictions, train_classifiers
from learners.icd.cohort import Cohort
from learners.icd.documents import read_documents
from learners.icd.evaluation import (
    BASELINE,
    Quality,
    cross_validate,
)
from learners.icd.groups import GROUPS
from learners.icd.metrics import METRICS, PAPER_METRICS
from learners.icd.model_file import dump_classifier
from learners.icd.recipes import DEFAULT, Settings


@dataclass(frozen=True)
class Appraisal:
    model: bytes
    quality: dict[str, Any]
    """It holds no words from the notes."""
    patients: dict[str, dict[str, Any]]
    """By patient, the columns of her Prediction. No model that trained on her has made it."""


def appraise(cohort: Cohort, settings: Settings, device: str) -> Appraisal:
    documents = read_documents(cohort.notes, settings.language)
    coded, labels = documents.take(cohort.coded), cohort.labels
    validation = cross_validate(coded, labels, [DEFAULT], settings, device)
    held_out = validation.held_out[DEFAULT]
    [final] = train_classifiers(coded, labels, [DEFAULT], settings, device)
    uncoded = np.setdiff1d(np.arange(len(cohort.patients)), cohort.coded)
    predicted = ((cohort.coded, held_out), (uncoded, final.predict(documents.take(uncoded))))
    return Appraisal(
        model=dump_classifier(final),
        quality=_summary(validation.quality[DEFAULT], validation.quality[BASELINE]),
        patients={
            cohort.patients[place]: row
            for places, predictions in predicted
            for place, row in zip(places, _rows(predictions, final.learnable), strict=True)
        },
    )


def _rows(predictions: Predictions, learnable: NDArray[np.bool_]) -> Iterator[dict[str, Any]]:
    shown = dict(zip(GROUPS, learnable, strict=True))
    for probabilities, evidence, uncertainty in zip(
        predictions.probabilities.tolist(),
        predictions.evidence,
        predictions.uncertainty(learnable).tolist(),
        strict=True,
    ):
        yield {
            "probabilities": {
                group: probability if shown[group] else None
                for group, probability in zip(GROUPS, probabilities, strict=True)
            },
            "evidence": {group: evidence[group] if shown[group] else [] for group in GROUPS},
            "uncertainty": uncertainty,
        }


def _summary(quality: Quality, baseline: Quality) -> dict[str, Any]:
    return {
        "metrics": [
            {
                "key": key,
                "name": METRICS[key].name,
                "mean": quality.metrics[key].mean,
                "error": quality.metrics[key].error,
                "reason": quality.metrics[key].reason,
                "baseline": baseline.metrics[key].mean,
                "baseline_reason": baseline.metrics[key].reason,
            }
            for key in PAPER_METRICS
        ],
        "calibration_error": quality.calibration_error,
        "groups": {group: asdict(figures) for group, figures in quality.groups.items()},
    }

"""Patients with their notes, and the groups of those who are coded."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np
from numpy.typing import NDArray

from learners.icd.codes import Code
from learners.icd.labels import Labels, label_patients

Written = tuple[str, datetime | None, str]
"""A note's patient, time and text."""


@dataclass(frozen=True)
class Cohort:
    patients: list[str]
    """Sorted, so that the folds do not depend on the order of a file's rows."""
    notes: list[list[str]]
    """By patient, in time order. Notes with no time come last, in the order given."""
    coded: NDArray[np.int64]
    """The places of the patients who have codes. The others are uncoded, not healthy."""
    labels: Labels
    """A row for each of `coded`."""


def gather(notes: Iterable[Written], codes: Mapping[str, Collection[Code | str]]) -> Cohort:
    """From the notes, and the codes by patient."""
    written: dict[str, list[tuple[datetime | None, str]]] = defaultdict(list)
    for patient, time, text in notes:
        written[patient].append((time, text))
    patients = sorted(written)
    coded = [place for place, patient in enumerate(patients) if codes.get(patient)]
    return Cohort(
        patients=patients,
        notes=[_in_time_order(written[patient]) for patient in patients],
        coded=np.array(coded, dtype=np.int64),
        labels=label_patients(codes[patients[place]] for place in coded),
    )


def within_first_hours(notes: Sequence[Written], hours: float) -> list[Written]:
    """Those written less than `hours` after their patient's first. One with no time is not."""
    firsts: dict[str, datetime] = {}
    for patient, time, _ in notes:
        if time:
            firsts[patient] = min(time, firsts.get(patient, time))
    return [
        (patient, time, text)
        for patient, time, text in notes
        if time and (time - firsts[patient]).total_seconds() < 3600 * hours
    ]


def _in_time_order(notes: list[tuple[datetime | None, str]]) -> list[str]:
    return [text for _, text in sorted(notes, key=lambda note: (note[0] is None, note[0] or 0))]

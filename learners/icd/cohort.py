"""Patients with their notes, and the groups of those who are coded."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from learners.icd.codes import Code
from learners.icd.labels import Labels, label_patients

Note = TypeVar("Note")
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
    written = by_patient(notes)
    return Cohort(list(written), list(written.values()), *label_coded(list(written), codes))


def by_patient(notes: Iterable[tuple[str, datetime | None, Note]]) -> dict[str, list[Note]]:
    """Patients and their notes, in the orders of a `Cohort`."""
    written: dict[str, list[tuple[datetime | None, Note]]] = defaultdict(list)
    for patient, time, note in notes:
        written[patient].append((time, note))
    return {patient: _in_time_order(written[patient]) for patient in sorted(written)}


def label_coded(
    patients: Sequence[str], codes: Mapping[str, Collection[Code | str]]
) -> tuple[NDArray[np.int64], Labels]:
    """The places of those who have codes, and their groups."""
    coded = [place for place, patient in enumerate(patients) if codes.get(patient)]
    return np.array(coded, dtype=np.int64), label_patients(codes[patients[p]] for p in coded)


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


def _in_time_order(notes: list[tuple[datetime | None, Note]]) -> list[Note]:
    return [text for _, text in sorted(notes, key=lambda note: (note[0] is None, note[0] or 0))]

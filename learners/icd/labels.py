"""From patients' codes to a matrix of groups, and which groups can be learned from it."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from learners.errors import WardrankError
from learners.icd.codes import Code
from learners.icd.groups import GROUPS, group_of

Labels = NDArray[np.bool_]
"""Patients × groups."""

LEAST_EXAMPLES = 5
LEAST_PATIENTS = 2 * LEAST_EXAMPLES


def label_patients(codes: Iterable[Iterable[Code | str]]) -> Labels:
    """Each coded patient's groups, from her codes. A string is a parsed ICD-9 code."""
    groups = [{c.group if isinstance(c, Code) else group_of(c) for c in own} for own in codes]
    rows = [[group in own for group in GROUPS] for own in groups]
    return np.array(rows, dtype=bool).reshape(-1, len(GROUPS))


def why_not_learnable(having: int, patients: int) -> str | None:
    for count, verb in ((having, "have"), (patients - having, "lack")):
        if count < LEAST_EXAMPLES:
            return (
                f"Not learnable yet: it takes {LEAST_EXAMPLES} coded patients who {verb} this "
                f"group, and there {'is' if count == 1 else 'are'} {count}."
            )
    return None


def learnable_groups(labels: Labels) -> NDArray[np.bool_]:
    return np.array([not why_not_learnable(having, len(labels)) for having in labels.sum(axis=0)])


def check_enough(labels: Labels) -> None:
    if len(labels) < LEAST_PATIENTS:
        raise WardrankError(
            f"The classifier needs {LEAST_PATIENTS} patients who have both notes and diagnoses, "
            f"and there {'is' if len(labels) == 1 else 'are'} {len(labels)}."
        )
    if not learnable_groups(labels).any():
        raise WardrankError(
            f"No group is learnable yet: it takes {LEAST_EXAMPLES} coded patients who have the "
            f"group and {LEAST_EXAMPLES} who lack it."
        )

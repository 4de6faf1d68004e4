"""Keeping figures of fewer than five patients from leaving, also by way of subtraction.

The groups that were let out cut the notes into parts, and M is the 0/1 table of groups × parts.
Whatever can be added up or subtracted from their figures is a combination of M's rows. If M's
columns for the large parts have M's whole rank, every such combination involves a large part, and
so at least five patients. A group is let out only if that still holds with it.
"""

import hashlib
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from annotation.findings.question import Difference, Finding, Group, Notes
from learners.intervals import Flags, Integers
from learners.messages import Message
from learners.shares import Audit, Estimate, Share

FEWEST_PATIENTS = 5
WITHHELD = Estimate(
    reason=Message(
        "findings.withheld",
        "Withheld: it has fewer than {patients} patients, or would give such a group away.",
        patients=FEWEST_PATIENTS,
    )
)
_NOTHING = Share(0, 0, 0, None, WITHHELD, 0)


class _Part(NamedTuple):
    groups: tuple[int, ...]
    """The numbers of those that it is in."""
    is_large: bool


class Withholding:
    """Decides, group by group, what may leave. One serves all the figures that leave together."""

    def __init__(self, patients: Integers) -> None:
        """`patients` has each note's, as numbers from 0."""
        self._patients = patients
        self._part_of = np.zeros(len(patients), dtype=np.int32)
        self._parts = [_Part((), self._is_large(self._part_of == 0))]
        self._decided: dict[bytes, bool] = {}

    def lets_out(self, notes: Flags) -> bool:
        """Tell whether figures of these notes may leave, beside those that were let out before."""
        key = hashlib.sha256(np.packbits(notes).tobytes()).digest()
        if key not in self._decided:
            self._decided[key] = self._is_large(notes) and self._add(notes, len(self._decided))
        return self._decided[key]

    def _is_large(self, notes: Flags) -> bool:
        return bool(np.count_nonzero(np.bincount(self._patients[notes])) >= FEWEST_PATIENTS)

    def _add(self, notes: Flags, number: int) -> bool:
        parts, part_of = self._parts.copy(), self._part_of.copy()
        changed = []
        for place in np.unique(part_of[notes]):
            members, groups = part_of == place, parts[place].groups
            parts[place] = _Part((*groups, number), self._is_large(members & notes))
            changed.append(parts[place])
            if (rest := members & ~notes).any():
                part_of[rest] = len(parts)
                parts.append(_Part(groups, self._is_large(rest)))
                changed.append(parts[-1])
        # The usual case needs no algebra: one part is cut into two large ones.
        is_plain = len(changed) == 2 == len(parts) - len(self._parts) + 1
        is_plain = is_plain and all(part.is_large for part in changed)
        if not (is_plain or _hides_the_small(parts)):
            return False
        self._parts, self._part_of = parts, part_of
        return True


def _hides_the_small(parts: list[_Part]) -> bool:
    if all(part.is_large for part in parts):
        return True
    # A group that is one large part is known, and drops out with it. Most groups are.
    sizes = np.bincount([group for part in parts for group in part.groups])
    unknown = [part for part in parts if (sizes[[*part.groups]] > 1).all()]
    row_of = np.cumsum(sizes > 1)
    M = np.zeros((row_of[-1] + 1, len(unknown) + 1))
    for column, part in enumerate(unknown):
        M[row_of[[*part.groups]], column] = 1
    large = [*(part.is_large for part in unknown), True]
    return bool(np.linalg.matrix_rank(M[:, large]) == np.linalg.matrix_rank(M))


def withhold(found: Finding, notes: Notes, audit: Audit, withholding: Withholding) -> Finding:
    """Give a finding as it may leave. Where groups cannot all leave, those asked about come first.

    A period of which nothing leaves is not even named, since that would date a few patients' stay.
    """
    shares, compared = found.shares, found.between

    def turn(group: Group) -> tuple[bool, ...]:
        is_compared = compared is not None and group in (compared.first, compared.second)
        is_sum = group.value is None and group not in found.sides
        return group in found.periods, not is_compared, group not in found.sides, is_sum

    def may_leave(group: Group) -> bool:
        members = notes.having(group)
        return withholding.lets_out(
            members & audit.had_chance if shares[group].left_out else members
        )

    order = sorted(shares, key=lambda group: (turn(group), -shares[group].patients))
    leaving = {g for g in order if shares[g].patients >= FEWEST_PATIENTS and may_leave(g)}
    named = {group.start for group in leaving if group in found.periods}

    def table(groups: dict[Group, Share]) -> dict[Group, Share]:
        return {group: shares[group] if group in leaving else _NOTHING for group in groups}

    def difference(of: Difference) -> Difference:
        return of if {of.first, of.second} <= leaving else replace(of, estimate=WITHHELD)

    return Finding(
        found.question,
        table(found.whole_time),
        table({group: share for group, share in found.periods.items() if group.start in named}),
        table(found.sides),
        [*map(difference, found.changes)],
        compared and difference(compared),
    )

"""Agreement between each pair of a study's nurses."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy.orm import Session

from annotation.agreement.cohen import Kappa, bootstrap_interval, cohen_kappa
from annotation.db.tables import PLACES, Study
from annotation.labelling.answer_matrix import AnswerMatrix, read_matrix
from annotation.people.members import nurses_of
from annotation.privacy.pseudonyms import nurse_pseudonym

HEADLINE = "Phrases that were drawn at random or imported. Those the ranker chose are left out."
ALL_PHRASES = "All phrases, including those the ranker chose, which can bias κ either way."


class Nurse(NamedTuple):
    name: str
    id: int


@dataclass(frozen=True)
class Pair:
    a: Nurse
    b: Nurse
    figure: Kappa
    counts: NDArray[np.int64]
    """Rows are a's ticks and columns b's, no before yes."""
    cells: NDArray[np.int64] = field(repr=False)
    """Each shared phrase's cell in `counts`, from 0 to 3."""
    patients: NDArray[np.int64] = field(repr=False)

    @property
    def positive_agreement(self) -> float | None:
        """The share of their ticks that the other matched."""
        ticks = self.counts[1].sum() + self.counts[:, 1].sum()
        return float(2 * self.counts[1, 1] / ticks) if ticks else None

    def interval_over_patients(self) -> tuple[float, float] | None:
        if not self.patients.all():
            return None
        patients, rows = np.unique(self.patients, return_inverse=True)
        tables = np.bincount(4 * rows + self.cells, minlength=4 * len(patients))
        return bootstrap_interval(tables.reshape(-1, 2, 2))


@dataclass(frozen=True)
class Agreement:
    covers: str
    topics: dict[str, list[Pair]]

    def as_json(self) -> dict[str, Any]:
        return {
            "covers": self.covers,
            "topics": {
                key: {"pairs": [{"a": p.a.name, "b": p.b.name, **asdict(p.figure)} for p in pairs]}
                for key, pairs in self.topics.items()
            },
        }


def measure_agreement(
    session: Session,
    study: Study,
    *,
    all_phrases: bool = False,
    version: int | None = None,
    pseudonyms: bool = False,
) -> Agreement:
    """κ per topic and pair, on the phrases that both answered, complete or not."""
    matrix = read_matrix(session, study).covering(all_phrases=all_phrases, version=version)
    members = nurses_of(session, study)
    nurses = [Nurse(member.name, member.id) for member in members]
    if pseudonyms:
        # In the order of the real names, pseudonyms would hide nobody.
        nurses = sorted(Nurse(nurse_pseudonym(study, member), member.id) for member in members)
    pairs = _pairs(matrix, nurses, study.topic_keys)
    return Agreement(ALL_PHRASES if all_phrases else HEADLINE, pairs)


def _pairs(matrix: AnswerMatrix, nurses: list[Nurse], keys: Sequence[str]) -> dict[str, list[Pair]]:
    # A phrase's answers are neighbours in the matrix, the lower member id first.
    shared = [np.flatnonzero(matrix.phrases[:-d] == matrix.phrases[d:]) for d in range(1, PLACES)]
    lower = np.concatenate(shared)
    higher = np.concatenate([rows + d for d, rows in enumerate(shared, start=1)])
    who = matrix.members[lower] << 32 | matrix.members[higher]
    topics: dict[str, list[Pair]] = {key: [] for key in keys}
    for a, b in combinations(nurses, 2):
        theirs = np.flatnonzero(who == min(a.id, b.id) << 32 | max(a.id, b.id))
        of_a, of_b = (lower, higher) if a.id < b.id else (higher, lower)
        hers, others = (matrix.ticks.take(rows[theirs], axis=0) for rows in (of_a, of_b))
        table = 2 * hers + others
        patients = matrix.patients[lower[theirs]]
        for cells, pairs in zip(table.T, topics.values(), strict=True):
            counts = np.bincount(cells, minlength=4).reshape(2, 2)
            pairs.append(Pair(a, b, cohen_kappa(counts), counts, cells, patients))
    return topics

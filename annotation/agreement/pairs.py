"""Agreement between each pair of a study's nurses."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations, count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy.orm import Session

from annotation.agreement.cohen import SharedTicks
from annotation.db.tables import Study
from annotation.labelling.answer_matrix import AnswerMatrix, read_matrix
from annotation.people.members import nurses_of
from annotation.privacy.pseudonyms import nurse_pseudonym
from learners.messages import Message

HEADLINE = Message(
    "kappa.headline",
    "Phrases drawn at random or imported. Those the ranker or a lead chose are left out.",
)
ALL_PHRASES = Message(
    "kappa.all_phrases",
    "All phrases, including those the ranker or a lead chose, which can bias κ either way.",
)

Rows = NDArray[np.intp]


class Nurse(NamedTuple):
    name: str
    id: int


@dataclass(frozen=True, eq=False, repr=False)
class Pair(SharedTicks):
    a: Nurse
    b: Nurse


@dataclass(frozen=True)
class Agreement:
    covers: Message
    topics: dict[str, list[Pair]]

    @property
    def shared(self) -> list[int]:
        """For each pair, the most phrases that it has in common on any topic."""
        return [max(p.figure.n for p in pair) for pair in zip(*self.topics.values(), strict=True)]

    def as_json(self) -> dict[str, Any]:
        return {
            "covers": self.covers,
            "topics": {
                key: {"pairs": [{"a": p.a.name, "b": p.b.name, **p.as_json()} for p in pairs]}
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
    as_downloaded: bool = False,
) -> Agreement:
    """Work out κ per topic and pair, on the phrases that both answered about it, complete or not.

    `as_downloaded` puts named nurses in the order that they have under pseudonyms.
    """
    matrix = read_matrix(session, study).covering(all_phrases=all_phrases, version=version)
    members = nurses_of(session, study)
    if pseudonyms or as_downloaded:
        # In the order of the real names, pseudonyms would hide nobody.
        members.sort(key=partial(nurse_pseudonym, study))
    nurses = [Nurse(nurse_pseudonym(study, m) if pseudonyms else m.name, m.id) for m in members]
    pairs = _pairs(matrix, nurses, study.topic_keys)
    return Agreement(ALL_PHRASES if all_phrases else HEADLINE, pairs)


def shared_answers(
    phrases: NDArray[np.integer[Any]], members: NDArray[np.integer[Any]]
) -> dict[tuple[int, int], tuple[Rows, Rows]]:
    """For each two members, the lower id first, their rows on the phrases that both answered.

    The rows are answers, in the order of phrases and then of members.
    """
    lower: list[Rows] = [np.arange(0)]
    higher = lower.copy()
    for distance in count(1):
        if not len(rows := np.flatnonzero(phrases[:-distance] == phrases[distance:])):
            break
        lower.append(rows)
        higher.append(rows + distance)
    of_a, of_b = np.concatenate(lower), np.concatenate(higher)
    who = members[of_a].astype(np.int64) << 32 | members[of_b]
    theirs = {pair: np.flatnonzero(who == pair) for pair in np.unique(who).tolist()}
    return {divmod(pair, 2**32): (of_a[rows], of_b[rows]) for pair, rows in theirs.items()}


def _pairs(matrix: AnswerMatrix, nurses: list[Nurse], keys: Sequence[str]) -> dict[str, list[Pair]]:
    shared, none = shared_answers(matrix.phrases, matrix.members), (np.arange(0), np.arange(0))
    topics: dict[str, list[Pair]] = {key: [] for key in keys}
    for a, b in combinations(nurses, 2):
        rows = shared.get((a.id, b.id)) or shared.get((b.id, a.id), none)[::-1]
        firsts, others = (matrix.ticks.take(side, axis=0).T for side in rows)
        asked = matrix.asked.take(rows[0], axis=0) & matrix.asked.take(rows[1], axis=0)
        patients, weights = matrix.patients[rows[0]], matrix.weights[rows[0]]
        for of_a, of_b, both, pairs in zip(firsts, others, asked.T, topics.values(), strict=True):
            pairs.append(Pair(of_a[both], of_b[both], weights[both], patients[both], a, b))
    return topics

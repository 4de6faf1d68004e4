"""What a reader must know of a study's κ, wherever it is shown."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sqlalchemy.orm import Session

from annotation.agreement.pairs import measure_agreement
from annotation.db.tables import Member, Study, Topic
from annotation.labelling.answer_matrix import AnswerMatrix, read_matrix
from annotation.labelling.follow_ups import count_follow_ups
from annotation.people.members import nurses_of
from annotation.privacy.pseudonyms import nurse_pseudonym
from learners.messages import Message

LEAST_RATIO = 1.25
LEAST_STANDARD_ERRORS = 3


@dataclass(frozen=True)
class Outlier:
    nurse: Member
    topic: Topic
    share: float
    others_share: float


def find_outliers(
    matrix: AnswerMatrix, nurses: Sequence[Member], topics: Sequence[Topic], panel: int
) -> list[Outlier]:
    """At most one for each topic, since one who ticks more makes the others seem to tick less."""
    if panel == 1:
        return []
    complete = matrix.complete(panel)
    tally = complete.tally()
    ranked = np.repeat(tally.ranked(panel), panel, axis=0)
    others = (np.repeat(tally.ticks, panel, axis=0) - complete.ticks) / (panel - 1)
    found: dict[int, tuple[float, Outlier]] = {}
    for nurse in nurses:
        rows = np.flatnonzero(complete.members == nurse.id)
        ticks, beside, has = (a.take(rows, axis=0).T for a in (complete.ticks, others, ranked))
        for column, topic in enumerate(topics):
            given, theirs = ticks[column][has[column]], beside[column][has[column]]
            gaps = given - theirs
            if not gaps.any():
                continue
            z = abs(gaps.sum()) / np.sqrt(np.square(gaps).sum())
            shares = float(given.mean()), float(theirs.mean())
            stands_out = z >= LEAST_STANDARD_ERRORS and max(shares) >= LEAST_RATIO * min(shares)
            gap = abs(shares[0] - shares[1])
            if stands_out and (column not in found or gap > found[column][0]):
                found[column] = gap, Outlier(nurse, topic, *shares)
    return [found[column][1] for column in sorted(found)]


SIMULATED = Message(
    "kappa.simulated", "Some answers were simulated by a program. They are not nurses' work."
)


def agreement_cautions(
    session: Session, study: Study, *, version: int | None = None, pseudonyms: bool = False
) -> list[Message]:
    matrix = read_matrix(session, study).covering(all_phrases=True, version=version)
    nurses = nurses_of(session, study)
    simulated = any(nurse.simulated and nurse.id in matrix.members for nurse in nurses)
    return (
        [SIMULATED] * simulated
        + _awaited(session, study)
        + [
            _stands_out(o, nurse_pseudonym(study, o.nurse) if pseudonyms else o.nurse.name)
            for o in find_outliers(matrix, nurses, study.topics, study.panel)
        ]
    )


def _awaited(session: Session, study: Study) -> list[Message]:
    """The first test phrases had the highest chances, so the later ones cannot stand for them."""
    if not (answers := count_follow_ups(session, study)):
        return []
    return [
        Message(
            "kappa.follow_ups",
            "Answers to test phrases that still lack a topic that was added later: {answers:,}. "
            "Until the nurses have been asked again, that topic's test figures may lean.",
            answers=answers,
        )
    ]


def _stands_out(outlier: Outlier, nurse: str) -> Message:
    share, others = outlier.share, outlier.others_share
    values = {"nurse": nurse, "topic": outlier.topic.label, "share": share, "others": others}
    if share > others:
        return Message(
            "kappa.ticks_more",
            "{nurse} ticks {topic} much more often than the others: "
            "on {share:.1%} of the complete phrases answered, against their {others:.1%}.",
            **values,
        )
    return Message(
        "kappa.ticks_less",
        "{nurse} ticks {topic} much less often than the others: "
        "on {share:.1%} of the complete phrases answered, against their {others:.1%}.",
        **values,
    )


def agreement_json(
    session: Session, study: Study, *, all_phrases: bool = False, pseudonyms: bool = False
) -> dict[str, Any]:
    """Cohen's κ with its cautions, for the command, the API and a snapshot."""
    measured = measure_agreement(session, study, all_phrases=all_phrases, pseudonyms=pseudonyms)
    cautions = agreement_cautions(session, study, pseudonyms=pseudonyms)
    return measured.as_json() | {"cautions": cautions}

"""What a reader must know of a study's κ, wherever it is shown."""

from typing import Any

from sqlalchemy.orm import Session

from annotation.agreement.outliers import Outlier, find_outliers
from annotation.agreement.pairs import measure_agreement
from annotation.db.tables import Study
from annotation.labelling.answer_matrix import read_matrix
from annotation.people.members import nurses_of
from annotation.privacy.pseudonyms import nurse_pseudonym
from learners.messages import Message

SIMULATED = Message(
    "kappa.simulated", "Some answers were simulated by a program. They are not nurses' work."
)


def agreement_cautions(
    session: Session, study: Study, *, version: int | None = None, pseudonyms: bool = False
) -> list[Message]:
    matrix = read_matrix(session, study).covering(all_phrases=True, version=version)
    nurses = nurses_of(session, study)
    simulated = any(nurse.simulated and nurse.id in matrix.members for nurse in nurses)
    return [SIMULATED] * simulated + [
        _stands_out(o, nurse_pseudonym(study, o.nurse) if pseudonyms else o.nurse.name)
        for o in find_outliers(matrix, nurses, study.topics, study.panel)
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

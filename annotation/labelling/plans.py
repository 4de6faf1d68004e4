"""How many answers a study wants for a phrase, under its panel and its plan."""

from typing import get_args

from sqlalchemy import ColumnElement, and_, or_

from annotation.db.tables import Phrase, Study
from annotation.kinds import Split


def answers_wanted(study: Study, split: Split) -> int:
    """The present plan decides, so going back to `corpus` changes no phrase's row."""
    return 1 if (study.plan, split) == ("ranker", "train") else study.panel


def wants_answers(study: Study) -> ColumnElement[bool]:
    """Whether a phrase has fewer than that."""
    return or_(
        *(
            and_(Phrase.split == side, Phrase.answer_count.in_(range(answers_wanted(study, side))))
            for side in get_args(Split)
        )
    )

"""Agreement between each pair of a study's nurses."""

from dataclasses import asdict, dataclass
from itertools import combinations
from typing import Any

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from annotation.kappa import Kappa, cohen_kappa
from annotation.sheet import read_sheet
from annotation.tables import Member, Phrase, Study

HEADLINE = "Phrases that were drawn at random or imported. Those the ranker chose are left out."
ALL_PHRASES = "All phrases, including those the ranker chose, which can bias κ either way."


@dataclass(frozen=True)
class Pair:
    a: str
    b: str
    figure: Kappa


@dataclass(frozen=True)
class Agreement:
    covers: str
    topics: dict[str, list[Pair]]

    def as_json(self) -> dict[str, Any]:
        return {
            "covers": self.covers,
            "topics": {
                key: {"pairs": [{"a": p.a, "b": p.b, **asdict(p.figure)} for p in pairs]}
                for key, pairs in self.topics.items()
            },
        }


def nurses_of(session: Session, study: Study) -> list[Member]:
    query = select(Member).filter_by(study_id=study.id, role="nurse").order_by(Member.name)
    return list(session.scalars(query))


def measure_agreement(session: Session, study: Study, *, all_phrases: bool = False) -> Agreement:
    """κ per topic and pair, on the phrases that both answered, complete or not."""
    unbiased = [] if all_phrases else [Phrase.chosen.in_(["random", "imported"])]
    sheet = read_sheet(session, study, *unbiased)
    topics: dict[str, list[Pair]] = {key: [] for key in study.topic_keys}
    for a, b in combinations(nurses_of(session, study), 2):
        by_a, by_b = sheet.members == a.id, sheet.members == b.id
        _, in_a, in_b = np.intersect1d(
            sheet.phrases[by_a], sheet.phrases[by_b], return_indices=True
        )
        ticks_a, ticks_b = sheet.ticks[by_a][in_a], sheet.ticks[by_b][in_b]
        for column, pairs in enumerate(topics.values()):
            pairs.append(Pair(a.name, b.name, cohen_kappa(ticks_a[:, column], ticks_b[:, column])))
    return Agreement(ALL_PHRASES if all_phrases else HEADLINE, topics)

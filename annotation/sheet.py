"""A study's current answers as arrays, from which ranks and agreement are computed."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from annotation.tables import PLACES, Answer, Phrase, Study


@dataclass(frozen=True)
class Sheet:
    """One row per answer."""

    phrases: NDArray[np.int64]
    members: NDArray[np.int64]
    ticks: NDArray[np.bool_]
    """Answers × topics."""


@dataclass(frozen=True)
class Tally:
    """One row per answered phrase, in the order of their ids."""

    phrases: NDArray[np.int64]
    answers: NDArray[np.int64]
    ticks: NDArray[np.int64]
    """Phrases × topics: how many nurses ticked. For a complete phrase, that is its rank."""

    @property
    def complete(self) -> NDArray[np.bool_]:
        return np.equal(self.answers, PLACES, dtype=np.bool_)


def read_sheet(session: Session, study: Study, *conditions: ColumnElement[bool]) -> Sheet:
    rows = session.execute(
        select(Answer.phrase_id, Answer.member_id, Answer.ticks)
        .join(Phrase)
        .where(Phrase.study_id == study.id, Answer.replaced_at.is_(None), *conditions)
    ).all()
    keys = study.topic_keys
    ticks = np.array([[key in row.ticks for key in keys] for row in rows], dtype=np.bool_)
    return Sheet(
        np.array([row.phrase_id for row in rows], dtype=np.int64),
        np.array([row.member_id for row in rows], dtype=np.int64),
        ticks.reshape(len(rows), len(keys)),
    )


def tally(sheet: Sheet) -> Tally:
    phrases, rows, answers = np.unique(sheet.phrases, return_inverse=True, return_counts=True)
    ticks = np.zeros((len(phrases), sheet.ticks.shape[1]), dtype=np.int64)
    np.add.at(ticks, rows, sheet.ticks)
    return Tally(phrases, answers, ticks)

"""What a study's findings rest on: its notes' scores, their checks, and their groups."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from annotation.agreement.checks import check_agreement
from annotation.db.cache import StudyCache
from annotation.db.tables import CheckDraw, Import, KeptCell, Member, Study
from annotation.findings.question import (
    OTHERS,
    Days,
    Division,
    Notes,
    Question,
    by_value,
    days_of,
)
from annotation.findings.scores import NoteScores, note_scores
from annotation.labelling.checks.sample import Sample, checks_revision, read_sample
from learners.errors import WardrankError
from learners.intervals import Flags, Integers
from learners.ranking.model.ranker import Basis
from learners.shares import Audit, Estimate, Of, accuracy

MOST_VALUES = 30
"""Of a column. The rarer ones are then taken together."""

_samples = StudyCache[Sample](4)
_cells = StudyCache[list[str | None]](4)


@dataclass(frozen=True)
class Trust:
    """How well the ranker and the nurses do on one topic's checked notes."""

    checked: int
    read_twice: int
    sensitivity: Estimate
    ppv: Estimate
    kappa: Estimate
    is_simulated: bool
    """Whether any check was made by no person."""
    basis: Basis
    has_unscored: bool
    """Whether the study has notes that are too new to have a score."""


@dataclass(frozen=True, eq=False)
class Evidence:
    """Its arrays have a place for each scored note."""

    session: Session
    study: Study
    scores: NoteScores
    sample: Sample

    @cached_property
    def patients(self) -> Integers:
        return np.asarray(np.unique(self.scores.patients, return_inverse=True)[1])

    @cached_property
    def days(self) -> Days:
        return days_of(self.scores.times)

    @property
    def undated(self) -> int:
        return int(np.isnat(self.days).sum())

    @property
    def is_dated(self) -> bool:
        return self.undated < len(self.days)

    def notes(self, by: str | None, named: Collection[str] | None = None) -> Notes:
        """Divide the notes by a column. Values that are not `named` are taken together."""
        return Notes(self.days, self._values(by, named) if by else None)

    def audit(self, topic: str, of: Of = "notes") -> Audit:
        """Put a topic's scores, ticks and weights side by side."""
        sample, column = self.sample, self.scores.topics.index(topic)
        ticks = np.full(len(sample.note_ids), np.nan)
        for note in sample.notes:
            if said := [topic in check.ticks for check in note.readings if topic in check.asked]:
                ticks[sample.note_ids.searchsorted(note.note_id)] = sum(said) / len(said)
        chances = sample.chances(read := ~np.isnan(ticks))
        chance, counts = (
            (chances.checked, read) if of == "notes" else (chances.whole, chances.is_whole)
        )
        weights = np.divide(1, chance, out=np.zeros(len(chance)), where=counts & (chance > 0))
        # A note that has gone since it was scored takes the last place, and has no chance.
        places = sample.note_ids.searchsorted(self.scores.notes)
        places[np.append(sample.note_ids, 0)[places] != self.scores.notes] = -1
        return Audit(
            self.patients,
            self.scores.scores[:, column],
            self.scores.ranks[:, column],
            np.append(ticks, np.nan)[places],
            np.append(weights, 0)[places],
            np.append(chance > 0, False)[places],
        )

    def left_out(self, topic: str, of: Of) -> Flags:
        """Flag the notes that estimates leave out, since no check stands for them."""
        had_chance = self.audit(topic, of).had_chance
        return np.asarray(~had_chance & had_chance.any())

    def trust(self, topic: str) -> Trust:
        audit, twice = self.audit(topic), check_agreement(self.study, self.sample)[topic]
        low, high, why_no_interval = twice.over_patients
        kappa = Estimate(twice.figure.kappa, low, high, why_no_interval)
        readers = {check.member_id for note in self.sample.notes for check in note.readings}
        simulated = select(Member.id).where(Member.id.in_(readers), Member.simulated).limit(1)
        checked, is_simulated = int(audit.checked.sum()), bool(self.session.scalar(simulated))
        of_scores = self.scores.basis[topic], len(self.sample.note_ids) > len(self.scores.notes)
        return Trust(checked, twice.figure.n, *accuracy(audit), kappa, is_simulated, *of_scores)

    def _values(self, column: str, named: Collection[str] | None) -> Division:
        def read() -> list[str | None]:
            query = select(KeptCell.note_id, KeptCell.value)
            query = query.filter_by(study_id=self.study.id, name=column)
            if not (value_of := dict(self.session.execute(query).all())):
                raise WardrankError(
                    "kept.unknown", "The study has no extra column '{name}'.", name=column
                )
            return [*map(value_of.get, self.scores.notes.tolist())]

        # An import that only adds cells to the notes that were there moves no revision.
        imports = select(func.max(Import.id)).filter_by(study_id=self.study.id)
        latest = self.session.scalar(imports.where(Import.state != "writing"))
        basis = self.scores.scoring, latest, column
        cells = _cells.get_or_load(self.study, basis, read)
        if named is not None:
            cells = [cell if not cell or cell in named else OTHERS for cell in cells]
        return by_value(cells, MOST_VALUES)


def read_evidence(session: Session, study: Study) -> Evidence | None:
    """Gather what the findings rest on. None while no note has been scored."""
    if (scores := note_scores(session, study)) is None or not len(scores.notes):
        return None
    basis = checks_revision(session, study)
    sample = _samples.get_or_load(study, basis, lambda: read_sample(session, study))
    return Evidence(session, study, scores, sample)


def planned_questions(session: Session, study: Study) -> list[Question]:
    """List what the draws were spread to answer, the latest first."""
    draws = select(CheckDraw).filter_by(study_id=study.id).order_by(CheckDraw.id.desc())
    questions = (
        Question("patients" if d.whole_patients else "notes", d.column, "month", d.date)
        for d in session.scalars(draws)
    )
    return list(dict.fromkeys(questions))

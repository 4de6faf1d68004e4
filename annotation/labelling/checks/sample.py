"""The drawn notes, their checks, and the weights that make them stand for all notes.

A draw takes n of the N notes in a stratum that no earlier draw took, and hands them out in random
order. So when k of them have been read, those are k of the N by lot. With u the chance that a note
was still undrawn, the draw adds

    u k / N  to its chance of being checked,  and leaves  u (1 − n / N)  of u.

If earlier draws have left none of a stratum, this draw would have taken all that they missed, so
n / N is 1. A draw of whole patients does the same to patients, and a note goes with its patient.
All counts are of the notes that the study still has, since a sample by lot is also one of whatever
is left.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from annotation.db.tables import Check, CheckDraw, DrawnNote, Member, Note, Stratum, Study

Ids = NDArray[np.int64]
Flags = NDArray[np.bool_]
Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Drawn:
    note_id: int
    patient_id: int
    chance: float
    """Of being drawn, in any draw."""
    readings: list[Check]
    """Each nurse's current check, the earliest first."""


class Frame(NamedTuple):
    """A stratum as it is now. Its notes are positions in `Sample.note_ids`."""

    draw: int
    whole_patients: bool
    notes: Ids
    drawn: Flags
    """For each of those notes."""


class Chances(NamedTuple):
    """For each of `Sample.note_ids`."""

    drawn: Floats
    checked: Floats
    whole: Floats
    """That its patient was drawn with all her notes, and that all were read."""
    is_whole: Flags
    """Whether that happened."""


@dataclass(frozen=True)
class Sample:
    note_ids: Ids
    """All of the study's notes that have a text, in ascending order."""
    patient_ids: Ids
    """Of each of those."""
    frames: list[Frame]
    """In the order of their draws."""
    notes: list[Drawn]
    """In the order in which they are handed out."""

    def weights(self, topic: str | None = None) -> dict[int, float]:
        """Give 1 / the chance of being checked, by id, for the notes read on this topic or any."""
        read = self.read(topic)
        weights = 1 / self.chances(read).checked[read]
        return dict(zip(self.note_ids[read].tolist(), weights.tolist(), strict=True))

    def patient_weights(self, topic: str | None = None) -> dict[int, float]:
        """Give the same, by patient's id, for those who were drawn whole and wholly read."""
        chances = self.chances(self.read(topic))
        patients, weights = self.patient_ids[chances.is_whole], 1 / chances.whole[chances.is_whole]
        return dict(zip(patients.tolist(), weights.tolist(), strict=True))

    def count_newer(self) -> int:
        """Count the notes that were in no draw's strata."""
        framed = np.zeros(len(self.note_ids), np.bool_)
        for frame in self.frames:
            framed[frame.notes] = True
        return int((~framed).sum())

    def read(self, topic: str | None = None) -> Flags:
        """Tell for each note whether a nurse who read it was asked about this topic, or any."""
        asked = [
            note.note_id
            for note in self.notes
            if any(topic is None or topic in check.asked for check in note.readings)
        ]
        return np.isin(self.note_ids, asked)

    def chances(self, read: Flags) -> Chances:
        return _chances(self.patient_ids, self.frames, read)

    def taken(self, *, whole_patients: bool) -> Flags:
        """Tell for each note whether it has been drawn: with its whole patient, or in any way."""
        taken = np.zeros(len(self.note_ids), np.bool_)
        for frame in self.frames:
            if frame.whole_patients or not whole_patients:
                taken[frame.notes] |= frame.drawn
        return taken


def read_sample(session: Session, study: Study) -> Sample:
    """Read all of a study's draws, and the checks that they have got."""
    written = select(Note.id, Note.patient_id).filter_by(study_id=study.id)
    rows = session.execute(written.where(Note.text.is_not(None)).order_by(Note.id)).all()
    note_ids, patient_ids = (np.array([row[n] for row in rows], np.int64) for n in (0, 1))
    picked: dict[int, list[int]] = defaultdict(list)
    in_order: dict[int, None] = {}
    drawn = select(DrawnNote.note_id, DrawnNote.stratum_id).filter_by(study_id=study.id)
    for note, stratum in session.execute(drawn.order_by(DrawnNote.id)):
        picked[stratum].append(note)
        in_order.setdefault(note)
    frames = []
    for stratum, draw, whole_patients, members in session.execute(
        select(Stratum.id, CheckDraw.id, CheckDraw.whole_patients, Stratum.notes)
        .join_from(Stratum, CheckDraw)
        .where(CheckDraw.study_id == study.id)
        .order_by(Stratum.id)
    ):
        places = _positions(note_ids, members)
        is_drawn = np.isin(note_ids[places], picked[stratum])
        frames.append(Frame(draw, whole_patients, places, is_drawn))
    readings = _readings(session, study)
    chance = _chances(patient_ids, frames, np.zeros(len(note_ids), np.bool_)).drawn
    places = _positions(note_ids, in_order)
    notes = [
        Drawn(note, patient, its_chance, readings[note])
        for note, patient, its_chance in zip(
            *(column[places].tolist() for column in (note_ids, patient_ids, chance)), strict=True
        )
    ]
    return Sample(note_ids, patient_ids, frames, notes)


def count_checks(session: Session, study: Study) -> int:
    current = select(func.count()).join_from(Check, Member).where(Check.replaced_at.is_(None))
    return session.scalars(current.where(Member.study_id == study.id)).one()


def checks_revision(session: Session, study: Study) -> tuple[int, int | None, int | None]:
    """Give a value that changes whenever the sample does."""
    drawn = select(func.max(DrawnNote.id)).filter_by(study_id=study.id)
    checked = select(func.max(Check.id)).join(Member).where(Member.study_id == study.id)
    return study.patients_revision, session.scalar(drawn), session.scalar(checked)


def _readings(session: Session, study: Study) -> dict[int, list[Check]]:
    drawn = select(DrawnNote.note_id).filter_by(study_id=study.id)
    current = select(Check).where(Check.note_id.in_(drawn), Check.replaced_at.is_(None))
    readings = defaultdict(list)
    for check in session.scalars(current.order_by(Check.id)):
        readings[check.note_id].append(check)
    return readings


def _positions(ordered: Ids, ids: Iterable[int]) -> Ids:
    """Find these ids, in their order, leaving out those that are not there."""
    wanted = np.fromiter(ids, np.int64)
    places = np.searchsorted(ordered, wanted)
    return np.extract(np.append(ordered, 0)[places] == wanted, places)


def _chances(patient_ids: Ids, frames: Sequence[Frame], read: Flags) -> Chances:
    size = len(patient_ids)
    _, patient, note_counts = np.unique(patient_ids, return_inverse=True, return_counts=True)
    undrawn, checked, taken = np.ones(size), np.zeros(size), np.zeros(size, np.bool_)
    never_whole, whole = np.ones(size), np.zeros(size)
    taken_whole, is_whole = np.zeros(size, np.bool_), np.zeros(size, np.bool_)
    for _, strata in groupby(frames, lambda frame: frame.draw):
        of_draw = list(strata)
        picked = np.concatenate([frame.notes[frame.drawn] for frame in of_draw])
        progress = _share(int(read[picked].sum()), len(picked))
        for frame in of_draw:
            notes = frame.notes
            new = notes[frame.drawn & ~taken[notes]]
            if frame.whole_patients:
                owners = patient[notes]
                eligible = np.unique(owners[~taken_whole[notes]])
                chosen = np.intersect1d(owners[frame.drawn], eligible)
                drawn = _share(len(chosen), len(eligible))
                # Nobody stands for a patient who has got further notes since.
                counts = np.bincount(owners, minlength=len(note_counts))
                intact = np.flatnonzero(counts == note_counts)
                chosen, theirs = np.intersect1d(chosen, intact), notes[np.isin(owners, intact)]
                done = np.setdiff1d(chosen, owners[~read[notes]])
                among = len(np.intersect1d(eligible, intact))
                whole[theirs] += never_whole[theirs] * (len(done) / among if among else progress)
                never_whole[theirs] *= 1 - _share(len(chosen), among)
                is_whole[notes] |= np.isin(owners, done)
                taken_whole[notes] |= frame.drawn
            else:
                drawn = _share(len(new), int((~taken[notes]).sum()))
            checked[notes] += undrawn[notes] * drawn * (read[new].mean() if len(new) else progress)
            undrawn[notes] *= 1 - drawn
            taken[new] = True
    return Chances(1 - undrawn, checked, whole, is_whole)


def _share(part: int, whole: int) -> float:
    return part / whole if whole else 1.0

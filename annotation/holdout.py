"""Which patients, or which notes of a lone patient, are held out for the test."""

import math
import random
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import TypeVar

from sqlalchemy import delete, func, select, update
from sqlalchemy.orm import Session, defer

from annotation.files.rows import Row
from annotation.tables import Candidate, Note, Patient, Phrase, Split, Study

TEST_SHARE = 0.25

Unit = TypeVar("Unit", Patient, Note)
Opened = dict[int | None, Split]
"""A patient's notes that have a phrase handed out or answered. None stands for no note."""


@dataclass(frozen=True)
class Claim:
    """A label file's word on a phrase's split."""

    row: Row
    patient: Patient
    note: Note | None
    split: Split


def hold_out(
    session: Session, study: Study, new: Collection[Patient | Note], claims: Sequence[Claim] = ()
) -> None:
    """Follow the claims, draw among the new patients and notes, and bring phrases into line.

    New ones come marked `train`. Others move only for a claim, or to make up for one, and only
    while none of their phrases has been opened.
    """
    session.flush()
    patients = session.scalars(select(Patient).filter_by(study_id=study.id)).all()
    notes: dict[int, list[Note]] = defaultdict(list)
    for note in session.scalars(
        select(Note).filter_by(study_id=study.id).options(defer(Note.text))
    ):
        notes[note.patient_id].append(note)
    opened = _opened(session, study)
    claimed: dict[Patient, list[Claim]] = defaultdict(list)
    for claim in claims:
        claimed[claim.patient].append(claim)

    lone = len(patients) == 1
    moved = False
    for patient, own in claimed.items():
        units: list[Patient | Note] = [patient, *notes[patient.id]]
        before = [None if unit in new else unit.split for unit in units]
        _follow(patient, notes[patient.id], own, opened[patient.id], lone=lone)
        moved |= patient in new or before != [unit.split for unit in units]

    if not lone:
        free = [p for p in patients if p.split and p not in claimed and not opened[p.id]]
        _draw(patients, free, new, rebalance=moved)
    # A phrase with no note that has trained may come from any of her notes.
    elif (patient := patients[0]).split != "test" and None not in opened[patient.id]:
        fixed = opened[patient.id].keys() | {claim.note.id for claim in claims if claim.note}
        free_notes = [note for note in notes[patient.id] if note.id not in fixed]
        _draw(notes[patient.id], free_notes, new, rebalance=moved)
        patient.split = None if notes[patient.id] else patient.split

    for patient in patients:
        if patient.split is None:
            splits = {note.split for note in notes[patient.id]} | {*opened[patient.id].values()}
            splits |= {claim.split for claim in claimed.get(patient, ())}
            patient.split = splits.pop() if len(splits) == 1 else None
        for note in notes[patient.id]:
            note.split = patient.split or note.split
    _align_phrases(session, study)


def _opened(session: Session, study: Study) -> dict[int | None, Opened]:
    opened: dict[int | None, Opened] = defaultdict(dict)
    for patient, note, split in session.execute(
        select(Phrase.patient_id, Phrase.note_id, Phrase.split)
        .where(Phrase.study_id == study.id, Phrase.opened_at.is_not(None))
        .distinct()
    ):
        opened[patient][note] = split
    return opened


def _follow(
    patient: Patient, notes: list[Note], claims: list[Claim], opened: Opened, *, lone: bool
) -> None:
    first = claims[0]
    whole = all(claim.split == first.split for claim in claims)
    # Rows of one kind say nothing about the notes that were held out of her on purpose.
    if whole and (patient.split or not (opened or (lone and first.split == "train"))):
        if patient.split != first.split:
            _refuse_if(bool(opened), first, "patient")
            patient.split = first.split
        for note in notes:
            note.split = first.split
        return
    if patient.split == "test":
        _refuse_if(bool(opened), next(c for c in claims if c.split == "train"), "patient")
        for note in notes:
            note.split = "train"
    patient.split = None
    for claim in claims:
        if claim.note:
            _refuse_if(opened.get(claim.note.id, claim.split) != claim.split, claim, "note")
            claim.note.split = claim.split


def _refuse_if(too_late: bool, claim: Claim, unit: str) -> None:
    if too_late:
        raise claim.row.error(
            f"split is {claim.split}, but the study has this {unit} on the other side, with "
            "phrases handed out or answered. Remove the split column, or use a new study."
        )


def _draw(
    units: Sequence[Unit], free: list[Unit], new: Collection[Patient | Note], *, rebalance: bool
) -> None:
    def move(among: list[Unit], split: Split, wanted_tests: int) -> None:
        short = wanted_tests - sum(unit.split == "test" for unit in units)
        others = [unit for unit in among if unit.split != split]
        count = max(0, min(short if split == "test" else -short, len(others)))
        for unit in random.sample(others, count):
            unit.split = split

    if len(units) < 2:
        return
    share = TEST_SHARE * len(units)
    # Rounding at random keeps the draw from following the order in which patients arrive.
    move([u for u in free if u in new], "test", max(1, math.floor(share + random.random())))
    if rebalance:
        move(free, "test", max(1, math.floor(share)))
        move(free, "train", math.ceil(share))


def _align_phrases(session: Session, study: Study) -> None:
    split = func.coalesce(
        select(Note.split).where(Note.id == Phrase.note_id).scalar_subquery(),
        select(Patient.split).where(Patient.id == Phrase.patient_id).scalar_subquery(),
    )
    astray = (Phrase.study_id == study.id, Phrase.split != split)
    session.execute(
        delete(Candidate).where(Candidate.phrase_id.in_(select(Phrase.id).where(*astray)))
    )
    session.execute(update(Phrase).where(*astray).values(split=split))

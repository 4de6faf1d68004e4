"""Drawing whole notes, or whole patients, over the groups that a lead will compare."""

import datetime
import heapq
import math
import random
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from sqlalchemy import Select, and_, delete, func, select
from sqlalchemy.orm import Session

from annotation.batches import batches
from annotation.db import audit
from annotation.db.actions import Action
from annotation.db.short_transactions import insert_rows
from annotation.db.tables import (
    Base,
    Check,
    CheckDraw,
    DrawnNote,
    KeptCell,
    Note,
    Offer,
    Stratum,
    Study,
)
from annotation.db.tables.corpus import TIME_ORDER
from annotation.labelling.checks.sample import Sample, read_sample
from annotation.labelling.checks.serving import ask_again
from annotation.privacy.pseudonyms import stands_for_none
from learners.errors import WardrankError
from learners.messages import Message

MOST_NOTES = 5000
"""In one draw. That is weeks of reading."""
TWICE_EVERY = 5
"""Every fifth note is read by two nurses, for κ."""


class Group(NamedTuple):
    """None stands for a note with no value or date, and for what is not compared."""

    value: str | None
    is_after: bool | None
    month: datetime.date | None


@dataclass(frozen=True)
class Spread:
    """What a draw is spread over, and what it draws."""

    column: str | None = None
    date: datetime.date | None = None
    monthly: bool = False
    whole_patients: bool = False

    def group(self, value: str | None, written_at: datetime.datetime | None) -> Group:
        if written_at is None or stands_for_none(day := written_at.date()):
            return Group(value, None, None)
        is_after = day >= self.date if self.date else None
        return Group(value, is_after, day.replace(day=1) if self.monthly else None)


@dataclass
class PlannedStratum:
    group: Group
    notes: list[int]
    candidates: list[list[int]]
    """The notes that can be drawn, each alone or with the rest of its patient's."""
    units: int = 0
    """Its notes, or its patients."""
    earlier: float = 0
    """How many of those the earlier draws were expected to take."""
    size: int = 0
    """How many of the candidates this draw takes."""


@dataclass(frozen=True)
class Plan:
    """A draw before its lots are cast."""

    spread: Spread
    strata: list[PlannedStratum]
    basis: tuple[int, int | None]
    """The study's `patients_revision`, and its latest draw."""

    @property
    def size(self) -> int:
        return sum(stratum.size for stratum in self.strata)

    def readings(self, panel: int) -> float:
        """Count the checks that it is expected to take."""
        return self.notes * (1 + (panel > 1) / TWICE_EVERY)

    @property
    def notes(self) -> float:
        """How many notes it is expected to draw."""
        return sum(
            stratum.size * sum(map(len, stratum.candidates)) / len(stratum.candidates)
            for stratum in self.strata
            if stratum.size
        )


def groups_of(session: Session, study: Study, spread: Spread) -> dict[int, Group]:
    """Give each note's group, in the order of time. A whole patient is in her first note's."""
    kept = and_(KeptCell.note_id == Note.id, KeptCell.name == spread.column)
    rows = session.execute(
        select(Note.id, Note.patient_id, KeptCell.value, Note.written_at)
        .outerjoin(KeptCell, kept)
        .where(Note.study_id == study.id, Note.text.is_not(None))
        .order_by(*TIME_ORDER)
    )
    groups: dict[int, Group] = {}
    first: dict[int, Group] = {}
    for note, patient, value, written_at in rows:
        group = spread.group(value, written_at)
        groups[note] = first.setdefault(patient, group) if spread.whole_patients else group
    return groups


def plan_draw(session: Session, study: Study, spread: Spread, size: int) -> Plan:
    """Share `size` notes or patients among the groups. It reads every note, so hold no lock."""
    if not 1 <= size <= MOST_NOTES:
        raise WardrankError("checks.size", "Draw from 1 to {most:,} at a time.", most=MOST_NOTES)
    groups = groups_of(session, study, spread)
    _check_groups(spread, set(groups.values()))
    strata = _stratify(read_sample(session, study), groups, spread.whole_patients)
    open_strata = [stratum for stratum in strata if stratum.candidates]
    if not open_strata:
        raise WardrankError("checks.all_drawn", "Every note has been drawn already.")
    if size < len(open_strata):
        raise WardrankError(
            "checks.too_few",
            "That makes {groups:,} groups, and each needs at least one. Draw more, or compare "
            "fewer groups.",
            groups=len(open_strata),
        )
    _allocate(strata, size)
    plan = Plan(spread, strata, _basis(session, study))
    if plan.notes > MOST_NOTES:
        raise WardrankError(
            "checks.too_many",
            "Those patients have about {notes:,} notes, and a draw takes at most {most:,}.",
            notes=round(plan.notes),
            most=MOST_NOTES,
        )
    return plan


def _check_groups(spread: Spread, groups: set[Group]) -> None:
    if not groups:
        raise WardrankError("checks.no_notes", "The study has no notes to draw from.")
    if spread.column is not None and all(group.value is None for group in groups):
        raise WardrankError(
            "kept.unknown", "The study has no extra column '{name}'.", name=spread.column
        )
    sides = {group.is_after for group in groups} - {None}
    if (spread.date or spread.monthly) and not (sides or any(group.month for group in groups)):
        raise WardrankError("checks.undated", "The study's notes have no dates.")
    if len(sides) == 1:
        raise WardrankError(
            "checks.one_side", "That date does not part them: one side of it would be empty."
        )


def _stratify(
    sample: Sample, groups: dict[int, Group], whole_patients: bool
) -> list[PlannedStratum]:
    """Part each group in two: what has had a chance in an earlier draw, and what is new."""
    taken = sample.taken(whole_patients=whole_patients)
    chances = sample.chances(np.ones(len(taken), np.bool_))
    earlier = (chances.whole if whole_patients else chances.drawn).tolist()
    note_ids, is_taken = sample.note_ids.tolist(), taken.tolist()
    units = defaultdict(list)
    for place, unit in enumerate(sample.patient_ids.tolist() if whole_patients else note_ids):
        units[unit].append(place)
    strata: dict[tuple[Group, bool], PlannedStratum] = {}
    for places in units.values():
        notes, chance = [note_ids[place] for place in places], earlier[places[0]]
        if (key := (groups[notes[0]], chance > 0)) not in strata:
            strata[key] = PlannedStratum(key[0], [], [])
        stratum = strata[key]
        stratum.notes += notes
        stratum.units += 1
        # Not what they did take: a chance must not depend on how earlier lots fell.
        stratum.earlier += chance
        if not all(is_taken[place] for place in places):
            stratum.candidates.append(notes)
    return list(strata.values())


def _allocate(strata: Sequence[PlannedStratum], size: int) -> None:
    """Give each stratum one, and bring the groups towards the square roots of their sizes.

    That is Bankier's compromise between the overall share and the smallest group's. The seats are
    dealt by Sainte-Laguë's rule.
    """
    in_group: Counter[Group] = Counter()
    for stratum in strata:
        in_group[stratum.group] += stratum.units

    def claim(number: int) -> tuple[float, int]:
        stratum = strata[number]
        due = stratum.units / math.sqrt(in_group[stratum.group])
        return (stratum.earlier + stratum.size + 0.5) / due if stratum.size else 0, number

    claims = [claim(number) for number, stratum in enumerate(strata) if stratum.candidates]
    for _ in range(min(size, sum(len(stratum.candidates) for stratum in strata))):
        _, number = heapq.heappop(claims)
        strata[number].size += 1
        if strata[number].size < len(strata[number].candidates):
            heapq.heappush(claims, claim(number))


def _basis(session: Session, study: Study) -> tuple[int, int | None]:
    return session.get_one(Study, study.id).patients_revision, _latest_draw(session, study)


def draws_of(session: Session, study: Study) -> Sequence[CheckDraw]:
    draws = select(CheckDraw).filter_by(study_id=study.id).order_by(CheckDraw.id)
    return session.scalars(draws).all()


def _latest_draw(session: Session, study: Study) -> int | None:
    return session.scalar(select(func.max(CheckDraw.id)).filter_by(study_id=study.id))


def draw_checks(session: Session, study: Study, plan: Plan, actor: str) -> int:
    """Cast the plan's lots, queue the notes for the nurses, and count them."""
    if plan.basis != _basis(session, study):
        raise WardrankError(
            "checks.overtaken", "The study's notes or draws changed meanwhile. Try again."
        )
    strata = [Stratum(notes=planned.notes) for planned in plan.strata]
    session.add(draw := CheckDraw(study_id=study.id, **vars(plan.spread), strata=strata))
    session.flush()
    turns = []
    for planned, stratum in zip(plan.strata, strata, strict=True):
        # Each stratum's first comes early, and the rest at even steps, so that a half-finished
        # sample is spread as the whole one is.
        offset = random.random()
        for step, notes in enumerate(random.sample(planned.candidates, planned.size)):
            turn = (step + offset) / planned.size if step else offset - 1
            turns.append((turn, stratum.id, random.sample(notes, len(notes))))
    picked = [(stratum, note) for _, stratum, notes in sorted(turns) for note in notes]
    queued = select(DrawnNote.note_id, DrawnNote.lacking).filter_by(study_id=study.id)
    lacking, twice = dict(session.execute(queued).all()), random.randrange(TWICE_EVERY)
    rows = [
        {
            "study_id": study.id,
            "note_id": note,
            "stratum_id": stratum,
            "lacking": lacking.get(note, 1 + (study.panel > 1 and place % TWICE_EVERY == twice)),
        }
        for place, (stratum, note) in enumerate(picked)
    ]
    insert_rows(session.connection(), Base.metadata.tables["drawn_notes"], rows)
    ask_again(session, study, draw.id)
    detail = Message("checks.drawn", "Notes: {notes:,}", notes=len(rows))
    audit.record(session, study.id, actor, Action.DREW_NOTES_TO_CHECK, detail)
    return len(rows)


def pause_draw(session: Session, draw: CheckDraw, actor: str, *, is_paused: bool) -> Message:
    """Stop handing a draw's notes out, or go on. Its checks count either way."""
    said = (
        Message("checks.paused", "The draw is on hold. Its checks so far still count.")
        if is_paused
        else Message("checks.resumed", "The draw's notes go to the nurses again.")
    )
    if draw.is_paused != is_paused:
        draw.is_paused = is_paused
        audit.record(session, draw.study_id, actor, Action.CHANGED_A_DRAW_OF_NOTES, said)
    return said


def _notes_of(draw: CheckDraw) -> Select[int]:
    return select(DrawnNote.note_id).join(Stratum).where(Stratum.draw_id == draw.id)


def can_take_back(session: Session, study: Study, draw: CheckDraw) -> bool:
    """Tell whether nothing rests on a draw: neither a check, nor a later draw's chances."""
    checked = select(Check.id).where(Check.note_id.in_(_notes_of(draw))).limit(1)
    return draw.id == _latest_draw(session, study) and session.scalar(checked) is None


def take_back_draw(session: Session, study: Study, draw: CheckDraw, actor: str) -> Message:
    if not can_take_back(session, study, draw):
        raise WardrankError(
            "checks.begun",
            "Only the latest draw can be taken back, and only before its first check. Put it on "
            "hold instead.",
        )
    earlier = select(DrawnNote.note_id).join(Stratum).where(Stratum.draw_id != draw.id)
    its_own = _notes_of(draw).except_(earlier.where(DrawnNote.study_id == study.id))
    session.execute(delete(Offer).where(Offer.note_id.in_(its_own)))
    session.execute(delete(CheckDraw).filter_by(id=draw.id))
    said = Message("checks.taken_back", "The draw is taken back.")
    audit.record(session, study.id, actor, Action.CHANGED_A_DRAW_OF_NOTES, said)
    return said


def withdraw_notes(
    session: Session, study: Study, brought: Select[int], filled: Sequence[int]
) -> None:
    """Take an undone import's notes out of every draw, with their checks.

    Those that it `filled` with text keep their ids, and may get another text, which no earlier draw
    could have picked.
    """
    lots: list[Select[int] | Sequence[int]] = [brought, *batches(filled)]
    for notes in lots:
        for table in (Offer, Check, DrawnNote):
            session.execute(delete(table).where(table.note_id.in_(notes)))
    gone = set(filled)
    strata = select(Stratum).join(CheckDraw).where(CheckDraw.study_id == study.id)
    for stratum in session.scalars(strata).all() if gone else ():
        stratum.notes = [note for note in stratum.notes if note not in gone]

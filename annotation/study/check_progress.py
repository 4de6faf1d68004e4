"""How far the checks of whole notes have come, and the nurses' hours on them."""

from collections import defaultdict
from dataclasses import dataclass
from statistics import fmean

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from annotation.db.tables import CheckDraw, DrawnNote, Member, Note, Offer, Stratum, Study
from annotation.labelling.answers import opening
from annotation.labelling.checks.draw import can_take_back, draws_of
from annotation.labelling.checks.sample import Sample, read_sample
from annotation.labelling.checks.serving import readings_wanted
from annotation.study.progress import FEWEST_TIMED, HOUR

_SECONDS_TO_TICK, _CHARACTERS_A_SECOND = 5, 15
"""A guess, which stands until enough checks have been timed."""
_MEASURED_NOTES = 2000


@dataclass(frozen=True)
class DrawProgress:
    draw: CheckDraw
    notes: int
    checked: int
    is_done: bool
    """Whether every note has all its readers."""
    can_take_back: bool


@dataclass(frozen=True)
class CheckProgress:
    draws: list[DrawProgress]
    drawn: int
    checked: int
    wanted: int
    """The readings still to come, in the draws that are not paused."""
    spent: float
    """Hours, on the checks that were timed."""
    pace: float
    """A check's seconds."""
    is_timed: bool
    """Whether that is the nurses' own pace."""
    newer_notes: int
    """Those that came after the draws, and so had no chance."""
    late_topics: list[str]
    """The topics that some of the checked notes were not read for."""
    usable: float
    """The share of the drawn notes that will have been read for every topic."""
    skipped: list[tuple[str, list[str]]]
    """The openings of the notes that were skipped and have no check, with who skipped each."""

    def hours(self, readings: float) -> float:
        return readings * self.pace / HOUR


def measure_checks(session: Session, study: Study, sample: Sample) -> CheckProgress:
    read = {note.note_id for note in sample.notes if note.readings}
    asked = [{t for check in note.readings for t in check.asked} for note in sample.notes]
    times = [c.seconds for note in sample.notes for c in note.readings if c.seconds is not None]
    wanted, is_timed = readings_wanted(session, study.id), len(times) >= FEWEST_TIMED
    usable = sum(
        topics.issuperset(study.topic_keys) or note.note_id in wanted
        for note, topics in zip(sample.notes, asked, strict=True)
    )
    return CheckProgress(
        draws=_draws(session, study, read),
        drawn=len(sample.notes),
        checked=len(read),
        wanted=sum(wanted.values()),
        spent=sum(times) / HOUR,
        pace=fmean(times) if is_timed else _guess_pace(session, study),
        is_timed=is_timed,
        newer_notes=sample.count_newer() if sample.frames else 0,
        late_topics=[t for t in study.topic_keys if any(a and t not in a for a in asked)],
        usable=usable / max(len(sample.notes), 1),
        skipped=_skipped(session, study, read),
    )


def hours_to_check(session: Session, study: Study) -> float:
    """Estimate the hours that the checks still take. With none wanted, no note is read."""
    if not readings_wanted(session, study.id):
        return 0
    progress = measure_checks(session, study, read_sample(session, study))
    return progress.hours(progress.wanted)


def _draws(session: Session, study: Study, read: set[int]) -> list[DrawProgress]:
    lacking: dict[int, dict[int, int]] = defaultdict(dict)
    drawn = select(Stratum.draw_id, DrawnNote.note_id, DrawnNote.lacking).join(Stratum)
    for draw_id, note, readers in session.execute(drawn.where(DrawnNote.study_id == study.id)):
        lacking[draw_id][note] = readers
    return [
        DrawProgress(
            draw,
            len(notes := lacking[draw.id]),
            len(read.intersection(notes)),
            not any(notes.values()),
            can_take_back(session, study, draw),
        )
        for draw in draws_of(session, study)
    ]


def _guess_pace(session: Session, study: Study) -> float:
    lengths = select(func.length(Note.text)).where(Note.study_id == study.id, Note.text != "")
    some = session.scalars(lengths.limit(_MEASURED_NOTES)).all()
    return _SECONDS_TO_TICK + fmean(some or [0]) / _CHARACTERS_A_SECOND


def _skipped(session: Session, study: Study, read: set[int]) -> list[tuple[str, list[str]]]:
    skips = select(Offer, Member.name).join(Member).where(Member.study_id == study.id)
    skips = skips.where(Offer.state == "skipped", Offer.note_id.is_not(None))
    found: dict[int | None, tuple[str, list[str]]] = {}
    for offer, nurse in session.execute(skips.order_by(Offer.id)).all():
        if offer.note_id not in read:
            found.setdefault(offer.note_id, (opening(offer), []))[1].append(nurse)
    return list(found.values())

"""The stored scores of all of a study's notes, and how far they can be relied on."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Select, func, select
from sqlalchemy.orm import Session

from annotation.db.cache import StudyCache
from annotation.db.tables import Note, ScoredPart, Scoring, Study
from annotation.findings.relevant import PHRASE
from learners.messages import Message, counted
from learners.ranking.inputs import Floats, Integers
from learners.ranking.model.ranker import Basis

NOTE = np.dtype([("id", "<i8"), ("patient", "<i8"), ("time", "<M8[s]")])
MOST_BYTES = 500_000_000


@dataclass(frozen=True, eq=False)
class NoteScores:
    """Each note's best phrase for each of the study's topics, all by one ranker.

    Attributes:
        scoring: The id of the scoring that made them.
        basis: What each topic's scores rest on. A topic that was added since has nothing.
        run: The id of the training that made the ranker. None if it is from words alone.
        learned_from: How many answered phrases the ranker had learned from.
        notes: The ids, ascending, of the notes with a text. `patients` and `times` are theirs.
        scores: Notes × topics, as are `ranks`, `starts` and `ends`. NaN, with the rank -1, for a
            topic with no basis. A note with no phrase has rank 0 and the topic's lowest score.
        starts: Where the best phrase begins in the note's text.
        phrases: All that `relevant_phrases` gave, with `topic` as a place in `topics`.
    """

    scoring: int
    topics: tuple[str, ...]
    basis: dict[str, Basis]
    run: int | None
    learned_from: int
    scored_at: datetime
    notes: Integers = field(repr=False)
    patients: Integers = field(repr=False)
    times: NDArray[np.datetime64] = field(repr=False)
    scores: Floats = field(repr=False)
    ranks: NDArray[np.int8] = field(repr=False)
    starts: Integers = field(repr=False)
    ends: Integers = field(repr=False)
    phrases: NDArray[np.void] = field(repr=False)

    def arrays(self) -> list[NDArray[Any]]:
        return [value for value in vars(self).values() if isinstance(value, np.ndarray)]


_scores = StudyCache[NoteScores](MOST_BYTES, lambda kept: sum(a.nbytes for a in kept.arrays()))


def note_scores(session: Session, study: Study) -> NoteScores | None:
    """Give the scores that were last finished. Show the notices of `scoring_status` with them."""
    if (scoring := latest_scoring(session, study.id, "finished")) is None:
        return None
    basis = scoring.id, scoring.run, study.topic_keys
    return _scores.get_or_load(study, basis, lambda: _read(session, study, scoring))


def latest_scoring(session: Session, study_id: int, *states: str) -> Scoring | None:
    query = select(Scoring).filter_by(study_id=study_id).order_by(Scoring.id.desc()).limit(1)
    return session.scalar(query.where(Scoring.state.in_(states)) if states else query)


def written_notes(study_id: int) -> Select[int]:
    """Select the ids of the notes that can be scored: not those known only from their labels."""
    return select(Note.id).where(Note.study_id == study_id, Note.text.is_not(None))


def count_written_notes(session: Session, study_id: int) -> int:
    return session.scalars(written_notes(study_id).with_only_columns(func.count(Note.id))).one()


def _read(session: Session, study: Study, scoring: Scoring) -> NoteScores:
    stored = select(ScoredPart.notes, ScoredPart.phrases).filter_by(scoring_id=scoring.id)
    parts = session.execute(stored.order_by(ScoredPart.id)).all()
    notes = np.frombuffer(b"".join(part.notes for part in parts), NOTE)
    phrases = np.frombuffer(bytearray().join(part.phrases for part in parts), PHRASE)
    topics = study.topic_keys
    places = np.array([topics.index(key) if key in topics else -1 for key in scoring.basis])
    phrases["topic"] = places[phrases["topic"]]
    phrases = phrases[phrases["topic"] >= 0]
    basis = {key: scoring.basis.get(key, "nothing") for key in topics}
    best = phrases[phrases["is_best"]]
    table = np.zeros((len(notes), len(topics)), PHRASE)
    for topic, key in enumerate(topics):
        if basis[key] == "nothing":
            table["score"][:, topic], table["rank"][:, topic] = np.nan, -1
        else:
            table["score"][:, topic] = min(
                best["score"][best["topic"] == topic].tolist(), default=0
            )
    table[notes["id"].searchsorted(best["note"]), best["topic"]] = best
    assert scoring.ended_at is not None
    found = NoteScores(
        scoring=scoring.id,
        topics=topics,
        basis=basis,
        run=scoring.run,
        learned_from=scoring.learned_from,
        scored_at=scoring.ended_at,
        notes=notes["id"].copy(),
        patients=notes["patient"].copy(),
        times=notes["time"].copy(),
        scores=table["score"].copy(),
        ranks=table["rank"].copy(),
        starts=table["start"].copy(),
        ends=table["end"].copy(),
        phrases=phrases,
    )
    # Every request shares them.
    for array in found.arrays():
        array.setflags(write=False)
    return found


@dataclass(frozen=True)
class ScoringStatus:
    is_current: bool
    """Whether `note_scores` is of the notes, the topics and the ranker as they are now."""
    done: int
    total: int
    """Notes, like `done`, of the scoring that is under way."""
    unscored: int
    """How many notes `note_scores` lacks."""
    notices: list[Message]
    """Why the scores are behind, and then their `progress`."""

    @property
    def progress(self) -> list[Message]:
        """How far new scores have come, or why they have failed."""
        return self.notices[1:]


def has_same_text(scoring: Scoring, study: Study) -> bool:
    """Tell whether the study's notes and topics are as they were when the scoring began."""
    began = scoring.text_revision, scoring.doubts_revision
    return began == (study.text_revision, study.doubts_revision)


def scoring_status(session: Session, study: Study) -> ScoringStatus:
    """Tell whether the scores are behind the study and why, and how far new ones have come."""
    finished = latest_scoring(session, study.id, "finished")
    is_same = finished is not None and has_same_text(finished, study)
    if finished and is_same and finished.revision == study.revision:
        return ScoringStatus(True, 0, 0, 0, [])
    unscored = done = total = 0
    if not is_same:
        unscored = max(count_written_notes(session, study.id) - _done(session, finished), 0)
    notices = [_why_behind(finished, is_same, unscored)]
    latest = latest_scoring(session, study.id)
    if latest and latest.state == "running" and latest.notes:
        done, total = _done(session, latest), latest.notes
        progress = Message(
            "scoring.under_way",
            "Scoring is under way: {done:,} of {total:,} notes.",
            done=done,
            total=max(done, total),
        )
        notices.append(progress)
    elif latest and latest.state == "failed":
        failed = Message(
            "scoring.failed",
            "Scoring the notes failed, and will be tried again. {cause}",
            cause=latest.failure,
        )
        notices.append(failed)
    return ScoringStatus(False, done, max(done, total), unscored, notices)


def _done(session: Session, scoring: Scoring | None) -> int:
    sizes = select(func.sum(ScoredPart.size)).filter_by(scoring_id=scoring.id if scoring else 0)
    return session.scalar(sizes) or 0


def _why_behind(finished: Scoring | None, is_same: bool, unscored: int) -> Message:
    if finished is None:
        return Message("scoring.none_yet", "The notes have not been scored yet.")
    if unscored:
        return counted(
            "scoring.lacks_notes",
            "{count:,} new note has not been scored yet, and is left out.",
            "{count:,} new notes have not been scored yet, and are left out.",
            unscored,
        )
    if not is_same:
        return Message(
            "scoring.older_text",
            "The notes or the topics have changed since they were scored. New scores will follow.",
        )
    return Message(
        "scoring.older_ranker",
        "The notes were scored before the study's latest changes, such as new answers. "
        "New scores will follow.",
    )

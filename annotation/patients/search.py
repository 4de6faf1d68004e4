"""Searching a study's notes by word.

There is no index. Each search reads the notes through, which is quick enough, costs an import
nothing, and leaves no second copy of a word for masking or forgetting to miss.
"""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from annotation.db import audit
from annotation.db.actions import Action
from annotation.db.tables import Note, Patient, Phrase, Study
from annotation.labelling.sendings import STANDING, Picked, Standing, checked_count
from annotation.privacy.lexicon import dictionary
from annotation.privacy.pseudonyms import pseudonym
from annotation.study.extra_columns import having
from annotation.study.texts import sides
from learners.errors import WardrankError
from learners.messages import Message
from learners.text.compounds import divides
from learners.text.inflection import Match, fold, word_pattern
from learners.text.negation import without_denied

MOST_CHARACTERS = 200
CONTEXT = 100
_LETTERS = re.compile(r"[^\W_]+")


class Source(NamedTuple):
    """A note with hits, or a phrase that was imported without one. They sort in reading order."""

    patient: int
    is_undated: bool
    written_at: datetime | None
    is_phrase: bool
    position: int
    id: int
    is_test: bool
    hits: int


class Query:
    """What a lead searches for. Commas part alternatives, and words with spaces stand together."""

    def __init__(
        self, study: Study, typed: str, match: Match = "inflected", *, present: bool = False
    ) -> None:
        """With `present`, what a note denies is no hit."""
        if len(typed) > MOST_CHARACTERS:
            raise WardrankError(
                "search.too_long", "A search has at most {most} characters.", most=MOST_CHARACTERS
            )
        self.language, self._present = study.language, present
        self._pattern = word_pattern(re.split("[,;]", typed), study.language, match)
        self._in_compounds = (study.language, match) == ("fi", "inside")
        self._part = word_pattern(re.split(r"[\W_]", typed), study.language, match)
        self._divides: dict[tuple[str, int], bool] = {}

    def matches(self, text: str) -> list[re.Match[str]]:
        folded = fold(text)
        found = list(self._pattern.finditer(folded))
        if self._in_compounds:
            found = [match for match in found if self._are_parts(folded, match)]
        if found and self._present:
            standing = without_denied(text, self.language)
            found = [match for match in found if not _is_denied(text, standing, match)]
        return found

    def _are_parts(self, text: str, match: re.Match[str]) -> bool:
        """Whether each word that was found inside a longer one is a part of a compound."""
        start = match.start()
        if text[start - 1 : start].isalnum() and not self._is_part(text, start):
            return False
        return not match.lastindex or all(
            self._is_part(text, match.end(group))
            for group, lead_in in enumerate(match.groups(), 1)
            if lead_in
        )

    def _is_part(self, text: str, at: int) -> bool:
        start, rest = _word_start(text, at), _LETTERS.match(text, at)
        key = text[start : rest.end() if rest else at], at - start
        if (known := self._divides.get(key)) is None:
            known = self._divides[key] = divides(*key, self._part, dictionary("fi"))
        return known


def _word_start(text: str, at: int) -> int:
    while at and text[at - 1].isalnum():
        at -= 1
    return at


def _is_denied(text: str, standing: str, match: re.Match[str]) -> bool:
    return standing[match.start() : match.end()] != text[match.start() : match.end()]


@dataclass(frozen=True, repr=False)
class Found:
    query: Query
    sources: list[Source]

    @property
    def hits(self) -> int:
        return sum(source.hits for source in self.sources)

    @property
    def test_hits(self) -> int:
        return sum(source.hits for source in self.sources if source.is_test)

    @property
    def notes(self) -> int:
        return sum(not source.is_phrase for source in self.sources)

    @property
    def patients(self) -> int:
        return len({source.patient for source in self.sources} - {0})


@dataclass(frozen=True, repr=False)
class Hit:
    """`around` is the text before the phrase, before the word, the word, and so on."""

    patient: Patient | None
    note: Note | None
    phrase_id: int | None
    """None in a heading."""
    standing: Standing | None
    around: tuple[str, str, str, str, str]
    is_denied: bool


class _Placed(NamedTuple):
    start: int
    end: int
    id: int
    standing: Standing


def search(
    session: Session, study: Study, query: Query, only: Mapping[str, str] | None = None
) -> Found:
    """`only` has the values that a note must have in the study's extra columns."""
    sources = [
        Source(patient or 0, at is None, at, is_phrase, position or 0, id, split == "test", hits)
        for is_phrase, (id, patient, at, position, split, text) in _texts(
            session, study, only or {}
        )
        if (hits := len(query.matches(text)))
    ]
    return Found(query, sorted(sources))


def hits_in_context(session: Session, found: Found, limit: int, offset: int = 0) -> list[Hit]:
    hits: list[Hit] = []
    for source in found.sources:
        if len(hits) == limit:
            break
        if offset < source.hits:
            hits += islice(_hits(session, found, source), offset, offset + limit - len(hits))
        offset = max(0, offset - source.hits)
    return hits


def pick_hits(session: Session, found: Found, count: int) -> Picked:
    """The first phrases with a hit that can be sent, and the hits passed over on the way."""
    picked: dict[int, None] = {}
    left_out: Counter[str] = Counter()
    checked_count(count)
    for source in found.sources:
        if source.is_test:
            left_out["test"] += source.hits
            continue
        for hit in _hits(session, found, source):
            if hit.phrase_id is None or hit.standing != "free":
                left_out[hit.standing or "heading"] += 1
                continue
            picked[hit.phrase_id] = None
            if len(picked) == count:
                return Picked(list(picked), left_out)
    return Picked(list(picked), left_out)


def record_search(session: Session, study: Study, shown: Sequence[Hit], actor: str) -> None:
    """Whose text she was shown, and not what she typed, which may be a name."""
    keys = dict.fromkeys(hit.patient.key for hit in shown if hit.patient)
    whose = [pseudonym(study, "patient", key) for key in keys]
    detail = (
        Message(
            "search.shown_of", "Hits shown: {hits}, of {patients}", hits=len(shown), patients=whose
        )
        if whose
        else Message("search.shown", "Hits shown: {hits}", hits=len(shown))
    )
    audit.record(session, study.id, actor, Action.SEARCHED_THE_NOTES, detail)


def _texts(
    session: Session, study: Study, only: Mapping[str, str]
) -> Iterator[tuple[bool, tuple[int, int | None, datetime | None, int | None, str, str]]]:
    notes = select(
        Note.id, Note.patient_id, Note.written_at, Note.position, Note.split, Note.text
    ).where(Note.study_id == study.id, Note.text.is_not(None))
    loose = (
        select(
            Phrase.id, Phrase.patient_id, Note.written_at, Note.position, Phrase.split, Phrase.text
        )
        .outerjoin(Phrase.note)
        # They all came with labels. Saying so lets an index skip the pool.
        .where(Phrase.study_id == study.id, Phrase.split.in_(["train", "test"]))
        .where(Phrase.opened_at.is_not(None), Note.text.is_(None))
    )
    for is_phrase, query in ((False, notes), (True, loose)):
        for row in session.execute(query.where(*having(only)).execution_options(yield_per=2000)):
            yield is_phrase, row


def _hits(session: Session, found: Found, source: Source) -> Iterator[Hit]:
    patient = session.get(Patient, source.patient) if source.patient else None
    note = None if source.is_phrase else session.get_one(Note, source.id)
    if note is None:
        text = session.get_one(Phrase, source.id).text
        phrases = [_Placed(0, len(text), source.id, "test" if source.is_test else "asked")]
    else:
        text, placed = note.text or "", select(Phrase.start, Phrase.end, Phrase.id, STANDING)
        in_note = placed.where(Phrase.note_id == note.id, Phrase.use != "dropped")
        rows = session.execute(in_note.where(Phrase.start.is_not(None)))
        phrases = sorted(map(_Placed._make, rows))
    standing = without_denied(text, found.query.language)
    for match in found.query.matches(text):
        start, end = _word_start(text, match.start()), match.end()
        at = bisect_right(phrases, start, key=lambda phrase: phrase.start) - 1
        phrase = phrases[at] if at >= 0 and phrases[at].end > start else None
        first, last = (phrase.start, max(phrase.end, end)) if phrase else (start, end)
        before, after = sides(text, first, last, CONTEXT)
        yield Hit(
            patient,
            note,
            phrase.id if phrase else None,
            phrase.standing if phrase else "test" if source.is_test else None,
            (before, text[first:start], text[start:end], text[end:last], after),
            _is_denied(text, standing, match),
        )

"""What has changed in the guideline since the version that a nurse last read."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Any, Literal

from sqlalchemy.orm import Session

from annotation.db.tables import Study
from annotation.study.lead_text import hide_texts, public_versions

Piece = tuple[Literal["same", "removed", "added"], str]


@dataclass(frozen=True)
class TopicChange:
    key: str
    is_new: bool
    has_moved: bool
    """It has another number key."""
    counts_otherwise: bool
    """It has gone from counting every mention to counting only what is present, or back."""
    lines: list[list[Piece]]


@dataclass(frozen=True)
class Changes:
    topics: list[TopicChange]
    removed_topics: list[str]
    """Their names."""
    lines: list[list[Piece]]
    """Of the guideline's own text."""


def changes_since(session: Session, study: Study, version: int) -> Changes | None:
    """Compare a version with the study's latest, as nurses see them. None if it was not kept."""
    stored = public_versions(session, study, lambda text: hide_texts(session, study, [text])[0])
    by_number = {guideline.version: guideline for guideline in stored}
    old, new = by_number.get(version), by_number.get(study.guideline_version)
    if old is None or new is None:
        return None
    known = {topic["key"]: (place, topic) for place, topic in enumerate(old.topics)}
    topics = []
    for place, topic in enumerate(new.topics):
        old_place, before = known.pop(topic["key"], (None, topic))
        is_new = old_place is None
        has_moved = old_place not in (None, place)
        counts_otherwise = bool(before.get("present")) != bool(topic.get("present"))
        lines = changed_lines(_written(before), _written(topic))
        if is_new or has_moved or counts_otherwise or lines:
            topics.append(TopicChange(topic["key"], is_new, has_moved, counts_otherwise, lines))
    removed = [topic["label"] for _, topic in known.values()]
    return Changes(topics, removed, changed_lines(old.text, new.text))


def changed_lines(old: str, new: str) -> list[list[Piece]]:
    """Give each run of lines that differs, cut into the words that stayed, went and came."""
    before, after = old.splitlines(), new.splitlines()
    edits = SequenceMatcher(None, before, after).get_opcodes()
    return [
        _changed_words("\n".join(before[start:end]), "\n".join(after[new_start:new_end]))
        for kind, start, end, new_start, new_end in edits
        if kind != "equal"
    ]


def _changed_words(old: str, new: str) -> list[Piece]:
    # A word takes its space along, so that a reworded passage does not match at every space.
    before, after = (re.findall(r"\s*(?:\w+|\S)", text) for text in (old, new))
    pieces: list[Piece] = []
    for kind, start, end, new_start, new_end in SequenceMatcher(None, before, after).get_opcodes():
        went, came = "".join(before[start:end]), "".join(after[new_start:new_end])
        pieces += [("same", came)] if kind == "equal" else [("removed", went), ("added", came)]
    return [piece for piece in pieces if piece[1]]


def _written(topic: dict[str, Any]) -> str:
    return "\n".join([topic["label"], topic["description"], ", ".join(topic["examples"])])

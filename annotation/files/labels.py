"""Label files: one row per phrase and annotator."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Protocol, get_args

from annotation.files.headers import Columns, column_name
from annotation.files.label_studio import is_export, read_export
from annotation.files.offsets import Shifts, could_span, locate, normalise
from annotation.files.reading import open_table
from annotation.files.rows import TICKS, Row
from annotation.files.source import Source
from annotation.masking import mask, masked_like
from annotation.tables import PLACES, Chosen, Split

REQUIRED_COLUMNS = ("phrase_id", "text", "annotator")
OPTIONAL_COLUMNS = ("patient_id", "note_id", "start", "end", "split", "chosen", "guideline_version")
RESERVED_COLUMNS = frozenset((*REQUIRED_COLUMNS, *OPTIONAL_COLUMNS, "answers", "comment"))


@dataclass(frozen=True, slots=True)
class Label:
    row: Row
    annotator: str
    ticks: list[str]
    guideline_version: int | None


@dataclass(frozen=True, slots=True)
class LabelledPhrase:
    row: Row
    """The first row that names it."""
    key: str
    text: str
    """NFC with LF, and masked."""
    patient: str
    note: str
    span: tuple[int, int] | None
    split: Split | None
    chosen: Chosen | None
    labels: dict[str, Label]
    """By the annotator's name, case-folded."""
    masked: Counter[str] = field(default_factory=Counter)


@dataclass(frozen=True)
class LabelFile:
    topics: tuple[str, ...]
    ignored: tuple[str, ...]
    """The 0/1 columns that are not among the topics."""
    phrases: list[LabelledPhrase]

    def masked(self) -> Counter[str]:
        return Counter(kind for phrase in self.phrases for kind in phrase.masked.elements())

    def remarks(self) -> list[str]:
        ignored = ", ".join(self.ignored)
        return [f"Ignored, as no topic of the study: {ignored}."] if ignored else []


class NoteText(Protocol):
    """A note from a file or from a study."""

    @property
    def text(self) -> str | None: ...
    @property
    def shifts(self) -> Shifts: ...


def read_labels(
    file: Path | Source,
    topics: Sequence[str] = (),
    *,
    labels: Mapping[str, str] | None = None,
    names: Sequence[str] = (),
) -> LabelFile:
    """Read the given topics, by key or by label, or else every 0/1 column. Mask the names."""
    source = Source.of(file)
    topics = tuple(dict.fromkeys(map(column_name, topics)))
    aliases = {key: [label] for key, label in (labels or {}).items()}
    columns = Columns([*REQUIRED_COLUMNS, *topics], OPTIONAL_COLUMNS, aliases)
    read = partial(read_export, topics=topics) if is_export(source) else None
    with open_table(source, columns, read=read) as table:
        rows = list(table.rows)
    found = _tick_columns(rows)
    topics = topics or found
    if rows and not topics:
        raise source.error("there is no topic, which is a column of 0s and 1s.")
    by_key: dict[str, LabelledPhrase] = {}
    by_span: dict[object, LabelledPhrase] = {}
    for row in rows:
        phrase = phrase_in(row, names)
        check_same(by_key.setdefault(phrase.key, phrase), phrase, "phrase_id")
        identity = (phrase.note, phrase.span) if phrase.note and phrase.span else phrase.key
        first = by_span.setdefault(identity, phrase)
        check_same(first, phrase, "span")
        ticks = [topic for topic in topics if row.tick(topic)]
        if not (annotator := row.word("annotator")):
            raise row.error("annotator is empty.")
        _add_label(first, Label(row, annotator, ticks, row.offset("guideline_version")))
    ignored = tuple(column for column in found if column not in topics)
    phrases = list(by_span.values())
    _check_notes(phrases)
    return LabelFile(topics, ignored, phrases)


def in_stored_offsets(
    phrases: Sequence[LabelledPhrase], notes: Mapping[str, NoteText]
) -> list[LabelledPhrase]:
    """Check and map the offsets of the phrases whose notes' text is known, and mask them alike."""
    by_note: dict[str, dict[int, tuple[int, int, str]]] = defaultdict(dict)
    mapped = list(phrases)
    for index, phrase in enumerate(phrases):
        if phrase.span and phrase.note in notes:
            by_note[phrase.note][index] = (*phrase.span, phrase.text)
        elif phrase.note in notes:
            masked = masked_like(phrase.text, notes[phrase.note].text or "")
            mapped[index] = replace(phrase, text=masked)
    for key, spans in by_note.items():
        if (text := notes[key].text) is None:
            continue
        located = locate(text, notes[key].shifts, list(spans.values()))
        for index, span in zip(spans, located, strict=True):
            if span is None:
                raise phrases[index].row.error(
                    "text is not what the note holds from start to end. "
                    "Offsets count characters from 0, and end is the first one left out."
                )
            mapped[index] = replace(phrases[index], span=span, text=text[slice(*span)])
    return mapped


def _tick_columns(rows: Sequence[Row]) -> tuple[str, ...]:
    # Most cells, not all: one mistyped cell must be reported, and not drop a topic unnoticed.
    def mostly_ticks(column: str) -> bool:
        words = [word.lower() for row in rows if (word := row.value(column))]
        return 2 * sum(word in TICKS for word in words) > len(words)

    columns = dict.fromkeys(column for row in rows for column in row.cells)
    # A table that was joined with the phrases export has these beside each topic.
    derived = {f"{column}_{kind}" for column in columns for kind in ("rank", "ruling")}
    return tuple(c for c in columns if c not in RESERVED_COLUMNS | derived and mostly_ticks(c))


def phrase_in(row: Row, names: Sequence[str] = ()) -> LabelledPhrase:
    text = row.text("text")
    if not text.strip():
        raise row.error("text is empty.")
    start, end = row.offset("start"), row.offset("end")
    if (start is None) != (end is None):
        raise row.error("give both start and end, or neither.")
    span = None if start is None or end is None else (start, end)
    if span is None or not could_span(text, span[1] - span[0]):
        # Spaces around a phrase are a slip, unless its offsets count them.
        text = text.strip()
    if span and not could_span(text, span[1] - span[0]):
        raise row.error(
            f"text has {len(text)} characters, but the offsets start and end span "
            f"{span[1] - span[0]}. They count from 0, and end is the first one left out."
        )
    text, masked = mask(normalise(text), names)
    return LabelledPhrase(
        row=row,
        key=row.key("phrase_id", required=True),
        text=text,
        patient=row.key("patient_id"),
        note=row.key("note_id"),
        span=span,
        split=row.choice("split", get_args(Split)),
        chosen=row.choice("chosen", get_args(Chosen)),
        labels={},
        masked=masked,
    )


def check_same(first: LabelledPhrase, phrase: LabelledPhrase, shared: str) -> None:
    for part in ("text", "patient", "note", "span", "split", "chosen"):
        if getattr(first, part) != getattr(phrase, part):
            raise phrase.row.error(f"{first.row.place} has the same {shared} but another {part}.")


def _add_label(phrase: LabelledPhrase, label: Label) -> None:
    first = phrase.labels.setdefault(label.annotator.casefold(), label)
    if first.ticks != label.ticks:
        raise label.row.error(
            f"this annotator has other ticks for the same phrase in {first.row.place}."
        )
    if len(phrase.labels) > PLACES:
        raise label.row.error(f"this phrase has more than {PLACES} annotators.")


def _check_notes(phrases: Sequence[LabelledPhrase]) -> None:
    firsts: dict[str, LabelledPhrase] = {}
    for phrase in phrases:
        if phrase.note and phrase.split:
            first = firsts.setdefault(phrase.note, phrase)
            if first.split != phrase.split:
                raise phrase.row.error(
                    f"split is {phrase.split}, but the same note is {first.split} in "
                    f"{first.row.place}. A note is on one side only."
                )

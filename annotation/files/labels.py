"""Label files: one row per phrase and annotator."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Literal, Protocol, get_args

from annotation.files.formats.headers import Columns, column_name
from annotation.files.formats.mistakes import AT_ONCE, Mistake, Mistakes
from annotation.files.formats.rows import DayFirst, Row
from annotation.files.formats.source import Source, listing_mistakes
from annotation.files.label_columns import (
    Questions,
    TickColumns,
    beside,
    label_columns,
    open_label_rows,
)
from annotation.files.markup import without_excel_breaks
from annotation.files.offsets import Shifts, could_span, locate, normalise
from annotation.kinds import Chosen, Plan, Split
from annotation.limits import NOTE_CHARACTERS
from annotation.privacy.guesses import Hidden
from annotation.privacy.masking import mask, masked_like
from learners.messages import Message, joined, verbatim
from learners.splitting.characters import MASK

_PARTS = {
    "text": Message("labels.part_text", "text"),
    "patient": Message("labels.part_patient", "patient"),
    "note": Message("labels.part_note", "note"),
    "span": Message("labels.part_span", "span"),
    "split": Message("labels.part_split", "split"),
    "chosen": Message("labels.part_chosen", "chosen"),
    "sampling_weight": Message("labels.part_weight", "sampling weight"),
}
_LEAST_WEIGHT, _MOST_WEIGHT = 1e-12, 1e12


@dataclass(frozen=True, slots=True)
class Label:
    row: Row
    annotator: str
    ticks: list[str]
    asked: list[str]
    guideline_version: int | None
    given_at: datetime | None
    seconds: float | None
    present: Sequence[str] = ()
    """The topics for which it counts only what is present, where its row says."""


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
    plan: Plan | None = None
    guesses: Sequence[Hidden] = ()
    """Those that a study has hidden in a text that is no slice of a note."""
    sampling_weight: float | None = None


@dataclass(frozen=True)
class LabelFile:
    topics: tuple[str, ...]
    phrases: list[LabelledPhrase]

    @property
    def present(self) -> list[str]:
        """The topics that some row names as counting only what is present."""
        labels = (label for phrase in self.phrases for label in phrase.labels.values())
        named = {topic for label in labels for topic in label.present}
        return [topic for topic in self.topics if topic in named]


RowAnswer = tuple[LabelledPhrase, Label]


class NoteText(Protocol):
    """A note from a file or from a study."""

    @property
    def text(self) -> str | None: ...
    @property
    def shifts(self) -> Shifts: ...


def read_labels(file: Path | Source, topics: Sequence[str] = ()) -> LabelFile:
    """Read the given topics, or else every 0/1 column."""
    columns, topics = TickColumns(), tuple(dict.fromkeys(map(column_name, topics)))
    with listing_mistakes(file) as source:
        with open_label_rows(source, topics or _named_topics(source)) as table:
            rows = list(map(columns.count, table.rows))
            table.used.update(topics := topics or columns.found())
        if rows and not topics:
            raise source.error(verbatim("there is no topic, which is a column of 0s and 1s."))
        read = partial(answer_in, questions=Questions(source, topics), day_first=table.day_first)
        answers = source.mistakes.map(read, rows)
        return LabelFile(topics, gather((a for a in answers if a[1].asked), source.mistakes))


def _named_topics(source: Source) -> list[str]:
    """Mapping a heading to a name that is none of our columns makes it a topic of that name."""
    others = ["written_at", "note_line", *label_columns(()).known]
    named = [ours for ours, heading in source.reading.columns.items() if heading]
    return [column_name(ours) for ours in named if not Columns(others).find([ours])]


def answer_in(
    row: Row, questions: Questions, day_first: DayFirst | None, names: Sequence[str] = ()
) -> RowAnswer:
    """With the names masked, and without the row's cells, where they are not."""
    topics = questions.topics
    # Another tool's file may have a column of care plans, which is none of ours.
    plan = next((p for p in get_args(Plan) if p == row.fixed_value(beside(topics, "plan"))), None)
    phrase = replace(
        phrase_in(row, names), row=Row(row.place, {}), plan=plan, sampling_weight=weight_in(row)
    )
    asked = questions.asked(row)
    ticks = [topic for topic in asked if row.tick(topic)]
    if not (annotator := _spaced(row.word("annotator"))):
        raise row.empty("annotator")
    return phrase, Label(
        phrase.row,
        annotator,
        ticks,
        asked,
        guideline_version=row.offset("guideline_version"),
        given_at=row.instant(beside(topics, "given_at"), day_first),
        seconds=row.seconds(beside(topics, "seconds")),
        present=questions.present_only(row, asked),
    )


def weight_in(row: Row, column: str = "sampling_weight") -> float | None:
    """Read a sampling weight, or None from an empty cell."""
    if not (word := row.value(column)):
        return None
    with suppress(ValueError):
        if _LEAST_WEIGHT <= (weight := float(word.replace(",", "."))) <= _MOST_WEIGHT:
            return weight
    raise row.error(
        "labels.no_weight",
        "{column} is not a positive number of a usual size. It says how many phrases this one "
        "stands for.",
        column=row.heading(column),
    )


def weights_of(phrases: Sequence[LabelledPhrase]) -> list[float]:
    """Give the sampling weights of phrases that count in one figure: 1 where none has any."""
    lacking = [phrase for phrase in phrases if phrase.sampling_weight is None]
    if 0 < len(lacking) < len(phrases):
        raise lacking[0].row.error(
            verbatim(
                "sampling_weight is empty, but other phrases that count in the same figures have "
                "one. Give this one its weight, or leave it out."
            )
        )
    return [phrase.sampling_weight or 1.0 for phrase in phrases]


def gather(answers: Iterable[RowAnswer], mistakes: Mistakes = AT_ONCE) -> list[LabelledPhrase]:
    """Each phrase once, with all its labels."""
    by_key: dict[str, LabelledPhrase] = {}
    by_span: dict[object, LabelledPhrase] = {}
    for phrase, label in answers:
        with mistakes:
            check_same(by_key.setdefault(phrase.key, phrase), phrase)
            identity = (phrase.note, phrase.span) if phrase.note and phrase.span else phrase.key
            first = by_span.setdefault(identity, phrase)
            check_same(first, phrase, "span")
            _add_label(first, label)
    firsts: dict[str, LabelledPhrase] = {}
    return list(mistakes.map(partial(_on_its_notes_side, firsts), by_span.values()))


def in_stored_offsets(
    phrases: Sequence[LabelledPhrase], notes: Mapping[str, NoteText], mistakes: Mistakes = AT_ONCE
) -> list[LabelledPhrase]:
    """Check and map the offsets of the phrases whose notes' text is known, and mask them alike."""
    by_note: dict[str, dict[int, tuple[int, int, str]]] = defaultdict(dict)
    mapped = list(phrases)
    for index, phrase in enumerate(phrases):
        if phrase.span and phrase.note in notes:
            by_note[phrase.note][index] = (*phrase.span, phrase.text)
        elif phrase.note in notes:
            note = notes[phrase.note].text or ""
            masked = masked_like(phrase.text, note)
            if note and MASK not in masked + note and _spaced(masked) not in _spaced(note):
                mistakes.add(
                    phrase.row.error(
                        "labels.not_in_note",
                        "{text} is not in the note that {note} names.",
                        text=phrase.row.heading("text"),
                        note=phrase.row.heading("note_id"),
                    )
                )
            mapped[index] = replace(phrase, text=masked)
    for key, spans in by_note.items():
        if (text := notes[key].text) is None:
            continue
        located = locate(text, notes[key].shifts, list(spans.values()))
        for index, span in zip(spans, located, strict=True):
            if span is None:
                row = phrases[index].row
                cause = Message(
                    "labels.not_at_offsets",
                    "{text} is not what the note holds from {start} to {end}.",
                    **_headings(row),
                )
                mistakes.add(_offset_error(row, cause))
            else:
                mapped[index] = replace(phrases[index], span=span, text=text[slice(*span)])
    return mapped


def _spaced(text: str) -> str:
    return " ".join(text.split())


def phrase_in(row: Row, names: Sequence[str] = ()) -> LabelledPhrase:
    text = row.text("text")
    if not text.strip():
        raise row.empty("text")
    start, end = row.offset("start"), row.offset("end")
    if (start is None) != (end is None):
        raise row.error(
            "labels.one_offset", "give both {start} and {end}, or neither.", **_headings(row)
        )
    span = None if start is None or end is None else (start, end)
    if span and span[1] > NOTE_CHARACTERS:
        raise row.error(
            "labels.end_too_far",
            "{end} is beyond the longest note, of {limit:,} characters.",
            end=row.heading("end"),
            limit=NOTE_CHARACTERS,
        )
    if span is None or not could_span(text, span[1] - span[0]):
        # Spaces around a phrase are a slip, unless its offsets count them. So are Excel's escapes.
        text = without_excel_breaks(text).strip()
    if span and not could_span(text, span[1] - span[0]):
        cause = Message(
            "labels.wrong_length",
            "{text} has {length} characters, but the offsets {start} and {end} span {span}.",
            length=len(text),
            span=span[1] - span[0],
            **_headings(row),
        )
        raise _offset_error(row, cause)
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


def _headings(row: Row) -> dict[str, str]:
    return {column: row.heading(column) for column in ("text", "start", "end")}


def _offset_error(row: Row, cause: Message) -> Mistake:
    rule = Message(
        "labels.offset_rule",
        "Offsets count characters from 0, and {end} is the first one left out.",
        end=row.heading("end"),
    )
    return row.error(joined([cause, rule]))


def check_same(
    first: LabelledPhrase, phrase: LabelledPhrase, shared: Literal["key", "span"] = "key"
) -> None:
    for part, name in _PARTS.items():
        if getattr(first, part) != getattr(phrase, part):
            same = _PARTS.get(shared) or phrase.row.heading("phrase_id")
            raise phrase.row.error(
                "labels.differs",
                "{place} has the same {shared} but another {part}.",
                place=first.row.place.said(),
                shared=same,
                part=name,
            )


def _add_label(phrase: LabelledPhrase, label: Label) -> None:
    first = phrase.labels.setdefault(label.annotator.casefold(), label)
    if (first.ticks, first.asked) != (label.ticks, label.asked):
        raise label.row.error(
            "labels.other_ticks",
            "this annotator has other ticks for the same phrase in {place}.",
            place=first.row.place.said(),
        )


def _on_its_notes_side(firsts: dict[str, LabelledPhrase], phrase: LabelledPhrase) -> LabelledPhrase:
    if phrase.note and phrase.split:
        first = firsts.setdefault(phrase.note, phrase)
        if first.split != phrase.split:
            raise phrase.row.error(
                "labels.note_on_both_sides",
                "{column} is {split}, but the same note is {other} in {place}. A note is "
                "either for training or for the test.",
                column=phrase.row.heading("split"),
                split=phrase.split,
                other=first.split,
                place=first.row.place.said(),
            )
    return phrase

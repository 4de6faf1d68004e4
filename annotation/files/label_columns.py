"""A label file's columns: which are topics, and which topics a row was not asked about."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cache, partial

from annotation.files.formats.headers import Columns, Headings, Table, column_name
from annotation.files.formats.mistakes import Throughout
from annotation.files.formats.reading import Format, open_table
from annotation.files.formats.rows import CLOCK_TIME, TICKS, Row
from annotation.files.formats.source import Source
from annotation.files.headings import OF_LABELS
from annotation.files.label_studio import TaskData, is_export, read_export
from learners.messages import Message

REQUIRED_COLUMNS = ("phrase_id", "text", "annotator")
_OPTIONAL = (
    *("patient_id", "note_id", "start", "end", "split", "chosen"),
    *("guideline_version", "sampling_weight"),
)
_MARKS = frozenset("xX×✓✔")
_YIELDING = ("plan", "not_asked", "present_only", "given_at", "seconds")
RESERVED_COLUMNS = frozenset(
    # A plan is a likely topic on a ward, and its column cannot be taken for ticks.
    {*REQUIRED_COLUMNS, *_OPTIONAL, *_YIELDING, CLOCK_TIME, "answers", "comment"} - {"plan"}
)


def beside(topics: Collection[str], column: str) -> str:
    """The heading of one of our columns, which gives way to a topic that has its name."""
    return f"wardrank_{column}" if column in topics else column


class TickColumns:
    """Finds the columns of 0s and 1s in rows that pass by.

    Most cells, not all: one mistyped cell must be reported, and not drop a topic unnoticed.
    """

    def __init__(self) -> None:
        self.lead: Counter[str] = Counter()
        """For each column, by how many its ticks outnumber its other words."""

    def count(self, row: Row) -> Row:
        for column in row.cells:
            ours = column in RESERVED_COLUMNS or isinstance(row.cells[column], TaskData)
            word = "" if ours else row.value(column).lower()
            self.lead[column] += 1 if word in TICKS else -bool(word)
        return row

    def found(self, besides: Sequence[str] = ()) -> tuple[str, ...]:
        # A table that was joined with the phrases export has these beside each topic.
        derived = {f"{column}_{kind}" for column in self.lead for kind in ("rank", "ruling")}
        return tuple(
            c for c, lead in self.lead.items() if lead > 0 and c not in {*derived, *besides}
        )


class Questions:
    """Tells which of the topics each row of one file was asked about.

    It was not asked about those that its `not_asked` lists, nor about one that has no column in
    the whole file. Any other gap is refused, since it may be a no that somebody left out.
    `present` has a study's topics that count only what is present, which no row may contradict.
    """

    def __init__(
        self,
        source: Source,
        topics: Sequence[str],
        names: Headings | None = None,
        present: Collection[str] | None = None,
    ) -> None:
        self.topics, self._expected = tuple(topics), present
        aliases = names or {}
        # The list names a topic as the file's heading does.
        ours = Columns(topics, aliases=aliases)
        given = source.reading.columns
        mapped = {key: to for name, to in given.items() for key in ours.find([name])}
        either = {key: [*aliases.get(key, ()), mapped.get(key, "")] for key in topics}
        find = replace(ours, aliases=either).find
        self._listed = cache(
            lambda cell: find([*re.split(r"[\s,;|]+", cell), *re.split("[,;|]", cell)]).keys()
        )
        self._present: set[str] = set()
        self._absent: dict[str, Row] = {}

    @property
    def without_column(self) -> list[str]:
        return [topic for topic in self.topics if topic in self._absent]

    def present_only(self, row: Row, asked: Sequence[str]) -> list[str]:
        """List those of a row's topics for which it says that only what is present counted."""
        column = beside(self.topics, "present_only")
        if not (cell := row.value(column)):
            return []
        named = [topic for topic in asked if topic in self._listed(cell)]
        for topic in asked:
            if self._expected is not None and (topic in named) != (topic in self._expected):
                cause = Message(
                    "labels.counts_otherwise",
                    "by {column}, the file and the study differ on whether {topic} counts every "
                    "mention or only what is present. Their answers cannot be mixed. Change the "
                    "topic under Guideline, or import these answers as another topic.",
                    column=row.heading(column),
                    topic=row.heading(topic),
                )
                raise Throughout(row.place, cause)
        return named

    def asked(self, row: Row) -> list[str]:
        if marked := next((topic for topic in self.topics if row.word(topic) in _MARKS), None):
            cause = Message(
                "labels.marks",
                "{topic} is marked with {mark}, and an unmarked cell could be a no or not asked. "
                "In every topic's column, write 1 for each mark and 0 for each no.",
                topic=row.heading(marked),
                mark=row.word(marked),
            )
            raise Throughout(row.place, cause)
        listed, asked = self._listed(row.value(beside(self.topics, "not_asked"))), []
        for topic in self.topics:
            if topic in row.cells:
                self._present.add(topic)
            if topic in listed:
                if row.value(topic):
                    raise row.error(
                        "labels.answered_unasked",
                        "{column} lists {topic}, so its cell must be empty.",
                        column=row.heading("not_asked"),
                        topic=row.heading(topic),
                    )
            elif topic not in row.cells:
                # Each line of JSON has columns of its own.
                self._absent.setdefault(topic, Row(row.place, {}))
            elif row.word(topic):
                asked.append(topic)
            else:
                raise _unexplained(row, topic)
            if topic in self._present and topic in self._absent:
                raise _unexplained(self._absent[topic], topic)
        return asked


def _unexplained(row: Row, topic: str) -> Exception:
    return row.error(
        "labels.gap",
        "{topic} is empty. Write 0 or 1 or, if the annotator was not asked about it, write "
        "{topic} in a column called {column}.",
        topic=row.heading(topic),
        column=row.heading("not_asked"),
    )


def label_columns(topics: Sequence[str], names: Headings | None = None) -> Columns:
    """With `names`, which head them besides their keys, the topics are a study's: one will do."""
    optional = [*_OPTIONAL, *(beside(topics, column) for column in _YIELDING)]
    optional.insert(-1, CLOCK_TIME)
    if names is None:
        return Columns([*REQUIRED_COLUMNS, *topics], optional, OF_LABELS)
    # A topic's name comes before any guess.
    taken = {column_name(name) for aliases in names.values() for name in aliases}
    ours = {column: [h for h in aliases if h not in taken] for column, aliases in OF_LABELS.items()}
    return Columns(REQUIRED_COLUMNS, optional, {**ours, **names}, one_of=topics)


def label_format(source: Source, topics: Sequence[str]) -> Format | None:
    return partial(read_export, topics=topics) if is_export(source) else None


def open_label_rows(
    source: Source, topics: Sequence[str], names: Headings | None = None
) -> AbstractContextManager[Table]:
    return open_table(source, label_columns(topics, names), read=label_format(source, topics))

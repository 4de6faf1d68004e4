"""A label file of any size, a few notes at a time, whatever the order of its rows."""

import pickle
import sqlite3
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain, groupby
from pathlib import Path

from annotation.batches import batches
from annotation.db.short_transactions import Turns
from annotation.db.tables import Note, Study
from annotation.files.formats.remarks import listing
from annotation.files.formats.source import Source
from annotation.files.label_columns import Questions, TickColumns, open_label_rows
from annotation.files.labels import LabelledPhrase, RowAnswer, answer_in, gather, in_stored_offsets
from annotation.imports.ids import by_key, with_real_ids
from annotation.privacy.guesses import hide_guesses
from annotation.privacy.hiding import Hiding
from annotation.study.library import read_library
from learners.languages import LANGUAGES
from learners.messages import Message

ROW_SIZE = 1000
"""About how many characters' worth of memory a row takes."""

# A bundle is the rows of one note, or of one phrase that names none. It is known by its first row.
_ADD = """INSERT INTO rows VALUES (:number, :key, :note, coalesce(
    (SELECT bundle FROM rows WHERE key = :key),
    (SELECT bundle FROM rows WHERE note = :note),
    :number
), :answer)"""


def topic_names(study: Study) -> dict[str, list[str]]:
    """What may head each topic's column besides its key: its name here, or in the library."""
    libraries = [read_library(language).topics for language in LANGUAGES]
    names = {topic.key: [topic.label] for topic in study.topics}
    taken = {topic.label for topic in study.topics}
    for key, aliases in names.items():
        labels = [topics[key].label for topics in libraries if key in topics]
        # "Iho ja haavat" is also headed "Iho".
        aliases += (n for label in labels for n in (label, label.split()[0]) if n not in taken)
    return names


class LabelBatches:
    """Gives lists of phrases, each as the file has it and as it stands in the study's notes."""

    def __init__(self, turns: Turns, study: Study, file: Path | Source) -> None:
        self._turns, self._study, self._file = turns, study, Source.of(file)
        self.columns = TickColumns()
        self.masked: Counter[str] = Counter()
        self._names = topic_names(study)
        self.questions = Questions(self._file, study.topic_keys, self._names, study.present_keys)
        self._about_nothing = 0
        self._on_file: list[Message] = []
        self._patients: set[str] = set()

    def __iter__(self) -> Iterator[list[tuple[LabelledPhrase, LabelledPhrase]]]:
        for bundles in batches(self._bundles(), lambda rows: ROW_SIZE * len(rows)):
            phrases = gather(chain.from_iterable(bundles), self._file.mistakes)
            self.masked.update(kind for phrase in phrases for kind in phrase.masked.elements())
            with self._turns.read() as session:
                notes = by_key(session, self._study, Note, (phrase.note for phrase in phrases))
            placed = in_stored_offsets(phrases, notes, self._file.mistakes)
            stored = (self._hidden(p, notes.get(p.note)) for p in placed)
            yield list(zip(phrases, stored, strict=True))

    def _hidden(self, phrase: LabelledPhrase, note: Note | None) -> LabelledPhrase:
        if phrase.span and note and note.text is not None:
            return phrase
        guesses = self._hiding.guess(phrase.text)
        return replace(phrase, text=hide_guesses(phrase.text, guesses), guesses=guesses)

    @cached_property
    def _hiding(self) -> Hiding:
        """All rows are read before the first batch, so it knows all the file's patients."""
        with self._turns.read() as session:
            return Hiding.of(session, self._study, self._patients)

    def remarks(self) -> list[Message]:
        said = listing(
            (Message("imported.no_topic", "Ignored, as no topic of the study"), self.ignored()),
            (
                Message(
                    "imported.topics_without_column",
                    "The file has no column for these topics, so its answers count as not asked "
                    "about them",
                ),
                [self._study.topic_labels[key] for key in self.questions.without_column],
            ),
            (
                Message(
                    "imported.about_nothing",
                    "Rows left out, as they were asked about no topic of the study",
                ),
                self._about_nothing,
            ),
        )
        return said + self._on_file

    def ignored(self) -> tuple[str, ...]:
        """The other columns of 0s and 1s."""
        return self.columns.found(besides=self._study.topic_keys)

    def _bundles(self) -> Iterator[list[RowAnswer]]:
        # With no name, SQLite keeps what memory does not hold in a file that nobody can open.
        with closing(sqlite3.connect("")) as spool:
            spool.execute(
                "CREATE TABLE rows (number INTEGER PRIMARY KEY, key, note, bundle, answer)"
            )
            for column in ("key", "note", "bundle"):
                spool.execute(f"CREATE INDEX by_{column} ON rows ({column})")
            spool.executemany(_ADD, self._rows())
            ordered = spool.execute("SELECT bundle, answer FROM rows ORDER BY bundle, number")
            for _, rows in groupby(ordered, key=lambda row: row[0]):
                yield [pickle.loads(answer) for _, answer in rows]

    def _rows(self) -> Iterator[dict[str, object]]:
        study = self._study
        source = with_real_ids(self._turns, study, self._file)
        with open_label_rows(source, study.topic_keys, self._names) as table:
            self._on_file = table.remarks
            read = partial(
                answer_in,
                questions=self.questions,
                day_first=table.day_first,
                names=study.masked_names,
            )
            answers = source.mistakes.map(read, map(self.columns.count, table.rows))
            for number, answer in enumerate(answers):
                phrase, label = answer
                if not label.asked:
                    self._about_nothing += 1
                    continue
                self._patients.add(phrase.patient)
                place = {"number": number, "key": phrase.key, "note": phrase.note or None}
                yield place | {"answer": pickle.dumps(answer)}
            table.used.update(self.ignored())  # They have a remark of their own.

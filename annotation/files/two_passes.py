"""Going through a file's notes twice, in bounded memory."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice

from annotation.batches import batches
from annotation.files.formats.reading import open_table
from annotation.files.formats.source import Source, at_a_glance
from annotation.files.notes import COLUMNS, SuppliedNote, distinct, in_language, open_notes
from learners.languages import Language

HELD_NOTES, HELD_CHARACTERS = 40_000, 30_000_000
"""A file within both is read once, into under 200 MB. A larger one is read for each pass."""


class TwoPasses:
    """A file's notes, with what must be known before the first of them is used.

    Attributes:
        patients: How many notes each has.
        kept: The extra columns that are kept.
    """

    def __init__(self, source: Source, language: Language, with_repeats: bool) -> None:
        self._source, self._with_repeats = source, with_repeats
        self.kept: list[str] = []
        notes = in_language(self._read(source), language, source)
        start = next(batches(notes, _size, HELD_NOTES, HELD_CHARACTERS), [])
        beyond = list(islice(notes, 1))
        self._first = chain(iter(start), beyond, notes)
        self._held = None if beyond else start
        self.patients = _rows_by_patient(source) if beyond else Counter(n.patient for n in start)

    def first(self) -> Iterator[SuppliedNote]:
        """Give the notes, and report the file's mistakes and remarks."""
        return self._first

    def second(self) -> Iterator[SuppliedNote]:
        if self._held is not None:
            return iter(self._held)
        return self._read(replace(self._source, tell=lambda remark: None, known=None))

    def _read(self, source: Source) -> Iterator[SuppliedNote]:
        with open_notes(source) as file:
            self.kept = file.kept
            yield from distinct(file.notes, with_repeats=self._with_repeats)


def _size(note: SuppliedNote) -> int:
    return sum(map(len, note.row.cells.values()))


def _rows_by_patient(source: Source) -> Counter[str]:
    with open_table(at_a_glance(source), COLUMNS, folders=True) as table:
        return Counter(row.value("patient_id") for row in table.rows)

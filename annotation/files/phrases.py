"""Phrase files: what `split` writes and `rank predict` reads."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, repeat, tee
from operator import itemgetter
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple, TypeVar

import orjson

from annotation.batches import batches
from annotation.cores import on_cores
from annotation.files.doubting import CHARACTERS_AT_ONCE, NOTES_AT_ONCE, Spans, guess_all, seen_by
from annotation.files.extra_columns import CellHiding
from annotation.files.formats.headers import Columns
from annotation.files.formats.reading import open_table
from annotation.files.formats.rows import Row
from annotation.files.formats.source import File, Source, listing_mistakes
from annotation.files.formats.writing import (
    Cell,
    Packed,
    TypedRows,
    pack,
    protect_inputs,
    write_packed,
)
from annotation.files.headings import OF_PHRASES
from annotation.files.label_columns import RESERVED_COLUMNS, TickColumns
from annotation.files.labels import LabelledPhrase, check_same, phrase_in
from annotation.files.notes import SuppliedNote
from annotation.files.offsets import normalise
from annotation.files.preparing import legible
from annotation.files.two_passes import TwoPasses
from annotation.privacy.doubts import Doubtful, Doubting
from annotation.privacy.guessed.patient_ids import OwnIds
from annotation.privacy.guesses import OF_PATIENTS, find_hidden, look_like_identifiers
from annotation.privacy.masking import hide, mask
from learners.languages import Language
from learners.messages import verbatim
from learners.splitting import Span, split_each

PHRASE_COLUMNS: dict[str, type] = {
    "phrase_id": str,
    "patient_id": str,
    "note_id": str,
    "start": int,
    "end": int,
    "text": str,
}
CONTEXT_COLUMNS = ("heading", "before", "after")
_WHERE = ("patient_id", "note_id", "start", "end")
COLUMNS = Columns(["phrase_id", "text"], [*_WHERE, *CONTEXT_COLUMNS], OF_PHRASES)
_DOUBTS_HIDDEN = (
    "Doubtful words hidden: {:,}. `wardrank doubtful` lists them, and --let-go keeps those that "
    "you name. In Python, these are doubtful_words and let_go."
)

Result = TypeVar("Result")


def phrase_key(note: str, start: int, end: int) -> str:
    """An automatic phrase's id. Stored offsets keep it the same however the note was saved."""
    return f"{note}:{start}-{end}"


class CutNote(NamedTuple):
    note: SuppliedNote
    hidden: str
    """Its text as it leaves."""
    scored: str
    """The same, but with the words that were let go for the model."""
    doubts: list[Doubtful]
    spans: list[Span]
    """Its phrases, but for those that are masked altogether."""
    seen: list[Span]
    """The phrases of `scored`, whose masks may move the cuts. Only for notes that are `scoring`."""


def phrase_cells(notes: list[CutNote], *, timed: bool = False) -> list[Sequence[Cell]]:
    """A column of cells for each of `PHRASE_COLUMNS`, then the time, and then the kept columns."""
    placed = [place for cut in notes for place in cut.note.as_supplied(cut.spans, cut.hidden)]
    starts, ends, texts = (list(map(itemgetter(part), placed)) for part in range(3))
    ids = [phrase_key(cut.note.key, start, end) for cut in notes for start, end, _ in cut.spans]
    of_notes = ((n.patient, n.key, *[n.written_at] * timed, *n.kept.values()) for n, *_ in notes)
    counts = [len(note.spans) for note in notes]
    patients, keys, *rest = (
        list(chain.from_iterable(map(repeat, cells, counts)))
        for cells in zip(*of_notes, strict=True)
    )
    return [ids, patients, keys, starts, ends, texts, *rest]


@dataclass(frozen=True)
class Pace:
    workers: int | None = None
    """How many processes to use. By default, one for each core."""
    progress: Callable[[int, int | None], object] | None = None
    """Told how many notes are done, and of how many."""


@contextmanager
def cutting(
    notes: File,
    language: Language,
    work: Callable[[list[CutNote]], Result],
    pace: Pace,
    *,
    with_repeats: bool = False,
    scoring: bool = False,
    learned: Sequence[str] | None = (),
) -> Iterator[tuple[dict[str, type], Iterator[Result]]]:
    """Give the kept columns, and what `work` makes of each batch of the notes, in their order.

    A row that repeats an earlier one is left out, unless `with_repeats` is set. `learned` has the
    words that were let go for the model that is to score them.

    The notes are gone through twice, since a name in the last is doubtful in the first. Only the
    places of the guesses wait on disk meanwhile, so each note is guessed once.
    """

    def guessed() -> Iterator[str]:
        for note in file.first():
            names.update(cells.names_in(note.kept))
            yield note.text

    def again() -> Iterator[tuple[SuppliedNote, Spans]]:
        spool.seek(0)
        for note in file.second():
            checksum, spans = orjson.loads(spool.readline() or "[null, []]")
            if checksum != hash(note.text):
                raise source.error(verbatim("it changed while it was being read. Try again."))
            yield replace(note, kept=cells.hide(note.kept, doubting)) if kept else note, spans

    def results() -> Iterator[Result]:
        done = doubts = 0
        for count, hidden, result in counted:
            progress(done := done + count, patients.total())
            doubts += hidden
            yield result
        if doubts:
            source.tell(verbatim(_DOUBTS_HIDDEN.format(doubts)))

    progress = pace.progress or (lambda done, total: None)
    progress(0, None)
    source = replace(Source.of(notes), streamed=True)
    file = TwoPasses(source, language, with_repeats)
    patients, names = file.patients, set[str]()
    kept: dict[str, type] = dict.fromkeys(file.kept, str)
    guess = partial(find_hidden, language=language, own_ids=OwnIds(patients))
    cells = CellHiding(guess, patients if source.keep else (), source.as_is)
    with TemporaryFile() as spool:
        texts, ahead = tee(guessed())
        for spans, text in zip(guess_all(ahead, guess, names, pace.workers), texts, strict=True):
            # The hash is salted, and its salt ends with the process.
            spool.write(orjson.dumps([hash(text), spans]) + b"\n")
        doubting = Doubting(language, names, source.let_go)
        for_model = Doubting(language, names, seen_by(learned, source.let_go))
        some = batches(again(), lambda note: len(note[0].text), NOTES_AT_ONCE, CHARACTERS_AT_ONCE)
        job = partial(_cut, doubting, for_model, scoring, work)
        with closing(on_cores(job, some, pace.workers)) as counted:
            yield kept, results()
    for remark in cells.remarks():
        source.tell(remark)
    if look_like_identifiers(patients, language):
        source.tell(OF_PATIENTS)


def _cut(
    doubting: Doubting,
    for_model: Doubting,
    scoring: bool,
    work: Callable[[list[CutNote]], Result],
    notes: list[tuple[SuppliedNote, Spans]],
) -> tuple[int, int, Result]:
    def hidden_in(note: SuppliedNote, guesses: Spans) -> tuple[str, str, list[Doubtful]]:
        doubts = doubting.find(guessed := hide(note.text, guesses))
        hidden = hide(guessed, (doubt[:2] for doubt in doubts))
        differs = doubts and for_model.let_go != doubting.let_go
        return hidden, for_model.hide(guessed) if differs else hidden, doubts

    found = [(note, *hidden_in(note, guesses)) for note, guesses in notes]
    texts = [*{*(note.text for note, _ in notes), *(row[2] for row in found if scoring)}]
    spans = dict(zip(texts, split_each(texts, doubting.language), strict=True))
    done = [
        CutNote(
            note, hidden, scored, doubts, legible(spans[note.text], hidden), spans.get(scored, [])
        )
        for note, hidden, scored, doubts in found
    ]
    return len(done), sum(len(note.doubts) for note in done), work(done)


@contextmanager
def open_phrases(notes: File, language: Language, pace: Pace) -> Iterator[TypedRows]:
    """The notes' phrases, masked, with offsets into each note as it was supplied."""
    with cutting(notes, language, _phrase_rows, pace) as (kept, rows):
        yield PHRASE_COLUMNS | kept, chain.from_iterable(rows)


def _phrase_rows(notes: list[CutNote]) -> list[tuple[Cell, ...]]:
    return list(zip(*phrase_cells(notes), strict=True))


def split_file(notes: File, language: Language, output: Path, pace: Pace | None = None) -> int:
    """Write `open_phrases`, and count them."""
    protect_inputs(output, notes)
    with cutting(notes, language, partial(_packed, output), pace or Pace()) as (kept, packed):
        return write_packed(output, PHRASE_COLUMNS | kept, packed)


def _packed(output: Path, notes: list[CutNote]) -> Packed:
    return pack(output, phrase_cells(notes))


def read_phrases(path: File) -> list[LabelledPhrase]:
    """Each phrase once and with no labels, so that a label file serves too.

    Its row keeps the cells of `CONTEXT_COLUMNS`, where the table has all three.
    """
    phrases: dict[str, LabelledPhrase] = {}
    ticks = TickColumns()
    with listing_mistakes(path) as source, open_table(source, COLUMNS) as table:
        for row in map(ticks.count, table.rows):
            cells = {c: row.cells.get(c, "") for c in PHRASE_COLUMNS}
            if row.cells.keys() >= set(CONTEXT_COLUMNS):
                cells |= {c: mask(normalise(row.word(c)))[0] for c in CONTEXT_COLUMNS}
            with source.mistakes:
                phrase = phrase_in(Row(row.place, cells))
                check_same(phrases.setdefault(phrase.key, phrase), phrase)
        # Nobody expects a label file's answers to be used here.
        table.used.update(RESERVED_COLUMNS, ticks.found())
    return list(phrases.values())

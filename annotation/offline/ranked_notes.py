"""Notes in, and masked notes or ranked phrases out, a batch at a time."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np

from annotation.files.formats.source import File
from annotation.files.formats.writing import (
    Cell,
    Packed,
    TypedRows,
    pack,
    protect_inputs,
    write_packed,
    write_table,
)
from annotation.files.notes import NOTE_COLUMNS
from annotation.files.phrases import PHRASE_COLUMNS, CutNote, Pace, Result, cutting, phrase_cells
from annotation.files.predictions import prediction_cells, prediction_columns
from learners.errors import CommandError
from learners.familiarity import unfamiliar_warnings
from learners.languages import Language
from learners.ranking import Passage, Ranker
from learners.ranking.context import note_passages
from learners.ranking.inputs import Floats
from learners.splitting import Span
from learners.splitting.characters import MASK
from learners.text.negation import is_denial
from learners.text.ngrams import numbered

Row = tuple[Cell, ...]
Scorer = Callable[[list[Passage]], Floats]
Warn = Callable[[str], object]
_PATIENT = list(PHRASE_COLUMNS).index("patient_id")


@contextmanager
def open_ranked(
    ranker: Ranker, notes: File, top: int | None, pace: Pace, warn: Warn
) -> Iterator[TypedRows]:
    """The phrases in the file's order: all, or each patient's `top` for each topic."""
    if top is not None and top < 1:
        raise CommandError("top is a number of phrases, from 1 up.")
    work = partial(_rank, ranker, ranker.scorer(), top)
    with _ranking(ranker, notes, work, pace, warn) as (columns, batches):
        rows = _best_of_all(batches, ranker, top) if top else chain.from_iterable(batches)
        yield columns, rows


def write_ranked(
    ranker: Ranker, notes: File, top: int | None, pace: Pace, output: Path, warn: Warn
) -> int:
    """Write `open_ranked`, and count its rows."""
    protect_inputs(output, notes)
    if top is not None:
        with open_ranked(ranker, notes, top, pace, warn) as table:
            return write_table(output, *table)
    work = partial(_packed, ranker, ranker.scorer(), output)
    with _ranking(ranker, notes, work, pace, warn) as table:
        return write_packed(output, *table)


@contextmanager
def _ranking(
    ranker: Ranker, notes: File, work: Callable[[list[CutNote]], Result], pace: Pace, warn: Warn
) -> Iterator[tuple[dict[str, type], Iterator[Result]]]:
    def results() -> Iterator[Result]:
        known = Counter[bool]()
        for words, result in batches:
            known += words
            yield result
        for warning in (*ranker.cautions, *unfamiliar_warnings(known, ranker.usual_unknown)):
            warn(warning)

    if ranker.encoder:
        # It uses the GPU, or every core, by itself.
        pace = replace(pace, workers=1)
    counting = partial(_with_known, ranker, work)
    cut = cutting(notes, ranker.language, counting, pace, scoring=True, learned=ranker.let_go)
    with cut as (kept, batches):
        further = {"written_at": datetime} | kept | {"denied": int} | prediction_columns(ranker)
        yield PHRASE_COLUMNS | further, results()


def _with_known(
    ranker: Ranker, work: Callable[[list[CutNote]], Result], notes: list[CutNote]
) -> tuple[Counter[bool], Result]:
    phrases = [note.scored[span.start : span.end] for note in notes for span in note.spans]
    return ranker.count_known(phrases), work(notes)


def _packed(ranker: Ranker, score: Scorer, output: Path, notes: list[CutNote]) -> Packed:
    return pack(output, _cells(ranker, score, notes))


def _rank(ranker: Ranker, score: Scorer, top: int | None, notes: list[CutNote]) -> list[Row]:
    rows = list(zip(*_cells(ranker, score, notes), strict=True))
    return _best(rows, ranker, top) if top else rows


def _cells(ranker: Ranker, score: Scorer, notes: list[CutNote]) -> list[Sequence[Cell]]:
    passages = [passage for note in notes for _, passage in _passages(note, ranker)]
    denied = [int(is_denial(p.text, p.standing or p.text, ranker.language)) for p in passages]
    return [*phrase_cells(notes, timed=True), denied, *prediction_cells(ranker, score(passages))]


def _passages(cut: CutNote, ranker: Ranker) -> list[tuple[Span, Passage]]:
    places, seen = None, cut.spans
    # A study's ranker sees only the hidden text, which may fall into other neighbours.
    if MASK in cut.hidden and (seen := cut.seen) != cut.spans:
        places = [(span.start, span.end) for span in cut.spans]
    widely, around = any(ranker.context), bool(ranker.context.around)
    return note_passages(
        cut.scored, ranker.language, places, cut.note.key, cut=seen, widely=widely, around=around
    )


def _best_of_all(batches: Iterable[list[Row]], ranker: Ranker, top: int) -> Iterator[Row]:
    """A patient's notes may be anywhere in the file. What is held stays under twice the result."""
    held: list[Row] = []
    sifted = 0
    for rows in batches:
        held += rows
        if len(held) > 2 * sifted:
            held = _best(held, ranker, top)
            sifted = len(held)
    yield from _best(held, ranker, top)


def _best(rows: list[Row], ranker: Ranker, top: int) -> list[Row]:
    """Of equal scores, the earlier phrase comes first."""
    patients, _ = numbered(row[_PATIENT] for row in rows)
    first, topics = -len(prediction_columns(ranker)), len(ranker.topics)
    scores = np.array([row[first::2][:topics] for row in rows], float).reshape(len(rows), topics)
    ordered, wanted = np.sort(patients), np.zeros(len(rows), bool)
    among_best = np.arange(len(rows)) - ordered.searchsorted(ordered) < top
    for column in scores.round(9).T[~np.isin(ranker.topics, ranker.untrained)]:
        wanted[np.lexsort((-column, patients))[among_best]] = True
    return [rows[i] for i in np.flatnonzero(wanted).tolist()]


@contextmanager
def open_masked(notes: File, language: Language, pace: Pace) -> Iterator[TypedRows]:
    """Give a row for each of the file's, with its text and kept columns masked, but not its ids."""
    with cutting(notes, language, _rows, pace, with_repeats=True) as (kept, rows):
        columns = dict.fromkeys(NOTE_COLUMNS, str) | {"written_at": datetime} | kept
        yield columns, chain.from_iterable(rows)


def _rows(notes: list[CutNote]) -> list[list[Cell]]:
    return [[n.patient, n.key, hidden, n.written_at, *n.kept.values()] for n, hidden, *_ in notes]

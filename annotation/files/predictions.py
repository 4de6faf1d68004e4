"""Tables of predictions: what `rank predict` and `rank notes` write, and `rank compare` reads."""

import math
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from annotation.files.formats.headers import Columns
from annotation.files.formats.reading import open_table
from annotation.files.formats.rows import Row
from annotation.files.formats.source import File, Source
from annotation.files.formats.writing import Cell
from annotation.files.labels import LabelledPhrase
from learners.messages import verbatim
from learners.ranking import Ranker
from learners.ranking.evaluation.paired import Predictions
from learners.ranking.inputs import Floats

_PLACE = ("note_id", "start", "end")
_KINDS: dict[str, type] = {"score": float, "rank": int}


def prediction_columns(ranker: Ranker) -> dict[str, type]:
    """Name each topic's score and rank, and then the basis of those that lack answers."""
    return _columns(ranker.topics) | {f"{topic}_basis": str for topic in _marks(ranker)}


def prediction_cells(ranker: Ranker, scores: Floats) -> list[Sequence[Cell]]:
    """Give a list for each of `prediction_columns`, from phrases × topics."""
    pairs = zip(*(part.T.tolist() for part in ranker.predictions(scores)), strict=True)
    marks = ([basis] * len(scores) for basis in _marks(ranker).values())
    return [*(column for pair in pairs for column in pair), *marks]


def _columns(topics: Sequence[str]) -> dict[str, type]:
    return {f"{topic}_{name}": kind for topic in topics for name, kind in _KINDS.items()}


def _marks(ranker: Ranker) -> dict[str, str]:
    return {topic: basis for topic, basis in ranker.basis.items() if basis != "answers"}


def read_predictions(
    file: File, phrases: Sequence[LabelledPhrase], topics: Sequence[str]
) -> dict[str, Predictions]:
    """For each of the topics that has a prediction, what the table says of these phrases.

    A row is a phrase's by its phrase_id, or else by its place in its note.
    """
    source, columns = Source.of(file), list(_columns(topics))
    keys, notes = {p.key for p in phrases}, {p.note for p in phrases if p.note}
    rows: dict[object, list[Row]] = {}
    with open_table(source, Columns(["phrase_id"], _PLACE, one_of=columns)) as table:
        for row in table.rows:
            if (key := row.key("phrase_id")) in keys:
                rows.setdefault(key, []).append(row)
            if (note := row.key("note_id")) in notes:
                rows.setdefault((note, (row.offset("start"), row.offset("end"))), []).append(row)
    found = [rows.get(p.key) or rows.get((p.note, p.span), []) for p in phrases]
    if missing := [p for p, matched in zip(phrases, found, strict=True) if not matched]:
        raise source.error(
            verbatim(
                f"it has no row for {len(missing):,} of the {len(phrases):,} test phrases, such "
                f"as that of {missing[0].row.place}. Both sides must be scored on all of them."
            )
        )

    def column(name: str) -> Floats | None:
        if found and not any(name in matched[0].cells for matched in found):
            return None
        return np.array([_number(matched, name) for matched in found])

    predictions = {}
    for topic in topics:
        if found and not any(rows[0].value(name) for name in _columns([topic]) for rows in found):
            continue
        ranks, scores = column(f"{topic}_rank"), column(f"{topic}_score")
        if ranks is not None or scores is not None:
            predictions[topic] = Predictions(None if ranks is None else ranks.astype(int), scores)
    return predictions


def read_scores(source: Source) -> tuple[list[Row], Floats]:
    """Read a table's rows, and its scores of phrases × topics. An empty cell gives NaN."""
    with open_table(source, Columns(["phrase_id"])) as table:
        rows = list(table.rows)
        names = list(dict.fromkeys(name for row in rows for name in row.cells))
        table.used.update(names)
    if not (columns := [name for name in names if name.endswith("_score")]):
        raise source.error(verbatim("it has no phrase with a column called <topic>_score."))
    firsts: dict[str, Row] = {}
    for row in rows:
        if (first := firsts.setdefault(row.key("phrase_id", required=True), row)) is not row:
            raise row.error(verbatim(f"{first.place} has the same phrase_id. Give each one once."))
    scores = [[number_in(row, c) if row.value(c) else math.nan for c in columns] for row in rows]
    return rows, np.array(scores)


def _number(rows: list[Row], column: str) -> float:
    """The one that all of a phrase's rows give."""
    first, *others = (number_in(row, column) for row in rows)
    for row, number in zip(rows[1:], others, strict=True):
        if number != first:
            raise row.error(
                verbatim(f"{rows[0].place} has the same phrase but another {row.heading(column)}.")
            )
    return first


def number_in(row: Row, column: str) -> float:
    """Read a score or a rank."""
    if column.endswith("_rank") and (rank := row.offset(column)) is not None:
        return rank
    with suppress(ValueError):
        if math.isfinite(number := float(row.value(column).replace(",", ".").replace("−", "-"))):
            return number
    raise row.error(verbatim(f"{row.heading(column)} is not a number."))

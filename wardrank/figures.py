"""Drawing a test set, agreement, the difference between two models, and findings."""

from collections.abc import Sequence
from dataclasses import astuple
from datetime import date
from typing import TYPE_CHECKING

import numpy as np

from annotation.files.formats.rows import Row
from annotation.files.predictions import read_scores
from annotation.findings.question import Per, Question
from annotation.findings.rows import COLUMNS, finding_rows
from annotation.offline import compare as comparing
from annotation.offline.agreement import file_agreement
from annotation.offline.findings import file_findings
from learners.draw import design_for, draw
from learners.errors import CommandError
from learners.shares import Of
from wardrank.ranker import LACKS_CONTEXT, Ranker
from wardrank.tables import (
    Table,
    Words,
    frame_of,
    keys_of,
    listed,
    optional_source,
    source_of,
    warn,
)

if TYPE_CHECKING:
    from pandas import DataFrame

_AGREEMENT: dict[str, type] = {
    **dict.fromkeys(["topic", "a", "b"], str),
    "n": int,
    **dict.fromkeys(["kappa", "low", "high"], float),
    **dict.fromkeys(["reason", "caution"], str),
    **dict.fromkeys(["patients_low", "patients_high"], float),
    "patients_reason": str,
}
_DIFFERENCE: dict[str, type] = {
    **dict.fromkeys(["topic", "measure", "of"], str),
    **dict.fromkeys(["a", "b", "difference", "low", "high"], float),
    "reason": str,
    **dict.fromkeys(["n", "positives"], int),
    "resampled": str,
}


def draw_test(predictions: Table, size: int = 300, seed: int = 0) -> "DataFrame":
    """Draw `size` phrases to test on, with a higher chance for each topic's likely ones.

    `predictions` is what `Ranker.predict` gives for all the test patients' phrases, and the ranker
    has learned from none of them. Its drawn rows come back with `sampling_weight`, which is how
    many phrases each stands for. Keep that in the labels, and label every row: the weights are
    for the whole draw. With the same seed, a larger size draws these and more, with new weights.
    """
    if not isinstance(size, int | np.integer) or size < 1:
        raise CommandError("size is a whole number of phrases, 1 or more.")
    source = source_of(predictions, "predictions")
    given, scores = read_scores(source)
    frame = _as_frame(given) if source.frame is None else source.frame
    if len(frame) != len(given):
        raise CommandError("predictions has empty rows. Drop them first.")
    if "sampling_weight" in frame:
        raise CommandError("predictions has sampling_weight already. Draw from all the phrases.")
    lots = np.random.default_rng(seed).random(len(frame))
    rows, weights = draw(design_for(scores), scores, lots, size)
    # In the order of the draw, likely phrases would come first, which a nurse could notice.
    order = np.argsort(rows)
    return frame.iloc[rows[order]].assign(sampling_weight=weights[order])


def _as_frame(rows: list[Row]) -> "DataFrame":
    from pandas import DataFrame, to_numeric

    frame = DataFrame([dict(row.cells) for row in rows])
    for name in frame.filter(regex="_(score|rank)$"):
        frame[name] = to_numeric(frame[name].replace(",", ".", regex=True), errors="coerce")
    return frame


def agreement(
    labels: Table, *, topics: Sequence[str] = (), all_phrases: bool = False
) -> "DataFrame":
    """Cohen's κ with its 95% interval, as a row for each topic and pair of annotators.

    Phrases that the ranker, the example words or a lead chose bias κ, and count only with
    `all_phrases`. An undefined κ is NaN, with its `reason`. `patients_low` and
    `patients_high` take patients, not phrases, as independent. Phrases count by their
    `sampling_weight`, if they have one.
    """
    pairs = file_agreement(source_of(labels, "labels"), listed(topics), all_phrases=all_phrases)
    rows = ({"topic": p.topic, "a": p.a, "b": p.b} | p.shared.as_json() for p in pairs)
    return frame_of(_AGREEMENT, ([row[column] for column in _AGREEMENT] for row in rows))


def compare(
    test: Table,
    a: Ranker | Table,
    b: Ranker | Table,
    notes: Table | None = None,
    *,
    topics: Sequence[str] = (),
    panel: int | None = None,
    some_notes: bool = False,
    let_go: Words = (),
) -> "DataFrame":
    """τ_b and average precision of A and B, and A − B with its 95% interval.

    There is a row for each topic and measure. `test` holds labels, and counts as in
    `Ranker.evaluate`. Each side is a ranker, a model file, or a table of predictions with
    phrase_id, and `<topic>_rank`, `<topic>_score` or both.
    """
    sides = (
        side.model if isinstance(side, Ranker) else source_of(side, role)
        for role, side in (("A", a), ("B", b))
    )
    compared = comparing.compare(
        source_of(test, "test"),
        next(sides),
        next(sides),
        optional_source(notes, "notes"),
        topics=listed(topics),
        panel=panel,
        some_notes=some_notes,
        let_go=keys_of(let_go),
    )
    if compared.phrases_without_context:
        warn(LACKS_CONTEXT)
    for warning in compared.warnings:
        warn(warning)
    rows = (
        [topic, measure, *astuple(getattr(diff, measure)), diff.n, diff.positives, diff.resampled]
        for topic, diff in compared.topics.items()
        for measure in ("tau_b", "average_precision")
    )
    return frame_of(_DIFFERENCE, rows)


def findings(
    ranked: Table,
    checked: Table,
    by: str | None = None,
    *,
    of: Of = "notes",
    per: Per | None = None,
    change_at: date | None = None,
    between: tuple[str, str] | None = None,
) -> "DataFrame":
    """The share of notes that document each topic, with its 95% interval.

    There is a row for each topic and group. Where too few notes were checked, `share` is NaN with
    its `reason`, and `guess` is what the ranker alone says. No small group is withheld.

    Args:
        ranked: All the notes' phrases, as from `Ranker.rank_notes` without `top`.
        checked: note_id, annotator and a 0/1 column per topic. It is a simple random sample of
            those notes, unless it has `sampling_weight`.
        by: A column of `ranked`, such as the ward.
        of: "patients" gives the share who have the topic in any note. It needs all the notes of
            patients drawn by lot, who count by `patient_weight` if there is one.
        per: "month" or "week", by `written_at`.
        change_at: Divides the notes into those before this day and the rest, and adds a row for the
            difference, which is after less before. `figure` tells such rows from shares.
        between: Two values of `by`. It adds a row for the second's share less the first's.
    """
    question = Question(of, by, per, change_at, between)
    found = file_findings(source_of(ranked, "ranked"), source_of(checked, "checked"), question)
    rows = [row for topic, one in found.items() for row in finding_rows(topic, one, totals=False)]
    return frame_of(COLUMNS, rows)

"""Findings from a table of ranked phrases and a table of checked notes."""

import math
from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from annotation.files.formats.headers import Columns, column_name
from annotation.files.formats.reading import open_table
from annotation.files.formats.rows import Row
from annotation.files.formats.source import Source
from annotation.files.labels import weight_in
from annotation.files.predictions import number_in
from annotation.findings.question import Finding, Notes, Question, answer, by_value, days_of
from annotation.findings.rows import LEFT_OUT_COLUMNS
from learners.intervals import Floats
from learners.messages import verbatim
from learners.shares import Audit


@dataclass
class _Ranked:
    """Each note's first row, and its best score and rank for each topic."""

    topics: list[str] = field(default_factory=list)
    rows: dict[str, Row] = field(default_factory=dict)
    best: dict[str, Floats] = field(default_factory=dict)


def file_findings(ranked: Source, checked: Source, question: Question) -> dict[str, Finding]:
    """Answer a question for each topic that is both ranked and checked."""
    read, notes = _read_ranked(ranked, question)
    checks = _read_checks(checked, read)
    keys = [row.key("patient_id", required=True) for row in read.rows.values()]
    patients, best = np.unique(keys, return_inverse=True)[1], np.array([*read.best.values()])
    found = {}
    for t, topic in enumerate(read.topics):
        if checks and not any(topic in rows[0].cells for rows in checks.values()):
            continue
        ticks, weights = np.full(len(keys), np.nan), np.zeros(len(keys))
        for n, note in enumerate(read.rows):
            if asked := [row for row in checks.get(note, ()) if row.value(topic)]:
                ticks[n] = np.mean([row.tick(topic) for row in asked])
                weights[n] = _weight(asked, topic, question)
        ranks, mark = np.nan_to_num(best[:, 1, t]).astype(int), _mark(topic, question)
        had_chance = np.array([not (r.value(mark) and r.tick(mark)) for r in read.rows.values()])
        audit = Audit(patients, best[:, 0, t], ranks, ticks, weights, had_chance)
        if question.of == "patients" and not any(
            "patient_weight" in r[0].cells for r in checks.values()
        ):
            _check_whole(checked, audit)
        found[topic] = answer(question, notes, audit)
    return found


def _mark(topic: str, question: Question) -> str:
    return f"{topic}_{LEFT_OUT_COLUMNS[question.of]}"


def _read_ranked(source: Source, question: Question) -> tuple[_Ranked, Notes]:
    by = [column_name(question.by)] if question.by else []
    timed = ["written_at"] if question.per or question.change_at else []
    read = _Ranked()
    with open_table(source, Columns(["patient_id", "note_id", *by, *timed])) as table:
        for row in table.rows:
            if not read.rows:
                names = (name.removesuffix("_score") for name in row.cells if "_score" in name)
                read.topics = [name for name in names if f"{name}_rank" in row.cells]
                columns = [[f"{t}_{kind}" for t in read.topics] for kind in ("score", "rank")]
                marks = [c for t in read.topics if (c := _mark(t, question)) in row.cells]
                table.used.update(row.cells)
            note = row.key("note_id", required=True)
            # The text is not kept, since there may be millions of phrases.
            kept = {name: row.cells.get(name, "") for name in ("patient_id", *by, *timed, *marks)}
            first = read.rows.setdefault(note, Row(row.place, kept))
            if first.cells != kept:
                raise row.error(
                    verbatim(f"{first.place} has the same note_id, but another patient or group.")
                )
            given = [[number_in(row, c) if row.value(c) else math.nan for c in k] for k in columns]
            read.best[note] = np.fmax(read.best.get(note, math.nan), given)
        times = [row.time("written_at", table.day_first) for row in read.rows.values()]
    if not read.topics:
        raise source.error(verbatim("it has no phrase with <topic>_score and <topic>_rank."))
    values = by_value([row.value(by[0]) for row in read.rows.values()]) if by else None
    return read, Notes(days_of(np.array(times, dtype="M8[us]")), values)


def _read_checks(source: Source, ranked: _Ranked) -> dict[str, list[Row]]:
    weights = ["sampling_weight", "patient_weight"]
    weights += [f"{topic}_{name}" for topic in ranked.topics for name in weights]
    checks: dict[str, list[Row]] = defaultdict(list)
    columns = Columns(["note_id", "annotator"], weights, one_of=ranked.topics)
    with open_table(source, columns) as table:
        for row in table.rows:
            if (note := row.key("note_id", required=True)) not in ranked.rows:
                raise row.error(
                    verbatim("its note is not among the ranked ones. Rank all notes, without top.")
                )
            if row.key("annotator") in (other.key("annotator") for other in checks[note]):
                raise row.error(verbatim("the same annotator has checked this note already."))
            checks[note].append(row)
    return checks


def _weight(readings: list[Row], topic: str, question: Question) -> float:
    """A patient who has no `patient_weight` was not drawn whole, and gets 0."""
    names = ["patient_weight", "sampling_weight"][question.of == "notes" :]
    first, columns = readings[0], [c for name in names for c in (f"{topic}_{name}", name)]
    if (column := next((c for c in columns if c in first.cells), None)) is None:
        return 1
    weight = weight_in(first, column)
    if any(weight_in(row, column) != weight for row in readings):
        raise first.error(verbatim(f"another row has the same note but another {column}."))
    if weight is None and column.endswith("sampling_weight"):
        raise first.empty(column)
    return weight or 0


def _check_whole(source: Source, audit: Audit) -> None:
    """Those that a sample of notes happens to cover whole are the patients with few notes."""
    read = audit.checked
    if np.isin(audit.patients[~read], audit.patients[read]).any():
        raise source.error(
            verbatim(
                "only some notes of a patient are checked. For a share of patients, draw patients "
                "by lot, and check all their notes."
            )
        )

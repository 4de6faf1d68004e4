"""What a file holds, for a lead to see before she imports it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice

from sqlalchemy.orm import Session

from annotation.batches import batches
from annotation.db.tables import Study
from annotation.db.turns import Turns
from annotation.files.diagnoses import read_diagnoses
from annotation.files.formats.headers import LONGEST_HEADING
from annotation.files.formats.source import Source
from annotation.files.notes import distinct, open_notes
from annotation.imports.diagnoses import patients_with_notes
from annotation.imports.ids import with_real_ids
from annotation.imports.labels.batches import LabelBatches
from annotation.imports.labels.run import check_takes_answers
from annotation.imports.notes import find_stored
from annotation.privacy.hiding import Hiding
from annotation.privacy.originals import conceal
from learners.splitting import Span, split_note

SAMPLES = 12
SAMPLE_CHARACTERS = 200


@dataclass(frozen=True)
class Preview:
    columns: list[str]
    counts: dict[str, int]
    samples: list[str]
    remarks: list[str] = field(default_factory=list)
    needed: list[str] = field(default_factory=list)
    """Topics with no column, which the file may have under one of the `headings`."""
    headings: list[str] = field(default_factory=list)


def preview_notes(session: Session, study: Study, source: Source) -> Preview:
    counts = Counter({"Notes": 0, "Patients": 0, "Phrases": 0})
    columns: list[str] = []
    samples: list[str] = []
    patients = set()
    first: list[tuple[str, Sequence[Span]]] = []
    with open_notes(with_real_ids(Turns(session), study, source), study.masked_names) as file:
        for batch in batches(distinct(file.notes), lambda note: len(note.text)):
            columns = columns or list(batch[0].row.cells)
            stored = find_stored(session, study, [note for note in batch if note.text.strip()])
            for note in batch:
                if not note.text.strip():
                    counts["Empty notes, left out"] += 1
                elif note.key in stored and stored[note.key].text is not None:
                    counts["Notes that the study has already"] += 1
                else:
                    spans = split_note(note.text, study.language)
                    patients.add(note.patient)
                    counts.update({"Notes": 1, "Phrases": len(spans), **_masked(note.masked)})
                    first += [(note.text, spans)] if spans and len(first) < SAMPLES else []
    hiding = Hiding.of(session, study, patients)
    for text, spans in first:
        hidden = conceal(text, hiding.guess(text))
        samples += (hidden[s.start : s.end] for s in spans[: SAMPLES - len(samples)])
    counts["Patients"] = len(patients)
    return _preview(columns, counts, samples, file.remarks)


def preview_labels(session: Session, study: Study, source: Source) -> Preview:
    check_takes_answers(study)
    ticks = {topic.key: f"Ticks for {topic.label}" for topic in study.topics}
    counts = dict.fromkeys(["Answers", "Phrases", "Annotators", "Patients", *ticks.values()], 0)
    samples: list[str] = []
    annotators, patients = set[str](), set[str]()
    file = LabelBatches(Turns(session), study, source)
    for _, phrase in chain.from_iterable(file):
        counts["Answers"] += len(phrase.labels)
        counts["Phrases"] += 1
        for key in (key for label in phrase.labels.values() for key in label.ticks):
            counts[ticks[key]] += 1
        annotators.update(phrase.labels)
        patients.add(phrase.patient)
        samples += [phrase.text][: SAMPLES - len(samples)]
    counts |= {"Annotators": len(annotators), "Patients": len(patients - {""})}
    for key in file.questions.without_column:
        del counts[ticks[key]]
    seen = _preview(list(file.columns.lead), counts | _masked(file.masked), samples, file.remarks())
    spare = [column for column in file.ignored() if len(column) <= LONGEST_HEADING]
    return replace(seen, needed=file.questions.without_column if spare else [], headings=spare)


def preview_diagnoses(session: Session, study: Study, source: Source, codes: str) -> Preview:
    file = read_diagnoses(with_real_ids(Turns(session), study, source), codes)
    counts = {"Codes": sum(map(len, file.by_patient.values())), "Patients": len(file.by_patient)}
    if without := len(file.by_patient.keys() - patients_with_notes(session, study)):
        counts["Patients who have no notes in the study"] = without
    samples = (str(code) for own in file.by_patient.values() for code in sorted(own))
    shown = list(islice(samples, SAMPLES))
    return _preview(list(file.headings), counts | file.counts(), shown, file.advice())


def _masked(counts: Counter[str]) -> dict[str, int]:
    return {f"Masked {kind}": count for kind, count in counts.items()}


def _preview(
    columns: list[str], counts: dict[str, int], samples: list[str], remarks: list[str]
) -> Preview:
    return Preview(
        [column[:LONGEST_HEADING] for column in columns],
        dict(counts),
        [sample[:SAMPLE_CHARACTERS] for sample in samples],
        remarks,
    )

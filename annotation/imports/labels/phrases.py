"""Finding or making the phrase that a label file's rows are about."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import get_args

from sqlalchemy import select
from sqlalchemy.orm import Session

from annotation.batches import batches
from annotation.db.tables import Note, Patient, Phrase, Study
from annotation.files.formats.lookalikes import lookalike
from annotation.files.formats.mistakes import Mistake, Mistakes
from annotation.files.labels import LabelledPhrase
from annotation.imports.ids import by_key, lookalike_notes, patient_ids
from annotation.imports.notes.cutting import coverage
from annotation.imports.staging import Staging
from annotation.kinds import Chosen, Split
from annotation.labelling.sides import Moves, side_of
from annotation.privacy.masking import same_but_for_masks
from annotation.privacy.pseudonyms import plain_id
from learners.messages import Message


@dataclass(frozen=True, slots=True)
class Placed:
    given: LabelledPhrase
    patient: int | None
    note: int | None


@dataclass(slots=True)
class Answerable:
    """The phrase that a file's rows are about, as it will be once the import is published."""

    id: int | None
    """None until a new one is stored."""
    key: str
    split: Split
    chosen: Chosen
    answer_count: int
    rows: list[LabelledPhrase]
    origin: Placed
    renamed: bool = False


def place(
    staging: Staging, pairs: Sequence[tuple[LabelledPhrase, LabelledPhrase]], ids_differ: bool
) -> list[Placed]:
    """Find each phrase's patient and note, and add those that the study lacks."""
    study, phrases = staging.study, [phrase for _, phrase in pairs]
    patients = patient_ids(staging, (phrase.patient for phrase in phrases))
    with staging.read() as session:
        notes = by_key(session, study, Note, (phrase.note for phrase in phrases))
    unknown = [phrase for phrase in phrases if phrase.note and phrase.note not in notes]
    alike = lookalike_notes(staging, (patients[p.patient] for p in unknown if p.patient))
    new: dict[str, dict[str, object]] = {}
    for phrase in (phrase for phrase in unknown if phrase.note not in new):
        with staging.mistakes:
            if not phrase.patient:
                # Without her, it is unknown whether the phrase may train.
                raise phrase.row.error(
                    "labels.unknown_note",
                    "the study has no note with this {note}. Import the notes first, or give "
                    "the row a {patient}.",
                    note=phrase.row.heading("note_id"),
                    patient=phrase.row.heading("patient_id"),
                )
            her = patients[phrase.patient]
            if not ids_differ and (other := alike.get((her, plain_id(phrase.note)))):
                raise lookalike(phrase.row, "note_id", phrase.note, other, None)
            new[phrase.note] = {
                "study_id": study.id,
                "patient_id": her,
                "key": phrase.note,
                "split": "train",
            }
    staging.insert(Note, list(new.values()))
    with staging.read() as session:
        notes |= by_key(session, study, Note, new)
        namesakes = by_key(session, study, Phrase, (phrase.key for phrase in phrases))
    placed = []
    for given, phrase in pairs:
        patient, note = patients.get(phrase.patient), None
        if phrase.note and phrase.note not in notes:
            continue  # Its mistake has been noted.
        if phrase.note:
            if patient not in (None, notes[phrase.note].patient_id):
                cause = Message(
                    "labels.another_patients_note",
                    "this {note} already belongs to another patient.",
                    note=phrase.row.heading("note_id"),
                )
                staging.mistakes.add(phrase.row.error(cause))
                continue
            patient, note = notes[phrase.note].patient_id, notes[phrase.note].id
        # A row that leaves out where a known phrase is from must not free it from its patient.
        if (
            (same := namesakes.get(given.key))
            and same_but_for_masks(same.text, given.text)
            and patient in (None, same.patient_id)
            and note in (None, same.note_id)
            and given.span in (None, _span(same))
        ):
            phrase, patient, note = replace(given, span=_span(same)), same.patient_id, same.note_id
        placed.append(Placed(phrase, patient, note))
    return placed


def nearby(session: Session, study: Study, placed: list[Placed]) -> dict[str, Phrase]:
    """The study's phrases that share an id with one of the file's, or overlap one."""
    stored = by_key(session, study, Phrase, (p.given.key for p in placed))
    spans = _spans(placed)
    where = select(Phrase.key, Phrase.note_id, Phrase.start, Phrase.end)
    for batch in batches(spans):
        covered: dict[int | None, bytearray] = {note: coverage(spans[note]) for note in batch}
        rows = session.execute(where.where(Phrase.note_id.in_(batch), Phrase.start.is_not(None)))
        keys = [key for key, note, start, end in rows if 1 in covered[note][start:end]]
        stored |= by_key(session, study, Phrase, (key for key in keys if key not in stored))
    return stored


def _spans(placed: list[Placed]) -> dict[int | None, set[tuple[int, int]]]:
    spans: dict[int | None, set[tuple[int, int]]] = defaultdict(set)
    for entry in placed:
        if entry.note and entry.given.span:
            spans[entry.note].add(entry.given.span)
    return spans


def _span(phrase: Phrase) -> tuple[int, int] | None:
    return None if phrase.start is None or phrase.end is None else (phrase.start, phrase.end)


def overlapped(placed: list[Placed], stored: dict[str, Phrase]) -> list[Phrase]:
    """The unanswered phrases that give way to the file's."""
    spans = _spans(placed)
    covered = {note: coverage(taken) for note, taken in spans.items()}
    return [
        phrase
        for phrase in stored.values()
        if phrase.use == "study"
        and not phrase.answer_count
        and phrase.note_id in spans
        and (extent := _span(phrase))
        and extent not in spans[phrase.note_id]
        and 1 in covered[phrase.note_id][slice(*extent)]
    ]


def match_phrases(
    session: Session,
    placed: list[Placed],
    stored: dict[str, Phrase],
    moves: Moves,
    mistakes: Mistakes,
    clashes: Mistakes,
) -> list[Answerable]:
    """Find or make each row's phrase. `clashes` takes the rows that the study has as another."""
    # A dropped phrase may share its span with one that a lead has made since.
    ordered = sorted(stored.values(), key=lambda phrase: phrase.use == "study")
    by_span: dict[object, Phrase] = {
        (p.note_id, _span(p)): p for p in ordered if p.note_id and _span(p)
    }
    patients = _splits(session, Patient, {entry.patient for entry in placed}, moves.patients)
    notes = _splits(session, Note, {entry.note for entry in placed}, moves.notes)
    matched: dict[object, Answerable] = {}

    def match(entry: Placed) -> None:
        given = entry.given
        namesake = stored.get(given.key)
        phrase = by_span.get((entry.note, given.span)) or namesake
        if namesake and (namesake.note_id, _span(namesake)) == (entry.note, given.span):
            phrase = namesake
        chosen = given.chosen or "imported"
        if phrase is None:
            whole = patients.get(entry.patient)
            sides = [whole] if whole else get_args(Split) if entry.patient else ()
            split = side_of(given, notes.get(entry.note), sides) or "train"
            found = Answerable(None, given.key, split, chosen, 0, [], entry)
        elif clash := _clash(phrase, entry):
            clashes.add(clash)
            return
        else:
            split, count = notes.get(entry.note) or phrase.split, phrase.answer_count
            # Its owner knows it by the file's id.
            renamed = not count and given.key not in stored
            key, chosen = given.key if renamed else phrase.key, phrase.chosen or chosen
            found = Answerable(phrase.id, key, split, chosen, count, [], entry, renamed)
        if given.split not in (None, split):
            raise given.row.error(
                "labels.other_split",
                "{column} is {given}, but the study has this phrase as {split}.",
                column=given.row.heading("split"),
                given=given.split,
                split=split,
            )
        where = (entry.note, given.span) if entry.note and given.span else given.key
        matched.setdefault(found.id or where, found).rows.append(given)

    for entry in placed:
        with mistakes:
            match(entry)
    return list(matched.values())


def _clash(phrase: Phrase, entry: Placed) -> Mistake | None:
    given = entry.given
    if phrase.use != "study":
        return given.row.error(
            Message(
                "labels.practice_phrase",
                "in the study this phrase is a practice phrase, and takes no answers.",
            )
            if phrase.use == "practice"
            else Message(
                "labels.dropped_phrase",
                "in the study this phrase is dropped, and takes no answers.",
            )
        )
    found = (phrase.patient_id, phrase.note_id, _span(phrase))
    if found != (entry.patient, entry.note, given.span) or not same_but_for_masks(
        phrase.text, given.text
    ):
        return given.row.error(
            "labels.other_phrase",
            "the study has this {column}, or this span, with other text or from another "
            "place. Give each phrase an id of its own, across all files.",
            column=given.row.heading("phrase_id"),
        )
    return None


def _splits(
    session: Session,
    table: type[Patient | Note],
    ids: set[int | None],
    moves: Mapping[int, Split | None],
) -> dict[int | None, Split | None]:
    return {
        unit: moves.get(unit, split)
        for batch in batches(filter(None, ids))
        for unit, split in session.execute(select(table.id, table.split).where(table.id.in_(batch)))
    }

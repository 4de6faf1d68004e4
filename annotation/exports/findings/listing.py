"""The notes or patients behind a figure, as a table."""

from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from sqlalchemy import bindparam, exists, select

from annotation.db.actions import Action
from annotation.db.database import Database
from annotation.db.tables import Member, Note, Patient
from annotation.db.tables.corpus import FILE_ORDER
from annotation.exports.outgoing import Outgoing, outgoing
from annotation.exports.tables import Export, export_detail
from annotation.files.formats.writing import Cell, TypedRows, write_table
from annotation.findings.behind import Best, behind, best_phrases
from annotation.findings.evidence import Evidence, read_evidence
from annotation.findings.question import Group, Question
from annotation.findings.rows import LEFT_OUT_COLUMNS
from learners.errors import WardrankError
from learners.messages import Message

NEEDS_REAL_IDS = Message(
    "findings.dated_list",
    "A list of one period would give away the true dates that pseudonyms hide. Download it with "
    "real ids, or choose the whole time.",
)


def export_listing(
    database: Database,
    lead: Member,
    topic: str,
    question: Question,
    group: Group,
    path: Path,
    *,
    real_ids: bool,
) -> None:
    """Write a row for each of a group's notes or patients, the highest score first."""
    if (group.start or group.end) and not real_ids:
        raise WardrankError(NEEDS_REAL_IDS)
    with outgoing(database, lead.study_id, lead.name) as out:
        if (evidence := read_evidence(out.session, out.study)) is None:
            raise WardrankError("scoring.none_yet", "The notes have not been scored yet.")
        places = behind(evidence, topic, question, group)
        patients = set(evidence.scores.patients[places].tolist())
        best = best_phrases(evidence, topic, places)
        columns, rows = _table(
            out, topic, best, _marks(evidence, topic), patients, real_ids=real_ids
        )

        def then_record() -> Iterator[list[Cell]]:
            yield from map(list, rows)
            out.record(Action.EXPORTED, export_detail(path.name, real_ids=real_ids))

        write_table(path, columns, then_record())


def _marks(evidence: Evidence, topic: str) -> dict[str, dict[int, Cell]]:
    """Give the further columns that there is a need for, each with its cells by note."""
    notes = evidence.scores.notes.tolist()
    marks: dict[str, dict[int, Cell]] = {}
    if (basis := evidence.scores.basis[topic]) != "answers":
        marks[f"{topic}_basis"] = dict.fromkeys(notes, basis)
    for of, name in LEFT_OUT_COLUMNS.items():
        if (flags := evidence.left_out(topic, of)).any():
            marks[f"{topic}_{name}"] = dict(zip(notes, flags.astype(int).tolist(), strict=True))
    return marks


def _table(
    out: Outgoing,
    topic: str,
    best: dict[int, Best],
    marks: dict[str, dict[int, Cell]],
    patients: set[int],
    *,
    real_ids: bool,
) -> TypedRows:
    export = Export(out.session, out.study, real_ids)
    extra, kept = export.kept()
    of_patient = (
        select(Note.id, Patient.key, Note.key, Note.text, Note.written_at)
        .join_from(Note, Patient)
        .where(Note.patient_id == bindparam("patient"), Note.text.is_not(None))
        .order_by(*FILE_ORDER)
    )
    found: list[tuple[float, list[Cell]]] = []
    for name, patient in export.patients(exists().where(Note.patient_id == Patient.id)):
        notes = out.session.execute(of_patient, {"patient": patient}) if patient in patients else ()
        for note, real_id, key, text, written_at in notes:
            if note in best:
                start, end, score, rank = best[note]
                whose: list[Cell] = [name, export.id("note", key), export.time(real_id, written_at)]
                # A word is judged in its whole note.
                phrase: list[Cell] = [start, end, out.text(text or "")[start:end], score, rank]
                phrase += [cells[note] for cells in marks.values()]
                found.append((score or 0, [*whose, *phrase, *kept(patient, key)]))
    # Equal scores stay in the order of the ids as they leave.
    found.sort(key=lambda scored: -scored[0])
    columns = {"patient_id": str, "note_id": str, "written_at": datetime, "start": int, "end": int}
    columns |= {"text": str, f"{topic}_score": float, f"{topic}_rank": int}
    columns |= {name: str if name == f"{topic}_basis" else int for name in marks}
    return columns | extra, (row for _, row in found)

"""What a snapshot holds: tables, models and a card, all of one moment of the study."""

import hashlib
import io
import json
import zipfile
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import select
from sqlalchemy.orm import Session

from annotation.agreement.cautions import agreement_json
from annotation.db.database import Database
from annotation.db.tables import Note, Patient, Phrase, Release, Study
from annotation.exports.findings.figures import snapshot_findings
from annotation.exports.models import classifier_for, is_awaiting_classifier
from annotation.exports.outgoing import Outgoing, outgoing
from annotation.exports.results.study import paper_files
from annotation.exports.snapshots.card import data_card, read_facts
from annotation.exports.snapshots.released import AGREEMENT_FILE, MODEL_FILES
from annotation.exports.tables import TABLES, table_rows
from annotation.files.formats.writing import write_table
from annotation.findings.evidence import planned_questions
from annotation.findings.scoring import score_now
from annotation.labelling.checks.sample import count_checks
from annotation.offline.examples import EXAMPLE_COLUMNS
from annotation.study.vocabulary import ranker_words
from learners.errors import WardrankError


@dataclass(frozen=True, repr=False)
class Bundle:
    zipped: bytes
    sha256: str
    card: str
    patients: list[int]
    later_notes: int
    """How many came after the lead asked for the snapshot."""
    out: Outgoing
    """Check it when the bundle is published."""


def make_bundle(database: Database, release: Release) -> Bundle | None:
    """Make the files, with no lock held. None if the classifier has yet to catch up."""
    # The web server imports this module too, and trains nothing.
    from annotation.exports.snapshots.ranker import ranker_for

    _score_if_checked(database, release.study_id)
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        with outgoing(database, release.study_id, release.actor) as out:
            session, study = out.session, out.study
            if is_awaiting_classifier(session, study):
                return None
            check_not_empty(session, study)
            rows = _write_tables(out, folder)
            agreement = {
                key: agreement_json(session, study, all_phrases=every, pseudonyms=True)
                for key, every in (("headline", False), ("all_phrases", True))
            }
            findings = snapshot_findings(out)
            facts = read_facts(out, release.description)
            patients = list(session.scalars(select(Patient.id).filter_by(study_id=study.id)))
            classifier = classifier_for(session, study)
            train = ranker_for(session, study, release.name, folder, rows)
        models = {"ranker": train(), "icd": classifier}
        files = {f"{table}.parquet": (folder / f"{table}.parquet").read_bytes() for table in rows}
    later_notes = max(rows["notes"] - release.notes_checked, 0)
    card = data_card(facts, release.name, rows, models, later_notes)
    files |= {MODEL_FILES[kind]: model.file for kind, model in models.items() if model.file}
    files |= paper_files(facts["headline"], study.topic_labels, study.panel, **models)
    files |= findings
    files[AGREEMENT_FILE] = json.dumps(agreement, indent=2).encode()
    files["README.md"] = card.encode()
    sums = (f"{hashlib.sha256(data).hexdigest()}  {file}\n" for file, data in files.items())
    zipped = _zipped(release.name, files | {"SHA256SUMS": "".join(sums).encode()})
    return Bundle(zipped, hashlib.sha256(zipped).hexdigest(), card, patients, later_notes, out)


def _score_if_checked(database: Database, study_id: int) -> None:
    """A snapshot's findings are of all its notes, and a review may have discarded their scores."""
    with database.read() as session:
        has_draws = bool(planned_questions(session, session.get_one(Study, study_id)))
    if has_draws:
        score_now(database, study_id)


def check_not_empty(session: Session, study: Study) -> None:
    notes = select(Note.id).where(Note.study_id == study.id, Note.text.is_not(None))
    answered = select(Phrase.id).where(Phrase.study_id == study.id, Phrase.answer_count > 0)
    if not any(session.scalar(rows.limit(1)) for rows in (notes, answered)):
        raise WardrankError(
            "release.empty", "There is nothing to release: the study has no notes and no answers."
        )


def _write_tables(out: Outgoing, folder: Path) -> dict[str, int]:
    """Write the tables, and count each one's rows."""
    rows = {
        table: write_table(folder / f"{table}.parquet", *table_rows(out, table))
        for table in TABLES
        if table != "checks" or count_checks(out.session, out.study)
    }
    by_topic = ranker_words(out.session, out.study).items()
    words = ([topic, word] for topic, listed in by_topic for word in listed)
    columns = dict.fromkeys(EXAMPLE_COLUMNS, str)
    rows["vocabulary"] = write_table(folder / "vocabulary.parquet", columns, words)
    if let_go := [[word] for word in sorted(out.doubting.let_go or ())]:
        rows["let_go"] = write_table(folder / "let_go.parquet", {"word": str}, let_go)
    return rows


def _zipped(folder: str, files: dict[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(f"{folder}/{name}", data)
    return buffer.getvalue()

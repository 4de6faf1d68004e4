"""What a stored file must still mean, as plain data."""

import hashlib

from sqlalchemy import func, select

from annotation.agreement.pairs import measure_agreement
from annotation.db.tables import (
    Answer,
    Event,
    Offer,
    Original,
    Prediction,
    Snapshot,
    Unsure,
    User,
    Word,
)
from annotation.exports.outgoing import Outgoing
from annotation.exports.snapshots.released import bundle_of
from annotation.exports.tables import TABLES, table_rows
from annotation.findings.scores import note_scores
from annotation.people.members import members_of
from annotation.study.guidelines import versions
from annotation.study.settings import find_study
from annotation.training.runs import latest_model
from learners.icd.documents import read_documents
from learners.icd.model_file import load_classifier
from learners.ranking import Passage, load_ranker

PASSAGES = [Passage("Pain in the chest", "Pain", "Slept", "Ate"), Passage("Breathing is calm")]
EVENTS = 12
"""Backing up and restoring add more."""
NOTES = [["Slept, pneumonia and oedema."], ["A smoker walked.", "Lunch."]]


def study_contents(session, like=None):
    """With the columns and parts that `like` has, since later formats hold more."""
    study = find_study(session, "ward")
    tables = {}
    for name in (name for name in TABLES if like is None or name in like):
        columns, rows = table_rows(Outgoing(session, study.id, "lead"), name)
        kept = like[name][0] if like else list(columns)
        cells = (dict(zip(columns, map(str, row), strict=True)) for row in rows)
        tables[name] = [kept, *([row[column] for column in kept] for row in cells)]
    parts = tables | {
        "kappa": [
            pair.figure.kappa and round(pair.figure.kappa, 9)
            for pairs in measure_agreement(session, study).topics.values()
            for pair in pairs
        ],
        "people": [[member.name, member.role] for member in members_of(session, study)],
        "guidelines": [guideline.text for guideline in versions(session, study)],
        "history": [session.scalar(select(func.count(table.id))) for table in (Answer, Offer)],
        "snapshot": hashlib.sha256(
            bundle_of(session, session.scalar(select(Snapshot)))
        ).hexdigest(),
        "ranker": load_ranker(latest_model(session, study.id, "ranker")).phrases,
        "predictions": session.scalars(select(Prediction.evidence).order_by(Prediction.id)).all(),
        "hidden": session.scalars(select(Original.typed).order_by(Original.id)).all(),
        "languages": session.scalars(select(User.language).order_by(User.id)).all(),
        "trail": [
            [event.action.code, getattr(event.detail, "code", None)]
            for event in session.scalars(select(Event).order_by(Event.id).limit(EVENTS))
        ],
        "present": list(study.present_keys),
        "unsure": session.scalars(select(Unsure.words)).all(),
        "note ranks": (scored := note_scores(session, study)) and scored.ranks.tolist(),
        "vocabulary": session.scalar(select(func.count(Word.id))),
    }
    return {name: parts[name] for name in like or parts}


def model_output(path):
    if path.name.startswith("ranker"):
        ranker = load_ranker(path.read_bytes())
        scores = ranker.score(PASSAGES)
        return [scores.tolist(), ranker.rank(scores).tolist()]
    classifier = load_classifier(path.read_bytes())
    documents = read_documents(NOTES, classifier.language, [classifier.recipe])
    return classifier.predict(documents).probabilities.tolist()

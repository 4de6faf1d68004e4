"""Stored vectors of a study's phrases."""

import hashlib

import numpy as np
from sqlalchemy import ColumnElement, delete, insert, select
from sqlalchemy.orm import Session

from annotation.batches import batches
from annotation.db.database import Database
from annotation.db.tables import Encoding, Phrase, Study
from learners.ranking.encoder import Encoder
from learners.ranking.inputs import Floats, Integers


def stale_encodings(session: Session, study: Study) -> list[int]:
    """Those of text that has been masked since, and all where the recipe has no encoder."""
    rows = session.execute(
        select(Encoding.id, Encoding.digest, Phrase.text)
        .join(Phrase)
        .where(Phrase.study_id == study.id)
        .execution_options(yield_per=10_000)
    )
    return [row.id for row in rows if study.recipe != "encoder" or row.digest != _digest(row.text)]


def discard_encodings(session: Session, ids: list[int]) -> None:
    for batch in batches(ids):
        session.execute(delete(Encoding).where(Encoding.id.in_(batch)))


def phrase_vectors(
    database: Database, session: Session, study: Study, encoder: Encoder, phrases: Integers
) -> Floats:
    """A row for each of the phrases' ids. Those that have no vector yet get one, which is kept."""
    vectors = np.zeros((len(phrases), len(encoder.probe)), dtype="<f2")
    current: ColumnElement[bool] = Encoding.encoder == encoder.fingerprint
    for batch in batches(enumerate(phrases.tolist())):
        row_of = {phrase: row for row, phrase in batch}
        missing = {}
        for phrase, text, digest, vector in session.execute(
            select(Phrase.id, Phrase.text, Encoding.digest, Encoding.vector)
            .outerjoin(Encoding, (Encoding.phrase_id == Phrase.id) & current)
            .where(Phrase.id.in_(row_of))
        ):
            if digest == _digest(text):
                vectors[row_of[phrase]] = np.frombuffer(vector, dtype="<f2")
            else:
                missing[phrase] = text
        if missing:
            rows = [row_of[phrase] for phrase in missing]
            vectors[rows] = encoder.encode(list(missing.values()))
            _keep(database, encoder, missing, vectors[rows])
    return vectors


def _keep(database: Database, encoder: Encoder, texts: dict[int, str], vectors: Floats) -> None:
    with database.write() as session:
        # A phrase may have been forgotten or masked while it was being encoded.
        found = session.execute(select(Phrase.id, Phrase.text).where(Phrase.id.in_(texts)))
        unchanged = {phrase for phrase, text in found if text == texts[phrase]}
        session.execute(delete(Encoding).where(Encoding.phrase_id.in_(unchanged)))
        rows = [
            {
                "phrase_id": phrase,
                "encoder": encoder.fingerprint,
                "digest": _digest(text),
                "vector": vector.tobytes(),
            }
            for (phrase, text), vector in zip(texts.items(), vectors, strict=True)
            if phrase in unchanged
        ]
        if rows:
            session.execute(insert(Encoding), rows)


def _digest(text: str) -> bytes:
    return hashlib.blake2b(text.encode(), digest_size=16).digest()

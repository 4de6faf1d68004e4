"""A snapshot's ranker. It is trained from the snapshot's own files, so they repeat its figures."""

import shlex
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from annotation.db.tables import Note, Phrase, Study
from annotation.exports.models import Model
from annotation.files.formats.source import Source
from annotation.offline.rank import quality_on, train_on
from annotation.offline.rank_input import HeldOut, Settings, TrainingSet, read_sides
from annotation.privacy.hiding import decided_words
from annotation.study.progress import count_rows
from learners.errors import WardrankError
from learners.ranking import dump_ranker
from learners.ranking.selection.batch import why_no_model, why_too_few

_LABELS, _NOTES, _WORDS = "labels.parquet", "notes.parquet", "vocabulary.parquet"


def ranker_for(
    session: Session, study: Study, snapshot: str, folder: Path, rows: dict[str, int]
) -> Callable[[], Model]:
    """`folder` holds the tables, and `rows` counts them. Call the result after the transaction.

    The live ranker would not do: it has followed the answers one by one, and read other phrases.
    """
    answered = Phrase.answer_count > 0
    if reason := why_too_few(
        count_rows(session, study, Phrase, answered & (Phrase.split == "train"))
    ):
        return lambda: Model(reason=reason)
    textless = select(Note.id).where(Note.study_id == study.id, Note.text.is_(None)).limit(1)
    settings = Settings(
        study.language,
        study.recipe,
        notes=Source(folder / _NOTES, _NOTES) if rows["notes"] else None,
        topics=study.topic_keys,
        examples=Source(folder / _WORDS, _WORDS) if rows["vocabulary"] else None,
        encoder=study.encoder if study.recipe == "encoder" else None,
        panel=study.panel,
        present=study.present_keys,
        let_go=frozenset(decided_words(session, study.id, "let go")),
        some_notes=bool(rows["notes"] and session.scalar(textless)),
    )
    return lambda: _repeatable(Source(folder / _LABELS, _LABELS), settings, snapshot)


def _repeatable(labels: Source, settings: Settings, snapshot: str) -> Model:
    try:
        _, training, test = read_sides(labels, labels, settings)
    except WardrankError as error:
        if settings.notes is None:
            return Model(reason=str(error))
        # Notes that an earlier version stored with their markup no longer read as they were cut.
        return _repeatable(labels, replace(settings, notes=None, some_notes=False), snapshot)
    if reason := why_no_model(training.labelled.answered()):
        return Model(reason=reason)
    return replace(_tested(training, test, settings), command=_command(settings, snapshot))


def _tested(training: TrainingSet, test: HeldOut, settings: Settings) -> Model:
    ranker = train_on(training, settings)
    scores, ticks = ranker.score(test.labelled.passages), test.labelled.ticks
    quality = {topic: asdict(own) for topic, own in quality_on(ranker, test, scores).items()}
    report = {
        topic: {"test_scores": [[float(scores[i, t]), int(ticks[i, t])] for i in test.ranked(t)]}
        for t, topic in enumerate(ranker.topics)
        if topic not in ranker.untrained
    }
    return Model(dump_ranker(ranker), training.summary.phrases, quality, report)


def _command(settings: Settings, snapshot: str) -> str:
    """For a shell in the folder into which the snapshot was unpacked."""
    words = ["wardrank", "rank", "evaluate", *[f"{snapshot}/{_LABELS}"] * 2]
    options = {
        "--language": settings.language,
        "--notes": settings.notes and f"{snapshot}/{_NOTES}",
        "--examples": settings.examples and f"{snapshot}/{_WORDS}",
        "--let-go": settings.let_go and f"{snapshot}/let_go.parquet",
        "--recipe": settings.recipe,
        "--encoder": settings.encoder,
        "--panel": settings.panel,
    }
    for option, value in [*options.items(), *(("--topic", key) for key in settings.topics)]:
        words += [option, str(value)] if value else []
    words += [word for key in settings.present for word in ("--present", key)]
    words += ["--some-notes"] * settings.some_notes
    return shlex.join(words)

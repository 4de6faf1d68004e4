"""Training, applying, testing and replaying a ranker on files alone."""

from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

from annotation.files.formats.drafts import replacing
from annotation.files.formats.source import File
from annotation.files.formats.writing import protect_inputs, write_table
from annotation.offline.rank_input import (
    DEFAULT_EXAMPLES,
    Comparison,
    Settings,
    Trained,
    TrainingSet,
    read_both_sides,
    read_passages,
    read_training,
)
from learners import ranking
from learners.errors import WardrankError
from learners.ranking import TopicQuality
from learners.ranking.encoder import load_encoder
from learners.ranking.replay import Plan, Replay, replay
from learners.ranking.training import new_learner


@dataclass(frozen=True)
class Predicted:
    phrases: int
    lacks_context: bool
    """The model learned from headings and neighbours, and these phrases came with no notes."""


def train_file(labels: File, output: Path, settings: Settings) -> Trained:
    protect_inputs(output, labels, *_inputs(settings))
    training = read_training(labels, settings)
    ranker = _train(training, settings)
    with replacing(output) as model:
        model.write(ranking.dump_ranker(ranker))
    return training.summary


def predict_file(
    model: Path, phrases: File, output: Path, notes: File | None = None, encoder: str | None = None
) -> Predicted:
    """`encoder` says where the model's encoder is to be had, and allows downloading it."""
    protect_inputs(output, model, phrases, notes)
    try:
        ranker = ranking.load_ranker(model.read_bytes())
    except WardrankError as error:
        raise WardrankError(f"{model}: {error}") from error
    if encoder and ranker.encoder is None:
        raise WardrankError(f"{model}: the model has no encoder. Leave out --encoder.")
    given = read_passages(phrases, notes, ranker.language)
    if encoder:
        ranker = replace(ranker, encoder=load_encoder(encoder, download=True).name)
    scores = ranker.score(given.passages)
    columns = {"phrase_id": str} | {
        f"{topic}_{name}": kind
        for topic in ranker.topics
        for name, kind in (("score", float), ("rank", int))
    }
    rows = (
        [key, *(cell for pair in zip(*figures, strict=True) for cell in pair)]
        for key, *figures in zip(
            given.keys, scores.tolist(), ranker.rank(scores).tolist(), strict=True
        )
    )
    lacks_context = ranker.in_context and bool(given.keys) and not given.in_context
    return Predicted(write_table(output, columns, rows), lacks_context)


def evaluate_files(
    train: File, test: File, settings: Settings
) -> tuple[Comparison, dict[str, TopicQuality]]:
    comparison, training, scored, patients = read_both_sides(train, test, settings)
    ranker = _train(training, settings)
    panel = scored.answers.max(axis=0, initial=1)
    return comparison, ranking.evaluate_ranker(
        ranker, scored.passages, scored.ticks, patients, panel=panel, answers=scored.answers
    )


def replay_files(
    train: File,
    test: File,
    settings: Settings,
    *,
    plan: Plan = "corpus",
    seeds: int,
    batch: int,
    most_labels: int | None,
    chart: Path | None = None,
) -> tuple[Comparison, Replay]:
    from learners.ranking.chart import FORMATS, draw_replay

    format = chart.suffix.lower().lstrip(".") if chart else ""
    if chart:
        protect_inputs(chart, train, test, *_inputs(settings))
        if format not in FORMATS:
            raise WardrankError(f"{chart}: a chart's name ends in .svg, .png or .pdf.")
    # Opened first, so that a path that cannot be written does not cost a whole replay.
    with replacing(chart) if chart else nullcontext() as file:
        comparison, training, scored, _ = read_both_sides(train, test, settings)
        learner = new_learner(
            training.labelled,
            settings.language,
            settings.recipe,
            examples=training.examples,
            encoder=settings.encoder,
        )
        result = replay(
            learner,
            training.labelled,
            scored,
            plan=plan,
            seeds=seeds,
            batch=batch,
            most_labels=most_labels,
        )
        if file:
            draw_replay(result, file, format)
    return comparison, result


def _inputs(settings: Settings) -> list[File | None]:
    words = settings.examples
    return [settings.notes, Path(words) if words and words != DEFAULT_EXAMPLES else None]


def _train(training: TrainingSet, settings: Settings) -> ranking.Ranker:
    return ranking.train_ranker(
        training.labelled,
        settings.language,
        settings.recipe,
        examples=training.examples,
        encoder=settings.encoder,
    )

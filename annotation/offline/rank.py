"""Training, applying, testing and replaying a ranker on files alone."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

from annotation.files.doubting import seen_by
from annotation.files.formats.atomic_write import replacing
from annotation.files.formats.source import File
from annotation.files.formats.writing import Cell, TypedRows, protect_inputs
from annotation.files.language import phrase_warnings
from annotation.files.predictions import prediction_cells, prediction_columns
from annotation.offline.examples import DEFAULT_EXAMPLES
from annotation.offline.model_files import read_model
from annotation.offline.rank_input import (
    Comparison,
    HeldOut,
    LeftOut,
    Settings,
    TrainingSet,
    read_both_sides,
    read_passages,
    read_test,
)
from learners import ranking
from learners.errors import CommandError
from learners.familiarity import unfamiliar_warnings
from learners.languages import Language
from learners.ranking import Passage, Ranker, TopicQuality
from learners.ranking.evaluation.replay import Plan, Replay, replay
from learners.ranking.inputs import Floats
from learners.ranking.model.encoder import load_encoder
from learners.ranking.model.training import new_learner


@dataclass(frozen=True)
class Predicted:
    table: TypedRows
    lacks_context: bool
    """The model learned from headings and neighbours, and these phrases came with none."""
    warnings: list[str]


@dataclass(frozen=True)
class SavedQuality(LeftOut):
    """A saved model's figures, and what they were measured on."""

    phrases: int
    phrases_marked_test: int
    """The others have no split, and may be ones that the model learned from."""
    lacks_context: bool
    warnings: list[str]
    topics: dict[str, TopicQuality]


def recipe_for(named: str | None, encoder: str | None) -> str:
    """Naming an encoder implies its recipe."""
    return named or ("encoder" if encoder else ranking.DEFAULT_RECIPE)


def train_on(training: TrainingSet, settings: Settings) -> Ranker:
    ranker = ranking.train_ranker(
        training.labelled,
        settings.language,
        settings.recipe,
        examples=training.examples,
        encoder=settings.encoder,
        present=training.summary.present,
    )
    let_go = settings.let_go
    return replace(ranker, let_go=None if let_go is None else tuple(sorted(let_go)))


def read_ranker(model: Path, encoder: str | None = None) -> Ranker:
    """`encoder` says where the model's encoder is to be had, and allows downloading it."""
    ranker = read_model(model, ranking.load_ranker)
    if not encoder:
        return ranker
    if ranker.encoder is None:
        raise CommandError(f"{model}: the model has no encoder. Leave out --encoder.")
    return replace(ranker, encoder=load_encoder(encoder, download=True).name)


def predict(ranker: Ranker, phrases: File, notes: File | None, let_go: frozenset[str]) -> Predicted:
    given = read_passages(phrases, notes, ranker.language, seen_by(ranker.let_go, let_go))
    cells = prediction_cells(ranker, ranker.score(given.passages))
    rows: list[tuple[Cell, ...]] = list(zip(given.keys, *cells, strict=True))
    lacks_context = ranker.in_context and bool(given.keys) and not given.in_context
    table = ({"phrase_id": str} | prediction_columns(ranker), rows)
    return Predicted(table, lacks_context, [*ranker.cautions, *far_from(ranker, given.passages)])


def far_from(ranker: Ranker, passages: Sequence[Passage]) -> list[str]:
    """Warn if these phrases are in another language, or else unlike what the model learned from."""
    known = ranker.count_known([passage.text for passage in passages])
    unfamiliar = unfamiliar_warnings(known, ranker.usual_unknown)
    return other_language(passages, ranker.language) or [*unfamiliar]


def other_language(passages: Sequence[Passage], language: Language) -> list[str]:
    """A warning, if they do not seem to be in the model's language."""
    return [*phrase_warnings([passage.text for passage in passages], language)]


def quality_on(
    ranker: Ranker, test: HeldOut, scores: Floats | None = None
) -> dict[str, TopicQuality]:
    """The test has the ranker's topics."""
    labelled = test.labelled
    return ranking.evaluate_ranker(
        ranker,
        labelled.passages,
        # A phrase with more answers than the panel has no rank.
        labelled.ticks * (labelled.answers == test.panel),
        test.patients,
        scores=scores,
        panel=test.panel,
        answers=labelled.answers,
        weights=test.weights,
    )


def evaluate_files(
    train: File, test: File, settings: Settings
) -> tuple[Comparison, dict[str, TopicQuality]]:
    comparison, training, held_out = read_both_sides(train, test, settings)
    return comparison, quality_on(train_on(training, settings), held_out)


def evaluate_saved(
    ranker: Ranker,
    test: File,
    notes: File | None,
    *,
    topics: Sequence[str] = (),
    panel: int | None = None,
    some_notes: bool = False,
    let_go: frozenset[str] = frozenset(),
) -> SavedQuality:
    """Score a finished ranker on the phrases that `evaluate_files` would test on."""
    if unknown := [topic for topic in topics if topic not in ranker.topics]:
        raise CommandError(f"The model has no topic {unknown[0]}, only {', '.join(ranker.topics)}.")
    settings = Settings(
        ranker.language,
        notes=notes,
        topics=topics or ranker.topics,
        panel=panel,
        some_notes=some_notes,
        let_go=seen_by(ranker.let_go, let_go),
    )
    held_out = read_test(test, settings)
    ranker = ranker.only(held_out.labelled.topics) if topics else ranker
    return SavedQuality(
        **vars(held_out.left_out),
        phrases=len(held_out.phrases),
        phrases_marked_test=sum(phrase.split == "test" for phrase in held_out.phrases),
        lacks_context=ranker.in_context and held_out.without_context > 0,
        warnings=far_from(ranker, held_out.labelled.passages),
        topics=quality_on(ranker, held_out),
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
    from learners.ranking.evaluation.chart import FORMATS, draw_replay

    format = chart.suffix.lower().lstrip(".") if chart else ""
    if chart:
        protect_inputs(chart, train, test, *input_files(settings))
        if format not in FORMATS:
            raise CommandError(f"{chart}: a chart's name ends in .svg, .png or .pdf.")
    # Opened first, so that a path that cannot be written does not cost a whole replay.
    with replacing(chart) if chart else nullcontext() as file:
        comparison, training, held_out = read_both_sides(train, test, settings)
        learner = new_learner(
            training.labelled,
            settings.language,
            settings.recipe,
            examples=training.examples,
            encoder=settings.encoder,
            present=training.summary.present,
        )
        result = replay(
            learner,
            training.labelled,
            held_out.labelled,
            plan=plan,
            seeds=seeds,
            batch=batch,
            most_labels=most_labels,
            weights=held_out.weights,
        )
        if file:
            draw_replay(result, file, format)
    return comparison, result


def input_files(settings: Settings) -> list[File | None]:
    words = settings.examples
    named = isinstance(words, str) and words != DEFAULT_EXAMPLES
    return [settings.notes, Path(str(words)) if named else None]

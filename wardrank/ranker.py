"""Training, loading, applying and testing the ranker."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from annotation.files.formats.atomic_write import replacing
from annotation.files.phrases import COLUMNS, Pace
from annotation.offline import rank
from annotation.offline.examples import Examples
from annotation.offline.rank_input import Settings, Trained, read_training
from annotation.offline.ranked_notes import open_ranked, write_ranked
from learners import ranking
from learners.languages import Language
from learners.ranking.model.ranker import Basis
from wardrank.notes import Progress
from wardrank.tables import (
    Place,
    Table,
    Words,
    checked,
    frame_of,
    keys_of,
    listed,
    note_source,
    optional_source,
    path_of,
    source_of,
    under_callers_index,
    warn,
)

if TYPE_CHECKING:
    from pandas import DataFrame

LACKS_CONTEXT = (
    "The model learned from headings and neighbouring phrases, so its ranks run low without them. "
    "Give the notes, and each phrase's note_id, start and end."
)
_QUALITY: dict[str, type] = {
    **dict.fromkeys(["n", "positives", "panel"], int),
    **dict.fromkeys(["tau_b", "low", "high", "average_precision"], float),
    **dict.fromkeys(["resampled", "reason", "interval_reason", "precision_reason"], str),
    **dict.fromkeys(["average_precision_low", "average_precision_high"], float),
    **dict.fromkeys(["sensitivity", "sensitivity_low", "sensitivity_high"], float),
    **dict.fromkeys(["ppv", "ppv_low", "ppv_high"], float),
    **dict.fromkeys(["sensitivity_reason", "ppv_reason", "caution"], str),
}


@dataclass(frozen=True, eq=False, repr=False)
class Ranker:
    """Scores a phrase for each topic, and ranks it from 0 to 3. It holds words from patient text.

    Get one from `train_ranker`, `load_ranker` or a `Snapshot`.
    """

    model: ranking.Ranker
    training: Trained | None = field(default=None)
    """What it learned from, where it comes from `train_ranker`."""

    def __repr__(self) -> str:
        return f"<Ranker, {self.model.recipe}, {self.language}: {', '.join(self.topics)}>"

    @property
    def topics(self) -> tuple[str, ...]:
        return self.model.topics

    @property
    def present(self) -> tuple[str, ...]:
        """The topics that count only what is present. The others count every mention."""
        return self.model.present

    @property
    def basis(self) -> dict[str, Basis]:
        """What each topic rests on: "answers", its "words" alone, or "nothing" to predict by."""
        return self.model.basis

    @property
    def language(self) -> Language:
        return self.model.language

    def save(self, path: Place) -> None:
        with replacing(path_of(path)) as file:
            file.write(ranking.dump_ranker(self.model))

    def rank_notes(
        self,
        notes: Table,
        *,
        top: int | None = None,
        keep: Sequence[str] = (),
        keep_as_is: Sequence[str] = (),
        let_go: Words = (),
        any_language: bool = False,
        workers: int | None = None,
        progress: Progress | None = None,
    ) -> "DataFrame":
        """Give `split_notes`' phrases, with written_at, denied, `<topic>_score` and `_rank`.

        `top` keeps each patient's best so many for each topic.
        """
        source = note_source(notes, keep, keep_as_is, any_language, let_go)
        with open_ranked(self.model, source, top, Pace(workers, progress), warn) as table:
            return frame_of(*table)

    def write_ranked_notes(
        self,
        notes: Table,
        output: Place,
        *,
        top: int | None = None,
        keep: Sequence[str] = (),
        keep_as_is: Sequence[str] = (),
        let_go: Words = (),
        any_language: bool = False,
        workers: int | None = None,
        progress: Progress | None = None,
    ) -> int:
        """Stream `rank_notes` to a file, and count its rows."""
        source = note_source(notes, keep, keep_as_is, any_language, let_go)
        return write_ranked(self.model, source, top, Pace(workers, progress), path_of(output), warn)

    def predict(
        self, phrases: Table, notes: Table | None = None, *, let_go: Words = ()
    ) -> "DataFrame":
        """Each phrase_id once, with `<topic>_score` and `<topic>_rank`.

        `phrases` has phrase_id and text. Its context comes from `notes`, by its note_id, start
        and end, or else from its own columns heading, before and after. Each row has the label of
        its first one in a DataFrame's index.
        """
        given = source_of(phrases, "phrases"), optional_source(notes, "notes")
        predicted = rank.predict(self.model, *given, keys_of(let_go))
        if predicted.lacks_context:
            warn(LACKS_CONTEXT)
        for warning in predicted.warnings:
            warn(warning)
        return under_callers_index(frame_of(*predicted.table), given[0], COLUMNS, "phrase_id")

    def evaluate(
        self,
        test: Table,
        notes: Table | None = None,
        *,
        topics: Sequence[str] = (),
        panel: int | None = None,
        some_notes: bool = False,
        let_go: Words = (),
    ) -> "DataFrame":
        """A row for each topic: τ_b, average precision, sensitivity and PPV, with 95% intervals.

        The last two are of rank 2 or more. Phrases count by their `sampling_weight`, if any.
        Of the labels in `test`, those count that are not marked train, that nobody steered, and
        that have `panel` answers: by default, the most that any has. A figure that is undefined,
        or rests on too little, is NaN, and has its reason beside it. A model cannot tell whether it
        trained on a phrase.
        """
        tested = rank.evaluate_saved(
            self.model,
            source_of(test, "test"),
            optional_source(notes, "notes"),
            topics=listed(topics),
            panel=panel,
            some_notes=some_notes,
            let_go=keys_of(let_go),
        )
        for warning in [LACKS_CONTEXT] * tested.lacks_context + tested.warnings:
            warn(warning)
        qualities = tested.topics.items()
        rows = ([topic, *(getattr(found, name) for name in _QUALITY)] for topic, found in qualities)
        return frame_of({"topic": str} | _QUALITY, rows)


def train_ranker(
    labels: Table,
    language: Language,
    *,
    notes: Table | None = None,
    examples: Table | Mapping[str, Sequence[str]] | None = None,
    topics: Sequence[str] = (),
    present: Sequence[str] = (),
    recipe: str | None = None,
    encoder: str | None = None,
    some_notes: bool = False,
    let_go: Words = (),
) -> Ranker:
    """Train on the labels whose split is not test.

    Args:
        labels: A row for each phrase and annotator: phrase_id, text, annotator, and 0/1 topics.
        notes: The phrases' notes, which give them headings and neighbours.
        examples: Words to start from: a list for each topic, a table with the columns topic and
            word, or "default" for the library's.
        topics: The columns to learn. By default, every 0/1 column.
        present: The topics that count only what is present, so that "no pain" is not pain. Those
            that the labels name under present_only always do.
        recipe: "default", "paper" or "encoder".
        encoder: A sentence encoder's folder, or its hub id, which may be downloaded.
        some_notes: Allow phrases whose notes are not in `notes`.
        let_go: Doubtful words to learn from. The model keeps them, and reads them in new text.
    """
    settings = Settings(
        checked(language),
        rank.recipe_for(recipe, encoder),
        optional_source(notes, "notes"),
        listed(topics),
        _examples(examples),
        encoder,
        some_notes=some_notes,
        let_go=keys_of(let_go),
        present=listed(present),
    )
    training = read_training(source_of(labels, "labels"), settings)
    for warning in rank.other_language(training.labelled.passages, settings.language):
        warn(warning)
    return Ranker(rank.train_on(training, settings), training.summary)


def load_ranker(path: Place, *, encoder: str | None = None) -> Ranker:
    """`encoder` says where the model's encoder is: a folder, or a hub id to download."""
    return Ranker(rank.read_ranker(path_of(path), encoder))


def _examples(given: Table | Mapping[str, Sequence[str]] | None) -> Examples | None:
    if given is None or isinstance(given, str | Mapping):
        return given
    source = source_of(given, "examples")
    # The vocabulary of a snapshot may be empty.
    return None if source.frame is not None and source.frame.empty else source

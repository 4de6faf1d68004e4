"""Training, applying and testing a ranker on files alone."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from annotation.files.labels import LabelFile, LabelledPhrase, in_stored_offsets, read_labels
from annotation.files.notes import SuppliedNote, read_notes
from annotation.files.phrases import read_phrases
from annotation.files.writing import protect_inputs, replacing, write_table
from annotation.tables import PLACES, Split
from learners import ranking
from learners.errors import WardrankError
from learners.languages import Language
from learners.ranking import Labelled, Passage, TopicQuality

Notes = dict[str, SuppliedNote] | None


@dataclass(frozen=True)
class Trained:
    recipe: str
    topics: tuple[str, ...]
    phrases: int
    test_phrases_left_out: int


@dataclass(frozen=True)
class Evaluation:
    training: Trained
    train_phrases_left_out: int
    incomplete_phrases_left_out: int
    shared_patients: int
    """Patients with some notes in training and others in the test."""
    topics: dict[str, TopicQuality]


def train_file(
    labels: Path,
    output: Path,
    language: Language,
    recipe: str = "default",
    notes: Path | None = None,
    topics: Sequence[str] = (),
) -> Trained:
    protect_inputs(output, labels, notes)
    file = _read(labels, topics, read_notes(notes) if notes else None)
    ranker, trained = _train(labels, file, language, recipe)
    with replacing(output) as model:
        model.write(ranking.dump_ranker(ranker))
    return trained


def predict_file(model: Path, phrases: Path, output: Path, notes: Path | None = None) -> int:
    protect_inputs(output, model, phrases, notes)
    try:
        ranker = ranking.load_ranker(model.read_bytes())
    except WardrankError as error:
        raise WardrankError(f"{model}: {error}") from error
    given = _checked(read_phrases(phrases), read_notes(notes) if notes else None)
    scores = ranker.score([_passage(phrase) for phrase in given])
    columns = [f"{topic}_{kind}" for topic in ranker.topics for kind in ("score", "rank")]
    rows = (
        [phrase.key, *(cell for pair in zip(*figures, strict=True) for cell in pair)]
        for phrase, *figures in zip(
            given, scores.tolist(), ranker.rank(scores).tolist(), strict=True
        )
    )
    return write_table(output, ["phrase_id", *columns], rows)


def evaluate_files(
    train: Path,
    test: Path,
    language: Language,
    recipe: str = "default",
    notes: Path | None = None,
    topics: Sequence[str] = (),
) -> Evaluation:
    supplied = read_notes(notes) if notes else None
    train_labels = _read(train, topics, supplied)
    test_labels = _read(test, train_labels.topics, supplied)
    held_out = [phrase for phrase in test_labels.phrases if phrase.split != "train"]
    complete = [phrase for phrase in held_out if len(phrase.labels) == PLACES]
    if test_labels.phrases and not held_out:
        raise WardrankError(
            f"{test}: there is nothing to test on, since every row's split is train."
        )
    shared = _shared_patients(_training_phrases(train_labels), complete)
    ranker, trained = _train(train, train_labels, language, recipe)
    scored = _labelled(complete, ranker.topics)
    patients = [phrase.patient for phrase in complete]
    return Evaluation(
        training=trained,
        train_phrases_left_out=len(test_labels.phrases) - len(held_out),
        incomplete_phrases_left_out=len(held_out) - len(complete),
        shared_patients=shared,
        topics=ranking.evaluate_ranker(ranker, scored.passages, scored.ticks, patients),
    )


def _read(path: Path, topics: Sequence[str], notes: Notes) -> LabelFile:
    file = read_labels(path, topics)
    return replace(file, phrases=_with_splits(_checked(file.phrases, notes)))


def _checked(phrases: list[LabelledPhrase], notes: Notes) -> list[LabelledPhrase]:
    if notes is None:
        return phrases
    for phrase in phrases:
        if phrase.note and phrase.note not in notes:
            raise phrase.row.error("the notes file has no note with this note_id.")
        if phrase.note and phrase.patient not in ("", notes[phrase.note].patient):
            raise phrase.row.error("in the notes file, this note_id belongs to another patient.")
    return [
        replace(phrase, patient=notes[phrase.note].patient) if phrase.note else phrase
        for phrase in in_stored_offsets(phrases, notes)
    ]


def _with_splits(phrases: list[LabelledPhrase]) -> list[LabelledPhrase]:
    """An empty split follows the rest of the note or patient, so that a gap cannot leak."""
    of_note = {phrase.note: phrase.split for phrase in phrases if phrase.note and phrase.split}
    of_patient: dict[str, set[Split]] = defaultdict(set)
    for phrase in phrases:
        if phrase.patient and phrase.split:
            of_patient[phrase.patient].add(phrase.split)
    whole = {patient: splits.pop() for patient, splits in of_patient.items() if len(splits) == 1}
    return [
        replace(p, split=p.split or of_note.get(p.note) or whole.get(p.patient)) for p in phrases
    ]


def _training_phrases(file: LabelFile) -> list[LabelledPhrase]:
    return [phrase for phrase in file.phrases if phrase.split != "test"]


def _train(
    path: Path, file: LabelFile, language: Language, recipe: str
) -> tuple[ranking.Ranker, Trained]:
    phrases = _training_phrases(file)
    if not phrases:
        cause = "every row's split is test" if file.phrases else "it has no rows"
        raise WardrankError(f"{path}: there is nothing to learn from, since {cause}.")
    recipe = ranking.DEFAULT_RECIPE if recipe == "default" else recipe
    ranker = ranking.train_ranker(_labelled(phrases, file.topics), language, recipe)
    return ranker, Trained(recipe, file.topics, len(phrases), len(file.phrases) - len(phrases))


def _shared_patients(train: list[LabelledPhrase], test: list[LabelledPhrase]) -> int:
    """A lone patient's study can only hold out notes. Sharing more than a patient is refused."""
    notes = {(phrase.patient, phrase.note): phrase for phrase in train if phrase.note}
    phrases = {(phrase.patient, phrase.key, phrase.text): phrase for phrase in train}
    for phrase in test:
        same = phrases.get((phrase.patient, phrase.key, phrase.text))
        if seen := same or notes.get((phrase.patient, phrase.note)):
            raise phrase.row.error(
                f"this {'phrase' if same else 'note'} also trains the model, in {seen.row.place}. "
                "Test on other patients than those who train, or mark their rows' split as test."
            )
    return len({phrase.patient for phrase in train} & {phrase.patient for phrase in test} - {""})


def _labelled(phrases: list[LabelledPhrase], topics: tuple[str, ...]) -> Labelled:
    ticks = [
        [sum(topic in label.ticks for label in phrase.labels.values()) for topic in topics]
        for phrase in phrases
    ]
    return Labelled(
        passages=[_passage(phrase) for phrase in phrases],
        topics=topics,
        ticks=np.array(ticks, dtype=int).reshape(len(phrases), len(topics)),
        answers=np.array([len(phrase.labels) for phrase in phrases], dtype=int),
    )


def _passage(phrase: LabelledPhrase) -> Passage:
    return Passage(phrase.text, note=phrase.note)

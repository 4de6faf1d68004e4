"""Label and phrase files as the ranker reads them, with training and test kept apart."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import TYPE_CHECKING

import numpy as np

from annotation.files.doubting import LetGo
from annotation.files.formats.headers import column_name
from annotation.files.formats.source import File, Source, together
from annotation.files.labels import LabelFile, LabelledPhrase, read_labels, weights_of
from annotation.files.language import phrase_warnings
from annotation.files.phrases import read_phrases
from annotation.offline.examples import Examples, read_examples
from annotation.offline.passages import Notes, given_context, notes_of
from learners import ranking
from learners.languages import Language
from learners.messages import verbatim
from learners.ranking import Labelled, Passage
from learners.ranking.inputs import Floats, Integers

# `annotation.labelling` brings SQLAlchemy, which ranking notes with a saved model never needs.
if TYPE_CHECKING:
    from annotation.labelling.ranks import Tally


@dataclass(frozen=True)
class Settings:
    language: Language
    recipe: str = ranking.DEFAULT_RECIPE
    notes: File | None = None
    topics: Sequence[str] = ()
    examples: Examples | None = None
    encoder: str | None = None
    panel: int | None = None
    """The answers that a test phrase needs about a topic. By default, the most that any has."""
    some_notes: bool = False
    """Whether a phrase may name a note that `notes` lacks."""
    let_go: LetGo = frozenset()
    present: Sequence[str] = ()
    """The topics that count only what is present, besides those that the label file names."""


@dataclass(frozen=True)
class Trained:
    recipe: str
    topics: tuple[str, ...]
    phrases: int
    test_phrases_left_out: int
    topics_with_examples: tuple[str, ...]
    present: tuple[str, ...]


@dataclass(frozen=True)
class LeftOut:
    """The phrases of a test file that are not tested on."""

    train_phrases_left_out: int
    chosen_phrases_left_out: int
    """Those that a model or example words chose, which are no fair test."""
    incomplete_phrases_left_out: int
    copied_phrases_left_out: int
    """Those in a copy of one of their patient's training notes."""


@dataclass(frozen=True)
class Comparison(LeftOut):
    """What was trained on, and what was tested on."""

    training: Trained
    shared_patients: int
    """Patients with some notes in training and others in the test."""
    phrases_without_context: int
    """Those that cannot be found in the notes that were given."""
    warnings: list[str]
    """Of text that seems to be in another language than the model's."""


@dataclass(frozen=True)
class TrainingSet:
    labelled: Labelled
    examples: dict[str, list[str]]
    summary: Trained


@dataclass(frozen=True, repr=False)
class HeldOut:
    """The test phrases that have all their answers about some topic."""

    phrases: list[LabelledPhrase]
    labelled: Labelled
    panel: Integers
    """For each topic, how many answers that is."""
    left_out: LeftOut
    weights: Floats

    @property
    def patients(self) -> list[str]:
        return [phrase.patient for phrase in self.phrases]

    @property
    def without_context(self) -> int:
        return sum(passage.place is None for passage in self.labelled.passages)

    def ranked(self, topic: int) -> Integers:
        """The phrases that have a rank for it."""
        return np.flatnonzero(self.labelled.answers[:, topic] == self.panel[topic])


@dataclass(frozen=True)
class ToScore:
    keys: list[str]
    passages: list[Passage]
    in_context: bool
    """Whether any phrase was found in its note, or came with its context."""


def read_training(file: File, settings: Settings) -> TrainingSet:
    """A label file's training phrases."""
    labels = read_labels(file, settings.topics)
    notes = _notes(settings, labels)
    return _training(file, _sided(labels, notes), notes, settings)


def read_passages(
    file: File, notes: File | None, language: Language, let_go: LetGo = frozenset()
) -> ToScore:
    given = read_phrases(file)
    found = notes_of(given, notes, language, let_go)
    phrases = found.checked(given)
    in_context = any(found.holds(phrase) or any(given_context(phrase)) for phrase in phrases)
    return ToScore([p.key for p in phrases], found.passages(phrases), in_context)


def read_test(file: File, settings: Settings) -> HeldOut:
    labels = read_labels(file, settings.topics)
    notes = _notes(settings, labels)
    labels = _sided(labels, notes)
    trains = [phrase for phrase in labels.phrases if phrase.split == "train"]
    test = _held_out(file, labels, trains, notes, settings.panel)
    _check_testable(file, test)
    return test


def read_sides(
    train: File, test: File, settings: Settings
) -> tuple[Comparison, TrainingSet, HeldOut]:
    """The test may be empty."""
    train, test = together(train, test)
    to_train = read_labels(train, settings.topics)
    to_test = read_labels(test, to_train.topics)
    notes = _notes(settings, to_train, to_test)
    to_train = _sided(to_train, notes)
    trains = _training_phrases(to_train)
    held_out = _held_out(test, _sided(to_test, notes), trains, notes, settings.panel)
    shared = _shared_patients(trains, held_out.phrases)
    training = _training(train, to_train, notes, settings)
    unplaced = sum(not notes.holds(phrase) for phrase in (*trains, *held_out.phrases))
    comparison = Comparison(
        **vars(held_out.left_out),
        training=training.summary,
        shared_patients=shared,
        phrases_without_context=unplaced if settings.notes else 0,
        warnings=[
            f"{file}: {warning}"
            for file, side in ((train, trains), (test, held_out.phrases))
            for warning in phrase_warnings([phrase.text for phrase in side], settings.language)
        ],
    )
    return comparison, training, held_out


def read_both_sides(
    train: File, test: File, settings: Settings
) -> tuple[Comparison, TrainingSet, HeldOut]:
    """As `read_sides`, but refuse a test file whose every row trains."""
    comparison, training, held_out = read_sides(train, test, settings)
    _check_testable(test, held_out)
    return comparison, training, held_out


def _check_testable(file: File, test: HeldOut) -> None:
    trains, *others = vars(test.left_out).values()
    if trains and not (test.phrases or any(others)):
        raise Source.of(file).error(
            verbatim("there is nothing to test on, since every row's split is train.")
        )


def _notes(settings: Settings, *files: LabelFile) -> Notes:
    phrases = [phrase for file in files for phrase in file.phrases]
    return notes_of(
        phrases,
        settings.notes,
        settings.language,
        settings.let_go,
        complete=not settings.some_notes,
    )


def _sided(file: LabelFile, notes: Notes) -> LabelFile:
    """Checked against the notes, and with the gaps in the phrases' splits filled."""
    from annotation.labelling.sides import with_sides

    return replace(file, phrases=with_sides(notes.checked(file.phrases)))


def _training_phrases(file: LabelFile) -> list[LabelledPhrase]:
    return [phrase for phrase in file.phrases if phrase.split != "test"]


def _training(source: File, file: LabelFile, notes: Notes, settings: Settings) -> TrainingSet:
    phrases = _training_phrases(file)
    if not phrases:
        cause = "every row's split is test" if file.phrases else "it has no rows"
        raise Source.of(source).error(verbatim(f"there is nothing to learn from, since {cause}."))
    words = settings.examples
    examples = read_examples(words, settings.language, file.topics) if words else {}
    left_out = len(file.phrases) - len(phrases)
    present = tuple(dict.fromkeys([*file.present, *map(column_name, settings.present)]))
    return TrainingSet(
        _labelled(phrases, file.topics, notes).with_unlabelled(notes.unlabelled(phrases)),
        examples,
        Trained(settings.recipe, file.topics, len(phrases), left_out, tuple(examples), present),
    )


def _held_out(
    source: File, file: LabelFile, trains: list[LabelledPhrase], notes: Notes, panel: int | None
) -> HeldOut:
    from annotation.labelling.duplicate_notes import copied_notes
    from annotation.labelling.ranks import is_fair_test

    tests = [phrase for phrase in file.phrases if phrase.split != "train"]
    copied = copied_notes(trains, tests, {key: note.text for key, note in notes.by_key.items()})
    fair = [phrase for phrase in tests if (phrase.patient, phrase.note) not in copied]
    if tests and not fair:
        raise Source.of(source).error(
            verbatim(
                "every note to test on is a copy of one that trains. Test on other notes or "
                "patients."
            )
        )
    drawn = [phrase for phrase in fair if is_fair_test(phrase.split or "test", phrase.chosen)]
    answers = _tally(drawn, file.topics).asked
    needed = np.full(len(file.topics), panel) if panel else answers.max(axis=0, initial=1)
    complete = list(compress(drawn, (answers == needed).any(axis=1)))
    left_out = LeftOut(
        train_phrases_left_out=len(file.phrases) - len(tests),
        chosen_phrases_left_out=len(fair) - len(drawn),
        incomplete_phrases_left_out=len(drawn) - len(complete),
        copied_phrases_left_out=len(tests) - len(fair),
    )
    return HeldOut(
        complete,
        _labelled(complete, file.topics, notes),
        needed,
        left_out,
        np.array(weights_of(complete)),
    )


def _shared_patients(train: list[LabelledPhrase], test: list[LabelledPhrase]) -> int:
    """A lone patient's study can only hold out notes. Sharing more than a patient is refused."""
    trains: dict[object, dict[str, LabelledPhrase]] = defaultdict(dict)
    for phrase in train:
        trains[phrase.key, phrase.text][phrase.patient] = phrase
        trains[phrase.note or None][phrase.patient] = phrase
    trains.pop(None, None)

    def namesake(name: object, patient: str) -> LabelledPhrase | None:
        # A row that names no patient may be anyone's.
        found = trains.get(name, {})
        if not patient:
            return next(iter(found.values()), None)
        return found.get(patient) or found.get("")

    for phrase in test:
        same = namesake((phrase.key, phrase.text), phrase.patient)
        if seen := same or namesake(phrase.note, phrase.patient):
            raise phrase.row.error(
                verbatim(
                    f"this {'phrase' if same else 'note'} also trains the model, in "
                    f"{seen.row.place}."
                    "Test on other patients than those who train, or mark their rows' split as "
                    "test."
                )
            )
    return len({phrase.patient for phrase in train} & {phrase.patient for phrase in test} - {""})


def _tally(phrases: list[LabelledPhrase], topics: tuple[str, ...]) -> "Tally":
    from annotation.labelling.ranks import tally_phrases

    return tally_phrases([phrase.labels.values() for phrase in phrases], topics)


def _labelled(phrases: list[LabelledPhrase], topics: tuple[str, ...], notes: Notes) -> Labelled:
    tally = _tally(phrases, topics)
    return Labelled(notes.passages(phrases), topics, tally.ticks, tally.asked)

"""Label and phrase files as the ranker reads them, with training and test kept apart."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path

import numpy as np

from annotation.db.tables import Split
from annotation.files.formats.headers import Columns, column_name
from annotation.files.formats.reading import open_table
from annotation.files.formats.source import File
from annotation.files.labels import (
    LabelFile,
    LabelledPhrase,
    in_stored_offsets,
    read_labels,
    side_of,
)
from annotation.files.notes import SuppliedNote, read_hidden_notes
from annotation.files.phrases import hide_in_loose_phrases, read_phrases
from annotation.labelling.ranks import tally_phrases
from annotation.labelling.sampling import is_fair_test
from annotation.study.library import read_library
from learners import ranking
from learners.errors import WardrankError
from learners.languages import Language
from learners.ranking import Labelled, Passage
from learners.ranking.context import note_passages
from learners.ranking.inputs import Flags

Notes = dict[str, SuppliedNote] | None


@dataclass(frozen=True)
class Settings:
    language: Language
    recipe: str = ranking.DEFAULT_RECIPE
    notes: File | None = None
    topics: Sequence[str] = ()
    examples: str | None = None
    """A file of example words, or "default"."""
    encoder: str | None = None


@dataclass(frozen=True)
class Trained:
    recipe: str
    topics: tuple[str, ...]
    phrases: int
    test_phrases_left_out: int
    topics_with_examples: tuple[str, ...]


@dataclass(frozen=True)
class Comparison:
    """What was trained on, and what was tested on."""

    training: Trained
    train_phrases_left_out: int
    chosen_phrases_left_out: int
    """Those that a model or example words chose, which are no fair test."""
    incomplete_phrases_left_out: int
    shared_patients: int
    """Patients with some notes in training and others in the test."""
    phrases_without_context: int
    """Those that cannot be found in the notes that were given."""


@dataclass(frozen=True)
class TrainingSet:
    labelled: Labelled
    examples: dict[str, list[str]]
    summary: Trained


@dataclass(frozen=True)
class ToScore:
    keys: list[str]
    passages: list[Passage]
    in_context: bool
    """Whether any phrase was found in its note."""


def read_training(path: File, settings: Settings) -> TrainingSet:
    """A label file's training phrases."""
    notes = read_hidden_notes(settings.notes, settings.language) if settings.notes else None
    return _training(path, _read(path, settings.topics, notes), notes, settings)


def read_passages(path: File, notes: File | None, language: Language) -> ToScore:
    supplied = read_hidden_notes(notes, language) if notes else None
    phrases = _checked(read_phrases(path), supplied)
    placed = supplied is not None and any(phrase.note and phrase.span for phrase in phrases)
    return ToScore([p.key for p in phrases], _passages(phrases, supplied, language), placed)


def read_both_sides(
    train: File, test: File, settings: Settings
) -> tuple[Comparison, TrainingSet, Labelled, list[str]]:
    """With the most fully answered test phrases, and each one's patient."""
    notes = read_hidden_notes(settings.notes, settings.language) if settings.notes else None
    train_labels = _read(train, settings.topics, notes)
    test_labels = _read(test, train_labels.topics, notes)
    held_out = [phrase for phrase in test_labels.phrases if phrase.split != "train"]
    drawn = [phrase for phrase in held_out if is_fair_test(phrase.split or "test", phrase.chosen)]
    complete = list(compress(drawn, _most_fully_answered(drawn, train_labels.topics)))
    if test_labels.phrases and not held_out:
        raise WardrankError(
            f"{test}: there is nothing to test on, since every row's split is train."
        )
    trains = _training_phrases(train_labels)
    shared = _shared_patients(trains, complete)
    training = _training(train, train_labels, notes, settings)
    comparison = Comparison(
        training=training.summary,
        train_phrases_left_out=len(test_labels.phrases) - len(held_out),
        chosen_phrases_left_out=len(held_out) - len(drawn),
        incomplete_phrases_left_out=len(drawn) - len(complete),
        shared_patients=shared,
        phrases_without_context=_unplaced([*trains, *complete], notes),
    )
    scored = _labelled(complete, train_labels.topics, _passages(complete, notes, settings.language))
    return comparison, training, scored, [phrase.patient for phrase in complete]


def _unplaced(phrases: list[LabelledPhrase], notes: Notes) -> int:
    return 0 if notes is None else sum(not (phrase.note and phrase.span) for phrase in phrases)


def _read(path: File, topics: Sequence[str], notes: Notes) -> LabelFile:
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
    of_note = {phrase.note: phrase.split for phrase in phrases if phrase.note and phrase.split}
    of_patient: dict[str, set[Split]] = defaultdict(set)
    for phrase in phrases:
        if phrase.patient and phrase.split:
            of_patient[phrase.patient].add(phrase.split)
    return [
        replace(p, split=side_of(p, of_note.get(p.note), of_patient[p.patient])) for p in phrases
    ]


def _training_phrases(file: LabelFile) -> list[LabelledPhrase]:
    return [phrase for phrase in file.phrases if phrase.split != "test"]


def _training(path: File, file: LabelFile, notes: Notes, settings: Settings) -> TrainingSet:
    phrases = _training_phrases(file)
    if not phrases:
        cause = "every row's split is test" if file.phrases else "it has no rows"
        raise WardrankError(f"{path}: there is nothing to learn from, since {cause}.")
    language, source = settings.language, settings.examples
    examples = read_examples(source, language, file.topics) if source else {}
    left_out = len(file.phrases) - len(phrases)
    labelled = _labelled(phrases, file.topics, _passages(phrases, notes, language))
    return TrainingSet(
        labelled.with_unlabelled(_unlabelled(phrases, notes, language)),
        examples,
        Trained(settings.recipe, file.topics, len(phrases), left_out, tuple(examples)),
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
                f"this {'phrase' if same else 'note'} also trains the model, in {seen.row.place}. "
                "Test on other patients than those who train, or mark their rows' split as test."
            )
    return len({phrase.patient for phrase in train} & {phrase.patient for phrase in test} - {""})


def _most_fully_answered(phrases: list[LabelledPhrase], topics: tuple[str, ...]) -> Flags:
    """Whether no other phrase has more answers, about some topic."""
    answers = _labelled(phrases, topics, [Passage("")] * len(phrases)).answers
    return np.asarray((answers == answers.max(axis=0, initial=1)).any(axis=1))


def _labelled(
    phrases: list[LabelledPhrase], topics: tuple[str, ...], passages: list[Passage]
) -> Labelled:
    tally = tally_phrases([phrase.labels.values() for phrase in phrases], topics)
    return Labelled(passages, topics, tally.ticks, tally.asked)


def _passages(phrases: list[LabelledPhrase], notes: Notes, language: Language) -> list[Passage]:
    hidden = hide_in_loose_phrases(phrases, notes or {}, language)
    passages = [Passage(phrase.text, note=phrase.note) for phrase in hidden]
    if notes is None:
        return passages
    for key, own in _spans_by_note(phrases).items():
        found = note_passages(notes[key].text, language, list(own.values()), key)
        for index, (_, passage) in zip(own, found, strict=True):
            passages[index] = passage
    return passages


def _unlabelled(phrases: list[LabelledPhrase], notes: Notes, language: Language) -> list[Passage]:
    """The rest of these phrases' notes. Any other note may be a test patient's."""
    if notes is None:
        return []
    passages = []
    for key, own in _spans_by_note(phrases).items():
        labelled = np.zeros(len(notes[key].text), dtype=bool)
        for start, end in own.values():
            labelled[start:end] = True
        found = note_passages(notes[key].text, language, note=key)
        passages += [p for span, p in found if not labelled[span.start : span.end].any()]
    return passages


def _spans_by_note(phrases: list[LabelledPhrase]) -> dict[str, dict[int, tuple[int, int]]]:
    spans: dict[str, dict[int, tuple[int, int]]] = defaultdict(dict)
    for index, phrase in enumerate(phrases):
        if phrase.note and phrase.span:
            spans[phrase.note][index] = phrase.span
    return spans


DEFAULT_EXAMPLES = "default"


def read_examples(source: str, language: Language, topics: Sequence[str]) -> dict[str, list[str]]:
    """By topic: the library's words, or those of a table with the columns topic and word."""
    words: dict[str, list[str]] = {}
    if source == DEFAULT_EXAMPLES:
        words = {key: topic.words for key, topic in read_library(language).topics.items()}
    else:
        with open_table(Path(source), Columns(["topic", "word"], [])) as table:
            for row in table.rows:
                if not (row.word("topic") and row.word("word")):
                    raise row.error("give both a topic and a word.")
                words.setdefault(column_name(row.word("topic")), []).append(row.word("word"))
    if not (own := {topic: words[topic] for topic in topics if topic in words}):
        raise WardrankError(
            f"{source}: there are no example words for any of the topics ({', '.join(topics)})."
        )
    return own

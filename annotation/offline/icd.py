"""Training, applying and testing a classifier on files alone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path

from annotation.files.diagnoses import read_diagnoses
from annotation.files.formats.source import File
from annotation.files.formats.writing import Cell, protect_inputs, replacing, write_table
from annotation.files.notes import distinct, open_notes, read_own_ids
from annotation.privacy.guesses import without_guesses
from learners.errors import WardrankError
from learners.icd.classifier import Classifier, train_classifiers
from learners.icd.codes import Code
from learners.icd.cohort import Cohort, gather
from learners.icd.documents import Documents, read_documents
from learners.icd.evaluation import (
    Quality,
    cross_validate,
)
from learners.icd.groups import GROUPS
from learners.icd.labels import Labels, check_enough, learnable_groups
from learners.icd.model_file import dump_classifier, load_classifier
from learners.icd.progress import Progress, silent
from learners.icd.recipes import DEFAULT, DeviceChoice, Settings, check_recipe
from learners.icd.tags.lda import Topics
from learners.icd.tags.model import PaperModel
from learners.languages import Language


@dataclass(frozen=True)
class Sources:
    notes: File
    diagnoses: File
    codes: str = "icd9"


@dataclass(frozen=True)
class Run:
    patients: int
    """Those who have both notes and codes."""
    seed: int
    device: str
    not_learnable: list[str]
    remarks: list[str]
    """What was left out, and what else the user should know."""


@dataclass(frozen=True)
class Evaluation:
    run: Run
    recipes: dict[str, Quality]
    """The frequency baseline first."""


def train_file(
    sources: Sources,
    output: Path,
    settings: Settings,
    recipe: str = DEFAULT,
    choice: DeviceChoice = "auto",
    progress: Progress = silent,
) -> Run:
    from learners.icd.devices import run_on

    protect_inputs(output, sources.notes, sources.diagnoses)
    # Opened first, so that a wrong folder is not found out after an hour's training.
    with replacing(output) as file:
        documents, labels, remarks = _read(sources, settings, [recipe], choice, progress)
        train = partial(train_classifiers, documents, labels, [recipe], settings, progress=progress)
        classifier, device = run_on(choice, lambda device: next(train(device)))
        file.write(dump_classifier(classifier))
    model = classifier.model
    if isinstance(model, PaperModel) and isinstance(model.features, Topics):
        remarks.append(f"LDA topics: {len(model.features.terms):,}.")
    return _run(labels, settings, device.name, [*remarks, device.note])


def evaluate_files(
    sources: Sources,
    settings: Settings,
    recipes: Sequence[str] = (DEFAULT,),
    choice: DeviceChoice = "auto",
    progress: Progress = silent,
) -> Evaluation:
    from learners.icd.devices import run_on

    documents, labels, remarks = _read(sources, settings, recipes, choice, progress)
    validation, device = run_on(
        choice, partial(cross_validate, documents, labels, recipes, settings, progress=progress)
    )
    run = _run(labels, settings, device.name, [*remarks, device.note])
    return Evaluation(run, validation.quality)


def predict_file(
    model: Path, notes: File, output: Path, evidence: bool = False, progress: Progress = silent
) -> tuple[int, list[str]]:
    """Write a row per patient. Returns how many, and remarks."""
    protect_inputs(output, model, notes)
    try:
        classifier = load_classifier(model.read_bytes())
    except WardrankError as error:
        raise WardrankError(f"{model}: {error}") from error
    if evidence and classifier.recipe != DEFAULT:
        raise WardrankError(f"{model}: only the default recipe names the words behind a group.")
    cohort, remarks = _read_cohort(notes, {}, classifier.language, progress)

    def rows() -> Iterator[list[Cell]]:
        documents = read_documents(cohort.notes, classifier.language, [classifier.recipe], progress)
        remarks.extend(_aggregation(cohort.notes, documents))
        yield from _rows(classifier, cohort.patients, documents, evidence)

    columns = ["patient_id", *GROUPS, *(f"{group}_evidence" for group in GROUPS if evidence)]
    written = write_table(output, columns, rows())
    if empty := [g for g, known in zip(GROUPS, classifier.learnable, strict=True) if not known]:
        remarks.append(f"Not learnable yet, and so left empty: {', '.join(empty)}.")
    return written, remarks


def _rows(
    classifier: Classifier, patients: list[str], documents: Documents, evidence: bool
) -> Iterator[list[Cell]]:
    predictions = classifier.predict(documents)
    for patient, probabilities, words in zip(
        patients, predictions.probabilities.tolist(), predictions.evidence, strict=True
    ):
        columns = (
            [probabilities, [" ".join(words[g]) for g in GROUPS]] if evidence else [probabilities]
        )
        yield [
            patient,
            *(
                cell if known else None
                for cells in columns
                for cell, known in zip(cells, classifier.learnable, strict=True)
            ),
        ]


def _read(
    sources: Sources,
    settings: Settings,
    recipes: Sequence[str],
    choice: DeviceChoice,
    progress: Progress,
) -> tuple[Documents, Labels, list[str]]:
    from learners.icd.devices import choose_device

    # What is wrong with the options is said before the files take their minutes.
    for recipe in recipes:
        check_recipe(recipe)
    choose_device(choice)
    diagnoses = read_diagnoses(sources.diagnoses, sources.codes)
    cohort, remarks = _read_cohort(sources.notes, diagnoses.by_patient, settings.language, progress)
    if cohort.patients and diagnoses.by_patient and not len(cohort.coded):
        raise WardrankError(f"{sources.notes} and {sources.diagnoses} share no patient_id.")
    check_enough(cohort.labels)
    remarks += diagnoses.remarks()
    if uncoded := len(cohort.patients) - len(cohort.coded):
        remarks.append(f"Patients left out because they have no diagnoses: {uncoded:,}.")
    if unwritten := len(diagnoses.by_patient) - len(cohort.coded):
        remarks.append(f"Patients left out because they have no notes: {unwritten:,}.")
    notes = [cohort.notes[place] for place in cohort.coded]
    documents = read_documents(notes, settings.language, recipes, progress)
    return documents, cohort.labels, [*remarks, *_aggregation(notes, documents)]


def _read_cohort(
    path: File, codes: dict[str, set[Code]], language: Language, progress: Progress
) -> tuple[Cohort, list[str]]:
    own_ids = read_own_ids(path)
    with open_notes(path) as file:

        def notes() -> Iterator[tuple[str, datetime | None, str]]:
            done = 0
            for done, note in enumerate(distinct(file.notes), 1):
                progress("Reading notes", done, None)
                yield note.patient, note.written_at, without_guesses(note.text, language, own_ids)
            progress("Reading notes", done, done)

        return gather(notes(), codes), list(file.remarks)


def _aggregation(notes: list[list[str]], documents: Documents) -> list[str]:
    if documents.aggregates is None:
        return []
    given = sum(map(len, notes))
    left_out = given - sum(map(len, documents.aggregates))
    return [f"Notes left out by the paper's aggregation: {left_out:,} of {given:,}."]


def _run(labels: Labels, settings: Settings, device: str, remarks: list[str | None]) -> Run:
    lacking = [g for g, known in zip(GROUPS, learnable_groups(labels), strict=True) if not known]
    return Run(len(labels), settings.seed, device, lacking, list(filter(None, remarks)))

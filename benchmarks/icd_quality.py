"""Every recipe on codiesp, then how the default's figures depend on the folds and code titles.

Usage: python -m benchmarks.icd_quality DATA_FOLDER
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from annotation.files.diagnoses import read_diagnoses
from annotation.files.notes import read_notes
from learners.icd.cohort import gather
from learners.icd.default.lexicon import load_lexicon
from learners.icd.default.model import fit_default
from learners.icd.default.words import count_words
from learners.icd.evaluation import assess, split_patients
from learners.icd.metrics import BINS, calibration_error
from learners.icd.recipes import Settings
from server.cli.icd import evaluate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    folder = parser.parse_args().data / "codiesp"
    files = [str(folder / name) for name in ("notes.csv", "diagnoses.csv")]
    options = ["--language", "en", "--device", "cpu", "--recipe", "default", "--recipe", "paper"]
    evaluate.main([*files, *options], standalone_mode=False)
    print()
    vary_the_default(folder)


def vary_the_default(folder: Path) -> None:
    notes = read_notes(folder / "notes.csv").values()
    cohort = gather(
        ((note.patient, note.written_at, note.text) for note in notes),
        read_diagnoses(folder / "diagnoses.csv").by_patient,
    )
    words, labels = count_words(cohort.notes).take(cohort.coded), cohort.labels
    titles = load_lexicon()
    runs = {f"seed {seed}": (seed, titles) for seed in range(5)}
    runs["seed 0, no titles"] = (0, replace(titles, weights=np.zeros_like(titles.weights)))
    for name, (seed, lexicon) in runs.items():
        folds, scores = split_patients(len(labels), seed), np.zeros(labels.shape)
        for train, test in folds:
            settings = Settings("en", seed)
            model = fit_default(words.take(train), labels[train], lexicon, settings, "cpu")
            scores[test], _ = model.predict(words.take(test), "en")
        quality = assess(labels, scores, folds)
        print(f"{name}: calibration error {quality.calibration_error:.4f}")
        for key in ("macro_auroc", "micro_auprc"):
            figure = quality.metrics[key]
            by_fold = " ".join(f"{value:.4f}" for value in figure.folds)
            print(f"  {key} {figure.mean:.4f} ± {figure.error:.4f}, by fold {by_fold}")
        if name == "seed 0":
            describe_calibration(labels, scores)


def describe_calibration(labels: np.ndarray, scores: np.ndarray) -> None:
    bins = np.minimum((scores * BINS).astype(int), BINS - 1)
    for inside in (bins == number for number in np.unique(bins)):
        said, found = scores[inside].mean(), labels[inside].mean()
        print(f"  said {said:.3f}, found {found:.3f}, of {inside.sum():,}")
    errors = [calibration_error(*group) for group in zip(labels.T, scores.T, strict=True)]
    print(f"  calibration error within a group: mean {np.mean(errors):.4f}, most {max(errors):.4f}")


if __name__ == "__main__":
    main()

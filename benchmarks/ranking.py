"""The `paper` ranker's τ_b and average precision, from each training file to its test file.

Usage: python benchmarks/ranking.py DATA_FOLDER [--large]
"""

import argparse
import csv
import resource
import sys
import time
from collections import defaultdict
from pathlib import Path
from statistics import fmean

import numpy as np

from learners.languages import Language
from learners.ranking import Labelled, Passage, evaluate_ranker, train_ranker

DATA_SETS: dict[str, tuple[Language, tuple[str, ...]]] = {
    "icu-fi": ("fi", ("breathing", "circulation", "pain")),
    "gp-en": ("en", ("breathing", "circulation", "pain")),
    "finnsentiment": ("fi", ("positive", "negative")),
}


def read_labels(topics: tuple[str, ...], *paths: Path) -> tuple[Labelled, list[str | None]]:
    """The phrases of label files, and each one's patient."""
    answers_to = defaultdict(list)
    for path in paths:
        with path.open(encoding="utf-8", newline="") as file:
            for row in csv.DictReader(file):
                answers_to[path, row["phrase_id"]].append(row)
    phrases = answers_to.values()
    labelled = Labelled(
        passages=[Passage(rows[0]["text"], note=rows[0].get("note_id", "")) for rows in phrases],
        topics=topics,
        ticks=np.array([[sum(int(row[t]) for row in rows) for t in topics] for rows in phrases]),
        answers=np.array([len(rows) for rows in phrases]),
    )
    return labelled, [rows[0].get("patient_id") for rows in phrases]


def shown(figure: float | None) -> str:
    return "undefined" if figure is None else f"{figure:.3f}"


def mean(figures: list[float | None]) -> float | None:
    defined = [figure for figure in figures if figure is not None]
    return fmean(defined) if len(defined) == len(figures) else None


def report(folder: Path, *training_files: str) -> None:
    language, topics = DATA_SETS[folder.name]
    train, _ = read_labels(topics, *(folder / name for name in training_files))
    test, patients = read_labels(topics, folder / "labels-test.csv")
    start = time.perf_counter()
    ranker = train_ranker(train, language, "paper")
    seconds = time.perf_counter() - start
    qualities = evaluate_ranker(ranker, test.passages, test.ticks, patients)

    print(
        f"\n{folder.name}: {len(train.passages)} training phrases in {seconds:.2f} s, "
        f"{len(test.passages)} test phrases, interval over {qualities[topics[0]].resampled}"
    )
    row = "{:<13}{:>10}{:>10}{:>16}{:>10}{:>10}{:>10}".format
    print(row("topic", "positives", "τ_b", "95% interval", "AP", "λ", "LOO τ_b"))
    for (topic, q), lam, loo in zip(
        qualities.items(), ranker.lambdas, ranker.loo_tau_b, strict=True
    ):
        interval = "undefined" if q.low is None else f"{shown(q.low)}–{shown(q.high)}"
        tau, precision = shown(q.tau_b), shown(q.average_precision)
        print(row(topic, q.positives, tau, interval, precision, f"{lam:g}", shown(loo)))
    tau = shown(mean([q.tau_b for q in qualities.values()]))
    precision = shown(mean([q.average_precision for q in qualities.values()]))
    print(row("mean", "", tau, "", precision, "", "").rstrip())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data_folder", type=Path)
    parser.add_argument("--large", action="store_true", help="also train on 16,200 phrases")
    arguments = parser.parse_args()
    for name in DATA_SETS:
        if not (arguments.data_folder / name).is_dir():
            parser.error(f"{arguments.data_folder} has no folder {name}")

    for name in DATA_SETS:
        report(arguments.data_folder / name, "labels-train.csv")
    if arguments.large:
        report(arguments.data_folder / "finnsentiment", "labels-train.csv", "labels-more.csv")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(f"\nPeak memory: {peak * (1 if sys.platform == 'darwin' else 1024) / 1e9:.2f} GB")


if __name__ == "__main__":
    main()

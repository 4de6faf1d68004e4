"""Each recipe's τ_b and average precision, from each training file to its test file.

Usage: python -m benchmarks.ranking DATA_FOLDER [--encoder NAME] [--training-only]

The encoder is downloaded if it is not on this machine.
"""

import argparse
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from scipy.stats import kendalltau
from sklearn.metrics import average_precision_score

from annotation.offline.rank import evaluate_files
from annotation.offline.rank_input import Settings, read_training
from benchmarks.memory import peak_gigabytes
from learners.languages import Language
from learners.ranking import SUGGESTED_ENCODER
from learners.ranking.thresholds import apply_thresholds
from learners.ranking.training import new_learner

DATA_SETS: dict[str, Language] = {"icu-fi": "fi", "gp-en": "en", "finnsentiment": "fi"}


def variants(folder: Path, encoder: str | None) -> dict[str, Settings]:
    notes = folder / "notes.csv"
    default = Settings(DATA_SETS[folder.name], notes=notes if notes.exists() else None)
    found = {"paper": replace(default, recipe="paper"), "default": default}
    if encoder and default.notes:
        found["encoder"] = replace(default, recipe="encoder", encoder=encoder)
    if default.notes:
        with_words = {
            f"{name}, example words": replace(settings, examples="default")
            for name, settings in found.items()
            if name != "paper"
        }
        found |= {"default, no notes": replace(default, notes=None), **with_words}
    return found


def shown(figure: float | None) -> str:
    return "undefined" if figure is None else f"{figure:.3f}"


def mean(figures: list[float | None]) -> float | None:
    defined = [figure for figure in figures if figure is not None]
    return fmean(defined) if len(defined) == len(figures) else None


def on_test_file(name: str, train: Path, test: Path, settings: Settings) -> None:
    wall, cpu = time.perf_counter(), time.process_time()
    comparison, topics = evaluate_files(train, test, settings)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    tau = mean([q.tau_b for q in topics.values()])
    precision = mean([q.average_precision for q in topics.values()])
    print(
        f"  {name:<24} τ_b {shown(tau)}  AP {shown(precision)}  "
        f"({comparison.training.phrases} phrases, {wall:.1f} s, {cpu:.1f} s of CPU)"
    )
    for topic, q in topics.items():
        print(
            f"    {topic:<12} τ_b {shown(q.tau_b)} ({shown(q.low)} to {shown(q.high)}, over "
            f"{q.resampled})  AP {shown(q.average_precision)}  {q.positives} of {q.n} positive",
            flush=True,
        )


def on_held_out_notes(name: str, train: Path, settings: Settings) -> None:
    labelled = read_training(train, settings).labelled
    learner = new_learner(labelled, settings.language, settings.recipe, encoder=settings.encoder)
    learner.learn(labelled.answered())
    true, scores = learner.sample.ticks.T, learner.held_out
    ranks = apply_thresholds(scores, learner.thresholds)
    tau = fmean(kendalltau(y, r).statistic for y, r in zip(true, ranks.T, strict=True))
    ap = fmean(average_precision_score(y >= 2, s) for y, s in zip(true, scores.T, strict=True))
    print(f"  {name:<24} τ_b {tau:.3f}  AP {ap:.3f}  λ {learner.search.lambdas[0]:g}")


def large(folder: Path) -> None:
    header, *rows = (folder / "labels-train.csv").read_bytes().splitlines(keepends=True)
    more = (folder / "labels-more.csv").read_bytes().splitlines(keepends=True)[1:]
    with tempfile.TemporaryDirectory() as scratch:
        both = Path(scratch) / "both.csv"
        both.write_bytes(b"".join([header, *rows, *more]))
        print(f"{folder.name}, with labels-more.csv")
        for name, settings in variants(folder, None).items():
            on_test_file(name, both, folder / "labels-test.csv", settings)
    print(f"Peak memory: {peak_gigabytes():.2f} GB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data_folder", type=Path)
    parser.add_argument("--encoder", default=SUGGESTED_ENCODER, help="'' leaves that recipe out")
    parser.add_argument("--training-only", action="store_true", help="open no test file")
    arguments = parser.parse_args()
    folders = [arguments.data_folder / name for name in DATA_SETS]
    for folder in folders:
        if not folder.is_dir():
            parser.error(f"{arguments.data_folder} has no folder {folder.name}")

    if not arguments.training_only:
        # First, so that the peak memory is its own.
        large(arguments.data_folder / "finnsentiment")
    for folder in folders:
        train, recipes = folder / "labels-train.csv", variants(folder, arguments.encoder)
        print(f"{folder.name}, each training note held out in turn")
        for name, settings in recipes.items():
            if settings.recipe != "paper" and not settings.examples:
                on_held_out_notes(name, train, settings)
        if not arguments.training_only:
            print(f"{folder.name}, on the test file")
            for name, settings in recipes.items():
                on_test_file(name, train, folder / "labels-test.csv", settings)


if __name__ == "__main__":
    main()

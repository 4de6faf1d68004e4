"""`wardrank rank notes`, beside a scikit-learn pipeline that is handed the finished phrases.

Usage: python -m benchmarks.rank_notes DATA_FOLDER [--notes N] [--set NAME]...
       [--swapped SHARE] [--one-core] [--runs 3]

Both run as whole programs, from a CSV file to a CSV file. They take turns, and each figure is a
median. Linux only, since it pins cores.
"""

import argparse
import csv
import random
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import NamedTuple

import joblib
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

import wardrank

SETS = {"icu-fi": ("fi", "finnsentiment/labels-more.csv"), "gp-en": ("en", "codiesp/notes.csv")}
NOTES_A_PATIENT = 20
_WORD = re.compile(r"\b[a-zäö]{4,}\b")
PEER = """
import sys, joblib, pandas
pipeline, phrases = joblib.load(sys.argv[1]), pandas.read_csv(sys.argv[2], keep_default_na=False)
scores = pandas.DataFrame(pipeline.predict(phrases["text"]), index=phrases["phrase_id"])
scores.to_csv(sys.argv[3])
"""
# A program that this large process started itself would begin with its peak memory.
LAUNCH = """
import os, resource, subprocess, sys, time
os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-int(sys.argv[1]) :])
began = time.perf_counter()
subprocess.run([sys.executable, *sys.argv[2:]], stdout=subprocess.DEVNULL, check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - began, used.ru_utime + used.ru_stime, used.ru_maxrss * 1024 / 1e9)
"""


class Cost(NamedTuple):
    wall: float
    cpu: float
    gigabytes: float

    def __str__(self) -> str:
        return f"{self.wall:6.1f} s, {self.cpu:6.1f} s of CPU, {self.gigabytes:.2f} GB"


def write_notes(data: Path, name: str, count: int, path: Path, swapped: float = 0.25) -> None:
    """The set's notes over and over, with other digits and words, since repeats would be free."""
    rng, notes = random.Random(0), list(pd.read_csv(data / name / "notes.csv")["text"])
    others = _WORD.findall(" ".join(pd.read_csv(data / SETS[name][1])["text"].astype(str)))

    def word(found: re.Match[str]) -> str:
        return rng.choice(others) if rng.random() < swapped else found[0]

    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["patient_id", "note_id", "written_at", "text"])
        for n in range(count):
            text = re.sub(r"[1-9]", lambda _: str(rng.randint(1, 9)), notes[n % len(notes)])
            at = f"2026-01-{1 + n % NOTES_A_PATIENT:02} 07:00"
            writer.writerow([100_000 + n // NOTES_A_PATIENT, f"n{n}", at, _WORD.sub(word, text)])


def train_both(folder: Path, language: wardrank.Language, ours: Path, theirs: Path) -> None:
    labels = folder / "labels-train.csv"
    ranker = wardrank.train_ranker(labels, language, notes=folder / "notes.csv", examples="default")
    ranker.save(ours)
    ranks = pd.read_csv(labels).groupby(["phrase_id", "text"])[list(ranker.topics)].sum()
    pipeline = make_pipeline(TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5)), Ridge())
    joblib.dump(pipeline.fit(ranks.index.get_level_values("text"), ranks), theirs)


def run(cores: int, *arguments: object) -> Cost:
    """The memory is that of the largest process."""
    command = [sys.executable, "-c", LAUNCH, *map(str, (cores, *arguments))]
    return Cost(*map(float, subprocess.check_output(command).split()))


def typical(costs: Sequence[Cost]) -> Cost:
    return Cost(*map(median, zip(*costs, strict=True)))


def measure(name: str, options: argparse.Namespace, folder: Path) -> None:
    data, count, swapped = options.data_folder, options.notes, options.swapped
    model, peer, notes, few = (folder / n for n in ("model", "peer", "notes.csv", "few.csv"))
    ranked, phrases = folder / "ranked.csv", folder / "phrases.csv"
    write_notes(data, name, count, notes, swapped)
    write_notes(data, name, count // 4, few, swapped)
    train_both(data / name, SETS[name][0], model, peer)
    command = (Path(sys.executable).with_name("wardrank"), "rank", "notes", model, "-o", ranked)
    quarter = run(1, *command, few)
    our_runs, their_runs = defaultdict(list), []
    for _ in range(options.runs):
        for cores in [1] if options.one_core else [2, 1]:
            our_runs[cores].append(run(cores, *command, notes))
        found = pd.read_csv(ranked, usecols=["phrase_id", "text"], keep_default_na=False)
        found.to_csv(phrases, index=False)
        their_runs.append(run(1, "-c", PEER, peer, phrases, folder / "scores.csv"))
    ours, theirs = {n: typical(runs) for n, runs in our_runs.items()}, typical(their_runs)
    print(f"{name}: {count:,} notes, {len(found):,} phrases, {found['text'].nunique():,} distinct")
    print(f"  scikit-learn, one core   {theirs}")
    print(f"  rank notes, one core     {ours[1]}", end="; ")
    print(f"{theirs.wall / ours[1].wall:.2f} and {theirs.cpu / ours[1].cpu:.2f} times as fast")
    print(f"  a quarter of the notes   {quarter}")
    if 2 in ours:
        print(f"  rank notes, two cores    {ours[2]}; {ours[1].wall / ours[2].wall:.2f} times one")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data_folder", type=Path)
    parser.add_argument("--notes", type=int, default=20_000)
    parser.add_argument("--swapped", type=float, default=0.25, help="the share of new words")
    parser.add_argument("--set", action="append", choices=SETS)
    parser.add_argument("--one-core", action="store_true")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    for name in options.set or SETS:
        with TemporaryDirectory() as folder:
            measure(name, options, Path(folder))


if __name__ == "__main__":
    main()

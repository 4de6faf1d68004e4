"""The paper's aggregation against rapidfuzz called once per pair of notes.

Usage: python -m benchmarks.icd_aggregation DATA_FOLDER

No public set has many notes per patient, so real notes are dealt out, 34 to a patient: the paper's
mean. All three ways start from tokens. "Every pair" scores each note against each earlier one.
"Needed pairs" scores it against kept notes only, and stops at its first match.
"""

import argparse
import csv
import sys
import time
from pathlib import Path

import numpy as np
from rapidfuzz.distance import Jaro
from rapidfuzz.process import cdist

from learners.icd.tags.aggregation import THRESHOLD, kept_notes
from learners.icd.tags.terms import tokens_of

NOTES_EACH = 34
PATIENTS = 14
REPEATS = 3

Notes = list[list[str]]


def monge_elkan(note: list[str], other: list[str]) -> float:
    return cdist(note, other, scorer=Jaro.similarity, dtype=np.float64).max(axis=1).mean()


def kept_by_every_pair(notes: Notes, threshold: float) -> list[int]:
    kept: list[int] = []
    for place, note in enumerate(notes):
        similarities = [monge_elkan(note, earlier) for earlier in notes[:place]]
        if not any(similarities[k] > threshold for k in kept):
            kept.append(place)
    return kept


def kept_by_needed_pairs(notes: Notes, threshold: float) -> list[int]:
    kept: list[int] = []
    for place, note in enumerate(notes):
        if not any(monge_elkan(note, notes[k]) > threshold for k in kept):
            kept.append(place)
    return kept


WAYS = {"ours": kept_notes, "every pair": kept_by_every_pair, "needed pairs": kept_by_needed_pairs}


def timed(patients: list[Notes], threshold: float) -> tuple[int, np.ndarray]:
    """The notes kept, and each way's CPU and wall time. Taking turns, all meet the same load."""
    kept, times = 0, np.zeros((len(WAYS), 2))
    for notes in patients:
        found = []
        for way, keep in enumerate(WAYS.values()):
            cpu, wall = time.process_time(), time.perf_counter()
            found.append(keep(notes, threshold))
            times[way] += time.process_time() - cpu, time.perf_counter() - wall
        if any(other != found[0] for other in found):
            sys.exit("The ways keep different notes.")
        kept += len(found[0])
    return kept, times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    for name, threshold in (
        *((name, THRESHOLD) for name in ("codiesp", "gp-en", "icu-fi")),
        ("codiesp", 1.0),
    ):
        with (data / name / "notes.csv").open(encoding="utf-8", newline="") as file:
            notes = [tokens_of(row["text"]) for row in csv.DictReader(file)]
        random = np.random.default_rng(0)
        patients = [
            [notes[n] for n in random.choice(len(notes), NOTES_EACH, replace=False)]
            for _ in range(PATIENTS)
        ]
        runs = [timed(patients, threshold) for _ in range(REPEATS)]
        kept, times = runs[0][0], np.median([own for _, own in runs], axis=0)
        print(f"{name} at {threshold}: {kept} of {PATIENTS * NOTES_EACH} notes kept")
        for way, (cpu, wall) in zip(WAYS, times, strict=True):
            print(
                f"  {way:13} {cpu:.3f} s CPU, {wall:.3f} s wall: {cpu / times[0, 0]:.1f} times ours"
            )


if __name__ == "__main__":
    main()

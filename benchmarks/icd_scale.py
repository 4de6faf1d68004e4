"""Time and memory of `icd train`, or `icd predict` too, on a generated cohort of the paper's size.

Usage: python -m benchmarks.icd_scale [--share 1] [--recipe NAME] [--sentences DATA] [--predict]

The peer is scikit-learn's TF-IDF with a logistic regression per group, which masks nothing. The
notes are invented words, so this says nothing about the quality of a model. Real text costs more to
mask: with --sentences, the notes are drawn from the sentences of codiesp and gp-en.
The peer is run with three settings of processes x threads, and its quickest counts.
"""

import argparse
import csv
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.memory import peak_gigabytes
from learners.icd.groups import GROUPS

PATIENTS, NOTES = 6_532, 223_556
VOCABULARY = 100_000
MEAN_WORDS = 200
CUES_PER_GROUP = 40
ICD = ("-c", "from server.cli import main; main()", "icd")


def invent_words(random: np.random.Generator) -> np.ndarray:
    """The frequent ones first, and shorter."""
    syllables = np.array([c + v for c in "bcdfghjklmnprstvz" for v in "aeiouy"])
    words: dict[str, None] = {}
    while len(words) < VOCABULARY:
        length = 1 if len(words) < 30 else random.integers(2, 4 if len(words) < 1000 else 6)
        words["".join(random.choice(syllables, length))] = None
    return np.array(list(words), dtype=object)


def real_sentences(data: Path) -> np.ndarray:
    found = []
    for name in ("codiesp", "gp-en"):
        with (data / name / "notes.csv").open(encoding="utf-8", newline="") as file:
            found += (s for row in csv.DictReader(file) for s in re.split(r"\. |\n", row["text"]))
    return np.array([sentence.strip(". ") for sentence in found if sentence.strip()], dtype=object)


def write_cohort(folder: Path, share: float, sentences: np.ndarray | None = None) -> str:
    """Zipf's words, with cues to each patient's groups. Some patients have hundreds of notes."""
    random = np.random.default_rng(0)
    words = invent_words(random)
    cumulative = np.cumsum(1 / (np.arange(VOCABULARY) + 2.7) ** 1.25)
    cues = random.integers(500, 20_000, (len(GROUPS), CUES_PER_GROUP))
    patients, notes = round(PATIENTS * share), round(NOTES * share)
    stays = random.lognormal(0, 1, patients)
    counts = 1 + random.multinomial(notes - patients, stays / stays.sum())
    labels = random.random((patients, len(GROUPS))) < np.linspace(0.05, 0.7, len(GROUPS))
    labels[~labels.any(axis=1), -1] = True
    written = 0
    with (
        (folder / "notes.csv").open("w", newline="") as note_file,
        (folder / "diagnoses.csv").open("w", newline="") as code_file,
    ):
        note_rows, code_rows = csv.writer(note_file), csv.writer(code_file)
        note_rows.writerow(["patient_id", "note_id", "text"])
        code_rows.writerow(["patient_id", "icd9_code"])
        for patient, (count, own) in enumerate(zip(counts, labels, strict=True)):
            for group in np.flatnonzero(own):
                code_rows.writerow([f"p{patient}", GROUPS[group][:3].replace("V-E", "V10")])
            for note in range(count):
                size = random.integers(MEAN_WORDS // 4, MEAN_WORDS * 7 // 4)
                drawn = np.searchsorted(cumulative, random.random(size) * cumulative[-1])
                drawn[random.integers(size, size=2)] = random.choice(cues[own].ravel(), 2)
                text = ". ".join(" ".join(words[drawn[i : i + 8]]) for i in range(0, size, 8))
                if sentences is not None:
                    text = ". ".join([*random.choice(sentences, size // 16), text[:50]])
                note_rows.writerow([f"p{patient}", f"p{patient}-{note}", text])
                written += text.count(" ") + 1
    return f"{patients:,} patients, {notes:,} notes, {written:,} words"


def measure(name: str, *arguments: object, threads: int | None = None) -> tuple[float, float]:
    """The wall and CPU time of a Python command, with the processes that it has waited for."""
    command = [*(["env", f"OMP_NUM_THREADS={threads}"] if threads else []), sys.executable]
    with tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        process = subprocess.Popen([*command, *map(str, arguments)], stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        lines = output.read().splitlines()
    if process.returncode:
        sys.exit("\n".join(lines))
    peak = peak_gigabytes(usage)
    cpu = usage.ru_utime + usage.ru_stime
    left_out = "".join(line for line in lines if line.startswith("Notes left out"))
    print(f"  {name:17} {cpu:5.0f} s CPU {wall:5.0f} s wall {peak:5.2f} GB  {left_out}", flush=True)
    return wall, cpu


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--share", type=float, nargs="+", default=[1.0])
    parser.add_argument("--recipe", nargs="+", default=["default"])
    parser.add_argument("--sentences", type=Path)
    parser.add_argument("--predict", action="store_true")
    options = parser.parse_args()
    sentences = options.sentences and real_sentences(options.sentences)
    for share in options.share:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            print(write_cohort(folder, share, sentences), flush=True)
            notes, diagnoses, model = folder / "notes.csv", folder / "diagnoses.csv", folder / "m"
            script, cores = ("-m", "benchmarks.icd_peer", notes, diagnoses), os.cpu_count()
            peer = min(
                measure(f"peer, {jobs} x {threads}", *script, jobs, threads=threads)
                for jobs, threads in ((1, cores), (1, 1), (cores, 1))
            )
            for recipe in options.recipe:
                settings = ("--language", "en", "--device", "cpu", "--recipe", recipe)
                train = (*ICD, "train", notes, diagnoses, *settings, "-o", model)
                wall, cpu = np.divide(measure(f"{recipe} train", *train), peer)
                print(f"  Times the peer's: {wall:.2f} wall, {cpu:.2f} CPU")
                if options.predict:
                    predict = (*ICD, "predict", model, notes, "-o", folder / "o.csv")
                    measure(f"{recipe} predict", *predict)


if __name__ == "__main__":
    main()

"""Time and peak memory of importing and exporting generated notes, at two sizes.

Usage: python -m benchmarks.files [--phrases 1000000]
"""

import argparse
import csv
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

PHRASES_PER_NOTE = 25
NOTES_PER_PATIENT = 20
LABELLED_SHARE = 1 / 30
SUBJECTS = ("Hengitys", "Syke", "Kipu", "Vointi", "Diureesi", "Verenpaine", "Yskiminen")
STATES = ("on rauhallinen", "nousi illalla", "laski yöllä", "ennallaan", "vaihtelee 0,5 - 120")


def notes(phrases: int) -> Iterator[tuple[str, str, list[str]]]:
    generator = random.Random(0)
    for note in range(phrases // PHRASES_PER_NOTE):
        sentences = [
            f"{generator.choice(SUBJECTS)} {generator.choice(STATES)} klo {generator.randrange(24)}"
            for _ in range(PHRASES_PER_NOTE)
        ]
        yield f"p{note // NOTES_PER_PATIENT}", f"n{note}", sentences


def write_files(folder: Path, phrases: int) -> None:
    with (
        (folder / "notes.csv").open("w", newline="", encoding="utf-8") as notes_file,
        (folder / "labels.csv").open("w", newline="", encoding="utf-8") as labels_file,
    ):
        note_rows, label_rows = csv.writer(notes_file), csv.writer(labels_file)
        note_rows.writerow(["patient_id", "note_id", "text"])
        label_rows.writerow(["phrase_id", "note_id", "start", "end", "text", "annotator", "pain"])
        for number, (patient, note, sentences) in enumerate(notes(phrases)):
            note_rows.writerow([patient, note, "\n".join(sentences)])
            if number < phrases * LABELLED_SHARE:
                first = [f"{note}-1", note, 0, len(sentences[0]), sentences[0]]
                label_rows.writerows([*first, name, int("Kipu" in sentences[0])] for name in "ABC")


def write_one_note(folder: Path, characters: int) -> None:
    text = ("kipu 0 040 hengitys ja " * characters)[:characters]
    (folder / "one.csv").write_text(f"patient_id,note_id,text\np,n,{text}\n", encoding="utf-8")


def run(folder: Path, command: str) -> str:
    """Each command in a process of its own, so that its peak is its own."""
    start = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, "-c", "from server.cli import main; main()", *command.split()],
        cwd=folder,
        env={**os.environ, "WARDRANK_HOME": str(folder / "home")},
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        assert process.stdout is not None
        said = process.stdout.read().splitlines()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"wardrank {command} failed.")
    seconds, processor = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    return (
        f"{command:44} {seconds:6.1f} s ({processor:5.1f} s of CPU) "
        f"{usage.ru_maxrss / 1024:5.0f} MB  {said[0]}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--phrases", type=int, default=1_000_000)
    largest = parser.parse_args().phrases
    for phrases in (largest // 10, largest):
        print(f"\n{phrases:,} phrases, and one note of {2 * phrases:,} characters")
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            write_files(folder, phrases)
            write_one_note(folder, 2 * phrases)
            for study in ("many", "one"):
                run(folder, f"study create {study} --language fi --topic pain")
            for command in (
                "import notes many notes.csv",
                "import labels many labels.csv",
                "export many --table notes -o out.csv",
                *(f"export many --table labels -o out.{s}" for s in ("csv", "xlsx", "parquet")),
                "import notes one one.csv",
            ):
                print(run(folder, command), flush=True)


if __name__ == "__main__":
    main()

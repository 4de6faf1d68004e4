"""Dated notes of two invented wards, on one of which pain is documented more often from March."""

import csv
import random
import re
from collections.abc import Iterator, Sequence
from datetime import date, datetime, time, timedelta
from pathlib import Path

from annotation.files.formats.writing import Cell
from learners.languages import Language

COLUMNS = ("patient_id", "note_id", "written_at", "ward", "text")
CHANGE = date(2026, 3, 1)
WARDS: dict[Language, tuple[str, str]] = {
    "en": ("Surgical", "Medical"),
    "fi": ("Kirurgia", "Sisätaudit"),
}
PAIN = ((0.3, 0.75), (0.3, 0.3))
"""The chance that a note speaks of pain: on each ward, before and after."""
FIRST_DAY, DAYS = date(2025, 12, 1), 178


def ward_notes(
    language: Language, samples: Path, pain: Sequence[str], patients: int
) -> Iterator[list[Cell]]:
    """Shuffle the samples' sentences into new notes. Those with a cue of `pain` make the change."""
    with samples.open(encoding="utf-8", newline="") as file:
        lines = [line for row in csv.DictReader(file) for line in row["text"].splitlines()[1:]]
    sentences = [
        sentence
        for line in lines
        for sentence in re.split(r"(?<=\.) (?=[A-ZÅÄÖ])", re.sub(r"^\w+: ", "", line))
    ]
    of_pain = [s for s in sentences if any(cue in s.lower() for cue in pain)]
    others = [s for s in sentences if s not in of_pain]
    lot = random.Random(0)
    for patient in range(1, patients + 1):
        came = datetime.combine(FIRST_DAY + timedelta(lot.randrange(DAYS)), time(14))
        for shift in range(lot.randint(2, 5)):
            at, said = came + timedelta(hours=8 * shift), lot.sample(others, 4)
            if lot.random() < PAIN[patient % 2][at.date() >= CHANGE]:
                said[lot.randrange(4)] = lot.choice(of_pain)
            key = f"invented-{patient:03}"
            yield [key, f"{key}-{shift + 1}", at, WARDS[language][patient % 2], " ".join(said)]

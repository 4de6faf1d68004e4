"""Measure the phrase splitter on the public notes.

Usage: python -m benchmarks.splitting DATA_FOLDER
"""

import argparse
import csv
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

from learners.languages import Language
from learners.splitting import split_note
from learners.splitting.characters import plain_spacing
from learners.splitting.wrapping import unwrap

Row = dict[str, str]

# The treebank counts a list's bullet into the sentence, or as a sentence of its own.
# A phrase never holds one.
BULLET = re.compile(r"(?:\d\.\s+)?[-*>\s]*")
INNER_STOP = re.compile(r"\.\s+(?=\S)")
WIDTHS = (60, 72, 80)
WRAPPED_SETS: dict[str, Language] = {"icu-fi": "fi", "gp-en": "en", "codiesp": "en"}


@dataclass(frozen=True)
class Share:
    count: int
    total: int

    @classmethod
    def of(cls, outcomes: list[bool]) -> "Share":
        return cls(sum(outcomes), len(outcomes))

    @property
    def rate(self) -> float:
        return self.count / self.total

    def __str__(self) -> str:
        return f"{self.count}/{self.total} ({self.rate:.1%})" if self.total else "none"


@dataclass(frozen=True)
class Boundaries:
    starts: Share
    """Sentences with a letter or digit where a phrase starts, before or after any bullet."""
    exact_starts: Share
    """All sentences, lone bullets too, where a phrase starts at the very first character."""
    false_cuts: Share
    """Full stops inside a sentence, before a space, that no phrase runs across."""
    context_left_out: Share
    """Headings and shift names that no phrase overlaps."""


def read_rows(path: Path) -> list[Row]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def measure_boundaries(notes: list[Row], treebank: list[Row]) -> Boundaries:
    units = defaultdict(list)
    for row in treebank:
        units[row["note_id"]].append((int(row["start"]), int(row["end"]), row["kind"]))
    starts, exact_starts, false_cuts, left_out = [], [], [], []
    for note in notes:
        text = note["text"]
        spans = split_note(text, "fi")
        for start, end, kind in units[note["note_id"]]:
            if kind != "sentence":
                left_out.append(not any(s.start < end and start < s.end for s in spans))
                continue
            bullet = BULLET.match(text, start, end)
            content = bullet.end() if bullet else start
            if any(character.isalnum() for character in text[start:end]):
                starts.append(any(start <= s.start <= content for s in spans))
            exact_starts.append(any(s.start == start for s in spans))
            for stop in INNER_STOP.finditer(text, content, end):
                false_cuts.append(not any(s.start <= stop.start() < s.end - 1 for s in spans))
    return Boundaries(*map(Share.of, (starts, exact_starts, false_cuts, left_out)))


def wrap(text: str, width: int) -> str:
    """The text as `textwrap` would break it, but at the same offsets: a space becomes the break."""
    full_line = re.compile(rf"(?=.{{{width}}} *\S)(.{{0,{width - 1}}}\S|\S+) ( *+)(?=\S)|.+")
    return full_line.sub(lambda line: f"{line[1]}{line[2]}\n" if line[1] else line[0], text)


def measure_wrapping(notes: list[Row], language: Language, width: int) -> Share:
    """Of the notes' phrases, those that have the same offsets after wrapping."""
    same: list[bool] = []
    for note in notes:
        wrapped = {(s.start, s.end) for s in split_note(wrap(note["text"], width), language)}
        same += [(s.start, s.end) in wrapped for s in split_note(note["text"], language)]
    return Share.of(same)


def wrapping_parts(folder: Path) -> Iterator[tuple[str, Language, str, list[Row]]]:
    """Each set's part on which the rules were chosen, and the rest."""
    for name, language in WRAPPED_SETS.items():
        notes = read_rows(folder / name / "notes.csv")
        patients = list(dict.fromkeys(note["patient_id"] for note in notes))
        used = set(patients[: len(patients) // 2])
        yield name, language, "development", [n for n in notes if n["patient_id"] in used]
        yield name, language, "held out", [n for n in notes if n["patient_id"] not in used]


def print_wrapping(folder: Path) -> None:
    print(f"The same phrases after wrapping at {WIDTHS}, and at 72 in capitals; breaks joined")
    for name, language, part, notes in wrapping_parts(folder):
        shares = [measure_wrapping(notes, language, width) for width in WIDTHS]
        shares.append(measure_wrapping([{"text": n["text"].upper()} for n in notes], language, 72))
        texts = [plain_spacing(note["text"]) for note in notes]
        breaks = sum(text.count("\n") for text in texts)
        left = sum(unwrap(text, language).count("\n") for text in texts)
        print(f"  {name}, {part}:", *shares, Share(breaks - left, breaks), sep="  ")


def phrase_lengths(notes: list[Row], language: Language) -> list[int]:
    """Each phrase's length in blank-separated words."""
    return [
        len(note["text"][span.start : span.end].split())
        for note in notes
        for span in split_note(note["text"], language)
    ]


def print_lengths(name: str, notes: list[Row], language: Language) -> None:
    lengths = phrase_lengths(notes, language)
    print(f"{name}: {len(notes)} notes, {len(lengths)} phrases, {mean(lengths):.2f} words each")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_folder", type=Path)
    folder = parser.parse_args().data_folder

    finnish = read_rows(folder / "icu-fi" / "notes.csv")
    treebank = read_rows(folder / "icu-fi" / "sentences.csv")
    patients = sorted({note["patient_id"] for note in finnish})
    for patient in [*patients, "all"]:
        notes = [note for note in finnish if patient in (note["patient_id"], "all")]
        print_lengths(f"icu-fi, {patient}", notes, "fi")
        found = measure_boundaries(notes, treebank)
        print(f"  sentences that start a phrase:     {found.starts}")
        print(f"  the same, with bullets counted:    {found.exact_starts}")
        print(f"  inner full stops that cut:         {found.false_cuts}")
        print(f"  headings and shifts left out:      {found.context_left_out}")

    english = read_rows(folder / "gp-en" / "notes.csv")
    half = len(english) // 2
    print_lengths("gp-en, first half", english[:half], "en")
    print_lengths("gp-en, second half", english[half:], "en")
    print_lengths("gp-en, all", english, "en")
    print_wrapping(folder)


if __name__ == "__main__":
    main()

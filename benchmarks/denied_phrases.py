"""How often a denied finding is found to be so, and how often it still gets rank 2 or more.

A model wrote and labelled the sentences in benchmarks/denied/. Braces mark each one's finding.
The rules were mended on the development part, and the ranker's answers are drawn from it too.

Usage: python -m benchmarks.denied_phrases [--part development] [--seeds N]
"""

import argparse
import csv
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sklearn.metrics import average_precision_score

from annotation.study.library import read_library
from learners.languages import LANGUAGES, Language
from learners.ranking import Labelled, Passage
from learners.ranking.context import note_passages
from learners.ranking.evaluation.replay import rounds
from learners.ranking.inputs import POSITIVE_RANK, Floats
from learners.ranking.model.learner import Learner
from learners.ranking.model.training import new_learner, train_ranker
from learners.text.negation import is_denial, without_denied

TOPICS = ("pain", "falls", "delirium", "pressure_ulcers")
SIZES = [0, 10, 20, 30, 40, 50]


@dataclass(frozen=True)
class Sentence:
    """`topic` is empty for one that is about none, and `marked` is the phrase of its finding."""

    topic: str
    is_denied: bool
    is_blanked: bool
    phrases: list[Passage]
    marked: Passage


def read(language: Language, part: str) -> list[Sentence]:
    with (Path(__file__).parent / f"denied/{language}.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["part"] == part]
    sentences = []
    for number, row in enumerate(rows):
        text, at = row["text"].replace("{", "").replace("}", ""), max(row["text"].find("{"), 0)
        cut = note_passages(text, language, note=f"{part} {number}")
        # A finding in a form's label is judged by the reply's phrase.
        marked = next((passage for span, passage in cut if span.end > at), cut[-1][1])
        is_blanked = without_denied(text, language)[at] == "_"
        phrases = [passage for _, passage in cut]
        sentences.append(
            Sentence(row["topic"], row["finding"] == "denied", is_blanked, phrases, marked)
        )
    return sentences


def answers(sentences: list[Sentence]) -> Labelled:
    """Give each phrase one answer, which ticks what is present."""
    pairs = [(sentence, phrase) for sentence in sentences for phrase in sentence.phrases]
    ticks = np.array(
        [[p is s.marked and not s.is_denied and s.topic == t for t in TOPICS] for s, p in pairs],
        int,
    )
    return Labelled([phrase for _, phrase in pairs], TOPICS, ticks, np.ones_like(ticks))


def figures(learner: Learner, sentences: list[Sentence]) -> Floats:
    """Give the shares of denied and of present findings at rank 2 or more, and the mean AP."""
    ranker = learner.ranker()
    scores = ranker.score([sentence.marked for sentence in sentences])
    about = np.array([[sentence.topic == topic for topic in TOPICS] for sentence in sentences])
    denied = about & np.array([[sentence.is_denied] for sentence in sentences])
    high, present = ranker.rank(scores) >= POSITIVE_RANK, about & ~denied
    return np.array(
        [high[denied].mean(), high[present].mean(), average_precision_score(present, scores)]
    )


def measure(language: Language, part: str, seeds: int) -> None:
    train, test = answers(read(language, "development")), read(language, part)
    print(f"{language}, {part}")
    for name, kind in (("denied", True), ("present", False)):
        some = [s for s in test if s.topic and s.is_denied == kind]
        marks = [is_denial(s.marked.text, s.marked.standing or "", language) for s in some]
        print(
            f"  Of {len(some)} {name} findings, the rules deny {sum(s.is_blanked for s in some)}, "
            f"and the column `denied` marks {sum(marks)}"
        )
    words = {topic: read_library(language).topics[topic].words for topic in TOPICS}
    for name, present in (("every mention", ()), ("only what is present", TOPICS)):
        like = new_learner(train, language, examples=words, present=present)
        runs = [
            [
                figures(learner, test)
                for size, learner in zip(
                    SIZES, rounds(like, train, "uncertainty", SIZES, seed), strict=True
                )
                if size in (SIZES[0], SIZES[-1])
            ]
            for seed in range(seeds)
        ]
        for size, found in zip((SIZES[0], SIZES[-1]), np.swapaxes(runs, 0, 1), strict=True):
            denied, kept, precision = found.mean(axis=0)
            print(
                f"  {name}, {size} answers: rank 2 or more for {denied:.1%} of denied (at worst "
                f"{found[:, 0].max():.1%}) and {kept:.1%} of present. AP {precision:.2f}"
            )
    first = np.arange(len(TOPICS)) == 0
    alone = Labelled(train.passages, TOPICS, train.ticks * first, train.answers * first)
    one, other = (
        train_ranker(labelled, language, examples=words, present=present).score(
            [sentence.marked for sentence in test]
        )[:, 0]
        for labelled, present in ((alone, ()), (train, TOPICS[1:]))
    )
    print(f"  Beside such topics, one that counts mentions moves by {abs(one - other).max():.0e}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", choices=["held-out", "development"], default="held-out")
    parser.add_argument("--seeds", type=int, default=10)
    arguments = parser.parse_args()
    for language in LANGUAGES:
        measure(language, arguments.part, arguments.seeds)


if __name__ == "__main__":
    main()

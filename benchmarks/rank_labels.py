"""Answers that each plan needs, with and without the vocabulary, and the stopping advice.

Usage: python -m benchmarks.rank_labels DATA_FOLDER [--seeds N]
"""

import argparse
from pathlib import Path

from sklearn.metrics import average_precision_score

from annotation.offline.rank import replay_files
from annotation.offline.rank_input import Settings, read_training
from annotation.training.stopping import advise, measure_trend
from benchmarks.ranking import CLINICAL, all_sentences
from learners.ranking.replay import Point, first_reaching, rounds
from learners.ranking.training import new_learner

SHOWN = (30, 90, 180, 300, 630, 900, 1800)


def savings(
    train: Path, test: Path, settings: Settings, mark: int, seeds: int, batch: int, most: int | None
) -> None:
    """The `mark` is a number of answers, whose AP at random each plan is to reach."""
    corpus, ranker = (
        replay_files(train, test, settings, plan=plan, seeds=seeds, batch=batch, most_labels=most)[
            1
        ]
        for plan in ("corpus", "ranker")
    )
    curves = {
        "random": corpus.curves["random"],
        "corpus": corpus.curves["uncertainty"],
        "ranker": ranker.curves["uncertainty"],
    }
    goal = next(p.average_precision for p in curves["random"] if p.answers == mark)
    print(
        f"{test.parent.name}, {'with' if settings.examples else 'no'} vocabulary: AP "
        f"{corpus.full_average_precision:.3f} with all {corpus.full_answers} answers, and "
        f"{goal:.3f} with {mark} at random"
    )

    def needed(curve: list[Point], precision: float) -> int | None:
        return point.answers if (point := first_reaching(curve, precision)) else None

    for name, curve in curves.items():
        points = (
            f"{p.answers}: {p.average_precision:.3f} ± {p.average_precision_sd or 0:.3f}"
            for p in curve
            if p.answers in SHOWN
        )
        print(
            f"  {name}: answers to 95% of all {needed(curve, corpus.target)}, to random's "
            f"{needed(curve, goal)}\n    {', '.join(points)}",
            flush=True,
        )


def stopping(folder: Path, settings: Settings) -> None:
    """Where one replayed study is first told that it can stop, and its test AP there."""
    training = read_training(folder / "labels-train.csv", settings)
    train, test = training.labelled, read_training(folder / "labels-test.csv", settings).labelled
    like = new_learner(train, settings.language, examples=training.examples)
    phrases, true = len(train.answered()), test.answered()
    sizes = [*range(20, phrases, 20), phrases]
    stops: dict[str, str] = {}
    for learner in rounds(like, train, "uncertainty", sizes, seed=0):
        trend, positive = measure_trend(learner, lambda: False), learner.answered.positive
        assert trend is not None
        scores, now = learner.ranker().score(test.passages), {}
        for t, topic in enumerate(train.topics):
            counts = len(positive), int(positive[:, t].sum())
            verdict = advise(*counts, trend.curves[t], trend.stability[t], None, None).verdict
            precision = average_precision_score(true.positive[:, t], scores[true.rows, t])
            now[topic] = f"{verdict} at {len(positive)}, AP {precision:.3f}"
            if verdict == "can_stop":
                stops.setdefault(topic, now[topic])
    for topic, last in now.items():
        print(f"  {topic}: {stops.get(topic, 'never told to stop')}; in the end {last}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data_folder", type=Path)
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()
    for name, language in CLINICAL.items():
        folder = arguments.data_folder / name
        for examples in (None, "default"):
            settings = Settings(language, notes=folder / "notes.csv", examples=examples)
            files = folder / "labels-train.csv", folder / "labels-test.csv"
            savings(*files, settings, 630, arguments.seeds, batch=10, most=None)
            stopping(folder, settings)
    forum = arguments.data_folder / "finnsentiment"
    with all_sentences(forum) as train:
        test = forum / "labels-test.csv"
        savings(train, test, Settings("fi"), 1800, arguments.seeds, batch=50, most=900)


if __name__ == "__main__":
    main()

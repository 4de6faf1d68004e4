"""Labels that choosing phrases saves, with and without example words, and the stopping advice.

Usage: python -m benchmarks.rank_labels DATA_FOLDER [--seeds N]
"""

import argparse
from pathlib import Path

import numpy as np
from sklearn.metrics import average_precision_score

from annotation.offline.rank import replay_files
from annotation.offline.rank_input import Settings, read_examples, read_training
from annotation.training.stopping import advise, measure_trend
from learners.languages import Language
from learners.ranking.replay import rounds
from learners.ranking.training import new_learner

CLINICAL: dict[str, Language] = {"icu-fi": "fi", "gp-en": "en"}


def savings(folder: Path, settings: Settings, seeds: int, batch: int, most: int | None) -> None:
    files = folder / "labels-train.csv", folder / "labels-test.csv"
    _, result = replay_files(*files, settings, seeds=seeds, batch=batch, most_labels=most)
    print(
        f"{folder.name}, {'with' if settings.examples else 'no'} example words: full AP "
        f"{result.full_average_precision:.3f}, labels to 95% of it {result.labels_needed}"
    )
    pairs = list(zip(result.curves["uncertainty"], result.curves["random"], strict=True))
    for chosen, drawn in pairs:
        if chosen.labels in (10, 50, 100, 200, 400, 1000):
            ours, theirs = chosen.average_precision, drawn.average_precision
            print(f"  {chosen.labels:>5}: {ours:.3f} against {theirs:.3f}")
    gains = [chosen.average_precision - drawn.average_precision for chosen, drawn in pairs]
    chosen, drawn = pairs[int(np.argmin(gains))]
    error = np.hypot(chosen.average_precision_sd, drawn.average_precision_sd) / np.sqrt(seeds)
    print(
        f"  gain over random: mean {np.mean(gains):+.3f}, worst {min(gains):+.3f} at "
        f"{chosen.labels} labels (standard error {error:.3f})",
        flush=True,
    )


def stopping(folder: Path, settings: Settings) -> None:
    """Where one replayed study is first told that it can stop, and its test AP there."""
    train, test = (
        read_training(folder / f"labels-{s}.csv", settings).labelled for s in ("train", "test")
    )
    examples = read_examples("default", settings.language, train.topics)
    like = new_learner(train, settings.language, examples=examples if settings.examples else None)
    sizes = [*range(20, len(train.passages), 20), len(train.passages)]
    stops: dict[str, str] = {}
    for learner in rounds(like, train, "uncertainty", sizes, seed=0):
        trend, positive = measure_trend(learner, lambda: False), learner.answered.positive
        assert trend is not None
        scores, now = learner.ranker().score(test.passages), {}
        for t, topic in enumerate(train.topics):
            counts = len(positive), int(positive[:, t].sum())
            verdict = advise(*counts, trend.curves[t], trend.stability[t], None, None).verdict
            precision = average_precision_score(test.ticks[:, t] >= 2, scores[:, t])
            now[topic] = f"{verdict} at {len(positive)}, AP {precision:.3f}"
            if verdict == "can_stop":
                stops.setdefault(topic, now[topic])
    for topic, last in now.items():
        print(f"  {topic}: {stops.get(topic, 'never told to stop')}; in the end {last}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data_folder", type=Path)
    parser.add_argument("--seeds", type=int, default=10)
    arguments = parser.parse_args()
    for name, language in CLINICAL.items():
        folder = arguments.data_folder / name
        for examples in (None, "default"):
            settings = Settings(language, notes=folder / "notes.csv", examples=examples)
            savings(folder, settings, arguments.seeds, batch=10, most=None)
            stopping(folder, settings)
    forum = arguments.data_folder / "finnsentiment"
    savings(forum, Settings("fi"), arguments.seeds, batch=50, most=1000)


if __name__ == "__main__":
    main()

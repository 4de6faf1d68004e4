"""Taking in 10 answers, and the full search, each beside refitting scikit-learn's RidgeCV.

Usage: python -m benchmarks.rank_speed DATA_FOLDER
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from sklearn.linear_model import RidgeCV
from threadpoolctl import threadpool_limits

from annotation.offline.rank_input import Settings, read_training
from learners.languages import Language
from learners.ranking import Labelled
from learners.ranking.inputs import Floats
from learners.ranking.model.training import new_learner
from learners.ranking.model.tuning import LAMBDAS

REPEATS = 5


def timed(work: Callable[[], object]) -> Floats:
    wall, cpu = time.perf_counter(), time.process_time()
    work()
    return np.array([time.perf_counter() - wall, time.process_time() - cpu])


def one_round(labelled: Labelled, language: Language) -> dict[str, Floats]:
    everything = labelled.answered()
    learner = new_learner(labelled, language)
    learner.learn(labelled.answered(everything.rows[:-10]))
    seconds = {
        "10 new phrases": timed(lambda: learner.learn(everything, search=False)),
        "full search": timed(lambda: learner.learn(everything, search=True)),
    }
    # RidgeCV is handed the finished features, while the learner's times include making them.
    X = learner.X[False][:, np.unique(learner.X[False].indices)]
    ridge = RidgeCV(alphas=LAMBDAS, fit_intercept=False)
    return {"RidgeCV": timed(lambda: ridge.fit(X, learner.sample.targets)), **seconds}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data_folder", type=Path)
    data = parser.parse_args().data_folder
    compare(data / "finnsentiment", Settings("fi"))
    # These phrases have notes, and their answers choose wider context.
    if (dialogues := data / "mts-dialog").is_dir():
        compare(dialogues, Settings("en", notes=dialogues / "notes.csv"))


def compare(folder: Path, settings: Settings) -> None:
    labelled = read_training(folder / "labels-train.csv", settings).labelled
    with threadpool_limits(1):
        rounds = [one_round(labelled, settings.language) for _ in range(REPEATS)]
    medians = {name: np.median([own[name] for own in rounds], axis=0) for name in rounds[0]}
    print(f"{folder.name}, {len(labelled.answered())} phrases, one thread, median of {REPEATS}")
    for name, (wall, cpu) in medians.items():
        by_wall, by_cpu = medians["RidgeCV"] / (wall, cpu)
        print(
            f"{name:<15} {wall:7.3f} s, {cpu:7.3f} s of CPU; "
            f"{by_wall:5.1f} and {by_cpu:5.1f} times as fast as RidgeCV"
        )


if __name__ == "__main__":
    main()

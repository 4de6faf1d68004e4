"""Killing the web process, the workers and Label Studio at random while three nurses answer.

Usage: python benchmarks/kills.py [--kills 200] [--seed 0] [--minutes M]
"""

import argparse
import math
import sys
import tempfile
from pathlib import Path

from server.home import Home


def main() -> None:
    # The tests, whose code this shares, are not installed.
    sys.path.insert(0, str(Path(__file__).parents[1]))
    from tests.faults.killing import KINDS, kill_at_random

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--minutes",
        type=float,
        default=math.inf,
        help="To end in about this time, also kill processes that are still starting.",
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="wardrank-kills-") as folder:
        outcome = kill_at_random(
            Home.at(Path(folder) / "home"),
            options.kills,
            options.seed,
            options.minutes * 60,
            lambda line: print(line, file=sys.stderr),
        )
    for kind in KINDS:
        answering = outcome.kills_while_answering[kind]
        print(f"{kind}: {outcome.kills[kind]} kills, {answering} while nurses were answering")
    print(f"answers acknowledged: {outcome.acknowledged}")
    print(f"saves sent again: {outcome.resent}, {outcome.resent_though_stored} already stored")
    print(f"training runs cut off: {outcome.interrupted_runs}")
    for fault, count in outcome.faults.items():
        print(f"{fault}: {count}")
    sys.exit(any(outcome.faults.values()))


if __name__ == "__main__":
    main()

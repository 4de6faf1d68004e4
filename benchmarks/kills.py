"""Killing the web process, the workers and Label Studio at random while three nurses answer.

Usage: python -m benchmarks.kills [--kills 200] [--seed 0]
"""

import argparse
import sys
import tempfile
from pathlib import Path

from server.home import Home
from tests.faults.killing import KINDS, kill_at_random


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="wardrank-kills-") as folder:
        outcome = kill_at_random(
            Home.at(Path(folder) / "home"),
            options.kills,
            options.seed,
            lambda line: print(line, file=sys.stderr),
        )
    for kind in KINDS:
        print(f"{kind}: {outcome.kills[kind]} kills")
    print(f"answers acknowledged: {outcome.acknowledged}")
    print(f"saves sent again: {outcome.resent}, {outcome.resent_though_stored} already stored")
    print(f"training runs cut off: {outcome.interrupted_runs}")
    for fault, count in outcome.faults.items():
        print(f"{fault}: {count}")
    sys.exit(any(outcome.faults.values()))


if __name__ == "__main__":
    main()

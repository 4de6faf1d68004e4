"""Killing the web process, the workers and Label Studio at random while nurses and a lead work.

Usage: python -m benchmarks.kills [--kills 200] [--seed 0]
"""

import argparse
import sys
import tempfile
from pathlib import Path

from server.home import Home
from tests.faults.killing import kill_at_random


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="wardrank-kills-") as folder:
        kills, jobs, tally = kill_at_random(
            Home.at(Path(folder) / "home"),
            options.kills,
            options.seed,
            lambda line: print(line, file=sys.stderr),
        )
    print(f"kills: {dict(kills)}\nthe lead's jobs: {dict(jobs)}\n{tally}")
    sys.exit(any(tally.faults.values()))


if __name__ == "__main__":
    main()

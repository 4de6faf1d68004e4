"""Phrases a second in `wardrank import notes`, beside another checkout of Wardrank.

Usage: python -m benchmarks.import_speed DATA_FOLDER [--against FOLDER] [--notes N] [--set NAME]...
       [--page-against FOLDER]

Each import is a whole program, into an empty SQLite database. Linux only, since it pins cores.
With --page-against, the file also goes the page's way, preview included, here and in that checkout.
"""

import argparse
import os
import sqlite3
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.rank_notes import SETS, run, write_notes

_MAIN = ("-P", "-c", "from server.cli import main; main()")


@contextmanager
def empty_study(checkout: Path, language: str) -> Iterator[str]:
    """Make the programs that follow use this checkout, and a new home, which is given."""
    with TemporaryDirectory() as home:
        Path(home, "wardrank_migrations").symlink_to(checkout / "alembic")
        for name in [name for name in os.environ if name.startswith("WARDRANK_")]:
            del os.environ[name]
        os.environ.update(WARDRANK_HOME=home, PYTHONPATH=f"{checkout}{os.pathsep}{home}")
        run(1, *_MAIN, "study", "create", "ward", "--language", language)
        yield home


def measure_page(checkout: Path, notes: Path, language: str) -> float:
    """Give the processor time of sending, previewing and confirming the file."""
    with empty_study(checkout, language):
        command = [sys.executable, "-P", Path(__file__).with_name("page_import.py"), notes]
        preview, rest = map(float, subprocess.check_output(command).split())
    print(f"  {checkout.name:12} page, s of CPU: {preview:.1f} to preview, {rest:.1f} to import")
    return preview + rest


def measure(checkout: Path, notes: Path, language: str, cores: int) -> tuple[float, float]:
    """Phrases a second of wall time, and of processor time."""
    with empty_study(checkout, language) as home:
        cost = run(cores, *_MAIN, "import", "notes", "ward", notes)
        with closing(sqlite3.connect(Path(home, "wardrank.sqlite3"))) as database:
            (phrases,) = database.execute("SELECT count(*) FROM phrases").fetchone()
    print(f"  {checkout.name:12} cores: {cores}, {phrases:,} phrases, {cost}")
    return phrases / cost.wall, phrases / cost.cpu


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data_folder", type=Path)
    parser.add_argument("--against", type=Path)
    parser.add_argument("--page-against", type=Path)
    parser.add_argument("--notes", type=int, default=30_000)
    parser.add_argument("--set", action="append", choices=SETS)
    options, ours = parser.parse_args(), Path(__file__).parents[1]
    for name in options.set or SETS:
        print(f"{name}: {options.notes:,} notes")
        with TemporaryDirectory() as folder:
            notes, language = Path(folder, "notes.csv"), SETS[name][0]
            write_notes(options.data_folder, name, options.notes, notes)
            runs = [(ours, 1), (ours, 2), *([(options.against, 2)] if options.against else [])]
            for checkout, cores in runs:
                wall, cpu = measure(checkout.resolve(), notes, language, cores)
                print(f"    phrases a second: {wall:,.0f}, and {cpu:,.0f} a second of CPU")
            if options.page_against:
                older = measure_page(options.page_against.resolve(), notes, language)
                ratio = older / measure_page(ours, notes, language)
                print(f"    through the page: {ratio:.2f} times as fast")


if __name__ == "__main__":
    main()

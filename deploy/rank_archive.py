"""Rank a folder of note files on Dask, into a Parquet file for each.

Every worker must see the model and both folders under the same paths.
"""

import argparse
import sys
import warnings
from pathlib import Path

from dask.distributed import Client, KilledWorker, as_completed

import wardrank


def versions(*files: Path) -> str:
    """Describe files so that any change shows, also that to an older copy."""
    return repr([(s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in map(Path.stat, files)])


def made_from(output: Path) -> Path:
    """Name the file that is written once an output is whole, with its sources' `versions`."""
    return output.with_name(f".{output.name}.from")


def is_current(model: Path, notes: Path, output: Path) -> bool:
    record = made_from(output)
    return output.exists() and record.exists() and record.read_text() == versions(model, notes)


def rank_file(model: Path, notes: Path, output: Path) -> tuple[bool, str]:
    """Rank one file on a worker. Only the outcome and a sentence go back, and no note."""
    output.parent.mkdir(parents=True, exist_ok=True)
    made_from(output).unlink(missing_ok=True)
    before = versions(model, notes)
    with warnings.catch_warnings(record=True) as cautions:
        warnings.simplefilter("always", wardrank.WardrankWarning)
        try:
            # Dask shares out the cores.
            phrases = wardrank.load_ranker(model).write_ranked_notes(notes, output, workers=1)
        except wardrank.WardrankError as error:
            return False, str(error)
    made_from(output).write_text(before)
    return True, " ".join([f"{phrases:,} phrases.", *(str(c.message) for c in cautions)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("model", "archive", "ranked"):
        parser.add_argument(name, type=lambda path: Path(path).resolve(strict=False))
    parser.add_argument("--scheduler", help="Its address. By default, this machine does the work.")
    parser.add_argument("--workers", type=int, help="On this machine. By default, one a core.")
    given = parser.parse_args()
    if not (given.model.is_file() and given.archive.is_dir()):
        parser.error("Give a model file, and a folder of note files.")
    if given.ranked.is_relative_to(given.archive):
        parser.error("Put the ranked files outside the archive.")

    given.ranked.mkdir(mode=0o700, parents=True, exist_ok=True)
    local = {"n_workers": given.workers, "threads_per_worker": 1, "dashboard_address": None}
    failed = 0
    with Client(given.scheduler) if given.scheduler else Client(**local) as client:
        files = {}
        for notes in sorted(filter(Path.is_file, given.archive.rglob("*"))):
            name = notes.relative_to(given.archive)
            output = given.ranked / f"{name}.parquet"
            is_hidden = any(part.startswith(".") for part in name.parts)
            if not (is_hidden or is_current(given.model, notes, output)):
                files[client.submit(rank_file, given.model, notes, output, pure=False)] = name
        for future in as_completed(files):
            try:
                is_ranked, said = future.result()
            except (OSError, KilledWorker) as error:
                is_ranked, said = False, str(error)
            print(f"{files[future]}: {said}", file=sys.stdout if is_ranked else sys.stderr)
            failed += not is_ranked
    print(f"Files ranked: {len(files) - failed:,}. Refused: {failed:,}.")
    sys.exit(bool(failed))


if __name__ == "__main__":
    main()

"""The example that ranks an archive on Dask, with a scheduler and workers on loopback."""

import os
import subprocess
import sys

import pandas as pd
import pytest

import wardrank
from learners.ranking import Passage, ranker_from_words
from tests.making import as_csv, invented_notes


@pytest.mark.slow
def test_dask_gives_what_one_process_does_and_passes_over_a_bad_or_finished_file(tmp_path):
    from deploy import rank_archive as example

    years = {"2024.csv": invented_notes(3, 5), "ward/2025.csv": invented_notes(4, 5, first=3)}
    (tmp_path / "archive" / "ward").mkdir(parents=True)
    for name, notes in years.items():
        (tmp_path / "archive" / name).write_bytes(as_csv(notes))
    (tmp_path / "archive" / "bad.csv").write_text("a,b\n1,2\n")
    (tmp_path / "archive" / ".snapshot").mkdir()
    for name in ("done.csv", ".snapshot/2024.csv"):
        (tmp_path / "archive" / name).write_bytes(as_csv(invented_notes(1, 5)))
    passages = [Passage(line) for line in invented_notes(1, 20)["patient-0"].splitlines()]
    ranker = wardrank.Ranker(ranker_from_words({"pain": ("pain",)}, "en", passages))
    ranker.save(model := tmp_path / "ranker.model")
    for name in ("done.csv", "2024.csv"):
        example.rank_file(model, tmp_path / "archive" / name, tmp_path / f"ranked/{name}.parquet")
    # As if another file had been moved in.
    os.utime(tmp_path / "archive" / "2024.csv", (0, 0))

    command = [sys.executable, example.__file__, "ranker.model", "archive", "ranked", "--workers=2"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.endswith("Files ranked: 2. Refused: 1.\n"), done.stderr
    assert (done.returncode, "bad.csv: " in done.stderr) == (1, True)
    assert "Traceback" not in done.stderr
    assert "2024.csv: 15 phrases. The ranks for pain rest on its words alone" in done.stdout
    for name in years:
        with pytest.warns(wardrank.WardrankWarning):
            ranker.write_ranked_notes(tmp_path / "archive" / name, tmp_path / "alone.parquet")
        found = pd.read_parquet(tmp_path / "ranked" / f"{name}.parquet")
        pd.testing.assert_frame_equal(found, pd.read_parquet(tmp_path / "alone.parquet"))

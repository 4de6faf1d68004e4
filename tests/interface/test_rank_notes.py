"""Notes in, ranked phrases out."""

import csv
import multiprocessing
import os
import random
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

import wardrank as api
from annotation.cores import on_cores
from annotation.files import phrases
from learners.ranking.context import note_passages
from learners.ranking.model import known_words

ODD = [
    "Pain:\r\nWife Margaret Thompson called. Sore back, slept badly on 12.3.2026. Pulse 80",
    "",
    "Breathing easy, Dr. Smith. Seen 3/12/2026. =pain noted\n\nCafe\u0301 visit, no pain",
]


@pytest.fixture
def mixed(notes, monkeypatch):
    """Each patient's notes are far apart, in several batches."""
    monkeypatch.setattr(phrases, "NOTES_AT_ONCE", 5)
    texts = [*notes["text"], *ODD]
    random.Random(0).shuffle(texts)
    rows = [
        (f"p{n % 4}", f"n{n}", text, f"{n + 1}.1.2026 7.05", "B") for n, text in enumerate(texts)
    ]
    return pd.DataFrame(rows, columns=["patient_id", "note_id", "text", "written_at", "Ward"])


def test_it_gives_what_split_and_predict_give(ranker, mixed):
    ranked = ranker.rank_notes(mixed, keep=["Ward"], workers=1)
    split = api.split_notes(mixed, "en", workers=1)
    predicted = ranker.predict(split, mixed)
    assert list(ranked) == [*split, "written_at", "ward", "denied", *list(predicted)[1:]]
    expected = split.merge(predicted)
    pd.testing.assert_frame_equal(ranked[list(expected)], expected, atol=1e-9, rtol=0)
    assert set(ranked.query("note_id == 'n0'")["written_at"]) == {pd.Timestamp("2026-01-01 07:05")}
    assert "Margaret" not in ranked.to_csv()


@pytest.mark.parametrize("top", [1, 3, 500])
def test_top_keeps_each_patients_best_for_each_topic(ranker, mixed, top):
    every = ranker.rank_notes(mixed, workers=1)
    best = {
        row
        for topic in ranker.topics
        for _, own in every[f"{topic}_score"].round(9).groupby(every["patient_id"])
        for row in own.sort_values(ascending=False, kind="stable").index[:top]
    }
    expected = every.loc[sorted(best)].reset_index(drop=True)
    pd.testing.assert_frame_equal(ranker.rank_notes(mixed, top=top, workers=1), expected)


def test_the_command_writes_the_same_bytes_on_any_number_of_cores(
    wardrank, ranker, mixed, tmp_path
):
    ranker.save(model := tmp_path / "model")
    pd.concat([mixed, mixed[:2]]).to_csv(notes := tmp_path / "notes.csv", index=False)
    for workers in (1, 2):
        output = tmp_path / f"{workers}.csv"
        said = wardrank("rank", "notes", model, notes, "--workers", workers, "-o", output).stdout
    assert (tmp_path / "1.csv").read_bytes() == output.read_bytes()
    with output.open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert f"Phrases: {len(rows)}." in said
    assert len(rows) == len(ranker.rank_notes(mixed, workers=1))
    assert multiprocessing.active_children() == []
    for same in (model, notes):
        assert (
            "also an input"
            in wardrank("rank", "notes", model, notes, "-o", same, fails=True).stderr
        )


def test_no_notes_give_a_typed_table_and_progress_is_told(ranker, mixed):
    told = []
    ranked = ranker.rank_notes(mixed, workers=1, progress=lambda *counts: told.append(counts))
    assert told == [(0, None), *((n, 27) for n in (5, 10, 15, 20, 25, 27))]
    for nothing in (mixed[:0], mixed.assign(text="")):
        for top in (None, 2):
            pd.testing.assert_frame_equal(
                ranker.rank_notes(nothing, top=top, workers=1), ranked[:0]
            )


def test_a_late_fault_leaves_the_old_output(ranker, mixed, tmp_path):
    (output := tmp_path / "out.csv").write_text("old")
    clashing = pd.concat([mixed, mixed[:1].assign(patient_id="other")])
    with pytest.raises(
        api.WardrankError, match=r"row 28: .* another patient in The notes .* row 1\."
    ):
        ranker.write_ranked_notes(clashing, output, workers=1)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_work_is_read_only_a_little_ahead_and_a_dead_worker_is_reported():
    items = iter(range(100))
    with closing(on_cores(lambda n: n * n, items, 2)) as results:
        assert [next(results) for _ in range(4)] == [0, 1, 4, 9]
        assert next(items) < 20
    here = os.getpid()
    with pytest.raises(api.WardrankError, match="ended early"):
        list(on_cores(lambda n: os.getpid() == here or os._exit(1), items, 2))
    assert multiprocessing.active_children() == []


def test_the_first_failure_in_the_stream_is_told_whichever_process_meets_it():
    with pytest.raises(KeyError, match=r"^1$"):
        list(on_cores(lambda n: {0: 0}[n], range(20), 2))


@pytest.mark.parametrize("most_words", [0, 30, 50_000])
def test_a_scorer_gives_each_batch_what_it_would_get_alone(labels, notes, monkeypatch, most_words):
    monkeypatch.setattr(known_words, "MOST_WORDS", most_words)
    words = {"pain": ["sore back", "ache"], "breathing": ["room air", "cough"]}
    model = api.train_ranker(labels, "en", notes=notes, examples=words).model
    score = model.scorer()
    for text in (*ODD, "Sore backs ache. Coughing on room air", *notes["text"][:3], ODD[0]):
        passages = [passage for _, passage in note_passages(text, "en")]
        np.testing.assert_allclose(score(passages), model.score(passages), rtol=0, atol=1e-12)


@pytest.mark.parametrize("suffix", [".csv", ".jsonl"])
def test_rows_packed_by_workers_are_written_as_any_table_is(ranker, mixed, tmp_path, suffix):
    streamed, whole = tmp_path / f"streamed{suffix}", tmp_path / f"whole{suffix}"
    ranked = ranker.rank_notes(mixed, workers=1)
    api.write_table(ranked, whole)
    assert ranker.write_ranked_notes(mixed, streamed, workers=1) == len(ranked)
    assert streamed.read_bytes() == whole.read_bytes()

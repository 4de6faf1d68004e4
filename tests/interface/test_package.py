"""The names, the tables that go in and come out, and agreement."""

import stat
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.inter_rater import cohens_kappa

import wardrank
from annotation.offline.icd import predict_file
from tests.learners.icd.examples import invented, write_cohort
from wardrank import WardrankError


@pytest.mark.slow
def test_importing_loads_nothing_slow_and_every_name_is_there():
    script = (
        "import sys, wardrank\n"
        "assert not {'numpy', 'pandas', 'sqlalchemy', 'torch'} & set(sys.modules)\n"
        "wardrank.load_ranker\n"
        "assert 'sqlalchemy' not in sys.modules\n"
        "for name in wardrank.__all__: getattr(wardrank, name)\n"
        "assert not {'flask', 'torch'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
    assert not hasattr(wardrank, "rank_notes")


@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".xlsx", ".parquet"])
def test_a_dataframe_and_its_file_give_the_same(labels, notes, ranker, tmp_path, suffix):
    for name, frame in (("labels", labels), ("notes", notes)):
        wardrank.write_table(frame, tmp_path / f"{name}{suffix}")
    from_files = wardrank.train_ranker(
        str(tmp_path / f"labels{suffix}"),
        "en",
        notes=tmp_path / f"notes{suffix}",
        examples="default",
    )
    from_files.save(tmp_path / "a")
    ranker.save(tmp_path / "b")
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    assert {stat.S_IMODE(path.stat().st_mode) for path in tmp_path.iterdir()} == {0o600}


@pytest.mark.parametrize(
    "change",
    [
        lambda f: f.set_index("phrase_id"),
        lambda f: f.set_index("phrase_id", drop=False),
        lambda f: f.convert_dtypes(),
        lambda f: f.convert_dtypes(dtype_backend="pyarrow"),
        lambda f: f.astype({"pain": bool, "start": float, "annotator": "category"}),
        lambda f: f.assign(chosen=np.nan, given_at=pd.NaT, seconds=pd.NA),
        lambda f: f.sample(frac=1, random_state=0).rename(columns=str.upper),
        lambda f: wardrank.table(f.rename(columns={"annotator": "Q"}), {"annotator": "Q"}),
    ],
)
def test_a_dataframe_may_come_as_pandas_makes_it(labels, change):
    pd.testing.assert_frame_equal(wardrank.agreement(change(labels)), wardrank.agreement(labels))


def test_bad_input_names_its_cause(labels, notes, tmp_path):
    gap = labels.assign(pain=labels["pain"].mask(labels.index == 4))
    for work, message in [
        (lambda: wardrank.agreement(gap), "The labels DataFrame, row 5: pain is empty"),
        (lambda: wardrank.agreement(labels.drop(columns="text")), "no column called text"),
        (lambda: wardrank.agreement(tmp_path / "none.csv"), "none.csv: cannot read it"),
        (lambda: wardrank.split_notes(notes, "sv"), "no language 'sv'"),
        (lambda: wardrank.split_notes(notes, "en", workers=0), "1 or more workers"),
        (lambda: wardrank.load_ranker(tmp_path / "none"), "none: cannot read it"),
        (lambda: wardrank.train_ranker(labels, "en", examples={"pain": "sore"}), "as a list"),
        (lambda: wardrank.open_snapshot(tmp_path), "this is no snapshot"),
        (lambda: wardrank.train_classifier(notes, notes, "en", seed=-1), "A seed is a number"),
        (lambda: wardrank.train_classifier(notes, notes, "en", device="gpu"), "no device 'gpu'"),
    ]:
        with pytest.raises(WardrankError, match=message):
            work()
    with pytest.raises(TypeError, match="a DataFrame or a path, not list"):
        wardrank.split_notes(["Sore back"], "en")


def test_agreement_is_that_of_statsmodels_on_the_unsteered_phrases(labels):
    steered = labels["patient_id"] == "patient-0"
    given = labels.assign(chosen=np.where(steered, "uncertainty", "random"))
    for all_phrases, counted in ((False, labels[~steered]), (True, labels)):
        found = wardrank.agreement(given, topics="pain", all_phrases=all_phrases)
        assert list(found)[:7] == ["topic", "a", "b", "n", "kappa", "low", "high"]
        assert list(found["a"] + found["b"]) == ["ab", "ac", "bc"]
        ticks = counted.pivot_table(index="phrase_id", columns="annotator", values="pain")
        expected = cohens_kappa(pd.crosstab(ticks["a"], ticks["c"]))
        assert list(found.loc[1, "n":"high"]) == pytest.approx(
            [len(ticks), expected.kappa, expected.kappa_low, expected.kappa_upp]
        )


def test_a_topic_that_was_not_asked_is_no_disagreement(labels):
    late = labels["annotator"] == "c"
    given = labels.assign(pain=labels["pain"].mask(late), not_asked=np.where(late, "pain", ""))
    found = wardrank.agreement(given).query("topic == 'pain'")
    assert list(found["n"]) == [144, 0, 0]
    assert list(found["kappa"].isna()) == list(found["reason"].notna()) == [False, True, True]


def test_masked_notes_keep_their_offsets_and_lose_their_identifiers():
    text = "Wife Margaret Thompson called from 040 123 4567. Slept well."
    notes = pd.DataFrame({"patient_id": [7], "note_id": ["n"], "text": [text], "ward": ["B"]})
    masked, phrases = wardrank.mask_notes(notes, "en"), wardrank.split_notes(notes, "en")
    assert list(masked) == ["patient_id", "note_id", "text", "written_at"]
    (hidden,) = masked["text"]
    assert not any(secret in hidden for secret in ("Margaret", "Thompson", "4567"))
    assert [hidden[p.start : p.end] for p in phrases.itertuples()] == list(phrases["text"])
    assert phrases["text"].iloc[-1] == "Slept well"


def test_the_classifier_gives_what_its_commands_give(tmp_path):
    files = write_cohort(tmp_path, *invented(30))
    notes, codes = (pd.read_csv(path, dtype=str) for path in files)
    wardrank.train_classifier(notes, codes, "en", device="cpu").save(model := tmp_path / "model")
    predicted = wardrank.load_classifier(model).predict(notes, evidence=True)
    predict_file(model, files[0], tmp_path / "out.jsonl")
    written = pd.read_json(tmp_path / "out.jsonl", lines=True, precise_float=True)
    pd.testing.assert_frame_equal(predicted[list(written)], written, check_dtype=False)
    figures = wardrank.evaluate_classifier(notes, codes, "en", device="cpu")
    auroc = figures.query("measure == 'macro_auroc'").set_index("recipe")["mean"]
    assert auroc["default"] > 0.9 > auroc["frequency"]


def test_the_ranker_warns_of_phrases_in_the_other_language(labels):
    finnish = pd.DataFrame({"phrase_id": list("abc"), "text": "Yö sujui hyvin, ei kipuja"})
    with pytest.warns(wardrank.WardrankWarning, match="in Finnish, but the model is for English"):
        wardrank.train_ranker(labels, "en").predict(finnish)
    with pytest.warns(wardrank.WardrankWarning, match="in English, but the model is for Finnish"):
        wardrank.train_ranker(labels, "fi")


@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".xlsx", ".parquet"])
def test_any_column_that_pandas_makes_is_written(tmp_path, suffix):
    frame = pd.DataFrame(
        {
            "flag": [True, False],
            "maybe": pd.array([True, None], "boolean"),
            "group": pd.Categorical([7, 8]),
            "count": pd.Series([None, 2], dtype=object),
            "mixed": [1, "two"],
            "day": pd.to_datetime(["2020-01-02", None]).date,
        }
    ).set_axis(pd.Index(["a", "b"], name="patient_id"))
    wardrank.write_table(frame, path := tmp_path / f"out{suffix}")
    back = {
        ".csv": lambda: pd.read_csv(path),
        ".jsonl": lambda: pd.read_json(path, lines=True),
        ".xlsx": lambda: pd.read_excel(path, engine="openpyxl"),
        ".parquet": lambda: pd.read_parquet(path),
    }[suffix]()
    assert back.fillna({"maybe": -1, "count": -1, "day": ""}).to_numpy().tolist() == [
        ["a", 1, 1, 7, -1, "1", "2020-01-02"],
        ["b", 0, -1, 8, 2, "two", ""],
    ]


@pytest.mark.parametrize("note", ["Chest pain.\nSlept well.", "Chest pain. " * 30])
def test_a_note_in_place_of_a_path_is_refused_without_being_repeated(ranker, note):
    with pytest.raises(wardrank.WardrankError, match=r"^notes is text, and no path") as caught:
        ranker.rank_notes(note)
    assert "Chest" not in str(caught.value)

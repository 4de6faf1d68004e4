"""The commands on files hide what is guessed or doubtful, in notes and in label texts alike."""

import csv

import pandas as pd
import pytest
from click.testing import CliRunner

from annotation.files.phrases import split_file
from annotation.offline.rank_input import Settings, read_passages, read_training
from server.cli import main
from wardrank import WardrankError, doubtful_words, load_ranker, mask_notes, train_ranker

NOTE = "Soitettu tri S. Malliselle 1.2.2026. Asuu Esimerkkitie 12 A 4. Huonetoveri K7710013 yskii."
HIDDEN = (
    "Soitettu tri █. ██████████ ████████. Asuu ███████████████████. Huonetoveri ████████ yskii."
)


def write(path, *rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)
    return path


def table(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def notes_in(folder):
    rows = [("a", "1", f"{NOTE} Myös ward3bed12."), ("ward3bed12", "2", "Nukkui.")]
    return write(folder / "notes.csv", ("patient_id", "note_id", "text"), *rows)


def test_split_hides_guesses_and_its_phrases_are_the_studys_own(wardrank, tmp_path):
    notes, phrases = notes_in(tmp_path), tmp_path / "phrases.csv"
    split_file(notes, "fi", phrases)
    rows = table(phrases)
    assert ". ".join(row["text"] for row in rows) == f"{HIDDEN} Myös ██████████. Nukkui"

    wardrank("study", "create", "ward", "--language", "fi", "--topic", "pain")
    wardrank("import", "notes", "ward", notes)
    labels = [[*rows[0], "annotator", "pain"], *([*row.values(), "A", 0] for row in rows)]
    wardrank("import", "labels", "ward", write(tmp_path / "labels.csv", *labels))
    wardrank("export", "ward", "--table", "phrases", "--real-ids", "-o", tmp_path / "out.csv")
    stored = table(tmp_path / "out.csv")
    assert sorted(row["phrase_id"] for row in stored) == sorted(row["phrase_id"] for row in rows)


def test_the_ranker_sees_no_guess_with_or_without_the_notes(tmp_path):
    header = ("phrase_id", "patient_id", "note_id", "start", "end", "text", "annotator", "pain")
    labels = write(
        tmp_path / "labels.csv",
        header,
        ("placed", "a", "1", 0, len(NOTE), NOTE, "A", 1),
        ("unplaced", "a", "1", "", "", NOTE, "A", 1),
        ("loose", "a", "", "", "", NOTE, "A", 0),
    )
    for notes in (None, notes_in(tmp_path)):
        training = read_training(labels, Settings("fi", notes=notes))
        for passages in (training.labelled.passages, read_passages(labels, notes, "fi").passages):
            assert [passage.text for passage in passages[:3]] == [HIDDEN] * 3
        assert "Malliselle" not in repr(training)


def test_a_classifier_learns_no_guessed_or_doubtful_word(wardrank, tmp_path):
    words = ["pneumonia, Dr Zarkaley, Brontavi", "fracture, Dr Quillaston"]
    rows = [(f"p{n}", n, f"Has {words[n % 2]} aware.") for n in range(40)]
    notes = write(tmp_path / "notes.csv", ("patient_id", "note_id", "text"), *rows)
    coded = [(f"p{n}", ["486", "8208"][n % 2]) for n in range(40)]
    codes = write(tmp_path / "codes.csv", ("patient_id", "icd9_code"), *coded)
    model, output = tmp_path / "icd.model", tmp_path / "out.csv"
    wardrank("icd", "train", notes, codes, "--language", "en", "-o", model)
    wardrank("icd", "predict", model, notes, "--evidence", "-o", output)
    evidence = output.read_text(encoding="utf-8").lower()
    assert "pneumonia" in evidence
    assert "zarkaley" not in evidence
    assert "brontavi" not in evidence


def doubtful_notes(folder):
    """Bud is a clear name only in the last note."""
    rows = [("a", "1", "Bud had Zorvexa 5 mg on 3 May.", "Bud"), ("b", "2", "Son Bud rang.", "")]
    return write(folder / "notes.csv", ("patient_id", "note_id", "text", "visitor"), *rows)


@pytest.mark.parametrize("held", [1, 2, 3])
def test_a_name_in_the_last_note_is_hidden_in_the_first(tmp_path, monkeypatch, held):
    monkeypatch.setattr("annotation.files.two_passes.HELD_NOTES", held)
    for module in ("doubting", "phrases"):
        monkeypatch.setattr(f"annotation.files.{module}.NOTES_AT_ONCE", 1)
    masked = mask_notes(doubtful_notes(tmp_path), "en", keep=["visitor"], workers=1)
    assert list(masked["text"]) == ["███ had ███████ 5 mg on █████.", "Son ███ rang."]
    assert list(masked["visitor"]) == ["███", ""]
    assert list(mask_notes(masked, "en")["text"]) == list(masked["text"])


@pytest.mark.parametrize("held", [1, 2])
def test_the_id_of_the_last_patient_is_hidden_in_the_first_note(monkeypatch, held):
    monkeypatch.setattr("annotation.files.two_passes.HELD_NOTES", held)
    notes = pd.DataFrame({"patient_id": ["a", "k4821"], "text": ["Rooms with k4821.", "Slept."]})
    assert list(mask_notes(notes, "en")["text"]) == ["Rooms with █████.", "Slept."]


def test_a_name_in_a_kept_column_is_hidden_in_the_text():
    notes = pd.DataFrame({"patient_id": ["a"], "text": ["Pillow came."], "nurse": ["Jo Pillow"]})
    assert list(mask_notes(notes, "en", keep=["nurse"])["text"]) == ["██████ came."]


def test_listed_words_can_be_let_go_but_not_where_they_are_clear_names(wardrank, tmp_path):
    notes, words, phrases = doubtful_notes(tmp_path), tmp_path / "w.csv", tmp_path / "p.csv"
    wardrank("doubtful", notes, "--language", "en", "-o", words)
    listed = [(row["word"], row["kind"], row["places"]) for row in table(words)]
    assert listed == [("bud", "name", "1"), ("zorvexa", "drug", "1"), ("3 may", "date", "1")]
    wardrank("split", notes, "--language", "en", "--let-go", words, "-o", phrases)
    wardrank("split", notes, "--language=en", "--let-go=May", "--let-go", words, "-o", phrases)
    assert [row["text"] for row in table(phrases)] == [
        *("Bud had Zorvexa 5 mg on 3 May", "Son ███ rang")
    ]
    assert list(doubtful_words(phrases, "en", let_go="3 May")["word"]) == ["zorvexa"]
    drugs = doubtful_words(notes, "en").query("kind == 'drug'")
    assert mask_notes(notes, "en", let_go=drugs)["text"][0] == "███ had Zorvexa 5 mg on █████."


def test_the_list_of_words_to_let_go_is_not_written_over(tmp_path):
    words = write(tmp_path / "words.csv", ["word"], ["zorvexa"])
    given = ["doubtful", doubtful_notes(tmp_path), "--language=en", "--let-go", words, "-o", words]
    assert CliRunner().invoke(main, list(map(str, given))).exit_code == 1
    assert table(words) == [{"word": "zorvexa"}]


def test_a_large_file_that_changes_between_its_two_readings_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("annotation.files.two_passes.HELD_NOTES", 1)
    notes = doubtful_notes(tmp_path)

    def change(*given):
        notes.write_text(notes.read_text("utf-8").replace("Son", "Her son"), "utf-8")

    monkeypatch.setattr("annotation.files.phrases.seen_by", change)
    with pytest.raises(WardrankError, match="changed while it was being read"):
        mask_notes(notes, "en")


def test_a_model_holds_only_the_words_let_go_and_reads_them_in_new_notes(tmp_path):
    texts = ["Quillaston gave Zorvexa", "Quillaston gave Brontav"]
    rows = [(n, f"{texts[n % 2]} {n} mg", "A", 1 - n % 2) for n in range(30)]
    labels = write(tmp_path / "labels.csv", ("phrase_id", "text", "annotator", "pain"), *rows)
    assert not {"zorvexa", "quillaston"} & set(train_ranker(labels, "en").model.words)
    train_ranker(labels, "en", let_go=["Zorvexa"]).save(tmp_path / "pain.model")
    ranker = load_ranker(tmp_path / "pain.model")
    assert {"zorvexa", "quillaston"} & set(ranker.model.words) == {"zorvexa"}

    notes = pd.DataFrame({"patient_id": ["a", "b"], "text": ["Had Zorvexa", "Had Brontav"]})
    ranked = ranker.rank_notes(notes)
    assert list(ranked["text"]) == ["Had ███████"] * 2
    assert ranked["pain_score"][0] > ranked["pain_score"][1]
    assert list(ranker.predict(ranked, notes)["pain_score"]) == list(ranked["pain_score"])

"""The commands on files hide what is guessed, in notes and in label texts alike."""

import csv

from annotation.files.phrases import split_file
from annotation.offline.rank_input import Settings, read_passages, read_training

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


def test_a_classifier_learns_no_guessed_word(wardrank, tmp_path):
    words = ["pneumonia, Dr Zarkaley", "fracture, Dr Quillaston"]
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

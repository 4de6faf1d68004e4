"""The commands on files and a study's import read the same rows alike."""

import pytest

from annotation.offline.rank_input import Settings, read_training
from learners.errors import WardrankError
from tests.annotation.wards import label

DIVIDED = (label("a/1", split="train"), label("a/2", split="test"))


def test_a_row_with_no_side_of_a_divided_patient_is_refused_by_both(ward):
    rows = (*DIVIDED, label("", phrase_id="loose", patient_id="a"))
    with pytest.raises(WardrankError, match="needs a note_id or a split"):
        read_training(ward.file(rows), Settings("fi"))
    with pytest.raises(WardrankError, match="needs a note_id or a split"):
        ward.labels(*rows)


def test_a_row_with_no_side_follows_its_test_patient_in_both(ward):
    loose = label("", phrase_id="loose", patient_id="b")
    rows = (label("a/1", split="train"), label("b/1", split="test"), loose)
    assert read_training(ward.file(rows), Settings("fi")).summary.phrases == 1
    assert ward.labels(*rows).sides == {"train": 1, "test": 2}


def test_only_the_training_notes_give_unlabelled_phrases(tmp_path):
    notes, labels = tmp_path / "notes.csv", tmp_path / "labels.csv"
    notes.write_text("patient_id,note_id,text\na,1,Ache. Slept.\nb,2,Sore. Ate.\nc,3,Walked.\n")
    labels.write_text(
        "phrase_id,note_id,start,end,text,split,annotator,pain\n"
        "1,1,0,4,Ache,train,A,1\n2,2,0,4,Sore,test,A,1\n"
    )
    labelled = read_training(labels, Settings("en", notes=notes)).labelled
    assert [passage.text for passage in labelled.passages] == ["Ache", "Slept"]
    assert labelled.answered().rows.tolist() == [0]

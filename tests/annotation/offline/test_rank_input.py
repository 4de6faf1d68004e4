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

import io
import json
import time
import zipfile
from dataclasses import asdict

import numpy as np
import pytest

from learners.errors import WardrankError
from learners.ranking import Passage, dump_ranker, load_ranker, train_ranker
from learners.ranking.model.model_file import VERSION
from tests.learners.ranking.examples import complete, in_notes, study

# A constant topic, one that never reaches rank 2 and an ordinary one.
LABELLED = complete(
    ["särky", "kova särky", "nukkuu", "nukkuu yön"], [[3, 1, 3]] * 2 + [[3, 0, 0]] * 2
)


@pytest.fixture(scope="module")
def ranker():
    return train_ranker(LABELLED, "fi")


def rewritten(data, members=None, **header):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        contents = {name: archive.read(name) for name in archive.namelist()}
    contents["model.json"] = json.dumps(json.loads(contents["model.json"]) | header)
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in (contents | (members or {})).items():
            archive.writestr(name, content)
    return file.getvalue()


def test_a_loaded_model_equals_the_saved_one(ranker):
    loaded = load_ranker(dump_ranker(ranker))
    np.testing.assert_equal(asdict(loaded), asdict(ranker))
    new = [Passage("kova särky yöllä")]
    assert loaded.score(new).tolist() == ranker.score(new).tolist()


def test_the_same_labels_give_the_same_bytes_on_another_day(ranker, monkeypatch):
    today, tomorrow = dump_ranker(ranker), time.time() + 86_400
    monkeypatch.setattr(time, "time", lambda: tomorrow)
    assert dump_ranker(train_ranker(LABELLED, "fi")) == today


@pytest.mark.parametrize("data", [b"", b"phrase_id,text\n", b"PK\x05\x06" + bytes(18)])
def test_a_file_that_is_no_model_is_refused(data):
    with pytest.raises(WardrankError, match="not a Wardrank ranking model"):
        load_ranker(data)


def test_a_file_that_was_cut_short_is_refused(ranker):
    data = dump_ranker(ranker)
    for length in range(0, len(data), 7):
        with pytest.raises(WardrankError, match="damaged"):
            load_ranker(data[:length])


def test_a_model_holds_sorted_words_and_no_phrase_or_id():
    labelled = in_notes(study(30))
    data = dump_ranker(train_ranker(labelled, "en"))
    words = load_ranker(data).words
    assert list(words) == sorted(words)
    assert not any(p.text.encode() in data for p in labelled.passages if len(p.text.split()) > 2)
    assert {p.note for p in labelled.passages}.isdisjoint(words)


def test_no_changed_byte_ever_loads_as_a_different_model(ranker):
    data = dump_ranker(ranker)
    for position in range(len(data)):
        damaged = bytearray(data)
        damaged[position] ^= (0x01, 0x0E, 0xFF)[position % 3]
        try:
            loaded = load_ranker(bytes(damaged))
        except WardrankError:
            continue
        assert dump_ranker(loaded) == data


@pytest.mark.parametrize(
    ("header", "cause"),
    [
        ({"version": VERSION + 1}, "newer Wardrank"),
        ({"version": "one"}, "damaged"),
        ({"format": "other"}, "not a Wardrank ranking model"),
        ({"recipe": "magic"}, "recipe 'magic'"),
        ({"words": ["too few"]}, "do not fit together"),
        ({"present": ["none of them"]}, "do not fit together"),
        ({"phrases": -5}, "do not fit together"),
        ({"encoder": "some/model"}, "do not fit together"),
        ({"topics": [1, 2, 3]}, "do not fit together"),
    ],
)
def test_a_header_that_cannot_be_used_names_the_cause(ranker, header, cause):
    with pytest.raises(WardrankError, match=cause):
        load_ranker(rewritten(dump_ranker(ranker), **header))


def test_an_array_that_needs_pickle_is_refused(ranker):
    pickled = io.BytesIO()
    np.save(pickled, ranker.thresholds.astype(object))
    with pytest.raises(WardrankError, match="damaged"):
        load_ranker(rewritten(dump_ranker(ranker), {"thresholds.npy": pickled.getvalue()}))

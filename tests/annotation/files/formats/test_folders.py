import shutil
import zipfile

import pytest

from annotation import limits
from annotation.files.notes import open_notes
from learners.errors import WardrankError

FILES = {
    "007/yö.txt": "Yö hyvä.\r\nNukkui.".encode("cp1252"),
    "007/aamu.TXT": "Ei kipuja.".encode("utf-16"),
    "008/yö.txt": "Yskää.".encode("utf-8-sig"),
    "008/kuva.png": b"",
    "008/.DS_Store": b"",
    "__MACOSX/008/yö.txt": b"",
}


def read(path):
    with open_notes(path) as file:
        return [(note.patient, note.key, note.text) for note in file.notes], file.remarks


def zipped(folder, files, name="notes.zip"):
    with zipfile.ZipFile(folder / name, "w", zipfile.ZIP_DEFLATED) as packed:
        for inner, data in files.items():
            packed.writestr(inner, data)
    return folder / name


@pytest.mark.parametrize("wrapper", ["", "notes/", "export/2026/"])
def test_a_folder_and_its_zip_give_the_same_notes(tmp_path, wrapper):
    path = zipped(tmp_path, {wrapper + name: data for name, data in FILES.items()})
    shutil.unpack_archive(path, tmp_path / "folder")
    notes = [
        ("007", "007/aamu", "Ei kipuja."),
        ("007", "007/yö", "Yö hyvä.\nNukkui."),
        ("008", "008/yö", "Yskää."),
    ]
    remarks = ["Files left out because they are not .txt: 1."]
    assert read(path) == read(tmp_path / "folder") == (notes, remarks)


def test_a_lone_folder_is_a_patient_unless_the_zip_is_named_after_it(tmp_path):
    files = {"ward/a.txt": "x", "ward/b.txt": "y"}
    assert read(zipped(tmp_path, files)) == ([("ward", "ward/a", "x"), ("ward", "ward/b", "y")], [])
    notes, (remark,) = read(zipped(tmp_path, files, "ward.zip"))
    assert notes == [("a", "a", "x"), ("b", "b", "y")]
    assert "patient of its own" in remark


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["a/1.txt", "readme.txt"], "unclear whose note readme.txt is"),
        (["a/2026/1.txt", "b/2026/1.txt"], "unclear whose note a/2026/1.txt is"),
        (["notes.csv"], "no .txt files"),
    ],
)
def test_an_unclear_layout_is_refused(tmp_path, names, message):
    with pytest.raises(WardrankError, match=message):
        read(zipped(tmp_path, dict.fromkeys(names, "x")))


def test_a_zip_that_is_too_large_or_damaged_is_refused(tmp_path, monkeypatch):
    path = zipped(tmp_path, {"a.txt": "x" * 2000})
    data = path.read_bytes()
    path.write_bytes(data[:36] + b"\xff\xff" + data[38:])
    with pytest.raises(WardrankError, match=r"a\.txt: it cannot be unpacked"):
        read(path)
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 1999)
    with pytest.raises(WardrankError, match="unpacked, it is"):
        read(path)

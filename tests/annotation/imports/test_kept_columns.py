"""Extra columns that are kept with notes."""

import csv

import pytest

from annotation.db.short_transactions import Turns
from annotation.db.tables import KeptCell, Note, Patient
from annotation.files.extra_columns import EVERY_COLUMN
from annotation.files.formats.source import Source
from annotation.files.phrases import split_file
from annotation.imports import ImportOptions, import_file
from annotation.imports.cleanup import clean_up_imports
from annotation.imports.undo import plan_undoing
from annotation.patients.search import Query, search
from annotation.removal.forget import forget_patient, undo_import
from annotation.removal.job import carry_out
from annotation.removal.names import list_names
from annotation.removal.redact import redact_words
from annotation.study.extra_columns import approve, extra_columns
from learners.errors import WardrankError
from tests.annotation.wards import TEXT, label

ROWS = [
    {"patient_id": "a", "note_id": "a/1", "text": TEXT, "Ward Name": " ICU ", "shift": "yö"},
    {"patient_id": "a", "note_id": "a/2", "text": TEXT, "Ward Name": "5B", "shift": ""},
    {"patient_id": "b", "note_id": "b/1", "text": TEXT, "Ward Name": "ICU", "shift": "aamu"},
]


def source(path, *keep):
    return Source(path, path.name, keep=keep)


def bring(ward, rows, *keep):
    return import_file(ward.session, ward.study, "notes", ward.file(rows), ImportOptions(keep=keep))


def values(ward):
    return [cell.value for cell in ward.all(KeptCell)]


def test_no_extra_column_is_kept_unasked(ward):
    bring(ward, ROWS)
    assert list(ward.exported("notes")[0]) == ["patient_id", "note_id", "text", "written_at"]


def test_kept_columns_are_exported_and_come_back_adding_nothing(ward):
    assert bring(ward, ROWS, "ward name", "Shift").kept == {"ward_name": 3, "shift": 2}
    ward.labels(label("a/2"), label(""))
    said = [(row["ward_name"], row["shift"]) for row in ward.exported("notes")]
    assert said == [("ICU", "yö"), ("5B", None), ("ICU", "aamu")]
    assert [row["ward_name"] for row in ward.exported("phrases")] == ["5B", None]
    for name, _, seen in extra_columns(ward.session, ward.study):
        approve(Turns(ward.session), ward.study, name, seen, "lead")
    export = ward.export("notes", ".csv", real_ids=False)
    again = import_file(
        ward.session, ward.study, "notes", export, ImportOptions(keep=["ward_name", "shift"])
    )
    assert (again.notes, again.known_notes, again.kept) == (0, 3, {})


def test_a_column_can_be_added_to_known_notes_and_undone(ward):
    bring(ward, ROWS)
    bring(ward, ROWS, "shift")
    assert values(ward) == ["yö", "aamu"]
    undo_import(ward.session, ward.study, plan_undoing(ward.session, ward.study).record.id, "lead")
    clean_up_imports(Turns(ward.session), ward.study.id)
    assert (values(ward), len(ward.all(Note))) == ([], 3)


@pytest.mark.parametrize(
    ("change", "keep", "cause"),
    [
        ({"shift": "ilta"}, "shift", "another shift"),
        ({"shift": "x" * 201}, "shift", "longer than 200"),
        ({}, "room", "These can be kept: ward_name, shift"),
        ({"split": "x"}, "split", "uses that name itself"),
    ],
)
def test_what_cannot_be_kept_is_refused_with_its_cause(ward, change, keep, cause):
    bring(ward, ROWS, "shift")
    with pytest.raises(WardrankError, match=cause):
        bring(ward, [ROWS[0] | change], keep)


def test_values_are_masked_redacted_and_forgotten_as_notes_are(ward):
    cells = {"phone": "040 123 4567", "mrn": "P-77120", "by": "Aino", "with": "Veikko"}
    bring(ward, [{"patient_id": "p-77120", "note_id": "n", "text": TEXT, **cells}], *cells)
    carry_out(Turns(ward.session), list_names(ward.session, ward.study, "Aino", "lead"))
    redact_words(ward.session, ward.study, ward.all(Note)[0], "veikko", "lead")
    assert values(ward) == ["█" * len(value) for value in cells.values()]
    forget_patient(ward.session, ward.study, ward.all(Patient)[0], "lead")
    assert values(ward) == []


def test_a_search_takes_only_the_notes_with_every_chosen_value(ward):
    bring(ward, ROWS, "ward_name", "shift")
    ward.labels(label(""))
    filters = [{}, {"ward_name": "ICU"}, {"ward_name": "ICU", "shift": "yö"}, {"shift": "ICU"}]
    query = Query(ward.study, "ei")
    hits = [search(ward.session, ward.study, query, only=only).hits for only in filters]
    assert hits == [4, 2, 1, 0]


def test_split_writes_the_kept_columns_beside_each_phrase(ward, tmp_path):
    split_file(source(ward.file(ROWS), EVERY_COLUMN), "fi", tmp_path / "phrases.csv")
    rows = list(csv.DictReader((tmp_path / "phrases.csv").read_text().splitlines()))
    assert [row["ward_name"] for row in rows] == ["ICU", "ICU", "5B", "5B", "ICU", "ICU"]


def test_a_likely_name_in_a_kept_column_leaves_only_beside_real_ids(ward):
    bring(ward, [ROWS[0] | {"author": "Maija Virtanen"}], "author", "shift")
    [hidden], [real] = (ward.exported("notes", real_ids) for real_ids in (False, True))
    assert "author" not in hidden
    assert real["author"] == "Maija Virtanen"

"""What a study keeps of a file besides its rows: its order, its name and its way of writing ids."""

from decimal import Decimal

import pandas as pd
import pytest

from annotation.db.tables import Event, Import, Note, Patient
from annotation.imports import import_file
from annotation.imports.undo import describe, past_imports
from annotation.patients.search import Query, search
from annotation.patients.stay import stay_of
from annotation.removal.forget import find_patient, forget_patient, undo_import
from annotation.training.icd import get_or_load
from tests.annotation.wards import TEXT, label

STORED = "90210.0000000000"


def forget(ward, key):
    forget_patient(ward.session, ward.study, find_patient(ward.session, ward.study, key), "lead")


def import_decimals(ward):
    cells = {"patient_id": [Decimal(STORED)], "note_id": [Decimal("5.00")], "text": [TEXT]}
    pd.DataFrame(cells).to_parquet(path := ward.folder / "notes.parquet")
    return import_file(ward.session, ward.study, "notes", path)


def test_notes_without_times_keep_their_files_order_though_labels_came_first(ward):
    ward.labels(label("a/3"), label("a/2"))
    ward.notes("a/1", "a/2")
    ward.notes("a/3", "a/4")
    notes = stay_of(ward.session, ward.all(Patient)[0])
    ids, keys = [note.id for note in notes], ["a/1", "a/2", "a/3", "a/4"]
    assert [note.key for note in notes] == keys
    assert [row["note_id"] for row in ward.exported("notes")] == keys
    assert [row["note_id"] for row in ward.exported("labels")] == keys[1:3]
    found = search(ward.session, ward.study, Query(ward.study, "kipu"))
    assert [source.id for source in found.sources] == ids
    assert get_or_load(ward.session, ward.study).note_ids == [ids]


def test_a_study_that_holds_decimal_ids_knows_them_as_whole_numbers(ward):
    rows = [{"patient_id": STORED, "note_id": "5.00", "text": TEXT}]
    rows += [{"patient_id": "b", "note_id": "6", "text": "Potilas 90210 kävi."}]
    import_file(ward.session, ward.study, "notes", ward.file(rows))
    codes = ward.file([{"patient_id": "90210", "icd9_code": "486"}])
    import_file(ward.session, ward.study, "diagnoses", codes)
    assert import_decimals(ward).known_notes == 1
    assert [patient.key for patient in ward.all(Patient)] == [STORED, "b"]
    forget(ward, "90210")
    assert import_decimals(ward).notes == 0
    assert [note.text for note in ward.all(Note)] == ["Potilas █████ kävi."]


@pytest.mark.parametrize("key", [STORED, "90210"])
def test_a_patient_whom_decimal_ids_have_split_is_forgotten_whole(ward, key):
    ward.notes(f"{STORED}/1", "b/1")
    ward.session.add(Patient(study_id=ward.study.id, key="90210", split="train"))
    forget_patient(ward.session, ward.study, ward.all(Patient, key=key)[0], "lead")
    assert [unit.key for unit in (*ward.all(Patient), *ward.all(Note))] == ["b", "b/1"]


def test_a_files_name_is_listed_but_outlives_neither_its_patient_nor_its_import(ward):
    path = ward.file([{"patient_id": key, "text": TEXT} for key in ("417", "b")])
    import_file(ward.session, ward.study, "notes", path, name="out/bed_417 010180-1232.jsonl")
    [record] = past_imports(ward.session, ward.study)
    assert "notes from bed_417 ███████████.jsonl." in describe(record)
    forget(ward, "417")
    assert record.file_name == "bed_███ ███████████.jsonl"
    undo_import(ward.session, ward.study, record.id, "lead")
    assert not any(one.file_name for one in ward.all(Import))
    assert not any("bed_" in str(event.detail) for event in ward.all(Event))

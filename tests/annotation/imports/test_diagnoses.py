from annotation.db.tables import Note
from annotation.imports import import_diagnoses


def test_importing_codes_twice_adds_nothing(ward, codes_file):
    ward.notes("a/1", "b/1")
    path = codes_file("a;038.9", "a;4019", "c;486")
    assert import_diagnoses(ward.session, ward.study, path).remarks() == [
        "Added codes: 3, for patients: 2.",
        "Patients who have codes but no notes yet: 1.",
        "Patients who have notes but are still uncoded: 1.",
    ]
    assert import_diagnoses(ward.session, ward.study, path).codes == 0
    assert ward.study.patients_revision == 2
    assert [tuple(row.values()) for row in ward.exported("diagnoses")] == [
        ("a", "0389"),
        ("a", "4019"),
        ("c", "486"),
    ]


def test_patients_with_only_codes_take_no_part_in_the_draw_until_their_notes_come(ward, codes_file):
    import_diagnoses(ward.session, ward.study, codes_file(*(f"{n};486" for n in range(40))))
    assert ward.notes("0/1", "0/2").patients == 1
    assert (len(ward.side("test", Note)), ward.side("test")) == (1, [])
    ward.notes(*(f"{n}/1" for n in range(1, 8)))
    assert len({*ward.side("test")} & {*"1234567"}) == len(ward.side("test")) == 2


def test_the_command_takes_icd10_codes_and_other_columns(wardrank, codes_file):
    wardrank("study", "create", "s", "--language", "en")
    path = codes_file("4;J18.9", header="Potilas;Dg")
    command = ["import", "diagnoses", "s", path, "--codes=icd10"]
    assert "Use --column OURS=THEIRS" in wardrank(*command, fails=True).stderr
    said = wardrank(*command, "--column", "patient_id=Potilas", "--column", "icd9_code=Dg").stdout
    assert "Added codes: 1, for patients: 1." in said

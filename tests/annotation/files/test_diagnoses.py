import csv
import gzip

import pytest

from annotation.db.tables import Note, Patient
from annotation.files.diagnoses import read_diagnoses
from annotation.imports import import_diagnoses, import_mimic
from annotation.patients.codes import codes_of, set_codes
from learners.errors import WardrankError
from learners.icd.groups import GROUPS, group_of
from learners.icd.icd10 import to_icd9


@pytest.fixture
def saved(tmp_path):
    def save(*rows, header="patient_id;icd9_code"):
        (tmp_path / "codes.csv").write_text("\n".join([header, *rows]))
        return tmp_path / "codes.csv"

    return save


def test_codes_are_read_with_or_without_the_dot_and_no_code_means_uncoded(saved):
    file = read_diagnoses(saved("a;038.9", "a;0389", "a; v45.81", "b;E8798", "b;7746", "c;"))
    assert file.by_patient == {"a": {"0389", "V4581"}, "b": {"E8798", "7746"}}
    assert file.remarks() == [
        "Codes from 760 to 779, which belong to no group: 1.",
        "Rows left out because their code is empty: 1.",
    ]


@pytest.mark.parametrize(
    ("code", "codes", "message"),
    [
        ("I50.9", "icd9", "looks like ICD-10"),
        ("38.9", "icd9", "leading zeros"),
        ("401,9", "icd9", "turned into a number"),
        ("SECRET words", "icd9", "This is not an ICD-9 code"),
        ("4019", "icd10", "4019 is not an ICD-10 code"),
        ("SECRET words", "icd10", "This is not an ICD-10 code"),
    ],
)
def test_another_code_is_named_with_its_row(saved, code, codes, message):
    with pytest.raises(WardrankError, match=f"row 2: .*{message}") as error:
        read_diagnoses(saved(f"a;{code}"), codes)
    assert "SECRET" not in str(error.value)


def test_many_codes_with_no_leading_zero_get_a_warning(saved):
    rows = [f"{patient};389" for patient in range(300)]
    assert "No code begins with 0" in read_diagnoses(saved(*rows)).remarks()[0]
    assert read_diagnoses(saved(*rows, "a;0389")).remarks() == []


@pytest.mark.parametrize(
    ("icd10", "icd9"),
    [
        ("J189", ("486",)),
        ("I10", ("4019",)),
        ("A021", ("0031", "99591")),
        ("S720", ("820",)),
        ("F102", ("303",)),
        ("I219", ("410",)),
        ("J1897", ("486",)),
        ("R52", ()),
        ("R402130", ()),
        ("U071", ()),
    ],
)
def test_icd10_is_mapped_only_where_the_group_is_certain(icd10, icd9):
    assert to_icd9(icd10) == icd9


def test_what_has_no_match_is_counted_and_leaves_its_patient_uncoded(saved):
    path = saved("a;j18.9", "a;E11.9+I10*", "b;U07.1", header="patient_id;ICD-10 code")
    file = read_diagnoses(path, "icd10")
    assert file.by_patient == {"a": {"486", "25000", "4019"}}
    assert file.remarks() == [
        "ICD-10 codes left out because they have no match in ICD-9: 1.",
        "The commonest with no match: U07.1. A patient who has other codes counts as lacking their "
        "groups.",
    ]
    with pytest.raises(WardrankError, match="no column called icd9_code"):
        read_diagnoses(path)


def test_importing_codes_twice_adds_nothing(ward, saved):
    ward.notes("a/1", "b/1")
    path = saved("a;038.9", "a;4019", "c;486")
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


def test_patients_with_only_codes_take_no_part_in_the_draw_until_their_notes_come(ward, saved):
    import_diagnoses(ward.session, ward.study, saved(*(f"{n};486" for n in range(40))))
    assert ward.notes("0/1", "0/2").patients == 1
    assert (len(ward.side("test", Note)), ward.side("test")) == (1, [])
    ward.notes(*(f"{n}/1" for n in range(1, 8)))
    assert len({*ward.side("test")} & {*"1234567"}) == len(ward.side("test")) == 2


def test_typed_codes_replace_a_patients_codes(ward):
    ward.notes("a/1")
    (patient,) = ward.all(Patient)

    def enter(*typed):
        set_codes(ward.session, ward.study, patient, typed[0], "lead", *typed[1:])
        return codes_of(ward.session, patient)

    assert enter("4019, 038.9\nv4581 4019") == ["038.9", "401.9", "V45.81"]
    for typed in (("486 I50.9",), ("U07.1", "icd10")):
        with pytest.raises(WardrankError):
            enter(*typed)
    assert enter("4019 0389 V4581") == ["038.9", "401.9", "V45.81"]
    assert enter("038.9, V45.81, I10, J18.9", "icd10") == ["038.9", "401.9", "486", "V45.81"]
    assert (enter("J18.9", "icd10"), enter(" "), ward.study.patients_revision) == (["486"], [], 5)


MIMIC = {
    "PATIENTS": [
        ("subject_id", "dob"),
        ("1", "2085-06-01 00:00:00"),
        ("2", "2085-06-02 00:00:00"),
        ("3", "1800-01-01 00:00:00"),
        ("4", "2050-01-01 00:00:00"),
    ],
    "ADMISSIONS": [
        ("subject_id", "hadm_id", "admittime"),
        ("1", "10", "2110-01-01 08:00:00"),
        *((n, f"{n}1", "2100-06-01 08:00:00") for n in "1234"),
        ("2", "22", "2120-01-01 08:00:00"),
    ],
    "DIAGNOSES_ICD": [
        ("subject_id", "hadm_id", "icd9_code"),
        *((n, f"{n}1", "0389") for n in "124"),
        ("1", "10", "486"),
        ("3", "31", ""),
    ],
    "NOTEEVENTS": [
        ("row_id", "subject_id", "hadm_id", "category", "iserror", "text"),
        ("1", "1", "11", "Nursing", "", 'Slept.\n\n"Better", he says.'),
        ("2", "1", "11", "Nursing", "", 'Slept.\n\n"Better", he says.'),
        ("3", "1", "11", "Nursing", "1", "Wrong patient."),
        ("4", "1", "10", "Nursing", "", "Back again."),
        ("5", "1", "", "Nursing", "", "Outpatient."),
        ("6", "2", "22", "Nursing", "", "Grown up."),
        ("7", "3", "31.0", "Nursing ", "", 'Slept.\n\n"Better", he says.'),
        ("8", "4", "41", "Nursing/other", "", "Resting."),
    ],
}


def mimic(folder, *, packed):
    for name, (header, *rows) in MIMIC.items():
        if name == "NOTEEVENTS":
            header += ("chartdate", "charttime")
            rows = [(*row, "2100-06-02", "2100-06-02 07:00:00" * (row[0] == "1")) for row in rows]
        path = folder / (f"{name}.csv.gz" if packed else f"{name.lower()}.csv")
        with (gzip.open if packed else open)(path, "wt", newline="") as file:
            csv.writer(file).writerows([[h.upper() if packed else h for h in header], *rows])
    return folder


@pytest.mark.parametrize("packed", [False, True])
def test_mimic_gives_the_papers_cohort_and_counts_each_step(ward, tmp_path, packed):
    said = import_mimic(ward.session, ward.study, mimic(tmp_path, packed=packed), actor="")
    assert said[:11] == [
        "Patients with an admission: 4.",
        "Removed, under 15 at their first admission: 1.",
        "Notes: 8.",
        "Removed, of another category: 1.",
        "Removed, of patients under 15: 1.",
        "Removed, not of the first admission: 2.",
        "Removed, marked as an error: 1.",
        "Removed, empty: 0.",
        "Removed, an exact duplicate: 1.",
        "Patients removed, with no note left: 1.",
        "The cohort has patients: 2, notes: 2.",
    ]
    assert [(n["patient_id"], n["note_id"], n["written_at"]) for n in ward.exported("notes")] == [
        ("1", "1", "2100-06-02 07:00:00"),
        ("3", "7", "2100-06-02 00:00:00"),
    ]
    assert ward.exported("diagnoses") == [{"patient_id": "1", "icd9_code": "0389"}]


def test_the_commands_take_their_options(wardrank, saved, tmp_path):
    wardrank("study", "create", "s", "--language", "en")
    folder = mimic(tmp_path, packed=True)
    said = wardrank("import", "mimic", "s", folder, "--category", "nursing/other").stdout
    assert "The cohort has patients: 1, notes: 1." in said
    command = ["import", "diagnoses", "s", saved("4;J18.9", header="Potilas;Dg"), "--codes=icd10"]
    assert "Use --column OURS=THEIRS" in wardrank(*command, fails=True).stderr
    said = wardrank(*command, "--column", "patient_id=Potilas", "--column", "icd9_code=Dg").stdout
    assert "Added codes: 1, for patients: 1." in said


def test_a_mimic_table_that_is_cut_short_or_missing_is_named(ward, tmp_path):
    notes = mimic(tmp_path, packed=True) / "NOTEEVENTS.csv.gz"
    notes.write_bytes(notes.read_bytes()[:-20])
    with pytest.raises(WardrankError, match=r"NOTEEVENTS\.csv\.gz: .*cut short"):
        import_mimic(ward.session, ward.study, tmp_path, actor="")
    notes.unlink()
    with pytest.raises(WardrankError, match="there is no NOTEEVENTS"):
        import_mimic(ward.session, ward.study, tmp_path, actor="")


@pytest.mark.real_data
def test_the_open_demos_first_admissions_have_their_known_codes(ward, data):
    import_mimic(ward.session, ward.study, data / "mimic-iii-demo", actor="")
    rows = ward.exported("diagnoses")
    pairs = [group for _, group in {(r["patient_id"], group_of(r["icd9_code"])) for r in rows}]
    patients = [39, 30, 73, 54, 34, 30, 88, 61, 46, 56, 0, 9, 19, 2, 41, 11, 3, 44, 58]
    assert (len(rows), [pairs.count(group) for group in GROUPS]) == (1302, patients)

import pytest

from annotation.files.diagnoses import read_diagnoses
from learners.errors import WardrankError


def test_codes_are_read_with_or_without_the_dot_and_no_code_means_uncoded(codes_file):
    file = read_diagnoses(codes_file("a;038.9", "a;0389", "a; v45.81", "b;E8798", "b;7746", "c;"))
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
def test_another_code_is_named_with_its_row(codes_file, code, codes, message):
    with pytest.raises(WardrankError, match=f"row 2: .*{message}") as error:
        read_diagnoses(codes_file(f"a;{code}"), codes)
    assert "SECRET" not in str(error.value)


def test_many_codes_with_no_leading_zero_get_a_warning(codes_file):
    rows = [f"{patient};389" for patient in range(300)]
    assert "No code begins with 0" in read_diagnoses(codes_file(*rows)).remarks()[0]
    assert read_diagnoses(codes_file(*rows, "a;0389")).remarks() == []


def test_what_has_no_match_is_counted_and_leaves_its_patient_uncoded(codes_file):
    path = codes_file("a;j18.9", "a;E11.9+I10*", "b;U07.1", header="patient_id;ICD-10 code")
    file = read_diagnoses(path, "icd10")
    assert file.by_patient == {"a": {"486", "25000", "4019"}}
    assert file.remarks() == [
        "ICD-10 codes left out because they have no match in ICD-9: 1.",
        "The commonest with no match: U07.1. A patient who has other codes counts as lacking their "
        "groups.",
    ]
    with pytest.raises(WardrankError, match="no column called icd9_code"):
        read_diagnoses(path)

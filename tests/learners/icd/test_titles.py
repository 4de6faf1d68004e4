import pytest

from learners.icd.codes import parse_codes
from learners.icd.titles import find_codes


@pytest.mark.parametrize(
    ("typed", "system", "first"),
    [
        ("pneumonia", "icd9", "486"),
        ("Failure, congestive HEART", "icd9", "428.0"),
        ("atrial fib", "icd9", "427.31"),
        ("anaemia", "icd9", "285.9"),
        ("4280", "icd9", "428.0"),
        ("heart failure", "icd10", "I50.9"),
        ("j18.9", "icd10", "J18.9"),
    ],
)
def test_the_plainest_title_comes_first_and_every_code_found_can_be_entered(typed, system, first):
    found = find_codes(typed, system)
    assert found[0].code == first
    assert all(str(parse_codes(code, system)[0]) == code for code, _ in found)


@pytest.mark.parametrize("typed", ["", " (.* ", "pneumonia zzz"])
def test_nothing_is_found_for_no_words_or_unknown_ones(typed):
    assert find_codes(typed) == []

import pytest

from learners.icd.icd10 import to_icd9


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

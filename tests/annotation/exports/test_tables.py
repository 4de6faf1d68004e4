import itertools
from collections import Counter

import pytest
from pyarrow import parquet

from annotation.agreement.pairs import measure_agreement
from annotation.db.actions import Action
from annotation.db.tables import Event, Member, Note, Patient, Phrase
from annotation.exports.tables import TABLES
from annotation.imports import import_file
from annotation.privacy.pseudonyms import pseudonym
from learners.errors import WardrankError
from tests.annotation.wards import WINDOWS, WINDOWS_PHRASE, label
from tests.checking import check_next, draw

SUFFIXES = [".csv", ".jsonl", ".xlsx", ".parquet"]


def bring(ward, table, path):
    return import_file(ward.session, ward.study, table, path).remarks()


def fill(ward, patients=("secret-a", "secret-b")):
    notes = [f"{patient}/{note}" for patient in patients for note in "1234"]
    ward.notes(*notes, text=f"-{WINDOWS[1:]} Soita;=040 123 4567\n+2 😀")
    ward.labels(
        *(
            label(note, annotator=f"secret {n}", pain=int(i % (n + 2) > 0), **WINDOWS_PHRASE)
            for i, note in enumerate(notes)
            for n in range(3)
        ),
        label("", text='=1+1, "ei"\nkipuja', chosen="uncertainty", guideline_version=2),
    )
    bring(ward, "diagnoses", ward.file([{"patient_id": patients[0], "icd9_code": "0389"}]))
    return ward


def kappas(ward):
    pairs = measure_agreement(ward.session, ward.study).topics["pain"]
    return Counter(round(pair.figure.kappa, 12) for pair in pairs if pair.figure.n)


def test_only_a_complete_phrase_has_a_rank_and_a_ruling_changes_none(ward):
    complete = [label("", annotator=name, pain=int(name != "C")) for name in "ABC"]
    ward.labels(*complete, label(pain=0))
    [ruled] = ward.all(Phrase, answer_count=3)
    ruled.ruling, ruled.ruled_on = [], ["pain"]
    rows = ward.exported("phrases")
    assert list(rows[0])[6:] == [
        "split",
        "chosen",
        "answers",
        "pain_rank",
        "pain_ruling",
        "plan",
        "not_asked",
        "heading",
        "before",
        "after",
        "sampling_weight",
        "comment",
    ]
    assert [tuple(row.values())[8:11] for row in rows] == [(1, None, None), (3, 2, 0)]


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize(("patients", "order"), [("a", 1), ("abcd", 1), ("a", -1), ("abcd", -1)])
def test_an_export_makes_the_same_texts_ranks_split_and_kappa_again(
    new_ward, suffix, patients, order
):
    first, second = fill(new_ward(), patients), new_ward()
    for table in ["notes", "labels", "diagnoses"][::order]:
        bring(second, table, first.export(table, suffix, real_ids=False))
    for table in TABLES:
        # The second study's real ids are the first one's pseudonyms.
        again = [{k: v for k, v in r.items() if k != "comment"} for r in second.exported(table)]
        assert Counter(map(str, again)) == Counter(map(str, first.exported(table, real_ids=False)))
    assert kappas(second) == kappas(first)
    assert len(kappas(first)) > 1


@pytest.mark.parametrize("real_ids", [False, True])
def test_an_export_that_comes_back_to_its_study_adds_nothing(ward, real_ids):
    fill(ward).all(Member)[0].simulated = True
    revision = ward.study.revision
    for table in ("notes", "labels", "diagnoses"):
        assert ": 0," in bring(ward, table, ward.export(table, ".csv", real_ids))[0]
    assert (ward.study.revision, len(ward.all(Patient)), len(ward.all(Member))) == (revision, 2, 4)


def test_a_forgotten_patients_pseudonym_does_not_bring_her_back(ward):
    row = {"patient_id": pseudonym(ward.study, "patient", "gone"), "note_id": "1", "text": "x"}
    with pytest.raises(WardrankError, match="line 1: patient_id is one of this study's pseudonyms"):
        bring(ward, "notes", ward.file([row]))
    assert not ward.all(Note)


def test_no_id_name_or_comment_leaves_unless_it_is_asked_for(ward):
    fill(ward).all(Phrase, answer_count=3)[0].comment = "secret remark"
    draw(ward.session, ward.study, 2)
    check_next(ward.session, ward.all(Member)[0], ticks=[])
    for table in TABLES:
        assert "secret" not in ward.export(table, real_ids=False).read_text()
        assert "secret" in ward.export(table).read_text()
    assert "secret remark" in ward.export("phrases").read_text()


def test_pseudonyms_hold_within_a_study_alone_and_hide_the_order_of_import(new_ward):
    first, second = new_ward(), new_ward()
    for ward in (first, second):
        ward.notes(*(f"{number}/1" for number in range(20)))
    ours, again, theirs = (
        [row["patient_id"] for row in ward.exported("notes", real_ids=False)]
        for ward in (first, first, second)
    )
    assert ours == again == sorted(pseudonym(first.study, "patient", str(n)) for n in range(20))
    assert set(ours).isdisjoint(theirs)


def test_a_simulated_nurse_stays_one_in_the_next_study(new_ward):
    first, second = new_ward(), new_ward()
    first.labels(label(""), label("", annotator="B"))
    first.all(Member)[0].simulated = True
    bring(second, "labels", first.export("labels", real_ids=False))
    assert sorted(member.simulated for member in second.all(Member)) == [False, True]


@pytest.mark.parametrize("table", TABLES)
def test_parquet_has_the_same_types_when_empty_and_the_same_bytes_again(ward, table):
    empty = parquet.read_schema(ward.export(table, ".parquet"))
    data = fill(ward).export(table, ".parquet").read_bytes()
    assert ward.export(table, ".parquet").read_bytes() == data
    assert parquet.read_schema(ward.export(table, ".parquet")) == empty


def test_an_empty_study_exports_tables_that_import(ward):
    for table, suffix in itertools.product(["notes", "labels", "diagnoses"], SUFFIXES):
        assert ": 0," in bring(ward, table, ward.export(table, suffix))[0]


def test_the_command_records_what_it_exported(wardrank, database, tmp_path):
    wardrank("study", "create", "s", "--language", "fi")
    wardrank("export", "s", "--table", "diagnoses", "--real-ids", "-o", tmp_path / "out.xlsx")
    with database.read() as session:
        event = session.query(Event).filter_by(action=Action.EXPORTED).one()
    assert (event.actor, event.detail) == ("command line", "s-diagnoses.xlsx, with real ids")

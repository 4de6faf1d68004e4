import csv
import itertools
import json
import random
from collections import Counter
from datetime import timedelta

import pytest
from sqlalchemy import select

from annotation.exports import export_table
from annotation.files.phrases import split_file
from annotation.imports import import_labels, import_notes
from annotation.passages import stored_passages
from annotation.studies import create_study
from annotation.tables import Answer, Candidate, Member, Note, Offer, Patient, Phrase, now
from learners.errors import WardrankError

TEXT = "Ei kipuja. Hengitys rauhallista."
WINDOWS = "Yo\u0308 hyva\u0308.\r\nPa\u0308a\u0308 kipea\u0308."
WINDOWS_PHRASE = {"start": 12, "end": 24, "text": WINDOWS[12:24]}


class Ward:
    """A study, and the files that go into it."""

    def __init__(self, session, folder, name, topics=("pain",)):
        self.session, self.folder = session, folder
        self.study = create_study(session, name, "fi", topics)

    def file(self, rows):
        path = self.folder / "file.jsonl"
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
        return path

    def notes(self, *keys, text=TEXT):
        """A note's id starts with its patient's: `a/1`."""
        rows = [{"patient_id": key.split("/")[0], "note_id": key, "text": text} for key in keys]
        return import_notes(self.session, self.study, self.file(rows))

    def labels(self, *rows):
        with self.session.begin_nested():
            return import_labels(self.session, self.study, self.file(rows))

    def all(self, table, **where):
        query = select(table).filter_by(study_id=self.study.id, **where).order_by(table.id)
        return self.session.scalars(query).all()

    def splits(self, table=Patient):
        self.session.expire_all()
        for phrase in self.all(Phrase):
            assert phrase.note is None or phrase.split == phrase.note.split
            assert phrase.patient is None or phrase.patient.split in (None, phrase.split)
        return {unit.key: unit.split for unit in self.all(table)}

    def side(self, split, table=Patient):
        return [key for key, own in self.splits(table).items() if own == split]

    def offer(self, phrase):
        member = Member(study_id=self.study.id, name=f"nurse {phrase.id}", role="nurse")
        phrase.opened_at, phrase.chosen = now(), "uncertainty"
        self.session.add(Offer(phrase=phrase, member=member, held_until=now() + timedelta(1)))
        self.session.flush()

    def export(self, table, suffix=".jsonl", real_ids=True):
        path = self.folder / f"{self.study.name}-{table}{suffix}"
        export_table(self.session, self.study, table, path, real_ids=real_ids)
        return path

    def exported(self, table):
        return [json.loads(line) for line in self.export(table).read_text().splitlines()]


def label(note="a/1", **cells):
    where = (
        {"patient_id": note.split("/")[0], "note_id": note, "start": 0, "end": 2} if note else {}
    )
    return {"phrase_id": f"#{note}", **where, "text": "Ei", "annotator": "A", "pain": 1, **cells}


@pytest.fixture
def new_ward(session, tmp_path):
    random.seed(0)
    names = (f"ward{number}" for number in itertools.count())
    return lambda *topics: Ward(session, tmp_path, next(names), topics or ("pain",))


@pytest.fixture
def ward(new_ward):
    return new_ward()


def test_notes_are_stored_normalised_and_cut_at_exact_offsets(ward):
    ward.notes("a/1", text=WINDOWS)
    (note,) = ward.all(Note)
    assert note.text == "Yö hyvä.\nPää kipeä."
    assert [note.text[p.start : p.end] == p.text for p in ward.all(Phrase)] == [True, True]


def test_importing_twice_adds_nothing(ward):
    for _ in range(2):
        notes = ward.notes("a/1", "a/2", "b/1")
        labels = ward.labels(label(split="train"), label(""))
        assert ward.study.revision == 2
    assert (notes.notes, notes.known_notes, labels.answers, labels.known_answers) == (0, 3, 0, 2)


def test_a_known_note_id_takes_no_other_text_or_patient(ward):
    ward.notes("a/1")
    with pytest.raises(WardrankError, match="other text"):
        ward.notes("a/1", text="Muuta.")
    with pytest.raises(WardrankError, match="another patient"):
        ward.labels(label(patient_id="b"))


def test_an_empty_note_is_counted_and_may_come_again_with_its_text(ward):
    assert ward.notes("a/1", text=" ").empty_notes == 1
    assert ward.notes("a/1").notes == 1


@pytest.mark.parametrize(("patients", "tests"), [(2, {1}), (3, {1}), (8, {2}), (41, {10, 11})])
def test_a_quarter_of_the_patients_are_test_patients(ward, patients, tests):
    ward.notes(*(f"{patient}/{note}" for patient in range(patients) for note in "12"))
    assert len(ward.side("test")) in tests
    assert not ward.side(None)


def test_the_draw_differs_between_studies(new_ward):
    wards = [new_ward() for _ in range(5)]
    for ward in wards:
        ward.notes(*"abcdefgh")
    assert len({tuple(ward.side("test")) for ward in wards}) > 1


def test_patients_who_arrive_one_by_one_get_their_share_and_stay_put(ward):
    for count in range(1, 21):
        before = ward.splits()
        ward.notes(str(count))
        assert before.items() <= ward.splits().items()
        assert max(count // 4, count > 1) <= len(ward.side("test")) <= -(-count // 4)


def test_a_lone_patients_notes_are_held_out_and_stay_so(ward):
    ward.notes("a/0")
    assert ward.splits() == {"a": "train"}
    ward.notes(*(f"a/{note}" for note in range(1, 8)))
    held_out = ward.side("test", Note)
    assert (ward.splits(), len(held_out)) == ({"a": None}, 2)
    ward.notes("b/1")
    assert (ward.splits(), ward.side("test", Note)) == (
        {"a": None, "b": "test"},
        [*held_out, "b/1"],
    )


@pytest.mark.parametrize(("drawn", "stated"), [("test", "train"), ("train", "test")])
def test_an_imported_split_overrides_the_draw_and_others_make_up_for_it(ward, drawn, stated):
    ward.notes(*(f"{patient}/{note}" for patient in "abcd" for note in "12"))
    patient = ward.side(drawn)[0]
    for phrase in ward.all(Phrase, split="train"):
        ward.session.add(Candidate(study_id=ward.study.id, phrase_id=phrase.id, chosen="random"))
    ward.labels(label(f"{patient}/1", split=stated))
    assert ward.splits()[patient] == stated
    assert len(ward.side("test")) == 1
    pool = {phrase.id for phrase in ward.all(Phrase, split="train", opened_at=None)}
    assert {candidate.phrase_id for candidate in ward.all(Candidate)} <= pool


def test_a_patient_with_a_phrase_handed_out_never_changes_sides(ward):
    ward.notes("a/1", "a/2", "b/1", "b/2")
    (test,), (train,) = ward.side("test"), ward.side("train")
    ward.offer(ward.all(Phrase, split="test")[-1])
    for rows in (
        [label(f"{test}/1", split="train")],
        [label(f"{test}/1", split="train"), label(f"{test}/2", split="test")],
    ):
        with pytest.raises(WardrankError, match="line 1: split is train, but the study has"):
            ward.labels(*rows)
    ward.labels(label(f"{train}/1", split="test"))
    assert ward.splits()[test] == "test"


def test_rows_of_both_splits_divide_a_patient_by_her_notes(ward):
    ward.notes("a/1", "a/2", "b/1")
    ward.labels(label("a/1", split="train"), label("a/2", split="test"))
    assert ward.splits() == {"a": None, "b": "test"}
    assert ward.side("train", Note) == ["a/1"]
    with pytest.raises(WardrankError, match="needs a note_id or a split"):
        ward.labels(label("", patient_id="a"))


def test_one_note_is_never_on_both_sides(ward):
    other = label(phrase_id="2", start=3, end=9, text="kipuja", split="test")
    with pytest.raises(WardrankError, match="line 2: split is test, but the same note is train"):
        ward.labels(label(split="train"), other)


def test_train_rows_leave_a_lone_patient_her_held_out_notes(ward):
    ward.notes("a/1", "a/2", "a/3", "a/4")
    (drawn,) = ward.side("test", Note)
    ward.labels(label(drawn, split="train"))
    assert len(ward.side("test", Note)) == 1
    assert ward.splits(Note)[drawn] == "train"


def test_a_test_patients_phrase_is_test_however_little_its_row_says(ward):
    ward.notes("a/1", "b/1")
    (patient,) = ward.side("test")
    known = ward.all(Phrase, split="test")[-1]
    ward.labels(
        label("", phrase_id=known.key, text=known.text),
        label(f"{patient}/1", patient_id=""),
        label("", patient_id=patient),
    )
    assert [phrase.split for phrase in ward.all(Phrase, answer_count=1)] == ["test"] * 3


def test_rows_with_no_patient_train_unless_they_say_otherwise(ward):
    ward.labels(label(""), label("", phrase_id="2", split="test", chosen="random"))
    assert [(p.split, p.chosen, p.answer_count) for p in ward.all(Phrase) if p.opened_at] == [
        ("train", "imported", 1),
        ("test", "random", 1),
    ]


@pytest.mark.parametrize("labels_first", [False, True])
@pytest.mark.parametrize("cells", [WINDOWS_PHRASE, {"start": 9, "end": 18, "text": "Pää kipeä"}])
def test_offsets_as_supplied_or_stored_find_their_phrase(ward, labels_first, cells):
    if labels_first:
        ward.labels(label(**cells))
    ward.notes("a/1", text=WINDOWS)
    ward.labels(label(**cells))
    assert [(p.start, p.end, p.text) for p in ward.all(Phrase) if p.start > 0] == [
        (9, 18, "Pää kipeä")
    ]
    assert len(ward.all(Phrase)) == 2


def test_offsets_that_miss_are_refused_whichever_file_comes_first(new_ward):
    first, second = new_ward(), new_ward()
    first.notes("a/1")
    with pytest.raises(WardrankError, match="line 1: text is not what the note holds"):
        first.labels(label(start=1, end=3))
    with pytest.raises(WardrankError, match="text has 2 characters"):
        second.labels(label(end=1))
    second.labels(label(start=1, end=3))
    with pytest.raises(WardrankError, match="line 1: the labelled phrase '#a/1'"):
        second.notes("a/1")


def test_the_output_of_split_can_be_labelled_and_imported(ward):
    ward.notes("a/1", text=WINDOWS)
    split_file(ward.folder / "file.jsonl", "fi", ward.folder / "phrases.jsonl")
    rows = [json.loads(line) for line in (ward.folder / "phrases.jsonl").read_text().splitlines()]
    assert all(WINDOWS[row["start"] : row["end"]] == row["text"] for row in rows)
    assert [row["phrase_id"] for row in rows] == [phrase.key for phrase in ward.all(Phrase)]
    added = ward.labels(*({**row, "annotator": "A", "pain": 0} for row in rows))
    assert (added.answers, added.displaced, len(ward.all(Phrase))) == (2, 0, 2)


def test_an_imported_phrase_displaces_only_unanswered_ones(ward):
    ward.notes("a/1")
    ward.offer(ward.all(Phrase)[0])
    assert ward.labels(label()).displaced == 1
    assert ward.labels(label(phrase_id="wider", end=9, text="Ei kipuja")).displaced == 0
    assert [phrase.start for phrase in ward.all(Phrase)] == [11, 0, 0]
    assert not ward.session.scalars(select(Offer)).all()


def test_the_same_span_gains_answers_until_it_is_complete(ward):
    ward.notes("a/1")
    phrase = ward.all(Phrase)[0]
    ward.offer(phrase)
    span = {"end": phrase.end, "text": phrase.text}
    for name in "ABC":
        assert ward.session.scalars(select(Offer)).all()
        ward.labels(label(phrase_id=name, annotator=name, **span))
    assert (phrase.answer_count, phrase.chosen) == (3, "uncertainty")
    assert not ward.session.scalars(select(Offer)).all()
    with pytest.raises(WardrankError, match="more than 3 annotators"):
        ward.labels(label(annotator="D", **span))


def test_a_phrase_id_names_one_phrase_across_files(ward):
    ward.labels(label(""))
    with pytest.raises(WardrankError, match="the study has this phrase_id"):
        ward.labels(label("", text="Muuta"))


def test_the_same_name_is_the_same_nurse_and_never_a_lead(ward):
    ward.session.add(Member(study_id=ward.study.id, name="Leena", role="lead"))
    ward.labels(label(annotator="Päivi"))
    assert ward.labels(label(annotator="PA\u0308IVI")).known_answers == 1
    assert [(m.name, m.user_id) for m in ward.all(Member, role="nurse")] == [("Päivi", None)]
    with pytest.raises(WardrankError, match="other ticks"):
        ward.labels(label(annotator="päivi", pain=0))
    with pytest.raises(WardrankError, match="name of the study's lead"):
        ward.labels(label(annotator="leena"))


def test_a_corrected_answer_is_neither_exported_nor_brought_back(ward):
    ward.labels(label())
    old = ward.session.scalars(select(Answer)).one()
    old.replaced_at = now()
    ward.session.add(Answer(phrase=old.phrase, member=old.member, ticks=[]))
    assert ward.labels(label()).answers == ward.labels(label(pain=0)).answers == 0
    assert [row["pain"] for row in ward.exported("labels")] == [0]


def test_every_topic_needs_a_column_and_others_are_named(new_ward):
    assert new_ward().labels(label(sleep=0, ward="x")).file.ignored == ("sleep",)
    with pytest.raises(WardrankError, match="no column called sleep"):
        new_ward("pain", "sleep").labels(label())


def test_only_a_complete_phrase_has_a_rank(ward):
    complete = [label("", annotator=name, pain=int(name != "C")) for name in "ABC"]
    ward.labels(*complete, label(pain=0))
    ranks = [(row["answers"], row["pain_rank"]) for row in ward.exported("phrases")]
    assert ranks == [(1, None), (3, 2)]


@pytest.mark.parametrize("suffix", [".csv", ".jsonl"])
@pytest.mark.parametrize("patients", ["a", "abcd"])
@pytest.mark.parametrize("order", [("notes", "labels"), ("labels", "notes")])
def test_an_export_makes_the_same_study_again(new_ward, suffix, patients, order):
    first, second = new_ward(), new_ward()
    notes = [f"{patient}/{note}" for patient in patients for note in "1234"]
    first.notes(*notes, text="-" + WINDOWS[1:])
    first.labels(
        *(label(note, annotator=name, **WINDOWS_PHRASE) for note in notes for name in "ABC"),
        label("", text='=1+1, "ei"\nkipuja', chosen="uncertainty"),
    )
    for ward, table in itertools.product((second, first), order):
        read = import_notes if table == "notes" else import_labels
        read(ward.session, ward.study, first.export(table, suffix))
    assert first.study.revision == 2
    assert second.splits(Note) == first.splits(Note)
    for table in ("phrases", "labels", "notes"):
        assert Counter(map(str, second.exported(table))) == Counter(map(str, first.exported(table)))


def test_passages_come_by_id_from_one_study_alone(new_ward):
    ward = new_ward()
    new_ward().labels(label(""))
    ward.notes("a/1")
    ward.labels(label(), label("", text="Muuta"))
    passages = stored_passages(ward.session, ward.study, Phrase.answer_count > 0)
    assert list(passages) == [phrase.id for phrase in ward.all(Phrase, answer_count=1)]
    assert [(p.text, p.note) for p in passages.values()] == [("Ei", "a/1"), ("Muuta", "")]


@pytest.mark.real_data
@pytest.mark.parametrize("corpus", ["icu-fi", "gp-en"])
def test_real_labels_come_out_as_they_went_in(new_ward, data, corpus):
    ward = new_ward("breathing", "circulation", "pain")
    import_notes(ward.session, ward.study, data / corpus / "notes.csv")
    import_labels(ward.session, ward.study, data / corpus / "labels-test.csv")
    with (data / corpus / "labels-test.csv").open(encoding="utf-8", newline="") as file:
        given = list(csv.DictReader(file))
    exported = [
        {column: str(row[column]) for column in given[0]} for row in ward.exported("labels")
    ]
    assert Counter(map(str, exported)) == Counter(map(str, given))

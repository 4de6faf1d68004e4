import unicodedata
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from annotation import limits
from annotation.files.formats.headers import MissingColumns
from annotation.files.formats.source import Reading, Source
from annotation.files.labels import read_labels
from annotation.files.offsets import find_shifts, normalise, to_stored, to_supplied
from learners.errors import WardrankError
from tests.annotation.files.supplied import read_notes

HEADER = "patient_id,note_id,text\n"
CLEAN = HEADER + '007,n1,"Yö: 7,5 l; ""hyvä""\nkipuja"\n007,n2,ok\n'
EXPECTED = [("007", "n1", 'Yö: 7,5 l; "hyvä"\nkipuja'), ("007", "n2", "ok")]
LABELS = "phrase_id,text,annotator,pain\n"


def saved(folder, content, name="file.csv"):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def notes_in(path):
    return [(note.patient, note.key, note.text) for note in read_notes(path).values()]


def with_delimiter(delimiter):
    return CLEAN.replace(",", delimiter).replace(f"7{delimiter}5", "7,5")


FORMS = {
    "semicolons": with_delimiter(";"),
    "tabs": with_delimiter("\t"),
    "space after commas": with_delimiter(", "),
    "separator line": "sep=;\n" + with_delimiter(";"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "UTF-16": CLEAN.encode("utf-16"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "decomposed": unicodedata.normalize("NFD", CLEAN),
    "title": "Osasto 7; joulukuu,,\n\n" + CLEAN,
    "empty rows": CLEAN.replace("007,n2", ",,\n\n007,n2") + " \n",
    "typed headers": CLEAN.replace(HEADER, "Patient ID , noteId,TEXT\n"),
    "extra columns": CLEAN.replace("patient", ",ward,patient").replace("007", "0,x,007"),
    "trailing delimiters": CLEAN.replace("text\n", "text,,\n").replace("ok\n", "ok,,\n"),
    "joined files": CLEAN + "\ufeff" + CLEAN,
}


@pytest.mark.parametrize("form", FORMS)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, form):
    assert notes_in(saved(tmp_path, FORMS[form])) == EXPECTED


def test_an_encoding_that_shows_only_late_in_a_file_is_still_found(tmp_path):
    content = f"{HEADER}p,1,{'a' * 1_500_000}\np,2,yö\n"
    assert notes_in(saved(tmp_path, content.encode("cp1252")))[1] == ("p", "2", "yö")
    mixed = content.replace("p,1,", "p,0,ä\np,1,").replace("p,2", f"p,3,{'a' * 99_999}\np,2")
    with pytest.raises(WardrankError, match="line 6: this is not utf-8 text"):
        notes_in(saved(tmp_path, mixed.encode() + b"p,4,y\xf6\n"))


FINNISH = "Osasto 7, joulukuu\n\nKuka;Numero;text;Mitä\n007;n1;x;Ei kipuja, nukkuu, syö\n"


def test_other_headings_are_offered_and_can_be_mapped(tmp_path):
    path = saved(tmp_path, FINNISH.replace(";text", ";x"))
    with pytest.raises(MissingColumns) as error:
        read_notes(path)
    assert error.value.headings == ["Kuka", "Numero", "x", "Mitä"]
    assert error.value.needed == ["patient_id", "text"]
    columns = {"patient_id": "kuka", "Note ID": "#2", "text": "Mitä"}
    assert notes_in(Source(saved(tmp_path, FINNISH), "a.csv", Reading(columns))) == [
        ("007", "n1", "Ei kipuja, nukkuu, syö")
    ]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"written_at": "Aika"}, "no column called Aika"),
        ({"ward": "text"}, "'ward' is none of"),
        ({"patient_id": "text", "text": "#3"}, "text cannot be both patient_id and text"),
    ],
)
def test_a_mapping_that_fits_nothing_is_refused(tmp_path, columns, message):
    with pytest.raises(WardrankError, match=message):
        read_notes(Source(saved(tmp_path, CLEAN), "a.csv", Reading(columns)))


def test_a_note_or_a_line_over_the_limit_is_refused(tmp_path):
    with pytest.raises(WardrankError, match="row 2: the note is longer than the limit"):
        read_notes(saved(tmp_path, f"{HEADER}p,n,{'a' * (limits.NOTE_CHARACTERS + 1)}"))
    with pytest.raises(WardrankError, match="line 1 has over 20,000,000 characters"):
        read_notes(saved(tmp_path, "a" * limits.ROW_CHARACTERS, "f.jsonl"))


def test_rulings_and_versions_beside_the_topics_are_no_topics(tmp_path):
    content = "phrase_id,text,annotator,pain,pain_ruling,pain_rank,guideline_version,answers\n"
    assert read_labels(saved(tmp_path, content + "1,x,A,1,0,1,1,1\n")).topics == ("pain",)


def test_a_very_long_note_is_read_whole(tmp_path):
    assert notes_in(saved(tmp_path, f"{HEADER}p,n,{'ä' * 300_000}")) == [("p", "n", "ä" * 300_000)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("p,n,SECRET\n", "row 1: there is no column called patient_id"),
        ("patient_id,note_id,wording\np,n,SECRET\n", "row 1: there is no column called text"),
        ("patient_id,note_id,text,Text\np,n,SECRET,x\n", "2 columns called text"),
        (HEADER + "p,n,SECRET, SECRET\n", "row 2: the header has 3 columns, but this row has 4"),
        ("Title\n" + HEADER + "\np,SECRET\n", "row 4: the header has 3 columns"),
        (HEADER + 'p,n,"a\nb"\np,m,"SECRET\np,o,x\n', r"row 3 \(line 4\): a double quote"),
        (HEADER + 'p,n,"SECRET\np,m,"x"\n', "row 2: a double quote"),
        (HEADER + ",n,SECRET\n", "row 2: patient_id is empty"),
        (HEADER + "NA,n,SECRET\n", "row 2: patient_id is empty"),
        (HEADER + "1.23E+11,n,SECRET\n", "row 2: a spreadsheet has rounded patient_id"),
        (HEADER + "p,n,#NIMI?\n", "row 2: a spreadsheet has taken text for a formula"),
        (HEADER + "p,n,SECRET\np,n,x\n", "row 3: this note_id has other text in .*row 2"),
        (HEADER + "p,n,SECRET\nq,n,SECRET\n", "row 3: this note_id has another patient"),
        ("patient_id,note_id,written_at,text\np,n,SECRET,x\n", "row 2: written_at is not a date"),
    ],
)
def test_a_bad_file_is_named_with_its_row_and_cause_but_never_quoted(tmp_path, content, message):
    with pytest.raises(WardrankError, match=f"file.csv.*{message}") as error:
        read_notes(saved(tmp_path, content))
    assert "secret" not in str(error.value).lower()


def test_json_numbers_stay_as_written_and_unstorable_characters_keep_their_place(tmp_path):
    line = '{"Patient ID": 1.10, "note_id": 7, "text": "a\\ud800b\\u0000c\u2028", "tags": [1]}\n'
    assert notes_in(saved(tmp_path, line, "f.jsonl")) == [("1.10", "7", "a\ufffdb\ufffdc\u2028")]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"patient_id": 1', "not JSON Lines"),
        ("[]", "not JSON Lines"),
        ("[" * 5000, "not JSON Lines"),
        ('{"patient_id": 1, "note_id": 1}', "no column called text"),
        ('{"patient_id": 1, "note_id": 1, "text": ["a"]}', "text is a list"),
        ('{"patient_id": 1, "note_id": 1, "text": "a", "text": "b"}', "2 columns called text"),
    ],
    ids=range(6),
)
def test_a_bad_json_line_is_named(tmp_path, line, message):
    with pytest.raises(WardrankError, match=f"line 2: .*{message}"):
        read_notes(saved(tmp_path, "\n" + line, "f.jsonl"))


def times_in(folder, *times):
    rows = "".join(f'p,{n},"{time}",x\n' for n, time in enumerate(times))
    notes = read_notes(saved(folder, "patient_id,note_id,written_at,text\n" + rows))
    return [str(note.written_at) for note in notes.values()]


@pytest.mark.parametrize(
    "typed",
    [
        "31.12.2026 7.05",
        "31.12.2026 klo 7:05",
        "2026-12-31T07:05",
        "2026-12-31T07:05:00+02:00",
        "12/31/2026 7:05 AM",
        "31/12/2026 07:05:00",
        "31/12/2026 07:05:00.000",
        "31-Dec-2026 07:05",
        "31DEC2026:07:05:00",
        "Dec 31, 2026 7:05AM",
        "31. joulukuuta 2026 klo 7.05",
    ],
)
def test_times_are_read_as_typed(tmp_path, typed):
    assert times_in(tmp_path, typed) == ["2026-12-31 07:05:00"]


def test_day_and_month_are_never_guessed(tmp_path):
    assert times_in(tmp_path, "04/03/2026", "31/12/2026")[0] == "2026-03-04 00:00:00"
    assert times_in(tmp_path, "04/03/2026", "12/31/2026")[0] == "2026-04-03 00:00:00"
    with pytest.raises(WardrankError, match="could be read in two ways"):
        times_in(tmp_path, "04/03/2026")


def test_ticks_may_be_written_as_spreadsheets_write_them(tmp_path):
    cells = ["1", "TRUE", "tosi", " 1.0", "0", "False", "EPÄTOSI"]
    file = read_labels(saved(tmp_path, LABELS + "".join(f"{c}!,x,A,{c}\n" for c in cells)))
    assert [phrase.labels["a"].ticks for phrase in file.phrases] == [["pain"]] * 4 + [[]] * 3


def test_offsets_and_gaps_may_be_written_as_other_programs_write_them(tmp_path):
    content = "phrase_id;patient_id;start;end;text;annotator;pain\n1;p;1 200;1.202e+03;ok;NA;1\n"
    first, second = read_labels(saved(tmp_path, content + "2;NA;NA;NA;ok;NA;0\n")).phrases
    assert (first.span, second.span, second.patient) == ((1200, 1202), None, "")
    assert (
        read_labels(saved(tmp_path, content.replace("1 200", "1200.0"))).phrases[0].span[0] == 1200
    )
    assert second.labels["na"].annotator == "NA"


def test_an_offset_that_no_note_could_have_is_refused(tmp_path):
    content = "phrase_id,start,end,text,annotator,pain\n1,900000000,900000002,ok,A,1\n"
    with pytest.raises(WardrankError, match="row 2: end is beyond the longest note"):
        read_labels(saved(tmp_path, content))


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("3,x,A,", "pain is empty"),
        ("3,x,A,2", "pain is not 0 or 1"),
        ("3,x,,1", "annotator is empty"),
        ("3, ,A,1", "text is empty"),
        ("1,x,a,0", "other ticks for the same phrase in .*row 2"),
        ("1,y,D,1", "same phrase_id but another text"),
    ],
)
def test_a_bad_label_row_is_refused_and_never_drops_its_topic(tmp_path, row, message):
    with pytest.raises(WardrankError, match=f"row 5: .*{message}"):
        read_labels(saved(tmp_path, f"{LABELS}1,x,A,1\n1,x,B,0\n1,x,C,0\n{row}\n"))


@given(
    start=st.sampled_from([b"", HEADER.encode(), b"\xff\xfe", b'{"text": "']),
    rest=st.binary(max_size=40) | st.text(',;"\r\n\0pä', max_size=20).map(str.encode),
    name=st.sampled_from(["f.csv", "f.jsonl", "f.xlsx", "f.zip"]),
)
def test_any_bytes_give_storable_notes_or_a_message(tmp_path_factory, start, rest, name):
    notes = []
    with suppress(WardrankError):
        notes = notes_in(saved(tmp_path_factory.getbasetemp(), start + rest, name))
    assert all(b"\0" not in "".join(note).encode() for note in notes)


CLUSTERS = [
    "a",
    " ",
    "ä",
    "a\u0308",
    "o\u0323\u0308",
    "\r\n",
    "\n",
    "…",
    "😀",
    "\u0958",
    "\u1100\u1161",
]


@given(st.lists(st.sampled_from(CLUSTERS), max_size=12))
def test_every_boundary_maps_to_the_stored_text_and_back(clusters):
    shifts = find_shifts("".join(clusters))
    for count in range(len(clusters) + 1):
        before = "".join(clusters[:count])
        assert to_stored(shifts, len(before)) == len(normalise(before))
        assert to_supplied(shifts, len(normalise(before))) == len(before)

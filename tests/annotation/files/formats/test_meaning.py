"""Tables as record systems and other programs write them, and what they mean."""

import re
import struct
import zipfile
from datetime import date, datetime, time
from decimal import Decimal

import pandas as pd
import pytest
from python_calamine import CalamineWorkbook
from xlsxwriter import Workbook

import wardrank
from annotation.files.diagnoses import read_diagnoses
from annotation.files.formats.source import Reading, Source
from annotation.files.formats.struck_cells import has_unplaced_strikes
from annotation.files.labels import read_labels
from annotation.files.notes import open_notes
from learners.errors import WardrankError
from tests.annotation.files.formats.test_reading import saved
from tests.annotation.files.supplied import read_notes

HEADER = ["patient_id", "written_at", "text"]
LINES = "PAT_ID,NOTE_ID,LINE,NOTE_TEXT\n"


def times_in(file):
    return [str(note.written_at) for note in read_notes(file).values()]


def workbook(folder, rows, change=lambda sheet: None):
    with Workbook(folder / "book.xlsx", {"default_date_format": "h:mm"}) as book:
        sheet = book.add_worksheet()
        change(sheet)
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)
    return folder / "book.xlsx"


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("20251130233000-0500", "2025-11-30 23:30:00"),
        ("20251130233015.25", "2025-11-30 23:30:15.250000"),
        ("202511302330", "2025-11-30 23:30:00"),
        ("20251130", "2025-11-30 00:00:00"),
        ("20251130T2330Z", "2025-11-30 23:30:00"),
        ("2025-11-30 23:30:00 +0200", "2025-11-30 23:30:00"),
        ("2025-11-30+02:00", None),
        ("1741072000", None),
    ],
)
def test_a_compact_time_is_read_whole_or_refused(tmp_path, typed, meant):
    path = saved(tmp_path, f"patient_id,written_at,text\np,{typed},Ate")
    if meant:
        assert times_in(path) == [meant]
    else:
        with pytest.raises(WardrankError, match="row 2: written_at is not a date"):
            read_notes(path)


@pytest.mark.parametrize("clock", ["19.40", "19:40:00", "1940", "7:40 PM", "1899-12-30 19:40:00"])
def test_a_date_and_a_time_may_be_two_columns(tmp_path, clock):
    path = saved(tmp_path, f"Patient;Date;Time;Note\n1;5.6.2025;{clock};Ate\n1;6.6.2025;;Ate")
    assert times_in(path) == ["2025-06-05 19:40:00", "2025-06-06 00:00:00"]


@pytest.mark.parametrize("cells", [";7:05", "5.6.2025;7.5", "5.6.2025;25:00", "5.6.2025 8.00;7.05"])
def test_a_time_that_does_not_complete_its_date_is_refused(tmp_path, cells):
    with pytest.raises(WardrankError, match="row 2: Pvm and Klo do not make one date and time"):
        read_notes(saved(tmp_path, f"Potilas;Pvm;Klo;Teksti\n1;{cells};Söi"))


def test_the_two_columns_may_be_typed_named_and_kept(tmp_path):
    rows = [["patient_id", "Dag", "Tid", "text"], [1, date(2025, 6, 5), time(6, 30), "Ate"]]
    reading = Reading({"written_at": "Dag", "clock_time": "Tid"})
    [note] = read_notes(Source(workbook(tmp_path, rows), "a.xlsx", reading, keep=["Tid"])).values()
    assert (str(note.written_at), note.kept) == ("2025-06-05 06:30:00", {"tid": "06:30:00"})


def test_a_lone_date_or_time_is_not_taken_unasked(tmp_path):
    assert times_in(saved(tmp_path, "patient_id,date,text\n1,5.6.1941,Ate")) == ["None"]
    path = saved(tmp_path, "patient_id,written_at,time,text\n1,5.6.2025 7.05,night,Ate")
    assert times_in(path) == ["2025-06-05 07:05:00"]


def test_a_total_is_left_out_with_a_remark_and_a_note_that_says_total_is_not(tmp_path):
    rows = "Kind,patient_id,text\nTotal,7,1200\n,8,Total\nTotal:,,2\nAll,Yhteensä,2 kpl"
    rows += "\n,Yhteensä: 2 riviä,"
    with open_notes(saved(tmp_path, rows)) as opened:
        assert [note.patient for note in opened.notes] == ["7", "8"]
    assert "Rows left out as totals: 3." in opened.remarks


def test_a_notes_lines_are_joined_in_their_order_wherever_they_stand(tmp_path):
    rows = "a,1,3, Slept.\nb,2,1,Ate\na,1,1,Reports no\na,1,2,nausea.\na,1,2,nausea."
    notes = read_notes(saved(tmp_path, LINES + rows)).values()
    assert [note.text for note in notes] == ["Reports no nausea. Slept.", "Ate"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (LINES + "a,1,1,No\na,1,3,pain", "row 2: a line of this note is missing"),
        (LINES + "a,1,1,No\na,1,1,pain", "row 3: .* same note and LINE, but other text"),
        ("patient_id,line,text\na,1,No\na,2,pain", "no column has the notes' ids"),
    ],
)
def test_lines_that_make_no_whole_note_are_refused(tmp_path, content, message):
    with pytest.raises(WardrankError, match=message):
        read_notes(saved(tmp_path, content))


def test_a_dataframes_joined_note_is_labelled_as_its_first_line():
    rows = [["a", 1, 1, "No"], ["a", 1, 2, "pain"], ["a", 2, 1, "Ate"], ["Total", None, None, 3]]
    frame = pd.DataFrame(rows, list("wxyz"), ["patient_id", "note_id", "line", "text"])
    assert wardrank.mask_notes(frame, "en").text.to_dict() == {"w": "No pain", "y": "Ate"}


@pytest.mark.parametrize("stray", [False, True])
def test_a_merged_cell_counts_in_each_of_its_rows(tmp_path, stray):
    def merge(sheet):
        sheet.merge_range("A2:A4", "")
        sheet.merge_range("B2:B3", "")
        sheet.write("XFD9", " " * stray)

    rows = [HEADER, ["p", "5.6.2025", "Ate"], ["", "", "Slept"], ["", "", "Woke"], ["q", "", "Sat"]]
    notes = read_notes(workbook(tmp_path, rows, merge)).values()
    day = datetime.fromisoformat("2025-06-05")
    assert [(n.patient, n.written_at) for n in notes] == [
        *[("p", day)] * 2,
        ("p", None),
        ("q", None),
    ]


@pytest.mark.parametrize(
    ("gap", "message"),
    [
        ("<table:covered-table-cell/>", "row 3: a cell is empty or merged"),
        ('<table:table-cell table:number-columns-repeated="400000"/>', "a stray cell lies far"),
    ],
)
def test_a_merged_or_stray_cell_of_an_ods_file_is_refused(tmp_path, gap, message):
    def cell(text, rows=1):
        span = f'table:number-rows-spanned="{rows}" office:value-type="string"'
        return f"<table:table-cell {span}><text:p>{text}</text:p></table:table-cell>"

    rows = [map(cell, HEADER), [cell("p"), cell("5.6.2025", 2), cell("Ate")]]
    rows += [[cell("p"), gap, cell("Slept")]]
    table = "".join(f"<table:table-row>{''.join(row)}</table:table-row>" for row in rows)
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as packed:
        packed.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        packed.writestr("META-INF/manifest.xml", "<manifest/>")
        packed.writestr("content.xml", f'<table:table table:name="A">{table}</table:table>')
    with pytest.raises(WardrankError, match=message):
        read_notes(tmp_path / "a.ods")


def test_an_ods_file_with_struck_out_text_is_refused(tmp_path):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    rows = (HEADER, ("p", "5.6.2025", '<text:span text:style-name="T1">not</text:span> awake'))
    table = "".join(
        f"<table:table-row>{''.join(map(cell.format, r))}</table:table-row>" for r in rows
    )
    style = '<style:text-properties style:text-line-through-style="solid"/>'
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as packed:
        packed.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        packed.writestr("META-INF/manifest.xml", "<manifest/>")
        packed.writestr("content.xml", f'{style}<table:table table:name="A">{table}</table:table>')
    with pytest.raises(WardrankError, match="some text in it is struck out"):
        read_notes(tmp_path / "a.ods")


@pytest.mark.parametrize(
    ("flags", "name", "misleads"),
    [(0, "Arial", False), (2, "Segoe UI Symbol", False), (8, "Arial", True), (0, "Symbol", True)],
)
def test_an_xls_files_fonts_tell_whether_it_reads_as_it_is_shown(tmp_path, flags, name, misleads):
    font = struct.pack("<5H4B2B", 200, flags, 0x7FFF, 400, 0, 0, 0, 0, 0, len(name), 1)
    font += name.encode("utf-16-le")
    (path := tmp_path / "a.xls").write_bytes(struct.pack("<2H", 0x31, len(font)) + font)
    assert has_unplaced_strikes(path) == misleads


def test_a_stray_cell_costs_one_cell_and_moves_no_row_or_column(tmp_path, monkeypatch):
    areas, load = [], CalamineWorkbook.get_sheet_by_name

    def measured(*given, **options):
        areas.append((sheet := load(*given, **options)).height * sheet.width)
        return sheet

    monkeypatch.setattr(CalamineWorkbook, "get_sheet_by_name", measured)
    rows = [["Ward 4"], [], ["patient_id", "", "Said"], [], [7, "", "Ate"]]
    path = workbook(tmp_path, rows, lambda sheet: sheet.write("XFD300", " "))
    [note] = read_notes(Source(path, path.name, Reading({"text": "#3"}))).values()
    assert (note.patient, note.text, note.row.place.number, areas) == ("7", "Ate", 5, [6])


@pytest.mark.parametrize("inline", [False, True])
@pytest.mark.parametrize("font", [{"font_strikeout": True}, {"font_name": "Symbol"}])
def test_a_cell_that_its_font_changes_is_refused_if_its_column_is_used(tmp_path, font, inline):
    with Workbook(tmp_path / "a.xlsx", {"constant_memory": inline}) as book:
        book.add_worksheet("Empty")
        sheet, marked = book.add_worksheet(), book.add_format(font)
        sheet.write_row("B1", ["patient_id", "text", "checked"])
        sheet.write_row("B2", ["p", "Ate"])
        sheet.write("D2", "late", marked)
        sheet.write("B3", "q")
        sheet.write_rich_string("C3", "Had 50 ", marked, "m", "g")
        sheet.write("B4", "r")
        sheet.write("C4", "Fell", marked)
    with pytest.raises(WardrankError, match="text has struck-out text or a font") as refusal:
        read_notes(tmp_path / "a.xlsx")
    assert re.findall(r"row (\d+)", str(refusal.value)) == ["3", "4"]


def test_an_id_with_a_decimal_comma_makes_no_second_patient(tmp_path):
    with pytest.raises(WardrankError, match=r"only in a final \.0"):
        read_notes(saved(tmp_path, "patient_id;text\n731,00;Ate\n731;Slept"))


def test_a_text_file_called_xls_is_read_and_a_web_page_is_named(tmp_path):
    path = saved(tmp_path, "patient_id\ttext\np\tYö".encode("utf-16"), "a.xls")
    assert [note.text for note in read_notes(path).values()] == ["Yö"]
    with pytest.raises(WardrankError, match="this is HTML or XML"):
        read_notes(saved(tmp_path, "\n<html><table></table></html>", "a.xls"))


@pytest.mark.parametrize("as_file", [True, False])
def test_decimal_ids_an_index_and_unused_bytes_read_alike_from_parquet_and_pandas(
    tmp_path, as_file
):
    cells = {"patient_id": [Decimal("90210.000"), Decimal("12.500")], "scan": [b"\xff\xd8"] * 2}
    frame = pd.DataFrame({**cells, "text": ["Ate", "Visited patient 90210"]})
    frame.index = pd.RangeIndex(4, 8, 2, name="note_id")
    frame.to_parquet(tmp_path / "a.parquet")
    data = tmp_path / "a.parquet" if as_file else frame
    assert wardrank.mask_notes(data, "en").iloc[:, :3].to_numpy().tolist() == [
        ["90210", "4", "Ate"],
        ["12.5", "6", "Visited patient █████"],
    ]
    with pytest.raises(WardrankError, match="scan holds bytes that are not UTF-8 text"):
        wardrank.mask_notes(wardrank.table(data, {"text": "scan"}), "en")


def test_an_id_with_decimal_zeros_beside_the_same_without_is_refused(tmp_path):
    with pytest.raises(WardrankError, match=r"only in a final \.0"):
        read_notes(saved(tmp_path, "patient_id,text\n8,Ate\n8.0000,Slept"))


def test_other_answers_show_which_number_is_the_day(tmp_path):
    rows = "phrase_id,text,annotator,pain,given_at\n1,Ate,A,0,05/06/2025\n2,Sore,A,1,06/25/2025"
    first, _ = read_labels(saved(tmp_path, rows)).phrases
    assert first.labels["a"].given_at.date() == date(2025, 5, 6)


def test_finnish_values_and_redcaps_ticks_are_read(tmp_path):
    rows = "phrase_id;text;annotator;pain;sleep;split;chosen;plan\n"
    rows += "1;Kipua;A;Checked;Unchecked;Testi;satunnainen;aineisto\n"
    rows += "2;Nukkui;A;Ei valittu;Valittu;opetus;Epävarmuus;pisteyttäjä"
    phrases = read_labels(saved(tmp_path, rows)).phrases
    assert [(p.labels["a"].ticks, p.split, p.chosen, p.plan) for p in phrases] == [
        (["pain"], "test", "random", "corpus"),
        (["sleep"], "train", "uncertainty", "ranker"),
    ]


def test_a_main_diagnosis_is_known_by_its_finnish_heading(tmp_path):
    path = saved(tmp_path, "Potilas;Sivudiagnoosi;Päädiagnoosi\n1;I10;J18.9")
    assert [code.icd10 for code in read_diagnoses(path, "icd10").by_patient["1"]] == ["J18.9"]


def test_a_sheet_of_x_and_blanks_gets_one_message(tmp_path):
    rows = [f"{n},Ate,A,,{'x' * (n % 3 == 2)}" for n in range(90)]
    path = saved(tmp_path, "\n".join(["phrase_id,text,annotator,pain,sleep", *rows]))
    with pytest.raises(WardrankError, match=r"^\S+, row 4: sleep is marked with x[^\n]*$"):
        read_labels(path, ["pain", "sleep"])

import csv
import re
import zipfile

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from annotation.files.formats.formulas import GUARD
from annotation.files.formats.headers import Columns
from annotation.files.formats.reading import open_table
from annotation.files.formats.writing import write_table
from learners.errors import WardrankError

PIECES = [*"=+-@\t\r\n '\",;ä😀\x1b\x85\u2028", GUARD, "<r>", "</r>", "_x000D_", "a", "("]
texts = st.lists(st.sampled_from(PIECES), max_size=6).map("".join)


def read_rows(path):
    with open_table(path, Columns(["id", "text"])) as table:
        return list(table.rows)


def dict_rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".xlsx", ".parquet"])
@given(text=texts)
@example(text="<r>&</r>")
@example(text=f"{GUARD}=1")
def test_any_text_comes_back_unchanged(tmp_path_factory, suffix, text):
    path = tmp_path_factory.getbasetemp() / f"table{suffix}"
    write_table(path, ["id", "text"], [["007", text]])
    assert [row.cells for row in read_rows(path)] == [{"id": "007", "text": text}]


@pytest.mark.parametrize("text", ["=1+1", "+2", "- ei kipuja", "@a", "\tx", "\rx", " =1"])
def test_a_text_never_starts_a_formula_but_a_number_stays_one(tmp_path, text):
    write_table(tmp_path / "t.csv", ["text", "score", "rank"], [[text, -0.5, None]])
    assert dict_rows(tmp_path / "t.csv") == [{"text": GUARD + text, "score": "-0.5", "rank": ""}]


@given(text=texts)
def test_no_cell_is_a_formula_where_excel_cuts_at_semicolons(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "table.csv"
    write_table(path, ["id", "text"], [["007", f"{text};{text}\n{text}"]])
    cells = [cell.lstrip(' "') for cell in re.split(r"[;\t\r\n]", path.read_bytes().decode())]
    risky = [cell for cell in cells if cell.startswith(tuple("=+-@"))]
    assert all(re.fullmatch(r"- *[^\W\d][^(|!]*", cell) for cell in risky)


def test_a_bulleted_line_inside_a_note_stays_as_it_is(tmp_path):
    write_table(tmp_path / "t.csv", ["text"], [["Plan:\n- rest\n-sum(1)"]])
    assert dict_rows(tmp_path / "t.csv") == [{"text": f"Plan:\n- rest\n{GUARD}-sum(1)"}]


def test_excel_gets_text_cells_and_never_a_shortened_one(tmp_path):
    write_table(tmp_path / "t.xlsx", ["text"], [["=1+1"], ["{=1}"], ["http://example.org"]])
    with zipfile.ZipFile(tmp_path / "t.xlsx") as book:
        sheet = book.read("xl/worksheets/sheet1.xml").decode()
    assert (sheet.count('t="inlineStr"'), "<f" in sheet, "hyperlink" in sheet) == (4, False, False)
    with pytest.raises(WardrankError, match="text in row 2 has more"):
        write_table(tmp_path / "long.xlsx", ["text"], [["a" * 32_768]])
    assert [path.name for path in tmp_path.iterdir()] == ["t.xlsx"]


def test_a_foreign_text_keeps_its_apostrophe(tmp_path):
    (tmp_path / "t.csv").write_text("id,text\n1,'-ei' sanoi\n2,=1\n")
    rows = read_rows(tmp_path / "t.csv")
    assert [row.cells["text"] for row in rows] == ["'-ei' sanoi", "=1"]


@pytest.mark.parametrize("name", ["t.csv", "t.jsonl", "t.xlsx", "t.parquet"])
def test_a_lone_surrogate_breaks_no_file(tmp_path, name):
    write_table(tmp_path / name, ["id", "text"], [["1", "a\ud800ä"]])
    assert read_rows(tmp_path / name)[0].cells["text"][::2] == "aä"


def test_a_failure_leaves_the_older_file_whole(tmp_path):
    def rows():
        yield ["new"]
        raise OSError(28, "No space left on device")

    (tmp_path / "t.csv").write_text("old")
    with pytest.raises(WardrankError, match=r"t\.csv: cannot write it\. No space"):
        write_table(tmp_path / "t.csv", ["text"], rows())
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("t.csv", "old")]


def test_an_unknown_format_is_refused(tmp_path):
    with pytest.raises(WardrankError, match=r"\.csv or \.jsonl"):
        write_table(tmp_path / "t.txt", ["text"], [])
    with pytest.raises(WardrankError, match=r"cannot read \.pdf"):
        read_rows(tmp_path / "t.pdf")

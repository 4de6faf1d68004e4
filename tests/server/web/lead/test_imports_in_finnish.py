"""Whatever file a Finnish lead sends, the pages answer in Finnish."""

import io
import json
import pickle
import re
import zipfile

import pytest
from xlsxwriter import Workbook

from annotation.db.tables import Upload, User
from annotation.files.formats.headers import MissingColumns
from annotation.files.formats.mistakes import SeveralMistakes
from annotation.files.formats.rows import SUGGESTED_HEADINGS
from annotation.files.label_columns import label_columns
from annotation.imports import uploads
from server.translations import translate
from tests.annotation.files.supplied import read_notes
from tests.finnish import english_in
from tests.making import make_study, member
from tests.server.leading import form_on, post, soup

NOTES = "patient_id,note_id,text,written_at\n"
LABELS = "phrase_id,text,annotator,pain,patient_id,note_id,start,end,split\n"
CODES = "patient_id,icd9_code,icd_version\n"
FIRST = NOTES + "p1,k1,Nukkui hyvin. Ei kipuja.,\np2,k2,Hengitys rauhallista. Söi hyvin.,\n"
SIDES = {"train", "test"}


def zipped(files):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as packed:
        for name, text in files.items():
            packed.writestr(name, text)
    return data.getvalue()


def workbook(*rows):
    with Workbook(data := io.BytesIO(), {"in_memory": True}) as book:
        book.add_worksheet("Muu").write(0, 0, "Raportti")
        sheet = book.add_worksheet("Osasto")
        for number, row in enumerate([("patient_id", "text"), *rows]):
            sheet.write_row(number, 0, row)
    return data.getvalue()


def task(*result):
    answers = [{"completed_by": {"email": "aino"}, "result": list(result)}]
    return json.dumps([{"id": 7, "data": {"text": "Kipua"}, "annotations": answers}])


REFUSED = {
    "notes": [
        ("a.csv", "", "a.csv: tiedosto on tyhjä."),
        ("a.pdf", "x", ".pdf-tiedostoja ei voi lukea"),
        ("a.csv", "Kuka;Mitä\n1;Nukkui\n", "Valitse, mikä sarake on ”Potilas”."),
        ("a.csv", "Potilas;Teksti\n;Nukkui\n", "a.csv, rivi 2: sarake Potilas on tyhjä."),
        (
            "a.csv",
            NOTES + 'a,1,"Ei\nkipua",\n1.2E+11,2,Söi,\nb,3,Söi,eilen\nb,4\n',
            " rivi 3 (tekstirivi 4)",
        ),
        ("a.csv", NOTES + 'a,1,"Söi,\nb,2,Joi,\n', "lainausmerkki puuttuu"),
        ("a.csv", NOTES + "P1,1,Söi,\n07,2,Joi,\n7,3,Söi,\n7.0,4,Joi,\n", "tutkimuksessa olevasta"),
        ("a.csv", NOTES + "p1,k1,Söi,\na,1,Söi,\nb,1,Joi,\n", "eri potilas kohdassa a.csv, rivi 3"),
        ("a.csv", NOTES + "a,1,#NIMI?,\na,2,<p>Söi<style>,\n", "jää sulkematta"),
        ("a.csv", (NOTES + "a,1,Yö meni hyvin. Söi päivällä.,\n").encode("cp850"), "MS-DOS (850)"),
        (
            "a.csv",
            NOTES + "a,1,She was not in pain and the night was well,\n",
            "englantia eikä suomea",
        ),
        (
            "a.jsonl",
            '{"patient_id": "a", "text": "Söi"}\n{\n{"patient_id": [], "text": ""}',
            "JSON-olio",
        ),
        ("a.xlsx", "x", "työkirjaa ei voi lukea"),
        ("a.xlsx", workbook(("", "Söi")), "välilehti ”Osasto”, rivi 2"),
        ("a.parquet", "x", "ei ole Parquet-tiedosto"),
        ("a.zip", "x", "ei ole zip-tiedosto"),
        ("a.zip", zipped({"a.csv": ""}), "ei ole .txt-tiedostoja"),
        ("a.zip", zipped({"1.txt": "Söi", "b/2.txt": "Joi"}), "kenen kirjaus 1.txt on"),
        (
            "a.zip",
            zipped({"1.txt": "Kuumetta"}).replace(b"Kuume", b"Yskaa"),
            "a.zip, 1.txt: tiedostoa ei voi purkaa",
        ),
    ],
    "labels": [
        ("a.zip", zipped({"1.txt": ""}), "voi tuoda vain kirjauksia"),
        (
            "a.csv",
            LABELS + "1,Söi,x,2,,,,,\n2,Söi,x,,,,,,\n3,Söi,x,1,,,1,,\n4,Söi,x,1,,,0,9,\n",
            "4 virhettä",
        ),
        ("a.csv", LABELS + "1,Söi,x,1,,,,,\n1,Joi,y,1,,,,,\n1,Söi,x,0,,,,,\n", "mutta eri teksti"),
        (
            "a.csv",
            LABELS + "1,Söi,x,1,,k1,0,3,\n2,Söi,x,1,,k9,,,\n3,Söi,ward-lead,1,,,,,\n",
            "Tuo ensin kirjaukset",
        ),
        (
            "a.csv",
            LABELS + "".join(f"1,Söi,{name},1,,,,,\n" for name in "wxyz"),
            "Suurenna ensin raatia",
        ),
        (
            "a.csv",
            LABELS + "1,Nukkui,x,1,,k1,,,train\n2,hyvin,x,1,,k1,,,test\n",
            "joko opetukseen tai",
        ),
        ("a.json", "[{", "JSON-tiedosto ei ole ehjä"),
        ("a.json", "[1]", "ei ole Label Studion tehtävä"),
        ("a.json", task({"value": {"start": 0}}), "tehtävä 7: tähän tehtävään on merkitty"),
    ],
    "diagnoses": [
        ("a.csv", CODES + "p1,J18.9,\n", "valitse niiden sarakkeelle ”ICD-10-koodi”"),
        (
            "a.csv",
            CODES + 'p1,38.9,\np1,Kuume,\np1,486,8\np1,"38,9",\np1,486,10\n',
            "ei ole 9 eikä 10",
        ),
    ],
}
TAKEN = [
    (
        "notes",
        "a.csv",
        "Potilas;Teksti;Osasto\np3;<p>Tytär Maija Virtanen soitti 040 1234567.</p>;A\np3;;A\n"
        "p4;Nukkui hyvin. Ei kipuja.;B\np4;Nukkui hyvin. Ei kipuja.;B\np5;PÃ¤ivÃ¤ meni hyvin.;B\n",
        "Sarakkeet, joita ei käytetä: Osasto.",
    ),
    (
        "notes",
        "a.zip",
        zipped({"p6.txt": "Söi.", "p7.txt": "Joi.", "a.doc": ""}),
        "omaksi potilaakseen",
    ),
    ("notes", "a.xlsx", workbook(("p8", "Käveli.")), "Välilehdet, joita ei lueta: Muu."),
    ("labels", "a.csv", LABELS + "1,Ei kipuja,x,1,p1,k1,14,23,\n", "Lisättyjä vastauksia: 1"),
    ("diagnoses", "a.csv", CODES + "p1,542,\np9,7650,\np2,,\n", "542 voi olla"),
]


@pytest.fixture
def lead(database, sign_in):
    with database.write() as session:
        study = make_study(session, language="fi", notes={})
        session.get_one(User, member(session, study, "lead").user_id).language = "fi"
    client = sign_in("ward-lead")
    bring(database, client, "notes", "a.csv", FIRST)
    return client


def send(database, lead, table, name, data):
    """Returns the path of the upload's page."""
    file = io.BytesIO(data if isinstance(data, bytes) else data.encode())
    path = post(lead, "import", table=table, file=(file, name)).request.path
    work(database, path)
    return path


def work(database, path):
    uploads.work_on(database, int(path.rpartition("/")[2]), lambda *_: None)


def bring(database, lead, *file):
    """Returns the preview, and the pages during and after the import."""
    pages = [lead.get(path := send(database, lead, *file))]
    pages.append(form_on(lead, path, "main form").send(action="import"))
    work(database, path)
    return [*pages, lead.get(path)]


def read(page):
    """All that Wardrank itself says there."""
    main = soup(page).main
    for own in main.select("code, [translate=no], .wr-mapping ol"):
        own.clear()
    labels = [element["aria-label"] for element in main.select("[aria-label]")]
    return " ".join(" ".join([main.get_text(" "), *labels]).split())


def her_headings(*pages):
    return {heading.text for page in pages for heading in soup(page).select(".wr-mapping strong")}


@pytest.mark.parametrize("table", REFUSED)
def test_a_file_is_refused_in_finnish_with_no_word_of_commands(database, lead, table):
    for name, data, cause in REFUSED[table]:
        said = read(page := lead.get(send(database, lead, table, name, data)))
        assert cause in said
        assert "Mitään ei tuotu." in said
        assert "--" not in said
        assert english_in(page.text) <= SIDES | her_headings(page), said


def test_a_file_is_previewed_imported_and_undone_in_finnish(database, lead):
    pages = []
    for *file, remark in TAKEN:
        pages += bring(database, lead, *file)
        assert remark in read(pages[-1])
    pages += (lead.get(f"/studies/ward/import{path}") for path in ("", "/undo"))
    listed = soup(pages[-2]).select("main tbody a")
    pages += (lead.get(link["href"]) for link in listed)
    assert re.search(r"Kumoa ensin tuonti \d+ \(vastaukset\)\.", read(pages[-1]))
    for page in pages:
        assert english_in(page.text) <= SIDES | her_headings(*pages), read(page)


def test_an_id_that_is_masked_in_a_kept_column_is_told_of(database, lead):
    path = send(database, lead, "notes", "a.csv", "patient_id,text,Paikka\n12345,Söi.,12345\n")
    form_on(lead, path, "main form").send(action="map", use=["patient_id", "text", "+"])
    work(database, path)
    assert "lisäsarakkeissa olleita tunnisteita: 1." in read(lead.get(path))


def test_a_preview_that_an_earlier_release_left_waiting_opens_and_imports(database, lead):
    path = send(database, lead, "notes", "a.csv", NOTES + "p3,k3,Söi hyvin.,\n")
    with database.write() as session:
        upload = session.get_one(Upload, 2)
        plain = json.loads(json.dumps(upload.preview))
        upload.preview = plain | {"counts": {"Notes": 1200}, "remarks": ["Masked names: 1."]}
    said = read(lead.get(path))
    assert "Notes 1 200" in said
    assert "Masked names: 1." in said
    form_on(lead, path, "main form").send(action="import")
    work(database, path)
    assert "Lisättyjä kirjauksia: 1," in read(lead.get(path))


@pytest.mark.parametrize(
    ("text", "kind", "finnish"),
    [
        (
            "a,b\n",
            MissingColumns,
            "rivi 1: tiedostossa ei ole saraketta nimeltä patient_id tai text.",
        ),
        (NOTES + ",1,Söi,\na,,Joi,\n", SeveralMistakes, "rivi 3: sarake note_id on tyhjä."),
    ],
)
def test_an_error_comes_whole_from_another_process(tmp_path, text, kind, finnish):
    (path := tmp_path / "a.csv").write_text(text)
    with pytest.raises(kind) as raised:
        read_notes(path)
    again = pickle.loads(pickle.dumps(raised.value))
    assert (type(again), str(again)) == (kind, str(raised.value))
    assert vars(again).keys() == vars(raised.value).keys()
    assert finnish in translate(again.message, "fi")


def test_mistakes_are_in_the_order_of_their_rows_whatever_the_file_is_called(tmp_path):
    (path := tmp_path / "ward, row 9.csv").write_text(NOTES + ",1,Söi,\na,2\nb,,Joi,\n")
    with pytest.raises(SeveralMistakes) as raised:
        read_notes(path)
    assert [error.place.number for error in raised.value.errors] == [2, 3, 4]


def test_a_heading_that_a_message_suggests_in_finnish_is_read():
    for column, heading in SUGGESTED_HEADINGS.items():
        typed = translate(heading, "fi").strip("”")
        assert list(label_columns(["pain"]).find([typed])) == [column]

"""Coding a patient of the demo, blind to her prediction."""

import csv

import pytest
from sqlalchemy import select

from annotation.db.tables import Patient
from annotation.exports.tables import export_table
from annotation.imports import import_file
from annotation.training.icd import retrain
from server.demo.studies import SAMPLES
from tests.making import make_study
from tests.server.leading import form_on, rows, soup


def demo_study(database, study):
    with database.write() as session:
        study = session.merge(study)
        import_file(session, study, "notes", SAMPLES / f"notes-{study.language}.csv")
        import_file(session, study, "diagnoses", SAMPLES / "diagnoses.csv")
        patients = select(Patient.key, Patient.id).filter_by(study_id=study.id)
        return {key[-2:]: f"patients/{own}/codes" for key, own in session.execute(patients)}


@pytest.mark.parametrize("language", ["en", "fi"])
def test_a_prediction_is_shown_after_saving_or_asking_and_each_code_says_which(
    database, sign_in, tmp_path, language
):
    with database.write() as session:
        study = make_study(session, language=language, notes={})
    pages = demo_study(database, study)
    retrain(database, study.id, "cpu")
    lead = sign_in("ward-lead")
    assert "18 coded patients" in lead.get("/studies/ward/icd").text
    listed = soup(lead.get("/studies/ward/patients?uncoded=1")).tbody.text
    assert (listed.count("Hidden until coded"), listed.count("%")) == (2, 0)
    assert "%" not in soup(lead.get(f"/studies/ward/{pages['04']}")).select_one("#prediction").text

    assert len(rows(form_on(lead, pages["04"], "#wr-codes").send(icd9="038.9"), "prediction")) == 5
    saved = form_on(lead, pages["04"], "#wr-codes").send(icd9="038.9, 486")
    assert [row.split()[-2:] for row in rows(saved, "entries")] == [
        ["ward-lead", "no"],
        ["ward-lead", "yes"],
    ]

    old_tab = form_on(lead, pages["20"], "#wr-codes")
    asked = form_on(lead, pages["20"], "#prediction form").send()
    assert "Note 2: Respiratory system" in " ".join(soup(asked).select_one("#moves").text.split())
    old_tab.send(icd9="812.00")
    form_on(lead, pages["01"], "#wr-codes").send(icd9="486, 780.60")

    for real_ids in (True, False):
        export_table(database, study.id, "diagnoses", tmp_path / "d.csv", "", real_ids=real_ids)
        table = list(csv.DictReader((tmp_path / "d.csv").read_text("utf-8-sig").splitlines()))
        typed = {row["icd9_code"]: row["prediction_seen"] for row in table if row["entered_by"]}
        assert typed == {"0389": "0", "486": "1", "81200": "1", "78060": "1"}
        assert ("ward-lead" in {row["entered_by"] for row in table}) == real_ids
        assert {row["prediction_seen"] for row in table if not row["entered_by"]} == {""}


@pytest.mark.parametrize(("language", "first"), [("en", "icd9"), ("fi", "icd10")])
def test_a_study_starts_with_the_system_of_its_language(database, sign_in, language, first):
    with database.write() as session:
        make_study(session, language=language, notes={"a": "Yskii."})
    lead = sign_in("ward-lead")
    page = soup(lead.get("/studies/ward/patients/1/codes"))
    assert page.select_one("#wr-find-code option")["value"] == first
    assert page.select_one("#wr-codes label input")["name"] == first
    offered = soup(lead.get("/studies/ward/import")).select_one("option[value^=diagnoses]")
    assert ("icd10" in offered["value"]) == (first == "icd10")

import hashlib
import io
import json
import os
import subprocess
import sys
import zipfile
from functools import partial

import pandas as pd
import pytest
from python_calamine import CalamineWorkbook

from annotation.db.tables import Answer, Offer, Patient, Study
from annotation.exports.snapshots.release import work_on
from annotation.labelling.answers import Closed, save_answer
from learners.ranking import load_ranker
from tests.making import answer_next, by_subject, invented_notes, make_study, member
from tests.server.leading import agree, labelled_study, post, secret_in, soup

INDEX = "/studies/ward/snapshots"
DOWNLOAD = f"{INDEX}/v1/download"


@pytest.fixture
def lead(database, sign_in):
    labelled_study(database)
    return sign_in("ward-lead")


def release(lead, study="ward", number=1):
    page = post(lead, f"/studies/{study}/snapshots", name="v1")
    assert "not released yet" in soup(page).select_one("#release").text
    work_on(lead.application.extensions["wardrank"].database, number)


def bearer(client):
    return {"Authorization": f"Bearer {secret_in(post(client, 'tokens', name='script'))}"}


def test_a_release_needs_a_name_of_its_own(lead):
    release(lead)
    agree(lead, post(lead, "snapshots/v1/withdraw"))
    assert lead.get(DOWNLOAD).status_code == 404
    assert "another name" in post(lead, "snapshots", name="v1").text


def test_only_the_lead_sees_a_release_under_way_and_she_can_cancel_it(lead, database, sign_in):
    post(lead, "snapshots", name="v1")
    assert "Nothing has been released" in (page := sign_in("ward-modeller").get(INDEX)).text
    assert not soup(page).select("#release")
    cancel = soup(lead.get(INDEX)).select_one("#release form")["action"]
    assert "Nothing was released" in post(lead, cancel).text
    work_on(database, 1)
    assert lead.get(DOWNLOAD).status_code == 404


def test_a_snapshot_is_frozen_checked_and_loads_in_one_line(lead, database, sign_in, tmp_path):
    modeller = sign_in("ward-modeller")
    assert modeller.get(DOWNLOAD).status_code == 404
    release(lead)
    bundle = modeller.get(DOWNLOAD).data
    with database.write() as session:
        session.get_one(Answer, 1).ticks = ["breathing", "circulation", "pain"]
    assert modeller.get(DOWNLOAD).data == bundle
    assert hashlib.sha256(bundle).hexdigest() in modeller.get("/studies/ward/snapshots").text

    zipfile.ZipFile(io.BytesIO(bundle)).extractall(tmp_path)
    folder = tmp_path / "v1"
    sums = dict(line.split()[::-1] for line in (folder / "SHA256SUMS").read_text().splitlines())
    files = {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*.*")}
    assert sums == {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
    phrases = pd.read_parquet(folder / "phrases.parquet")
    assert phrases["pain_rank"].value_counts().to_dict() == {0: 48, 1: 16, 3: 16}
    assert phrases.groupby("patient_id")["split"].nunique().max() == 1
    assert load_ranker(files["ranker.model"]).topics == ("breathing", "circulation", "pain")

    card = files["README.md"].decode()
    assert "| pain | 48 | 16 | 0 | 16 |" in card
    assert "0.55. An interval over patients takes 10 known patients" in card
    tables = "".join(pd.read_parquet(path).to_csv() for path in folder.glob("*.parquet"))
    for real in ("patient-0,", "note-of-", "ward-a", "ward-lead"):
        assert real not in tables + card + files["agreement.json"].decode()

    code = 'import datasets; print(len(datasets.load_dataset("./v1", "labels")["train"]))'
    offline = {**os.environ, "HF_HOME": str(tmp_path / "cache"), "HF_HUB_OFFLINE": "1"}
    command = [sys.executable, "-c", code]
    assert subprocess.check_output(command, cwd=tmp_path, env=offline, text=True) == "240\n"


def test_markup_in_a_card_stays_text(database, sign_in):
    with database.write() as session:
        study = make_study(session, topics=["a=<script>x</script>"])
        assert study.topics[0].label.startswith("<script>")
    lead = sign_in("ward-lead")
    release(lead)
    assert "&lt;script&gt;x" in lead.get("/studies/ward/snapshots/v1/card").text


def read_workbook(file):
    sheet = CalamineWorkbook.from_filelike(file).get_sheet_by_index(0, load_merged_cells=False)
    header, *rows = sheet.to_python()
    return pd.DataFrame(rows, columns=header)


@pytest.mark.parametrize(
    ("extension", "read"),
    [
        ("csv", pd.read_csv),
        ("jsonl", partial(pd.read_json, lines=True)),
        ("xlsx", read_workbook),
        ("parquet", pd.read_parquet),
    ],
)
def test_the_page_exports_every_answer_in_each_format(lead, extension, read):
    with post(lead, "export", table="labels", format=extension) as reply:
        assert f"ward-labels.{extension}" in reply.headers["Content-Disposition"]
        labels = read(io.BytesIO(reply.data))
    assert f"ward-labels.{extension}, with pseudonyms" in lead.get("/studies/ward/audit").text

    topics = ["breathing", "circulation", "pain"]
    found = [
        {row["text"]: [t for t in topics if row[t] == 1] for row in own.to_dict("records")}
        for _, own in labels.groupby("annotator")
    ]
    texts = "\n".join(invented_notes(4, 20).values()).splitlines()
    narrowly = {text: by_subject(text) for text in texts}
    broadly = {text: by_subject(text.replace("mood", "pain")) for text in texts}
    assert (len(labels), found.count(narrowly), found.count(broadly)) == (240, 2, 1)
    assert labels[topics].isin([0, 1]).all(axis=None)
    assert not labels["annotator"].str.startswith("ward-").any()


def test_the_api_gives_real_ids_only_to_a_lead_who_asks(app, lead):
    api, token = app.test_client(), bearer(lead)
    for query, real in (("", False), ("&real_ids=true", True)):
        with api.get(f"/api/v1/export?table=labels{query}", headers=token) as reply:
            row = json.loads(reply.text.splitlines()[0])
        pair = api.get(f"/api/v1/agreement?{query}", headers=token).json["topics"]["pain"]["pairs"]
        assert row["annotator"].startswith("ward-") == (pair[0]["a"] == "ward-a") == real


def test_a_modellers_token_reaches_only_what_is_released(app, lead, sign_in):
    api, token = app.test_client(), bearer(sign_in("ward-modeller"))
    text = {"text": "Slept.\r\nThe pain is noted"}
    assert api.get("/api/v1/export", headers=token).status_code == 403
    assert "not released" in api.get("/api/v1/agreement", headers=token).json["message"]
    assert api.post("/api/v1/score", json=text, headers=token).status_code == 422
    release(lead)
    assert api.get("/api/v1/agreement?real_ids=true", headers=token).status_code == 422
    pairs = api.get("/api/v1/agreement", headers=token).json["topics"]["pain"]["pairs"]
    assert sorted(round(pair["kappa"], 2) for pair in pairs) == [0.55, 0.55, 1]
    scored = api.post("/api/v1/score", json=text, headers=token).json
    assert scored["snapshot"] == "v1"
    last = scored["phrases"][-1]
    assert scored["text"][last["start"] : last["end"]] == "The pain is noted"
    assert max(last["scores"], key=last["scores"].get) == "pain"
    [listed] = api.get("/api/v1/snapshots", headers=token).json
    bundle = api.get("/api/v1/snapshots/v1", headers=token).data
    assert hashlib.sha256(bundle).hexdigest() == listed["sha256"]


def test_a_token_ends_when_it_is_revoked_or_its_owner_is_removed(app, lead, sign_in, wardrank):
    own, modellers = bearer(lead), bearer(sign_in("ward-modeller"))
    assert lead.get("/api/v1/snapshots").status_code == 401
    post(sign_in("ward-modeller"), "tokens/1/revoke")
    assert app.test_client().get("/api/v1/snapshots", headers=own).status_code == 200
    post(lead, "tokens/1/revoke")
    wardrank("user", "remove", "ward-modeller", "--study", "ward")
    for token in (own, modellers):
        assert app.test_client().get("/api/v1/snapshots", headers=token).status_code == 401


def test_the_openapi_description_lists_every_call(app):
    described = app.test_client().get("/api/openapi.json").json["paths"]
    routes = {r.rule for r in app.url_map.iter_rules() if r.endpoint.startswith("api.")}
    assert {route.replace("<", "{").replace(">", "}") for route in routes} <= set(described)
    assert described["/api/v1/score"]["post"]["security"] == [{"token": []}]


@pytest.mark.parametrize(
    ("path", "form"),
    [
        ("export", {"table": "labels", "format": "csv"}),
        ("snapshots", {"name": "v1"}),
    ],
)
def test_answers_that_a_lead_has_taken_away_can_no_longer_be_corrected(lead, database, path, form):
    post(lead, "export", table="notes", format="csv").close()
    with database.write() as session:
        save_answer(session, session.get_one(Offer, 1), ["breathing", "circulation"])
    post(lead, path, **form).close()
    work_on(database, 1)
    with pytest.raises(Closed, match="fixed"), database.write() as session:
        save_answer(session, session.get_one(Offer, 1), ["breathing", "pain"])


def test_the_order_of_pseudonyms_does_not_follow_the_nurses_names(app, database, sign_in):
    with database.write() as session:
        make_study(session, nurses="abcdefgh")
    lead = sign_in("ward-lead")
    release(lead)
    for token in (bearer(lead), bearer(sign_in("ward-modeller"))):
        topics = app.test_client().get("/api/v1/agreement", headers=token).json["topics"]
        pairs = [(pair["a"], pair["b"]) for pair in topics["pain"]["pairs"]]
        assert pairs == sorted(tuple(sorted(pair)) for pair in pairs)


def test_scoring_does_not_tell_a_modeller_which_names_are_listed(app, database, lead, sign_in):
    with database.write() as session:
        session.get_one(Study, 1).masked_names = ["Harpist"]
    release(lead)
    text = {"text": "Harpist \ud83d slept"}
    for client, name in ((lead, "███████"), (sign_in("ward-modeller"), "Harpist")):
        scored = app.test_client().post("/api/v1/score", json=text, headers=bearer(client))
        assert scored.json["text"] == f"{name} \ufffd slept"


def test_the_card_claims_nothing_for_imported_answers_or_patients_without_text(
    database, lead, wardrank, tmp_path
):
    wardrank("study", "create", "copy", "--language", "en")
    wardrank("user", "add", "ward-lead", "--study", "copy", "--role", "lead")
    wardrank("export", "ward", "--table", "labels", "-o", tmp_path / "labels.csv")
    wardrank("import", "labels", "copy", tmp_path / "labels.csv")
    with database.write() as session:
        session.add(Patient(study_id=2, key="only coded", split="train"))
    cards = {}
    for number, study in enumerate(("ward", "copy"), start=1):
        release(lead, study, number)
        cards[study] = " ".join(soup(lead.get(f"/studies/{study}/snapshots/v1/card")).text.split())
        assert "Patients 4 " in cards[study]
    assert "For 240 answers, annotators saw" in cards["ward"]
    assert "We imported 240 answers" in cards["copy"]
    assert "given under it: 0." in cards["copy"]
    assert "blind" not in cards["copy"]
    assert "is noted" in soup(lead.get("/studies/copy/patients/5/notes")).select_one("#loose").text


def test_an_export_fixes_an_incomplete_phrases_answers_but_not_later_ones(database, sign_in):
    with database.write() as session:
        study = make_study(session)
        [first] = answer_next(session, member(session, study, "a"), ticks=[])
    post(sign_in("ward-lead"), "export", table="labels", format="csv").close()
    with database.write() as session:
        [later] = answer_next(session, member(session, study, "b"), ticks=[])
        save_answer(session, later, ["pain"])
        with pytest.raises(Closed, match="fixed"):
            save_answer(session, session.get_one(Offer, first.id), ["pain"])


def test_a_reply_names_the_snapshot_that_answered_and_can_be_held_to_one(lead, app, database):
    api, token = app.test_client(), bearer(lead)

    def answering(query=""):
        replies = (
            api.get(f"/api/v1/agreement{query}", headers=token),
            api.post(f"/api/v1/score{query}", json={"text": "Pain."}, headers=token),
        )
        return [reply.json.get("snapshot", reply.status_code) for reply in replies]

    release(lead)
    assert (answering(), answering("?snapshot=v1")) == ([None, None], ["v1", "v1"])
    assert answering("?snapshot=v2") == [422, 422]
    agree(lead, post(lead, "snapshots/v1/withdraw"))
    assert answering("?snapshot=v1") == [422, 422]

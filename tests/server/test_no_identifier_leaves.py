"""Invented identifiers of every kind go in by every way, and come out by none."""

import csv
import io
import json
import re
import shlex
import zipfile
from functools import partial
from itertools import cycle

import pytest
from pyarrow.parquet import read_table
from sqlalchemy import func, select

from annotation.db.tables import Answer, Note, Patient, Phrase, Study, Word
from annotation.exports.clone import create_like
from annotation.exports.outgoing import outgoing
from annotation.exports.snapshots.release import request_release, work_on
from annotation.exports.tables import TABLES, table_rows
from annotation.imports import import_file
from annotation.labelling.disagreements import open_answers, rule
from annotation.people.tokens import create_api_token
from annotation.removal import review
from annotation.removal.forget import forget_patient, undo_import
from annotation.removal.job import run_pending_removals
from annotation.removal.redact import redact_words
from annotation.removal.review import hold_back
from annotation.study.writing import all_writing
from annotation.training import icd, ranker
from tests.making import add_notes, answer_next, invented_notes, make_study, member
from tests.server.leading import all_text, labelled_study, post, released, said
from tests.server.test_one_way_to_erase import replies

PLANTED = {
    "en": {
        "Daughter Quillaston asked about pain": "quillaston",
        "Pulse reviewed by Dr Zarkaley": "zarkaley",
        "MRS MARGARET OSWALDTHORPE has pain": "oswaldthorpe",
        "Lives at 12 Marrowgate Lane with pain": "marrowgate",
        "Breathing clinic is at LS6 2AB": "ls6",
        "NHS no 943 476 5919 on the pain chart": "5919",
        "SSN 078-05-1120 on the pulse chart": "1120",
        "MRN 4829130 on the breathing chart": "4829130",
        "Insurance policy QZ-7745120 covers pain": "7745120",
        "Pain since birth on 13/10/1952": "1952",
        "Pulse trace at https://ehr.example.org/quokkafile": "quokkafile",
        "Ring (617) 555 0134 about pain": "0134",
        "Write to wombatwife@example.org about breathing": "wombatwife",
        "Same pain as tx40001 had": "tx40001",
    },
    "fi": {
        "Tytär Marjukka kysyi kivusta": "marjukka",
        "Soitettu tri Zarkalalle sykkeestä": "zarkala",
        "Virtaselle kerrottu kivusta": "virtase",
        "Asuu osoitteessa Kuovinkatu 12 A 4": "kuovinka",
        "Hetu 131052-308T tarkistettu": "308t",
        "Potilasnumero 4829130 tarkistettu": "4829130",
        "Syntynyt 13.10.1952 kotona": "1952",
        "Käyrä on sivulla www.example.org/quokkafile": "quokkafile",
        "Vaimon puh. 040 123 4567 kirjattu": "4567",
        "Sama kipu kuin tx40001 kertoi": "tx40001",
    },
}


def written(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    return path


@pytest.mark.parametrize("language", PLANTED)
def test_none_is_in_a_snapshot_an_export_an_api_reply_or_a_nurses_page(
    language, database, sign_in, tmp_path
):
    lines, secrets = list(PLANTED[language]), PLANTED[language].values()
    text, patients = "\n".join(lines), [f"tx4{number:04}" for number in range(12)]
    loose = [(f"l{n}", line, name, n % 2) for n, line in enumerate(lines) for name in "XYZ"]
    codes = [(patient, ("428.0", "486")[n % 2]) for n, patient in enumerate(patients)]
    with database.write() as session:
        study = make_study(session, language=language, notes={})
        add_notes(session, study, {p: f"{text}\nnote {n}" for n, p in enumerate(patients)})
        header = ("phrase_id", "text", "annotator", "pain")
        import_file(session, study, "labels", written(tmp_path / "labels.csv", [header, *loose]))
        diagnoses = written(tmp_path / "codes.csv", [("patient_id", "icd9_code"), *codes])
        import_file(session, study, "diagnoses", diagnoses)
        for name in "abc":
            answer_next(
                session, member(session, study, name), 40, lambda t: ["pain"] * (len(t) % 2)
            )
        discussed = session.scalar(select(Phrase).filter_by(answer_count=3))
        open_answers(session, study, [discussed.id], "lead")
        session.refresh(discussed)
        rule(session, study, discussed, ["pain"], text, "lead")
    lead = sign_in("ward-lead")
    assert post(lead, "guideline", text=text, **{"pain-description": text}).status_code == 200
    ranker.retrain(database, study.id)
    icd.retrain(database, study.id)
    with database.write() as session:
        study = session.get_one(Study, study.id)
        request_release(session, member(session, study, "lead"), "v1")
        people = (member(session, study, role) for role in ("lead", "modeller"))
        leads, modellers = (
            {"Authorization": f"Bearer {create_api_token(session, person, 'own')}"}
            for person in people
        )
    work_on(database, study.id)

    def fetched(reply):
        with reply:
            assert reply.status_code == 200, reply.text
            return reply.data

    snapshot = fetched(lead.get("/api/v1/snapshots/v1", headers=modellers))
    inside = zipfile.ZipFile(io.BytesIO(snapshot)).namelist()
    assert {"v1/ranker.model", "v1/icd.model"} <= set(inside)
    score = {"json": {"text": text}, "headers": leads}
    out = {
        "snapshot": snapshot,
        "card": fetched(lead.get("/studies/ward/snapshots/v1/card")),
        "score": fetched(lead.post("/api/v1/score", **score)),
        "agreement": fetched(lead.get("/api/v1/agreement", headers=leads)),
        "answers": fetched(sign_in("ward-a").get("/studies/ward/answers")),
        **{kind: fetched(post(lead, f"export/{kind}")) for kind in ("ranker", "icd")},
        **{
            t: fetched(lead.get(f"/api/v1/export?table={t}&format=csv", headers=leads))
            for t in TABLES
        },
    }
    real = "/api/v1/export?table=phrases&real_ids=true&format=csv"
    comments = csv.DictReader(io.StringIO(fetched(lead.get(real, headers=leads)).decode()))
    out["comments"] = "".join(row["comment"] for row in comments).encode()
    assert all("█".encode() in out[name] for name in ("notes", "answers", "comments"))
    found = {
        (name, secret)
        for name, data in out.items()
        # Checksums, pseudonyms and scores are full of chance digits.
        for read in [
            re.sub(r"(?:\w{6}-)?[0-9a-f]{12,}|\d\.\d+|[\w.-]{40,}", "", all_text(data).lower())
        ]
        for secret in secrets
        if re.search(rf"(?<!\d){secret}(?!\d)", read)
    }
    assert found == set()


DOUBTFUL = ("Brontavius", "Quovadrine")
"""In the notes, and in what the lead writes."""


def doubtful_ward(database, lead_of, folder):
    """The word speaks for pain and for a code, so that both models would learn it."""
    notes = invented_notes(12, 4)
    for number, patient in enumerate(notes):
        notes[patient] += "\nThe pain was told to Brontavius." * (number % 2)
    codes = [(patient, ("428.0", "486")[n % 2]) for n, patient in enumerate(notes)]
    loose = [("l", "Pain for Brontavius", name, 1) for name in "XYZ"]
    with database.write() as session:
        study = make_study(session, notes=notes)
        header = ("phrase_id", "text", "annotator", "pain")
        import_file(session, study, "labels", written(folder / "labels.csv", [header, *loose]))
        diagnoses = written(folder / "codes.csv", [("patient_id", "icd9_code"), *codes])
        import_file(session, study, "diagnoses", diagnoses)
        for name in "abc":
            answer_next(session, member(session, study, name), 99)
        discussed = session.scalar(select(Phrase).filter_by(answer_count=3))
        open_answers(session, study, [discussed.id], "lead")
        session.refresh(discussed)
        rule(session, study, discussed, ["pain"], "As for Brontavius.", "lead")
        topic = study.topics[study.topic_keys.index("pain")]
        topic.words.append(Word(text="brontavius", origin="taken"))
    lead, text = lead_of(), "Ask for Quovadrine."
    post(lead, "guideline", text=text, **{"pain-description": text, "pain-examples": "Quovadrine"})
    return lead


def all_that_leaves(app, database, lead, modeller, snapshot):
    """Train, release, and try every route: all that a program or a modeller gets, and any file."""
    ranker.retrain(database, 1)
    icd.retrain(database, 1)
    with database.write() as session:
        study = session.get_one(Study, 1)
        request_release(session, member(session, study, "lead"), snapshot, "On Quovadrine.")
        tokens = [
            create_api_token(session, member(session, study, r), "x") for r in ("lead", "modeller")
        ]
        copy = create_like(session, study, f"like-{snapshot}")
        out = {"copy": " ".join(all_writing(session, copy)).encode()}
    work_on(database, 1)
    out |= {f"modeller {address}": data for address, data in replies(app, modeller)}
    for who, token in enumerate(tokens):
        headers = {"Authorization": f"Bearer {token}"}
        out |= {f"{who} {at}": data for at, data in replies(app, app.test_client(), headers)}
        text = {"text": "Spoke to Brontavius."}
        out[f"{who} score"] = lead.post("/api/v1/score", json=text, headers=headers).data
    values = {"study": "ward", "name": snapshot, "file": "words-pain.csv"}
    for route in app.url_map.iter_rules():
        if route.endpoint.startswith(("exports.", "dashboards.")) and "withdraw" not in route.rule:
            for kind, (table, format) in zip(cycle(("ranker", "icd")), EXPORTS):
                path = route.build(
                    {a: values.get(a, kind if a == "kind" else 1) for a in route.arguments}
                )[1]
                form = {"table": table, "format": format, "real_ids": "on"}
                with (
                    lead.get(path) if "GET" in route.methods else post(lead, path, **form) as reply
                ):
                    if "Content-Disposition" not in reply.headers:
                        break
                    out[f"{path} {table} {format}"] = reply.data
    return {
        word: {place for place, data in out.items() if word.lower() in all_text(data).lower()}
        for word in DOUBTFUL
    }


EXPORTS = [("labels", "json"), ("phrases", "xlsx"), ("notes", "parquet")]


def test_a_doubtful_word_leaves_by_no_route_until_it_is_let_go(app, database, sign_in, tmp_path):
    lead = doubtful_ward(database, lambda: sign_in("ward-lead"), tmp_path)
    leaving = partial(all_that_leaves, app, database, lead, sign_in("ward-modeller"))
    assert leaving("before") == {word: set() for word in DOUBTFUL}
    assert "Brontavius" in sign_in("ward-a").get("/studies/ward/answers").text
    assert "Brontavius" in lead.get("/studies/ward/patients/2/notes").text

    assert said(post(lead, "hidden/wording", restore=list(DOUBTFUL))) == "Restored: 2."
    in_notes, in_writing = leaving("after").values()
    assert in_writing >= {"copy", "modeller /studies/ward/snapshots/after/card"}
    assert in_notes >= {
        *("0 score", "1 score", "1 /api/v1/snapshots/after"),
        "/studies/ward/export labels json",
        "/studies/ward/export/ranker labels json",
        "/studies/ward/export/icd phrases xlsx",
        "/studies/ward/results/words-pain.csv labels json",
    }

    with database.write() as session:
        hold_back(session, session.get_one(Study, 1), ["brontavius"], "lead")
    refused = [post(lead, "export/ranker"), post(lead, "export/icd")]
    refused.append(lead.get("/studies/ward/results/words-pain.csv"))
    assert all("no such model" in said(reply) for reply in refused)


@pytest.mark.parametrize("let_go", [[], ["brontavius"]])
def test_a_snapshots_phrases_slice_its_notes_repeat_its_tau_and_add_nothing(
    let_go, database, wardrank, tmp_path, monkeypatch
):
    lines = "{} Brontavius. Then to Zarkalith. Zarkalith.\n"
    notes = {
        p: text.replace("\n", lines.format(" for"), 5) for p, text in invented_notes(8, 12).items()
    }
    labelled_study(database, notes)
    with database.write() as session:
        review.let_go(session, session.get_one(Study, 1), let_go, "lead")
    assert "zarkalith" not in all_text(released(database, tmp_path).read_bytes()).lower()
    monkeypatch.chdir(tmp_path)
    texts = {row["note_id"]: row["text"] for row in read_table("v1/notes.parquet").to_pylist()}
    for row in read_table("v1/phrases.parquet").to_pylist():
        assert row["text"] == texts[row["note_id"]][row["start"] : row["end"]]
        assert all(row[name] in texts[row["note_id"]] for name in ("before", "after"))
    assert ("Brontavius" in "".join(texts.values())) == bool(let_go)
    card = (tmp_path / "v1/README.md").read_text()
    command = shlex.split(re.search("wardrank (rank evaluate .*)", card)[1])
    figures = json.loads(wardrank(*command, "--json").stdout)["topics"]
    assert f"| {figures['pain']['tau_b']:.3f} " in card.partition("## The ranker")[2]

    def counts():
        with database.read() as session:
            return [session.scalar(select(func.count(t.id))) for t in (Note, Phrase, Answer)]

    before = counts()
    for table in ("notes", "labels"):
        wardrank("import", table, "ward", f"v1/{table}.parquet")
    assert counts() == before


def forget(session, study):
    forget_patient(session, study, session.scalar(select(Patient).filter_by(key="her")), "lead")


def undo(session, study):
    undo_import(session, study, 2, "lead")


def redact(session, study):
    redact_words(session, study, session.get_one(Note, 2), "Will", "lead")


def confirm(session, study):
    review.decide(session, study, "confirmed", ["will"], "lead")


@pytest.mark.parametrize("way", [forget, undo, redact, confirm])
def test_a_name_stays_doubtful_elsewhere_once_the_place_that_showed_it_has_gone(way, database):
    def exported():
        with outgoing(database, 1, "lead") as out:
            return "".join(row[2] for row in table_rows(out, "notes")[1])

    with database.write() as session:
        make_study(session, notes={"other": "Slept. Will come at noon."})
    assert "Will" in exported()
    with database.write() as session:
        add_notes(session, session.get_one(Study, 1), {"her": "Seen by Mr Will today."})
    assert "Will" not in exported()
    with database.write() as session:
        way(session, session.get_one(Study, 1))
    run_pending_removals(database, 1)
    assert "Will" not in exported()

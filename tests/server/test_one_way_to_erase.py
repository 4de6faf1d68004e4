"""A name stands in every column that can hold one. Each kind of removal leaves it nowhere.

The columns come from their declarations, and the routes from the app.
"""

import io
import json
from itertools import product

import pytest
from sqlalchemy import JSON, LargeBinary, select, update

from annotation.db.actions import COMMAND_LINE
from annotation.db.ownership import belongs_to
from annotation.db.tables import Base, Encoding, Import, Note, Original, Patient, Phrase, Study
from annotation.db.tables.holds import columns_holding
from annotation.exports.backups import back_up
from annotation.exports.snapshots.release import request_release, work_on
from annotation.exports.tables import TABLES
from annotation.findings.scoring import score_now
from annotation.imports import ImportOptions, import_file, uploads
from annotation.labelling.disagreements import open_answers, rule
from annotation.labelling.unsure import mark_unsure
from annotation.patients.possible_names import look_for_doubts
from annotation.people.tokens import create_api_token
from annotation.removal.job import run_pending_removals
from annotation.removal.review import let_go
from annotation.training import icd, ranker
from tests.checking import check_next, draw
from tests.making import add_topic, answer_next, as_csv, invented_notes, make_study, member
from tests.server.leading import agree, all_text, post, soup

NAME = "Zorblatt"
MARKER = NAME.lower()
HER_NOTE = f"Dr {NAME} saw the pain.\nThe pain was told to {MARKER} at night.\nSpoke to Brontavius."
QUOTED = f"As in: the pain was told to {MARKER}, or to {NAME}."
MUST_NOT_OUTLIVE = columns_holding(
    "patient text", "cell", "original", "writing", "word", "derived", "from phrase", "file"
)


def jsonl(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def catch_up(database, snapshot):
    """Do what the workers would, and release a snapshot."""
    run_pending_removals(database, 1)
    look_for_doubts(database, 1)
    ranker.retrain(database, 1)
    score_now(database, 1)
    icd.retrain(database, 1)
    work_on(database, 1)
    with database.write() as session:
        request_release(session, member(session, session.get_one(Study, 1), "lead"), snapshot)
    work_on(database, 1)


def make_ward(database, lead_of, folder):
    """The last import brings one patient, and the name is only in her one note."""
    with database.write() as session:
        study = make_study(session, notes=invented_notes(12, 3))
        codes = [
            {"patient_id": f"patient-{n}", "icd9_code": ("428.0", "486")[n % 2]} for n in range(12)
        ]
        import_file(session, study, "diagnoses", jsonl(folder / "codes.jsonl", codes))
        hers = [{"patient_id": "her", "note_id": "hers", "text": HER_NOTE, "author": f"Al {NAME}"}]
        options = ImportOptions(keep=["author"])
        import_file(session, study, "notes", jsonl(folder / "her.jsonl", hers), options)
        add_topic(session, study, f"Seen by {MARKER}")
        for nurse in "abc":
            answer_next(session, member(session, study, nurse), 99)
        draw(session, study, 13)
        for offer in check_next(session, member(session, study, "a"), 13):
            mark_unsure(session, offer, QUOTED if offer.note.key == "hers" else None)
        phrase = session.scalar(select(Phrase).where(Phrase.text.contains(MARKER)))
        open_answers(session, study, [phrase.id], "lead")
        session.refresh(phrase)
        rule(session, study, phrase, ["pain"], QUOTED, "lead")
        tokens = [
            create_api_token(session, member(session, study, role), f"For {NAME}")
            for role in ("lead", "modeller")
        ]
    lead = lead_of()
    post(lead, "guideline", text=QUOTED, **{"pain-description": QUOTED, "pain-examples": MARKER})
    post(lead, "words/pain", shown="", words=f"{MARKER} ache")
    with database.write() as session:
        let_go(session, session.get_one(Study, 1), [MARKER], "lead")
    catch_up(database, "before")
    with database.write() as session:
        study = session.get_one(Study, 1)
        session.add(Encoding(phrase_id=phrase.id, encoder="", digest=b"", vector=b""))
        request_release(session, her_lead := member(session, study, "lead"), "waiting", QUOTED)
    file = io.BytesIO(as_csv({"later": HER_NOTE}))
    upload = uploads.receive(database, her_lead, "notes", f"{NAME}.csv", file)
    uploads.work_on(database, upload.id, lambda *_: None)
    return lead, tokens


def columns_with_marker(database):
    with database.read() as session:
        return {
            str(column)
            for table in Base.metadata.tables.values()
            for column in table.columns
            for value in session.connection().scalars(select(column))
            if MARKER in (all_text(value) if isinstance(value, bytes) else str(value)).lower()
        }


def plant_in_the_other_columns(database):
    """Into a row of her note's, where the table has such rows, or else into one of the study's."""
    planted = columns_with_marker(database)
    with database.write() as session:
        note = session.scalar(select(Note.id).filter_by(key="hers"))
        for column in (column for column in MUST_NOT_OUTLIVE if str(column) not in planted):
            table, stored = column.table, getattr(column.type, "impl", column.type)
            hers = belongs_to(table, [note], Note)
            rows = select(table.c.id).where(*[] if hers is None else [hers])
            row = session.scalar(rows.order_by(table.c.id.desc()))
            assert row, f"Give the study a row of {table.name}."
            value = [NAME] if isinstance(stored, JSON) else NAME
            value = NAME.encode() if isinstance(stored, LargeBinary) else value
            session.execute(update(table).where(table.c.id == row).values({column: value}))


def replies(app, client, headers=None):
    """Of every route that can be fetched, with every likely value, and of the links on them."""
    values = {
        "study": ["ward"],
        "key": ["pain"],
        "name": ["before", "waiting", "after"],
        "file": ["kappa.csv"],
        "token": ["none"],
        "folder": ["static"],
        "filename": ["none"],
    }
    addresses = app.url_map.bind("localhost")
    waiting = [
        addresses.build(rule.endpoint, dict(zip(names, chosen, strict=True)), method="GET")
        for rule in app.url_map.iter_rules()
        if "GET" in rule.methods and rule.endpoint.startswith("api.") == bool(headers)
        for names in [sorted(rule.arguments - set(rule.defaults or ()))]
        for chosen in product(*(values.get(name, (1, 2, 3, 13)) for name in names))
    ]
    if headers:
        waiting += [
            f"/api/v1/export?table={t}&real_ids={r}" for t in TABLES for r in ("true", "false")
        ]
    seen = set(waiting)
    while waiting:
        with client.get(address := waiting.pop(), headers=headers) as reply:
            assert reply.status_code != 500, address
            yield address, reply.data
            if reply.mimetype == "text/html":
                links = {link["href"] for link in soup(reply).select("a[href^='/studies/']")}
                # The other patients' pages are like the first three.
                links = {link for link in links - seen if "/patients/" not in link}
                waiting += links
                seen |= links


def places_with_marker(app, database, home, people, tokens, folder):
    lead = people[0]
    found = {
        f"{who} {address}": data
        for who, client in enumerate(people)
        for address, data in replies(app, client)
    }
    for who, token in enumerate(tokens):
        headers = {"Authorization": f"Bearer {token}"}
        found |= {f"{who} {at}": data for at, data in replies(app, app.test_client(), headers)}
    for kind in ("ranker", "icd"):
        with post(lead, f"export/{kind}") as model:
            assert model.status_code == 200
            found[kind] = model.data
    back_up(database, folder / "backup", COMMAND_LINE)
    files = [folder / "backup", *filter(lambda path: path.is_file(), home.path.rglob("*"))]
    found |= {path.name: path.read_bytes() for path in files}
    return {place for place, data in found.items() if MARKER in all_text(data).lower()}


def forget(session):
    patient = session.scalar(select(Patient.id).filter_by(key="her"))
    return f"patients/{patient}/forget", {"patient": "her"}


def redact(session):
    return f"notes/{session.scalar(select(Note.id).filter_by(key='hers'))}/redact", {"words": NAME}


def confirm(session):
    guess = session.scalar(select(Original.id).filter_by(word=MARKER))
    return "hidden?kind=name", {"shown": guess, "others": "page"}


def list_the_name(session):
    return "settings/names", {"names": NAME}


def undo(session):
    latest = session.scalar(
        select(Import.id).filter_by(state="published").order_by(Import.id.desc())
    )
    return "import/undo", {"import": latest, "answers": 1}


@pytest.mark.parametrize("way", [forget, redact, confirm, list_the_name, undo])
def test_a_removed_name_is_in_no_column_route_export_snapshot_model_or_file(
    way, app, database, home, sign_in, tmp_path
):
    lead, tokens = make_ward(database, lambda: sign_in("ward-lead"), tmp_path)
    people = [lead, sign_in("ward-a"), sign_in("ward-modeller")]
    if way is forget:
        before = places_with_marker(app, database, home, people, tokens, tmp_path)
        assert {"0 /studies/ward/audit", "1 /api/v1/snapshots/before", "backup"} <= before
    plant_in_the_other_columns(database)
    assert columns_with_marker(database) >= set(map(str, MUST_NOT_OUTLIVE))

    with database.read() as session:
        path, form = way(session)
    reply = post(lead, path, **form)
    assert (agree(lead, reply) if reply.status_code == 409 else reply).status_code == 200
    if way is list_the_name:
        # The list itself is the one place that must go on holding it.
        post(lead, "settings/names", names="")
    run_pending_removals(database, 1)
    assert columns_with_marker(database) == set()

    catch_up(database, "after")
    if way is not forget:
        # With every column clean, only the lead's pages and the files can differ by the way.
        people, tokens = people[:1], tokens[:1]
    assert places_with_marker(app, database, home, people, tokens, tmp_path) == set()


def test_a_file_that_awaits_its_lead_is_in_no_route_export_snapshot_or_model_but_its_preview(
    app, database, home, sign_in, tmp_path
):
    with database.write() as session:
        study = make_study(session, notes=invented_notes(12, 3))
        codes = [
            {"patient_id": f"patient-{n}", "icd9_code": ("428.0", "486")[n % 2]} for n in range(12)
        ]
        import_file(session, study, "diagnoses", jsonl(tmp_path / "codes.jsonl", codes))
        sender = member(session, study, "lead")
        tokens = [create_api_token(session, sender, "script")]
    file = io.BytesIO(as_csv({f"{MARKER}-{n}": f"The {MARKER} pain is noted" for n in range(4)}))
    uploads.work_on(database, uploads.receive(database, sender, "notes", "a.csv", file).id, print)
    with database.write() as session:
        for nurse in "abc":
            answer_next(session, member(session, study, nurse), 99)
    catch_up(database, "after")
    people = [sign_in("ward-lead"), sign_in("ward-a")]
    places = places_with_marker(app, database, home, people, tokens, tmp_path)
    assert {place for place in places if "sqlite3" not in place} == {"0 /studies/ward/import/1"}
    assert {"notes.text", "phrases.text"} <= columns_with_marker(database)

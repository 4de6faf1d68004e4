"""Everything that leaves a study passes one gate. The routes and commands are found here."""

import io
import zipfile
from dataclasses import FrozenInstanceError
from datetime import timedelta

import click
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner
from markdown_it import MarkdownIt
from sqlalchemy import func, select, update

from annotation.db import actions
from annotation.db.tables import Event, Import, Patient, Removal, Snapshot, Study, now
from annotation.exports.backups import back_up
from annotation.exports.outgoing import HeldBack, Outgoing, outgoing
from annotation.exports.snapshots import release
from annotation.exports.tables import table_rows
from annotation.findings.scoring import score_now
from annotation.imports.undo import plan_undoing
from annotation.people.tokens import create_api_token
from annotation.removal.forget import forget_patient
from annotation.removal.job import run_pending_removals
from annotation.removal.records import copies_before
from annotation.study import extra_columns
from annotation.study.settings import find_study
from annotation.study.topics import Row
from server.cli import main
from tests.making import add_notes, add_topic, invented_notes, make_study, member
from tests.running import csrf_token
from tests.server.leading import form_on, labelled_study, post, released, soup

IN_PATH = {
    "state": "open",
    "action": "resume",
    "study": "ward",
    "name": "v1",
    "kind": "ranker",
    "ending": "csv",
    "file": "words-pain.csv",
}
IN_FORM = {"table": "notes", "format": "csv", "do": "preview", "name": "v2", "like": "ward"}
RECORDED = (*actions.COPIES, actions.Action.COPIED_THE_TOPICS_AND_GUIDELINE)


def count(database, table, *where):
    with database.read() as session:
        return session.scalar(select(func.count(table.id)).where(*where))


def begin_masking(database):
    with database.write() as session:
        session.add(Removal(study_id=1, actor="lead", kind="names", state="masking"))


def ways_out(app, database, lead):
    """Try every route. Gives those that hand anything out, with how many copies each recorded."""
    found, csrf = {}, csrf_token(lead.get("/login").text)
    for rule in app.url_map.iter_rules():
        # These would end her sign-in or the snapshot, or need Label Studio.
        if rule.endpoint.startswith(("sign_in.", "static", "screen.", "gateway.", "healthz")):
            continue
        path = rule.build({name: IN_PATH.get(name, 1) for name in rule.arguments})[1]
        if is_api := rule.endpoint.startswith("api."):
            # The walk has revoked one on its way.
            with database.write() as session:
                owner = member(session, session.get_one(Study, 1), "lead")
                token = create_api_token(session, owner, "script")
        for method in {"GET", "POST"} & rule.methods:
            body = (
                {"json": {"text": "Pain"}} if is_api else {"data": IN_FORM | {"csrf_token": csrf}}
            )
            before = count(database, Event, Event.action.in_(RECORDED))
            studies = count(database, Study)
            with lead.open(
                path,
                method=method,
                headers={"Authorization": f"Bearer {token}"} if is_api else {},
                **body if method == "POST" else {},
            ) as reply:
                is_file = "Content-Disposition" in reply.headers
                has_card = not is_file and "Draft methods paragraph" in reply.text
                is_table = rule.endpoint == "api.findings" and reply.status_code == 200
                is_copy = is_file or is_table or count(database, Study) > studies
                if is_copy or has_card or (is_api and reply.status_code == 200):
                    recorded = count(database, Event, Event.action.in_(RECORDED)) - before
                    found[rule.endpoint] = recorded == is_copy
    return found


@pytest.fixture
def lead(database, sign_in, tmp_path):
    score_now(database, labelled_study(database).id)
    released(database, tmp_path)
    return sign_in("ward-lead")


def test_every_route_that_hands_something_out_stops_for_a_removal_and_records_its_copy(
    app, database, lead, monkeypatch
):
    def overtaken(out, *arguments):
        begin(out, *arguments)
        out._known_removal = -1

    begin = Outgoing.__init__
    with monkeypatch.context() as patched:
        patched.setattr(Outgoing, "__init__", overtaken)
        assert ways_out(app, database, lead) == {}
    begin_masking(database)
    assert ways_out(app, database, lead) == {}
    with database.write() as session:
        session.execute(update(Removal).values(state="scrubbed"))
    found = ways_out(app, database, lead)
    assert all(found.values()), found
    # The walk's requests are good enough to get something out.
    api = {name for name in app.view_functions if name.startswith("api.")}
    pages = "exports.table exports.model exports.release dashboards.result new_study.create"
    assert found.keys() >= {
        *api,
        *pages.split(),
        "snapshots.bundle",
        "snapshots.card",
        "findings.download",
        "findings.export",
    }


def commands(group=main, path=()):
    for name, command in group.commands.items():
        if isinstance(command, click.Group):
            yield from commands(command, (*path, name))
        else:
            yield (*path, name), command


def test_no_command_writes_a_file_or_copies_a_study_while_it_is_masked(database, lead, tmp_path):
    def making(folder):
        folder.mkdir()
        made = set()
        for path, command in commands():
            words, new = [], folder / f"{'-'.join(path)}.csv"
            for param in command.params:
                option = [param.opts[0]] if isinstance(param, click.Option) else []
                if isinstance(param.type, click.Path) and not param.type.exists:
                    words += [*option, str(new)]
                elif "STUDY" in (param.metavar, param.name.upper()):
                    words += [*option, "copy" if path[-1] == "create" and not option else "ward"]
            if "ward" in words:
                studies = count(database, Study)
                CliRunner().invoke(main, [*path, *words], input="n\n")
                if new.exists() or count(database, Study) > studies:
                    made.add(path)
        return made

    begin_masking(database)
    assert making(tmp_path / "masking") == set()
    with database.write() as session:
        session.execute(update(Removal).values(state="scrubbed"))
    made = making(tmp_path / "open")
    assert made >= {("export",), ("study", "create")}
    assert count(database, Event, Event.action.in_(RECORDED)) == len(made)


def test_the_public_view_is_frozen_and_changes_no_row(database):
    with database.write() as session:
        make_study(session, guideline="Ask Dr Quarrington.")
    with outgoing(database, 1, "lead") as out:
        assert "Quarrington" not in out.study.guideline
        assert "Quarrington" in out.session.get_one(Study, 1).guideline
        for row in (out.study, out.study.topics[0]):
            with pytest.raises(FrozenInstanceError):
                row.id = 2


def test_a_release_that_a_removal_overtakes_begins_again(database, monkeypatch):
    with database.write() as session:
        release.request_release(session, member(session, make_study(session), "lead"), "v1")
    store = release.write_blob
    with monkeypatch.context() as patched:
        patched.setattr(release, "write_blob", lambda *a: (store(*a), begin_masking(database)))
        release.work_on(database, 1)
    assert count(database, Snapshot) == 0
    with pytest.raises(HeldBack), outgoing(database, 1, "lead"):
        pass
    run_pending_removals(database, 1)
    release.work_on(database, 1)
    assert count(database, Snapshot) == 1


def test_a_clock_that_was_set_back_keeps_no_copy_and_no_snapshot(database, wardrank, tmp_path):
    with database.write() as session:
        make_study(session)
    released(database, tmp_path)
    wardrank("export", "ward", "--table", "notes", "-o", tmp_path / "before.csv")
    with database.write() as session:
        study = session.get_one(Study, 1)
        add_notes(session, study, invented_notes(1, 2, first=9))
        session.execute(update(Event).values(at=now() + timedelta(1)))
        session.execute(update(Import).filter_by(id=1).values(created_at=now() + timedelta(1)))
        session.execute(update(Import).filter_by(id=2).values(created_at=now() - timedelta(1)))
        assert [plan_undoing(session, study, number).snapshots for number in (1, 2)] == [["v1"], []]
        forget_patient(session, study, session.get_one(Patient, 1), "lead")
    back_up(database, tmp_path / "during", "lead")
    run_pending_removals(database, 1)
    back_up(database, tmp_path / "after", "lead")
    wardrank("export", "ward", "--table", "notes", "-o", tmp_path / "after.csv")
    with database.write() as session:
        session.execute(update(Event).values(at=now() - timedelta(1)))
        copies = [copy.detail for copy in copies_before(session, session.get_one(Removal, 1))]
    assert copies == ["ward-notes.csv, with pseudonyms", str(tmp_path / "during")]


def import_kept(wardrank, tmp_path, *rows):
    path = tmp_path / "kept.csv"
    path.write_text("\n".join(["patient_id,note_id,ward,login,text", *rows]))
    wardrank("import", "notes", "ward", path, "--keep", "ward", "--keep", "login")


def kept(database, **options):
    with outgoing(database, 1, "lead") as out:
        columns, rows = table_rows(out, "notes", **options)
        return {
            name: sorted(map(str, cells))
            for name, *cells in [*zip(columns, *rows, strict=True)][4:]
        }


@pytest.fixture
def with_columns(database, wardrank, tmp_path):
    with database.write() as session:
        make_study(session, notes={})
    import_kept(wardrank, tmp_path, "a1,n1,Victoria,kmaki,Slept.", "a2,n2,Victoria,jdoe2,Ate well.")


def test_only_values_that_a_lead_has_seen_and_approved_leave(
    database, with_columns, wardrank, sign_in, tmp_path
):
    assert kept(database) == {}
    assert kept(database, real_ids=True) == {"ward": ["Victoria"] * 2, "login": ["jdoe2", "kmaki"]}
    lead = sign_in("ward-lead")
    old_tab = form_on(lead, "columns", "#column-1 form")
    import_kept(wardrank, tmp_path, "a3,n3,Room of Lee,x,Walked.", "a4,n4,Victoria,x,Coughs.")
    page = old_tab.send()
    assert "Room of Lee" in soup(page).select_one("form[action$=approve]").text
    import_kept(wardrank, tmp_path, "a5,n5,Victoria,x,Rests in bed.")
    assert kept(database) == {"ward": ["None", *["Victoria"] * 4]}
    with zipfile.ZipFile(released(database, tmp_path)) as snapshot:
        notes = pq.read_table(io.BytesIO(snapshot.read("v1/notes.parquet")))
        card = snapshot.read("v1/README.md").decode()
    assert (notes.column_names[4:], set(notes["ward"].to_pylist())) == (
        ["ward"],
        {"Victoria", None},
    )
    assert "- Column ward. Values that the lead has not seen are left empty\n\n" in card
    form_on(lead, "columns", "form[action$=withhold]").send()
    assert kept(database) == {}
    assert "ward. Values: 1" in lead.get("/studies/ward/audit").text


def test_the_command_shows_the_values_before_it_approves_them(
    database, with_columns, wardrank, monkeypatch
):
    approve = ("study", "columns", "ward", "--approve")
    assert "Victoria" in wardrank(*approve, "Ward", input="n\n", fails=True).output
    assert kept(database) == {}
    wardrank(*approve, "Ward", input="y\n")
    assert kept(database) == {"ward": ["Victoria"] * 2}
    assert "no extra column 'bed'" in wardrank(*approve, "bed", fails=True).output
    monkeypatch.setattr(extra_columns, "MOST_TO_APPROVE", 1)
    assert "too many" in wardrank(*approve, "login", "--yes", fails=True).output
    wardrank("study", "columns", "ward", "--withhold", "ward")
    assert kept(database) == {}


def test_a_leads_text_stays_text_on_the_card_without_any_patients_id(database, sign_in, tmp_path):
    markup = "# Big\n*so* <b>x</b> [a](b) `c` | _d_\n```\n---"
    ids = "Like p07, q8, r9 and 48213, or patient 12. Pain over 12 is rare."
    notes = dict.fromkeys(("p07", "r9", "48213", "12"), "Slept well")
    with database.write() as session:
        study = make_study(session, notes=notes, topics=[Row("*Sore*")], guideline=markup + ids)
        add_topic(session, study, "As p07")
        release.request_release(session, member(session, study, "lead"), "_v_", f"{markup}\n{ids}")
        add_notes(session, study, {"q8": "Ate well"})
        forget_patient(session, study, session.scalar(select(Patient).filter_by(key="r9")), "lead")
    run_pending_removals(database, 1)
    release.work_on(database, 1)
    with database.read() as session:
        card = session.scalar(select(Snapshot.card))
    assert "Like ███, ██, ██ and █████, or patient ██. Pain over 12 is rare." in card
    assert [key for key in ("p07", "q8", "r9", "48213") if key in card] == []
    page = soup(sign_in("ward-modeller").get("/studies/ward/snapshots/_v_/card")).article
    assert page.pre.text.startswith(markup)
    assert [h.text for h in page.select("h1")] == ["ward, snapshot _v_"]
    html = MarkdownIt("commonmark").render(card.partition("\n---\n")[2])
    assert [tag for tag in ("<b>", "<em>", "<a ") if tag in html] == []


def test_a_copy_keeps_the_listed_names_and_the_forgotten_out_under_other_pseudonyms(
    database, wardrank, sign_in, tmp_path
):
    notes = {"qx70012": "Slept well.", "stays": "Zanzibarian sat with qx70012 at lunch."}
    with database.write() as session:
        make_study(session, notes=notes).masked_names = ["Zanzibarian"]
    wardrank("forget", "ward", "qx70012", "--yes")
    post(sign_in("ward-lead"), "/new-study", name="copy", like="ward")
    wardrank("study", "create", "third", "--like", "copy")
    wardrank("study", "delete", "copy", "--yes")
    rows = []
    for name in ("ward", "third"):
        with database.write() as session:
            add_notes(session, study := find_study(session, name), notes)
            [row] = table_rows(Outgoing(session, study.id, "lead"), "notes")[1]
            rows.append(row)
    assert rows[1][2] == "███████████ sat with ███████ at lunch."
    assert set(rows[0][0].split("-")) & set(rows[1][0].split("-")) == {"patient"}
    wardrank("forget", "third", "QX70012", "--lift")
    with database.write() as session:
        add_notes(session, find_study(session, "third"), {"qx70012": "Slept well."})
    assert count(database, Patient, Patient.key == "qx70012") == 1

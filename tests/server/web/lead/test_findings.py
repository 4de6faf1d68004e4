"""The Findings page, its downloads, the command, the API and a snapshot's findings."""

import io
import json
import re
import zipfile

import pandas as pd
import pytest

import wardrank as package
from annotation.db.short_transactions import Turns
from annotation.db.tables import Patient, Study
from annotation.findings.scoring import score_now
from annotation.imports import ImportOptions, import_file
from annotation.labelling.checks.draw import Spread, draw_checks, plan_draw
from annotation.people.tokens import create_api_token
from annotation.removal.forget import forget_patient
from annotation.removal.job import run_pending_removals
from annotation.study.extra_columns import approve
from server.demo.studies import SAMPLES, import_ward_notes, simulate_checks
from server.demo.wards import CHANGE, WARDS
from tests.by_hand import before_and_after
from tests.checking import check_next, draw
from tests.making import add_topic, make_study, member
from tests.server.leading import form_on, post, released, rows, said, soup

PAGE = "/studies/ward/findings"
ASKED = "topic=pain&of=notes&by=ward&per=month&change_at=2026-03-01"


def check(database, spread, size):
    with database.write() as session:
        study = session.get_one(Study, 1)
        draw_checks(session, study, plan_draw(session, study, spread, size), "lead")
        simulate_checks(session, study, SAMPLES / "simulation.toml")


def add(database, tmp_path, *lines):
    (path := tmp_path / "more.csv").write_text(
        "\n".join(["patient_id,note_id,written_at,ward,text", *lines])
    )
    with database.read() as session:
        study = session.get_one(Study, 1)
    import_file(database, study, "notes", path, ImportOptions(keep=["ward"], any_language=True))
    score_now(database, 1)


@pytest.fixture
def lead(database, sign_in):
    with database.write() as session:
        study = make_study(session, notes={})
    import_ward_notes(database, study, patients=70)
    approve(Turns(database), study, "ward", WARDS["en"], "lead")
    score_now(database, study.id)
    return sign_in("ward-lead")


@pytest.fixture
def checked(database, lead):
    check(database, Spread("ward", CHANGE), 80)


def text(page, selector):
    return " ".join(soup(page).select_one(selector).text.split())


def table(reply):
    assert reply.status_code == 200, said(reply)
    with reply:
        return pd.read_csv(io.BytesIO(reply.data))


def listed(lead, query, **form):
    return post(lead, f"{PAGE}/notes?{query}", format="csv", **form)


def test_before_the_notes_are_scored_the_page_says_what_it_waits_for(database, sign_in):
    with database.write() as session:
        study = make_study(session, notes={})
    lead = sign_in("ward-lead")
    assert "Import some notes first" in lead.get(PAGE).text
    import_ward_notes(database, study, patients=3)
    assert soup(lead.get(PAGE)).main["data-refresh"]
    assert lead.get(f"{PAGE}/download.csv").status_code == 404


def test_before_any_check_a_share_is_the_models_guess_and_has_no_interval(lead):
    page, notes = lead.get(f"{PAGE}?{ASKED}"), table(listed(lead, "topic=pain&of=notes"))
    guess = (notes["pain_rank"] >= 2).mean()
    assert text(page, "#answer h2") == f"Pain: the model guesses {guess:.0%} of the notes"
    assert not soup(page).select(".wr-interval")
    assert "95%" not in text(page, "#answer")
    assert soup(page).select(".wr-guess")
    assert table(lead.get(f"{PAGE}/download.csv?{ASKED}"))[["share", "low"]].isna().all(axis=None)
    assert "only the model's guess" in lead.get(f"{PAGE}/download.txt?{ASKED}").text


def test_every_interface_gives_the_change_that_the_exports_do(lead, checked, database, wardrank):
    notes = table(listed(lead, "topic=pain&of=notes", real_ids="on"))
    checks = table(post(lead, "export", table="checks", format="csv", real_ids="on"))
    before, after = before_and_after(notes, checks, "pain", "2026-03-01")
    assert text(lead.get(f"{PAGE}?topic=pain"), "#change") == f"{100 * (after - before):+.0f}"
    with database.write() as session:
        token = create_api_token(session, member(session, session.get_one(Study, 1), "lead"), "t")
    options = ("--by", "Ward", "--per", "month", "--change-at", "1.3.2026", "--topic", "pain")
    api = lead.get(f"/api/v1/findings?{ASKED}", headers={"Authorization": f"Bearer {token}"})
    found = [
        table(lead.get(f"{PAGE}/download.csv?{ASKED}")),
        pd.DataFrame(
            json.loads(wardrank("findings", "ward", *options, "--json").output)["findings"]
        ),
        pd.DataFrame(api.json["findings"]),
        package.findings(notes, checks, change_at=CHANGE),
    ]
    changes = [f[f["figure"] == "change"].iloc[0][["share", "low", "high"]].tolist() for f in found]
    assert changes[0][0] == pytest.approx(after - before)
    assert changes == [pytest.approx(changes[0])] * 4
    assert f"{after - before:+.1%}" in wardrank("findings", "ward", *options).output
    assert found[0]["figure"].tolist()[-3:] == ["sensitivity", "ppv", "kappa"]


def test_each_count_leads_to_so_many_notes_or_patients_the_best_first(lead):
    for of, unique in (("notes", "note_id"), ("patients", "patient_id")):
        page = soup(lead.get(f"{PAGE}?{ASKED.replace('notes', of)}"))
        for link in page.select("#groups tr:last-child a, #periods tr:nth-child(2) a"):
            form = form_on(lead, link["href"], "main form")
            found = table(form.send(format="csv", real_ids="on"))
            assert f"{found[unique].nunique()} {of}" == f"{len(found)} {of}" == link.text
            assert found["pain_score"].is_monotonic_decreasing
            assert soup(lead.get(link["href"])).select_one("#behind mark").text == found["text"][0]
    assert "Listed the notes behind a figure" in lead.get("/studies/ward/audit").text


def test_a_share_of_patients_takes_whole_patients(lead, database):
    check(database, Spread(whole_patients=True), 15)
    assert re.fullmatch(
        r"Pain: documented for \d+% of the patients", text(lead.get(f"{PAGE}?topic=pain"), "h2")
    )
    assert "70 patients, 15 checked" in text(lead.get(PAGE), "#answer")


def test_a_late_small_ward_is_on_the_page_and_in_nothing_that_leaves(
    lead, checked, database, tmp_path, wardrank
):
    add(database, tmp_path, *(f"x{n},x{n},2027-07-0{n + 1},Annex,Severe pain." for n in range(3)))
    page = lead.get(f"{PAGE}?{ASKED}")
    assert rows(page, "groups")[1].startswith("Annex guess: 100% 3 notes , 0 checked")
    assert "no check stands for them yet: 3" in text(page, "#answer")
    assert "None of these patients" in text(lead.get(f"{PAGE}?of=patients"), "#answer")
    for kind in ("csv", "svg", "txt"):
        assert not re.search(
            r"Annex|(?<![.\d])2027", lead.get(f"{PAGE}/download.{kind}?{ASKED}").text
        )
    found = json.loads(wardrank("findings", "ward", "--by", "ward", "--json").output)["findings"]
    annex = [row for row in found if row["group"] == "Annex"]
    assert {(row["notes"], row["guess"], row["reason"][:8]) for row in annex} == {
        (None, None, "Withheld")
    }


@pytest.mark.parametrize("of", ["notes", "patients"])
def test_notes_that_came_after_the_draw_are_left_out_everywhere_and_it_is_said(
    lead, database, tmp_path, wardrank, of
):
    check(database, Spread(whole_patients=True), 15)
    add(database, tmp_path, *(f"x{n},x{n},2026-04-01,Medical,Severe pain {n}." for n in range(30)))
    asked = f"topic=pain&of={of}"
    notes = table(listed(lead, "topic=pain&of=notes"))
    assert (notes["pain_left_out"].sum(), set(notes["pain_basis"])) == (30, {"words"})
    checks = table(post(lead, "export", table="checks", format="csv"))
    ours = table(lead.get(f"{PAGE}/download.csv?{asked}"))
    columns = ["notes", "share", "low", "high"]
    theirs = package.findings(notes, checks, of=of)
    assert theirs.loc[0, columns].tolist() == pytest.approx(ours.loc[0, columns].tolist())
    assert "stands for them yet: 30" in text(lead.get(f"{PAGE}/notes?{asked}"), "main")
    assert "no check stands" in lead.get(f"{PAGE}/download.txt?{asked}").text
    assert "no check stands" in wardrank("findings", "ward", "--of", of).output


def test_a_ward_that_a_later_file_gives_to_known_notes_divides_them_at_once(
    lead, database, tmp_path
):
    for ward, group in (("", "No value"), ("Annex", "Annex")):
        add(database, tmp_path, f"x,x,,{ward},Slept well.")
        assert any(row.startswith(group) for row in rows(lead.get(f"{PAGE}?{ASKED}"), "groups"))


def test_a_topic_that_the_ranker_knows_nothing_of_has_a_share_but_no_sensitivity(lead, database):
    with database.write() as session:
        study = session.get_one(Study, 1)
        add_topic(session, study, "Ours")
        draw(session, study, 30)
        check_next(session, member(session, study, "a"), 30, ["ours"])
    found = table(lead.get(f"{PAGE}/download.csv?topic=ours&of=notes")).set_index("figure")
    assert found.loc["share", "share"] == pytest.approx(1)
    assert "neither words nor answers" in found.loc["sensitivity", "reason"]


def test_no_true_date_leaves_beside_a_pseudonym(lead, checked, database, tmp_path):
    assert "true dates" in said(listed(lead, "topic=pain&of=notes&start=2026-03-01"))
    moved = table(listed(lead, "topic=pain&of=notes"))
    exported = table(post(lead, "export", table="notes", format="csv"))
    assert dict(moved[["note_id", "written_at"]].values) == dict(
        exported[["note_id", "written_at"]].values
    )
    # That discards the scores, and the snapshot must not go without its findings.
    with database.write() as session:
        forget_patient(session, session.get_one(Study, 1), session.get_one(Patient, 1), "lead")
    run_pending_removals(database, 1)
    with zipfile.ZipFile(released(database, tmp_path)) as snapshot:
        files = {n: snapshot.read(n).decode() for n in snapshot.namelist() if "/findings" in n}
    assert len(files) == 5
    assert not re.search(r"(?<![.\d])202\d|Mar", "".join(files.values()))
    found = pd.read_csv(tmp_path / "v1/results/findings.csv")
    assert {"before", "after", "month 1", "month 6"} <= set(found["period"])
    assert found["patients"][0] == 69
    assert files["v1/results/findings.txt"].startswith("The checks are simulated.")


def test_a_note_is_in_the_month_of_the_wards_own_clock(lead, database, tmp_path):
    add(database, tmp_path, "x,x,2027-03-01T00:30:00+02:00,Medical,Slept well.")
    assert rows(lead.get(f"{PAGE}?{ASKED}"), "periods")[-1].startswith("Mar 2027 ")


def test_any_two_wards_can_be_compared_and_their_names_stay_text(lead, database, tmp_path):
    add(database, tmp_path, "x,x,,<b>=1&2,Slept well.", "y,y,,,Ate well.")
    check(database, Spread("ward"), 60)
    page = lead.get(f"{PAGE}?{ASKED}&first=Surgical&second=Medical")
    assert re.match(r"Medical against Surgical, over the whole time: -\d+ ", text(page, "#between"))
    assert not soup(page).select("main b")
    for link in soup(page).select("#groups td:nth-child(2) a")[1::3]:
        assert len(rows(lead.get(link["href"]), "behind")) == 1


def test_a_bad_question_is_refused_with_its_cause(lead, wardrank):
    for query, cause in [
        ("topic=sleep", "no such topic"),
        ("of=beds", "of notes or of patients"),
        ("of=notes&change_at=March", "Write the date as"),
        ("of=notes&change_at=0026-03-01", "Write the date as"),
    ]:
        assert cause in said(lead.get(f"{PAGE}?{query}"))
    assert "no extra column 'bed'" in wardrank("findings", "ward", "--by", "bed", fails=True).output
    assert "no topic 'x'" in wardrank("findings", "ward", "--topic", "x", fails=True).output

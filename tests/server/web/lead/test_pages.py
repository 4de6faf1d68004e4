from annotation.db.tables import Phrase
from annotation.training.runs import latest_run
from tests.making import answer_next, make_study, member
from tests.running import csrf_token
from tests.server.leading import labelled_study, post, rows, soup


def test_the_lead_sees_progress_agreement_ranks_and_the_test(database, sign_in):
    labelled_study(database)
    lead = sign_in("ward-lead")
    progress, agreement, ranker = (
        lead.get(f"/studies/ward/{page}") for page in ("progress", "agreement", "ranker")
    )
    assert rows(progress, "nurses")[0].startswith("ward-a 80 0")
    assert rows(progress, "ranks")[2] == "Pain 48 16 0 16"
    pair = next(row for row in rows(agreement, "agreement") if "ward-b" not in row)
    assert "0.55 An interval over patients takes 10 known patients" in pair
    assert "(" not in pair
    assert "ward-c ticks Pain much more" in agreement.text
    with database.read() as session:
        quality = latest_run(session, 1).quality["pain"]
    assert rows(ranker, "ranker")[2].startswith(f"Pain 20 4 {quality['tau_b']:.2f}")
    assert rows(ranker, "advice")[2].startswith("Pain Cannot tell yet")
    with database.write() as session:
        run, found = latest_run(session, 1), {"sensitivity": 0.8, "ppv": 0.9}
        run.quality = run.quality | {"pain": quality | found | {"ppv_low": 0.7, "ppv_high": 0.97}}
    shown = rows(lead.get("/studies/ward/ranker"), "advice")[2]
    assert shown.startswith("Pain 80% too few for an interval 90% 70% to 97%")


def test_an_empty_study_says_why_its_figures_are_undefined(database, sign_in):
    with database.write() as session:
        make_study(session, notes={})
    lead = sign_in("ward-lead")
    assert "κ is undefined: no two nurses" in lead.get("/studies/ward/agreement").text
    assert "There is no ranker yet" in lead.get("/studies/ward/ranker").text


def test_the_page_says_when_notes_are_held_out_instead_of_patients(
    database, sign_in, wardrank, tmp_path
):
    with database.write() as session:
        make_study(session, notes={})
    notes = tmp_path / "notes.csv"
    notes.write_text("patient_id,note_id,text\np,1,Slept well\np,2,No pain\n")
    wardrank("import", "notes", "ward", notes)
    assert "The study had only one patient" in sign_in("ward-lead").get("/studies/ward/ranker").text


def test_a_lead_sees_answers_only_by_opening_them(database, sign_in):
    with database.write() as session:
        study = make_study(session, notes={"p": "Says <x>ouch</x> loudly"})
        for name, ticks in zip("abc", (["pain"], [], []), strict=True):
            answer_next(session, member(session, study, name), ticks=ticks)
    lead, path = sign_in("ward-lead"), "/studies/ward/disagreements"
    closed = lead.get(path).text
    assert "ouch" not in closed
    shown = lead.post(path, data={"csrf_token": csrf_token(closed)}, follow_redirects=True)
    assert "<mark>Says &lt;x&gt;ouch&lt;/x&gt; loudly" in shown.text


def test_a_nurse_is_asked_to_wait_while_label_studio_is_down(app, database, sign_in):
    with database.write() as session:
        make_study(session, language="fi")
    page = sign_in("ward-a").get("/studies/ward/label")
    assert (page.status_code, page.headers["Refresh"]) == (503, "2")
    assert "Luokittelunäkymä käynnistyy" in page.text
    assert app.test_client().get("/healthz").status_code == 503


def test_a_ruling_is_kept_and_changes_no_rank_or_kappa(database, sign_in):
    study, lead = labelled_study(database), sign_in("ward-lead")
    tables = {"ranks": "/studies/ward/progress", "agreement": "/studies/ward/agreement"}
    before = [rows(lead.get(page), part) for part, page in tables.items()]
    for query in ("topic=breathing", "pair=1-2"):
        assert "No unopened" in lead.get(f"/studies/ward/disagreements?{query}").text
    page = post(lead, "disagreements?topic=pain&pair=1-3")
    forms = soup(page).select("form[id^=phrase]")
    assert len(forms) == 16
    assert "alone" in post(lead, forms[0]["action"], ruling=["pain", "-"], comment="").text
    post(lead, forms[0]["action"], ruling="-", comment="Mood is not pain")
    with database.read() as session:
        ruled = session.get_one(Phrase, int(forms[0]["id"].removeprefix("phrase-")))
    assert (ruled.ruling, ruled.comment, ruled.study_id) == ([], "Mood is not pain", study.id)
    assert [rows(lead.get(page), part) for part, page in tables.items()] == before


def test_pasted_text_is_highlighted_and_not_stored(database, home, sign_in):
    labelled_study(database)
    lead = sign_in("ward-lead")
    page = post(lead, "paste", text="<x>Zebra</x> crossing\r\nThe pain is noted", topic="pain")
    assert rows(page, "top")[0].startswith("The pain is noted")
    assert soup(page).select_one(".wr-marked").text.startswith("<x>Zebra</x>")
    assert not any(b"Zebra" in path.read_bytes() for path in home.path.iterdir())
    assert "too long" in post(lead, "paste", text="a" * 100_001).text


def test_a_lead_cannot_reach_another_studys_rows_through_her_own(database, sign_in):
    with database.write() as session:
        make_study(session, "other")
        make_study(session, notes={})
    lead = sign_in("ward-lead")
    assert lead.get("/studies/ward/patients/1").status_code == 404
    form = {"codes": "", "words": "x", "patient": "patient-0", "comment": "", "action": "drop"}
    paths = "patients/1/codes patients/1/forget notes/1/redact disagreements/1 skipped/1"
    for path in (*paths.split(), "people/1/remove"):
        assert post(lead, path, **form).status_code == 404, path

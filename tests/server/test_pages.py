from bs4 import BeautifulSoup

from annotation.training import retrain
from server.words import words
from tests.making import answer_next, by_subject, invented_notes, make_study, member
from tests.running import csrf_token


def rows(page, section):
    found = BeautifulSoup(page.text, "html.parser").select(f"#{section} tbody tr")
    return [" ".join(row.text.split()) for row in found]


def test_the_lead_sees_progress_agreement_ranks_and_the_test(database, sign_in):
    with database.write() as session:
        study = make_study(session, notes=invented_notes(4, 20))
        for name in "ab":
            answer_next(session, member(session, study, name), 80)
        broad = lambda text: by_subject(text.replace("mood", "pain"))  # noqa: E731
        answer_next(session, member(session, study, "c"), 80, broad)
    retrain(database, study.id)
    page = sign_in("ward-lead").get("/studies/ward/")
    assert rows(page, "nurses")[0].startswith("ward-a 80 0")
    assert "Pain ward-a – ward-c 80 0.55 (0.37 to 0.72) 80 0.55" in rows(page, "agreement")[7]
    assert rows(page, "ranks")[2] == "Pain 48 16 0 16"
    assert rows(page, "ranker")[2].startswith("Pain 20 4 1.00")


def test_an_empty_study_says_why_its_figures_are_undefined(database, sign_in):
    with database.write() as session:
        make_study(session, notes={})
    page = sign_in("ward-lead").get("/studies/ward/").text
    assert "κ is undefined: no two nurses" in page
    assert "is undefined: there is no model yet" in page


def test_the_page_says_when_notes_are_held_out_instead_of_patients(
    database, sign_in, wardrank, tmp_path
):
    with database.write() as session:
        make_study(session, notes={})
    notes = tmp_path / "notes.csv"
    notes.write_text("patient_id,note_id,text\np,1,Slept well\np,2,No pain\n")
    wardrank("import", "notes", "ward", notes)
    assert "Notes are held out instead" in sign_in("ward-lead").get("/studies/ward/").text


def test_a_lead_sees_answers_only_by_opening_them(database, sign_in):
    with database.write() as session:
        study = make_study(session, notes={"p": "Says <b>ouch</b> loudly"})
        for name, ticks in zip("abc", (["pain"], [], []), strict=True):
            answer_next(session, member(session, study, name), ticks=ticks)
    lead, path = sign_in("ward-lead"), "/studies/ward/disagreements"
    closed = lead.get(path).text
    assert "ouch" not in closed
    shown = lead.post(path, data={"csrf_token": csrf_token(closed)}, follow_redirects=True)
    assert "Says &lt;b&gt;ouch&lt;/b&gt; loudly" in shown.text


def test_the_lead_raises_the_test_size(database, sign_in):
    with database.write() as session:
        make_study(session)
    lead = sign_in("ward-lead")
    token = csrf_token(lead.get("/studies/ward/").text)
    for size, said in (("400", "is now 400"), ("350", "only be raised"), ("x", "only be raised")):
        form = {"csrf_token": token, "size": size}
        assert said in lead.post("/studies/ward/test-size", data=form, follow_redirects=True).text


def test_a_nurse_is_asked_to_wait_while_label_studio_is_down(app, database, sign_in):
    with database.write() as session:
        make_study(session, language="fi")
    page = sign_in("ward-a").get("/studies/ward/label")
    assert (page.status_code, page.headers["Refresh"]) == (503, "2")
    assert "Luokittelunäkymä käynnistyy" in page.text
    assert app.test_client().get("/healthz").status_code == 503


def test_both_languages_have_every_word():
    english, finnish = words("en"), words("fi")
    assert english.keys() == finnish.keys()
    assert english["screen"].keys() == finnish["screen"].keys()

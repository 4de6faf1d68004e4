"""A lead finds every form by following links, and sends each one twice."""

import io
from urllib.parse import urlsplit

from sqlalchemy import select, update

from annotation.db.tables import Answer, Base, Event, KeptCell, Patient, Phrase, Prediction, Study
from annotation.exports.snapshots.release import request_release, work_on
from annotation.findings.scoring import score_now
from annotation.imports import import_file
from annotation.labelling.answers import skip
from annotation.labelling.queue import open_offers
from annotation.patients.possible_names import look_for_doubts
from annotation.removal.review import let_go
from server.translations import translate
from tests.checking import draw
from tests.finnish import keys_in
from tests.making import PASSWORD, add_notes, as_csv, invented_notes, member
from tests.server.leading import Form, labelled_study, secret_in, soup

NEW = {"password": "a new password", "again": "a new password"}
TYPED = {
    "sign_in.submit": {"username": "ward-lead", "password": PASSWORD},
    "switch.choose": {"language": "en"},
    "passwords.join": NEW,
    "passwords.password": {"current": PASSWORD, **NEW},
    "people.invite": {"role": "modeller"},
    "review.ruling": {"ruling": "pain"},
    "settings.sizes": {"practice": "9"},
    "settings.topics": {"pain-label": "Aches"},
    "settings.revise": {"text": "Read it twice, as Dr Holmberg says."},
    "settings.names": {"names": "Virtanen"},
    "coding.save": {"icd9": "428.0"},
    "patients.redact": {"words": "appetite"},
    "patients.forget": {"patient": "patient-0"},
    "patients.lift": {"patient": "patient-0"},
    "patients.redact_loose": {"words": "Cough"},
    "deletion.delete": {"name": "ward"},
    "steering.find": {"words": "pain"},
    "steering.send_hits": {"count": "1"},
    "words.edit": {"words": "wheeze"},
    "guesses.let_go": {"go": "brontavius"},
    "guesses.hold_back": {"go": []},
    "guesses.add": {"names": "Korhonen"},
    "guesses.restore_wording": {"restore": "Holmberg"},
    "imports.step": {"action": "discard"},
}
"""Where a form needs more than a word in each required field, and its first button."""
LAST = (
    "guesses.let_go",
    "guesses.hold_back",
    "coding.save",
    "steering.send_note",
    "steering.send_patient",
    "guesses.restore_wording",
    "guesses.decide",
    "patients.redact",
    "patients.redact_loose",
    "settings.names",
    "guesses.add",
    "imports.undo",
    "patients.forget",
    "patients.lift",
    "deletion.delete",
    "switch.choose",
    "passwords.password",
    "sign_in.sign_out",
)
"""These take away what other forms need."""
NO_AUDIT_ROW = ("deletion.delete", "switch.choose")
"""A deleted study's trail goes with it, and a person's language is no study's business."""
NO_FORMS = ("gateway", "api")
"""Programs call these. An answer is its own record, and test_gateway.py sends one twice."""


def contents(database):
    with database.read() as session:
        return {name: session.execute(select(t)).all() for name, t in Base.metadata.tables.items()}


def changed(before, after):
    return {table for table in before if before[table] != after[table]}


def set_state(database, state):
    with database.write() as session:
        session.get_one(Study, 1).state = state


class Walk:
    def __init__(self, app, client):
        self.addresses, self.client = app.url_map.bind("localhost"), client
        self.visited, self.pages = set(), {}

    def endpoint(self, address, method):
        return self.addresses.match(urlsplit(address).path, method)[0]

    def forms(self, page, client):
        found = (Form(client, page, element) for element in soup(page).select("form[method=post]"))
        return {self.endpoint(form.action, "POST"): form for form in found}

    def explore(self, page):
        """Note the page of each form, here and behind the links."""
        for endpoint in self.forms(page, self.client):
            self.pages.setdefault(endpoint, page.request.full_path)
        for link in soup(page).select("a[href^='/']"):
            if (endpoint := self.endpoint(link["href"], "GET")) not in self.visited:
                self.visited.add(endpoint)
                with self.client.get(link["href"], follow_redirects=True) as further:
                    if further.mimetype == "text/html":
                        self.explore(further)


def send(form, endpoint):
    required = (field["name"] for field in form.element.select("[required]"))
    typed = {name: form.fields.get(name) or "word" for name in required}
    typed |= {button["name"]: button["value"] for button in form.element.select("button[name]")[:1]}
    for field in form.element.select("[type=file]"):
        typed[field["name"]] = (io.BytesIO(as_csv({"new": "Slept well"})), "notes.csv")
    with form.send(follow=False, **typed | TYPED.get(endpoint, {})) as reply:
        reply.get_data()
    return reply


def check(app, database, form, endpoint):
    name = app.config["SESSION_COOKIE_NAME"]
    before, old_cookie = contents(database), form.client.get_cookie(name).value
    first = send(form, endpoint)
    if first.status_code == 409 and soup(first).select("#wr-again[data-question]"):
        first = send(form := Form(form.client, first, "#wr-again"), endpoint)
    assert first.status_code < 400, (endpoint, soup(first).main.text)
    once, new_cookie = contents(database), form.client.get_cookie(name)
    if changed(before, once) - {"receipts"} and endpoint not in NO_AUDIT_ROW:
        assert "events" in changed(before, once), f"{endpoint} left no audit row"
    with database.read() as session:
        details = [translate(said or "", "fi") for said in session.scalars(select(Event.detail))]
    assert not keys_in(" ".join(details)), f"{endpoint} wrote a key where a lead reads"

    # The browser may or may not have got the first reply.
    for cookie in (new_cookie and new_cookie.value, old_cookie):
        form.client.set_cookie(name, cookie or "")
        again = send(form, endpoint)
        assert again.status_code == first.status_code, endpoint
        if "Content-Disposition" in first.headers:
            # Each download is a copy that has left, and so is a line of the trail.
            assert changed(once, contents(database)) == {"events"}, endpoint
            continue
        assert changed(once, contents(database)) == set(), f"{endpoint} acted twice"
        if changed(before, once):
            assert (again.location, again.data) == (first.location, first.data), endpoint
    return form.client.get(first.location, follow_redirects=True) if first.location else first


def test_every_form_acts_once_answers_the_same_twice_and_leaves_an_audit_row(
    app, database, tmp_path
):
    study = labelled_study(database)
    with database.write() as session:
        study = session.get_one(Study, study.id)
        # The ranker gets these wrong.
        tested = select(Phrase.id).filter_by(split="test").where(Phrase.text.contains("appetite"))
        session.execute(update(Answer).where(Answer.phrase_id.in_(tested)).values(ticks=["pain"]))
        add_notes(session, study, invented_notes(1, 2, first=9))
        skip(open_offers(session, member(session, study, "a"))[0])
        (loose := tmp_path / "loose.csv").write_text(
            "phrase_id,patient_id,text,annotator,pain\nl,patient-0,Cough at night,X,0"
        )
        import_file(session, study, "labels", loose)
        (more := tmp_path / "more.csv").write_text(
            "patient_id,note_id,text\npatient-0,x,No pain. Dr Lee in.\npatient-0,y,Good appetite.\n"
            "patient-1,z,Spoke to Brontavius."
        )
        import_file(session, study, "notes", more)
        session.add(KeptCell(study_id=study.id, note_id=1, name="ward", value="5B"))
        for patient in session.scalars(select(Patient.id)).all():
            session.add(
                Prediction(patient_id=patient, probabilities={}, evidence={}, uncertainty=0)
            )
        draw(session, study, 2)
        request_release(session, member(session, study, "lead"), "v1")
        let_go(session, study, ["furesis"], "lead")
    score_now(database, study.id)
    work_on(database, study.id)
    look_for_doubts(database, study.id)
    lead = app.test_client()
    walk, sent = Walk(app, lead), set()
    walk.explore(lead.get("/login"))

    while waiting := [endpoint for endpoint in walk.pages if endpoint not in sent]:
        endpoint = min(waiting, key=lambda name: LAST.index(name) if name in LAST else -1)
        look_for_doubts(database, study.id)
        form = walk.forms(lead.get(walk.pages[endpoint]), lead)[endpoint]
        sent.add(endpoint)
        if endpoint == "patients.forget":
            walk.visited.discard("patients.kept_out")
        page = check(app, database, form, endpoint)
        if endpoint == "people.invite":
            guest = app.test_client()
            joining = walk.forms(guest.get(secret_in(page)), guest)["passwords.join"]
            check(app, database, joining, "passwords.join")
            sent.add("passwords.join")
            page = form.send(name="late")
        if page.mimetype == "text/html":
            if endpoint == "sign_in.submit":
                # The ranker's mistakes open only while no test answer is awaited.
                set_state(database, "closed")
                mistakes = walk.forms(lead.get("/studies/ward/ranker/mistakes"), lead)
                check(app, database, mistakes["testing.reveal"], "testing.reveal")
                sent.add("testing.reveal")
                set_state(database, "open")
                walk.visited.clear()
                # The page's script follows this link, which the walk takes for one that it knows.
                walk.explore(lead.get("/studies/ward/words/breathing?read=1"))
                for tab in ("", "?doubtful=name", "?doubtful=gone"):
                    walk.explore(lead.get(f"/studies/ward/hidden{tab}"))
                walk.explore(lead.get("/studies/ward/checks?size=2"))
            walk.explore(page)

    posted = {rule.endpoint for rule in app.url_map.iter_rules() if "POST" in rule.methods}
    assert sent == {endpoint for endpoint in posted if not endpoint.startswith(NO_FORMS)}

"""Nurses who answer without pause, and what leads do beside them, on a live server."""

import csv
import random
import re
import threading
import time
from collections import Counter
from contextlib import closing
from dataclasses import dataclass, field

from sqlalchemy import select

from annotation.db.tables import Answer, Note, Offer, Patient
from tests.making import by_subject
from tests.running import Visitor, csrf_token, eventually


@dataclass
class Save:
    began: float
    seconds: float
    offer: str
    ticks: list[str]


@dataclass
class Answering:
    """Each nurse in a thread. Like her screen, she takes a new seat when hers has gone."""

    server: object
    names: list[str]
    pause: float
    saves: list[Save] = field(default_factory=list)
    faults: list[object] = field(default_factory=list)

    def __enter__(self):
        self._stopping = threading.Event()
        self._threads = [threading.Thread(target=self._run, args=[name]) for name in self.names]
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_):
        self._stopping.set()
        for thread in self._threads:
            thread.join()

    def _run(self, name):
        try:
            with closing(Visitor(self.server, name)) as nurse:
                draw = random.Random(name)
                while not self._stopping.wait(draw.uniform(0, self.pause)):
                    self._answer(nurse)
        except Exception as error:
            self.faults.append(error)

    def _answer(self, nurse):
        reply = nurse.next_task()
        if reply.status_code in (403, 410):
            seat = nurse.get("/", follow_redirects=True).url.params.get("seat")
            nurse.headers["X-Wardrank-Seat"] = seat or ""
        elif reply.status_code == 200:
            # She reads it first, so that her save can meet whatever has begun meanwhile.
            time.sleep(self.pause / 2)
            task, began = reply.json(), time.monotonic()
            ticks = by_subject(task["data"]["phrase"])
            reply = nurse.save(task, *ticks or "-")
            if reply.status_code == 201:
                took = time.monotonic() - began
                self.saves.append(Save(began, took, task["data"]["offer"], ticks))
        # 404: nothing to answer. 409: the phrase has gone.
        usual = (200, 201, 409) if "/offers/" in reply.url.path else (200, 403, 404, 410)
        if reply.status_code not in usual:
            self.faults.append((reply.url.path, reply.status_code))

    def wrongly_stored(self, database):
        """Answers that were acknowledged, on phrases that are still there, and are not stored."""
        # Nurses may still be answering, and a later save is not in what is read here.
        saves = list(self.saves)
        hers = (Answer.phrase_id == Offer.phrase_id) & (Answer.member_id == Offer.member_id)
        with database.read() as session:
            stored = dict(
                session.execute(select(Offer.key, Answer.ticks).outerjoin(Answer, hers)).all()
            )
        return [save for save in saves if stored.get(save.offer, save.ticks) != save.ticks]


class GivenUp(AssertionError):
    """The job's worker was killed each time."""


class Lead:
    """Each action returns once its page says that it is done."""

    def __init__(self, server, database, study, folder, **options):
        self.server, self.database, self.study, self.folder = server, database, study, folder
        self.browser = Visitor(server, f"{study.name}-lead", follow_redirects=True, **options)
        self._newest = Counter()

    def close(self):
        self.browser.close()

    def post(self, page, action, files=None, /, **typed):
        """With the hidden fields that the page gives that form, and again if those went stale."""
        base = f"/studies/{self.study.name}"
        html = self.browser.get(f"{base}/{page}").text
        own = html.partition(f'action="{base}/{action}"')[2].partition("</form>")[0]
        hidden = dict(re.findall(r'type="hidden" name="([^"]+)" value="([^"]*)"', own))
        form = {"csrf_token": csrf_token(html), **hidden, **typed}
        reply = self.browser.post(f"{base}/{action}", data=form, files=files)
        if "since this page was shown" in reply.text:
            return self.post(page, action, files, **typed)
        if agreed := re.search(r'name="agreed" value="([^"]*)"', reply.text):
            reply = self.browser.post(f"{base}/{action}", data={**form, "agreed": agreed[1]})
        if "This was sent already" in reply.text:
            reply = self.browser.get(f"{base}/{self._leads_to(action)}")
        assert reply.is_success, reply.text
        if numbered := re.search(r"/(import|removals)/(\d+)$", reply.url.path):
            self._newest[numbered[1]] = int(numbered[2])
        return reply

    def _leads_to(self, action):
        """Where she finds the outcome, if the server was killed between acting and replying."""
        kind = {"import": "import", "settings/names": "removals"}.get(action)
        return f"{kind}/{self._newest[kind] + 1}" if kind else action

    def wait_for(self, reply, words):
        def says_so():
            time.sleep(0.5)
            page = self.browser.get(reply.url)
            assert page.status_code in (200, 503)
            if "The worker stopped each time" in page.text:
                raise GivenUp
            assert "Nothing was imported" not in page.text, page.text
            return words in page.text

        eventually(says_so, 1800)

    def upload(self, table, rows):
        path = self.folder / f"{table}.csv"
        with path.open("w", newline="") as file:
            csv.writer(file).writerows(rows)
        with path.open("rb") as file:
            sent = self.post("import", "import", {"file": (path.name, file)}, table=table)
        self.wait_for(sent, "A sample")
        step = f"import/{sent.url.path.rpartition('/')[2]}"
        self.wait_for(self.post("import", step, action="import"), "To the overview")

    def list_names(self, names):
        self.wait_for(self.post("settings", "settings/names", names=names), "names are masked")

    def redact(self, patient, words):
        with self.database.read() as session:
            note = session.scalar(select(Note).join(Patient).where(*self._named(patient)))
        page = f"patients/{note.patient_id}/notes?note={note.id}"
        self.post(page, f"notes/{note.id}/redact", words=words)

    def forget(self, patient):
        with self.database.read() as session:
            page = f"patients/{session.scalar(select(Patient.id).where(*self._named(patient)))}"
        self.wait_for(self.post(page, f"{page}/forget", patient=patient), "patient is removed")

    def undo(self):
        self.wait_for(self.post("import/undo", "import/undo"), "import is undone")

    def release(self, name):
        self.wait_for(self.post("snapshots", "snapshots", name=name), f"snapshots/{name}/card")

    def back_up(self):
        self.server.run("backup", self.folder / "backup")

    def _named(self, patient):
        return Patient.study_id == self.study.id, Patient.key == patient

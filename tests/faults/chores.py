"""A lead who imports, masks a name and releases, over and over, while her server is killed."""

import hashlib
import io
import threading
import time
import zipfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from itertools import count, product

import httpx
from sqlalchemy import func, select

from annotation.db.tables import Import, Note, Study
from annotation.exports.snapshots.released import bundle_of, standing_snapshots
from tests.faults.contention import GivenUp, Lead
from tests.faults.crew import PATIENCE
from tests.faults.screens import RETRY, Abandoned
from tests.making import invented_notes

NOTES = 20
_REST = 2
_LAST = "Zorvalith"


class _Insisting(httpx.HTTPTransport):
    """Sends a request again until it is answered, as she would by reloading."""

    abandoned = False

    def handle_request(self, request):
        request.read()
        while not self.abandoned:
            with suppress(httpx.TransportError):
                reply = super().handle_request(request)
                reply.read()
                if reply.status_code != 503:
                    return reply
            time.sleep(RETRY)
        raise Abandoned


class Chores:
    def __init__(self, lead, threads):
        self.done, self._names = Counter(), []
        self._lead, self._finishing = lead, threading.Event()
        self._shift = threads.submit(self._work)

    def __str__(self):
        if self._shift.done():
            self._shift.result()
        return f"{self.done.total()} jobs"

    def finish(self):
        self._finishing.set()
        self._shift.result(PATIENCE)

    def faults(self, database):
        with database.read() as session:
            study = session.get_one(Study, self._lead.study.id)
            theirs = select(func.count(Note.id)).where(Note.text.contains("Visited by"))
            imports = session.scalars(select(Import.state).filter_by(study_id=study.id)).all()
            bundles = [bundle_of(session, one) for one in standing_snapshots(session, study)]
            notes = session.scalar(theirs)
        files = self._lead.server.home.path.glob("wardrank.sqlite3*")
        stored = b"".join(path.read_bytes() for path in files)
        return {
            "notes lost or doubled": abs(notes - NOTES * self.done["imports"]),
            "imports left half done": sum(state != "published" for state in imports),
            "listed names left in the files": sum(stored.count(n.encode()) for n in self._names),
            "snapshots lost or broken": self.done["releases"] - sum(map(_is_whole, bundles)),
        }

    def _work(self):
        syllables = product(*[["ba", "ke", "lo", "mu", "ni", "ro", "su", "ta"]] * 4)
        for turn, parts in enumerate(syllables, 1):
            self._names.append(name := f"Quil{''.join(parts)}x")
            notes = invented_notes(NOTES, 10, 10_000 + turn * NOTES).items()
            rows = [(p, f"note-of-{p}", f"{text}\nVisited by {name}, {_LAST}") for p, text in notes]
            self._insist("imports", self._upload, [("patient_id", "note_id", "text"), *rows])
            self._insist("removals", self._lead.list_names, name)
            self._insist("releases", self._release, turn, count())
            if self._finishing.wait(_REST):
                break
        # The list keeps what is on it, until the removal of the name that takes its place.
        self._insist("removals", self._lead.list_names, _LAST)

    def _upload(self, rows):
        self._lead.upload("notes", rows)

    def _release(self, turn, tries):
        self._lead.release(f"v{turn}-{next(tries)}")

    def _insist(self, kind, job, *arguments):
        """A job whose worker is killed three times is refused, and she asks for it again."""
        while True:
            try:
                job(*arguments)
            except GivenUp:
                self.done["asked for again"] += 1
            else:
                self.done[kind] += 1
                return


def _is_whole(bundle):
    (folder,) = zipfile.Path(io.BytesIO(bundle)).iterdir()
    sums = (line.split(maxsplit=1) for line in (folder / "SHA256SUMS").read_text().splitlines())
    return all(hashlib.sha256((folder / n).read_bytes()).hexdigest() == s for s, n in sums)


@contextmanager
def doing_chores(server, study, folder):
    transport = _Insisting()
    lead = Lead(server, None, study, folder, transport=transport)
    with closing(lead), ThreadPoolExecutor(1) as threads:
        try:
            yield Chores(lead, threads)
        finally:
            transport.abandoned = True

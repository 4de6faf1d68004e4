"""A nurse who keeps answering over HTTP, and repeats requests as `screen.js` does."""

import random
import time
from dataclasses import dataclass
from datetime import datetime

import httpx

from annotation.db.tables import now
from tests.making import by_subject
from tests.running import Visitor

RETRY = 0.3
LONGEST_THOUGHT = 0.4


class Abandoned(Exception):
    """The test has ended, so there is no use in asking again."""


@dataclass(frozen=True)
class Acknowledged:
    phrase: str
    ticks: tuple[str, ...]
    failed_at: datetime | None
    """When its save first failed, if it had to be sent again."""


class Screen:
    def __init__(self, server, study, person, seed, **options):
        self.name = f"{study.name}-{person}"
        self.acknowledged = []
        self.crashes = 0
        self.saves_begun = 0
        self.finishing = self.abandoned = False
        self._study = study
        self._random = random.Random(f"{seed} {person}")
        self._visitor = Visitor(server, self.name, **options)
        self._failed_at = None

    def work(self):
        """Answer until `finishing`. No save is left in doubt."""
        try:
            while not self.finishing:
                self._answer(self._next_task())
        finally:
            self._visitor.close()

    def _next_task(self):
        while (reply := self._insist(self._visitor.next_task)).status_code == 410:
            self._reseat()
        assert reply.status_code == 200, (reply.status_code, reply.text)
        return reply.json()

    def _reseat(self):
        address = f"/studies/{self._study.name}/label"
        page = self._insist(lambda: self._visitor.get(address, follow_redirects=True))
        self._visitor.headers["X-Wardrank-Seat"] = page.url.params["seat"]

    def _answer(self, task):
        phrase = task["data"]["phrase"]
        # Her slips make it likely that an answer on the wrong phrase differs from the right one.
        ticks = tuple(
            topic
            for topic in self._study.topic_keys
            if (topic in by_subject(phrase)) != (self._random.random() < 0.25)
        )
        time.sleep(self._random.uniform(0, LONGEST_THOUGHT))
        self._failed_at = None
        self.saves_begun += 1
        reply = self._insist(lambda: self._visitor.save(task, *ticks))
        assert reply.status_code == 201, (reply.status_code, reply.text)
        self.acknowledged.append(Acknowledged(phrase, ticks, self._failed_at))

    def _insist(self, request):
        while not self.abandoned:
            try:
                reply = request()
            except httpx.TransportError:
                pass
            else:
                if not reply.is_server_error:
                    return reply
                self.crashes += reply.status_code != 503
            self._failed_at = self._failed_at or now()
            time.sleep(RETRY)
        raise Abandoned

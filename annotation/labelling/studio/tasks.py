"""Between our queue and Label Studio's stream of tasks: phrases out, answers in."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sqlalchemy.orm import Session

from annotation.db.database import Database
from annotation.db.tables import Seat
from annotation.labelling.answers import Closed, current_answer, find_offer, save_answer, skip
from annotation.labelling.queue import open_offers
from annotation.labelling.studio.client import Studio
from annotation.labelling.studio.config import read_ticks, task_data
from annotation.labelling.studio.seats import find_task, present_task, spend_tasks, task_for


@dataclass(frozen=True)
class Screen:
    """One nurse's labelling screen."""

    database: Database
    studio: Studio
    seat: Seat

    def next_task(self, correcting: str | None = None) -> dict[str, Any] | None:
        """The task to show: the offer that she is correcting, or the first that waits for her."""
        with self.database.write() as session:
            wanted = find_offer(session, self.seat.member, correcting) if correcting else None
            offers = [wanted] if wanted else open_offers(session, self.seat.member)
            if not offers:
                return None
            data = task_data(self.seat.member.study, offers[0])
        number = task_for(self.database, self.studio, self.seat, data)
        return None if number is None else present_task(self.studio, self.seat, number, data)

    def prepare_ahead(self) -> None:
        """Make the task after this one while she reads."""
        with self.database.write() as session:
            offers = open_offers(session, self.seat.member, count=2)[1:]
            ahead = [task_data(self.seat.member.study, offer) for offer in offers]
        for data in ahead:
            task_for(self.database, self.studio, self.seat, data)


def record(
    session: Session,
    seat: Seat,
    number: int,
    body: Mapping[str, Any],
    guideline_version: int | None,
    seconds: float | None = None,
) -> bool:
    """Store what the screen sent. Says whether that replaced her answer from another tab."""
    task = find_task(session, seat, number)
    if task is None:
        raise Closed("unneeded")
    given = current_answer(session, task.offer) if task.spent else None
    spend_tasks(session, task.offer)
    if body.get("was_cancelled") is True:
        skip(task.offer)
        return False
    ticks = read_ticks(body.get("result"))
    save_answer(session, task.offer, ticks, guideline_version, shown=seat.topics, seconds=seconds)
    return bool(given and given.replaced_at)

"""Storing the answer that a nurse's screen sends."""

from collections.abc import Collection
from typing import Literal

from sqlalchemy.orm import Session

from annotation.db.tables import Offer, Seat
from annotation.labelling.answers import earlier, save_answer


def record_answer(
    session: Session,
    seat: Seat,
    offer: Offer,
    ticks: Collection[str],
    *,
    was: list[str] | None,
    guideline_version: int | None,
    seconds: float | None,
) -> Literal["partly_fixed", "replaced"] | None:
    """Store an answer, and name what she must be told, if anything.

    That is that some of her ticks were not taken, or that they replaced those of another tab.
    `was` is her answer as this screen knew it.
    """
    before = None if offer.state == "open" else earlier(session, offer).ticks
    replaced = save_answer(
        session, offer, ticks, guideline_version, shown=seat.topics, seconds=seconds
    )
    after = earlier(session, offer).ticks or []
    if set(after).intersection(seat.topics) != set(ticks):
        return "partly_fixed"
    return "replaced" if replaced and before != was else None

"""What a nurse's screen asks of the server as she works. None of it reaches Label Studio."""

from dataclasses import replace
from typing import Any

from flask import Blueprint, abort, g, request
from flask.typing import ResponseReturnValue
from sqlalchemy.orm import Session

from annotation.db.tables import Offer
from annotation.labelling import answers
from annotation.labelling.queue import open_offers
from annotation.labelling.studio.screen import record_answer
from annotation.labelling.studio.seats import is_current
from annotation.labelling.unsure import mark_unsure
from annotation.people.accounts import PartEnded
from annotation.study.guidelines import note_as_seen
from learners.errors import WardrankError
from server.web.nurse import captions
from server.web.services import services

blueprint = Blueprint("gateway", __name__, url_prefix="/studio/api")


@blueprint.post("/next")
def next_task() -> ResponseReturnValue:
    """Give the offer that she asks to correct, or else the first that waits for her."""
    if _is_outdated():
        return {"why": "reopen"}, 410
    if key := _sent("correct", str | None):
        with services().database.read() as session:
            offer = answers.find_offer(session, g.member, key)
            if offer is None:
                return {"why": "gone"}, 409
            if why := answers.earlier(session, offer).refusal:
                return {"why": "gone" if why == "unneeded" else why}, 409
            return captions.task(session, g.member, offer)
    with services().database.write() as session:
        task = _first_waiting(session)
    state = g.member.study.state
    return task or ({"why": "empty" if state == "open" else state}, 404)


@blueprint.post("/offers/<key>/answer")
def answer(key: str) -> ResponseReturnValue:
    """Store her ticks. An empty list is "none of these"."""
    ticks, seconds = _sent("ticks", list), _sent("seconds", int | float | None)
    with services().database.write() as session:
        offer = _offer(session, key)
        why = record_answer(
            session,
            g.seat,
            offer,
            ticks,
            was=_sent("was", list | None),
            guideline_version=_guideline_version(),
            seconds=seconds,
        )
        return {"why": why, **_move_on(session, offer)}, 201


@blueprint.post("/offers/<key>/skip")
def skip(key: str) -> ResponseReturnValue:
    with services().database.write() as session:
        offer = _offer(session, key)
        answers.skip(offer)
        return _move_on(session, offer), 201


@blueprint.post("/offers/<key>/unsure")
def unsure(key: str) -> ResponseReturnValue:
    """Mark an offer as unsure, with her words to the lead. With null, take the mark off."""
    words = _sent("words", str | None)
    with services().database.write() as session:
        mark_unsure(session, _offer(session, key), words)
    return {}


@blueprint.post("/earlier")
def earlier() -> ResponseReturnValue:
    """Name the answer before the one that she is correcting, or else her latest."""
    with services().database.read() as session:
        key = _sent("correct", str | None)
        offer = answers.find_offer(session, g.member, key) if key else None
        line = answers.step_back(session, g.member, before=offer)
    if line is None:
        return {"why": "no_earlier"}
    return {"why": line.refusal} if line.refusal else {"offer": line.offer}


@blueprint.post("/guideline")
def guideline() -> ResponseReturnValue:
    """Note that a nurse closed the guideline. An old page says nothing of the latest version."""
    if _guideline_version() == g.member.study.guideline_version:
        with services().database.write() as session:
            note_as_seen(session, g.member.id, g.member.study.guideline_version)
    return {}


def _move_on(session: Session, done: Offer) -> dict[str, Any]:
    """The next task comes with the reply, which saves her a second request."""
    following = None if _is_outdated() else _first_waiting(session)
    said = answers.earlier(session, done)
    # A skipped follow-up keeps her earlier ticks, which would pass for an answer to it.
    last = replace(said, ticks=None) if done.state == "skipped" else said
    progress = captions.progress(session, g.member, last)
    return {**progress, "next": following}


def _first_waiting(session: Session) -> dict[str, Any] | None:
    offers = open_offers(session, g.member)
    return captions.task(session, g.member, offers[0]) if offers else None


def _offer(session: Session, key: str) -> Offer:
    offer = answers.find_offer(session, g.member, key)
    if offer is None:
        raise answers.Closed("unneeded")
    return offer


def _sent(name: str, kind: Any) -> Any:
    """Give a field of the request's JSON, which must be of that kind. A list holds strings."""
    body = request.get_json()
    if not isinstance(body, dict) or not isinstance(value := body.get(name), kind):
        abort(400, f"'{name}' is missing, or of the wrong type.")
    if isinstance(value, list) and not all(isinstance(item, str) for item in value):
        abort(400, f"'{name}' must be a list of topics' keys.")
    return value


def _is_outdated() -> bool:
    """Whether her page shows topics, a guideline or text that have changed since."""
    study = g.member.study
    shows_latest = _guideline_version() in (None, study.guideline_version)
    return not (shows_latest and is_current(g.seat, study))


def _guideline_version() -> int | None:
    """The version that her page shows."""
    return request.headers.get("X-Wardrank-Guideline", type=int)


@blueprint.errorhandler(answers.Closed)
def closed(error: answers.Closed) -> ResponseReturnValue:
    return {"why": "too_late" if error.why == "closed" else error.why}, 409


@blueprint.errorhandler(PartEnded)
def part_ended(_error: PartEnded) -> ResponseReturnValue:
    return {"why": "ended"}, 403


@blueprint.errorhandler(WardrankError)
def invalid(error: WardrankError) -> ResponseReturnValue:
    return {"why": "invalid", "detail": str(error)}, 400

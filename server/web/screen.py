"""The labelling screen: Label Studio's page with our header and guard, and its assets."""

import re
import secrets

from bs4 import BeautifulSoup
from flask import Blueprint, Response, abort, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from sqlalchemy.orm import Session

from annotation.labelling import answers
from annotation.labelling.studio.client import SeatLost, StudioDown
from annotation.study.guidelines import note_as_seen
from server.web.services import services

blueprint = Blueprint("screen", __name__, url_prefix="/studio")

ASSET = re.compile(r"([\w-]+/)*[\w@-][\w.@-]*\.(js|css|svg|png|ico|ttf|woff2?|wasm)", re.ASCII)


@blueprint.get("/projects/<int:project>/data")
def page() -> ResponseReturnValue:
    if g.seat.state != "live":
        raise SeatLost
    reply = services().studio.send(g.seat.cookie, "GET", f"projects/{g.seat.project}/data/")
    if not reply.is_success:
        raise StudioDown(f"The page was answered with {reply.status_code}")
    with services().database.read() as session:
        answered = answers.answered_count(session, g.member)
        correcting, notice = _correction(session)
    seen, version = g.member.guideline_seen, g.member.study.guideline_version
    if seen != version:
        with services().database.write() as session:
            note_as_seen(session, g.member.id, version)
    g.nonce = secrets.token_urlsafe(16)
    theirs = BeautifulSoup(_relocated(reply.text), "html.parser")
    assert theirs.body is not None
    for script in theirs.body.find_all("script"):
        script["nonce"] = g.nonce
    return render_template(
        "screen.html",
        studio_styles=[link["href"] for link in theirs.find_all("link", rel="stylesheet")],
        studio_body=theirs.body.decode_contents(),
        answered=answered,
        correcting=correcting,
        notice=notice,
        guideline_changed=seen not in (None, version),
    )


@blueprint.get("/<any(static, 'react-app'):folder>/<path:name>")
def asset(folder: str, name: str) -> ResponseReturnValue:
    if not ASSET.fullmatch(name):
        abort(404)
    reply = services().studio.asset(f"{folder}/{name}")
    if not reply.is_success:
        abort(404)
    return Response(
        reply.content,
        content_type=reply.headers["Content-Type"],
        headers={"Cache-Control": "private, max-age=86400"},
    )


@blueprint.errorhandler(SeatLost)
def reseat(_error: SeatLost) -> ResponseReturnValue:
    return redirect(url_for("nurse.label", study=g.member.study.name))


@blueprint.errorhandler(403)
def not_her_screen(_error: Exception) -> ResponseReturnValue:
    """A bookmark, or a page that the previous nurse left open on a shared computer."""
    return redirect(url_for("sign_in.start"))


@blueprint.errorhandler(StudioDown)
def while_starting(_error: StudioDown) -> ResponseReturnValue:
    return render_template("starting.html"), 503, {"Refresh": "2"}


def _correction(session: Session) -> tuple[answers.Earlier | None, str | None]:
    """The earlier answer that she asked to correct, or the notice that says why she cannot."""
    key = request.args.get("correct")
    if key == "previous":
        key = next((line.offer for line in answers.history(session, g.member, 1)), None)
    offer = answers.find_offer(session, g.member, key) if key else None
    if offer is None or offer.state == "open":
        return None, request.args.get("notice")
    try:
        answers.check_answerable(g.member.study, offer, answers.current_answer(session, offer))
    except answers.Closed as closed:
        return None, closed.why
    return answers.earlier(session, offer), None


def _relocated(html: str) -> str:
    """Point the page at the gateway, whatever Label Studio believes its own address to be."""
    html = re.sub(r'\bhostname: "[^"]*"', 'hostname: location.origin + "/studio"', html)
    return re.sub(r'\b(src|href)="[^"?]*/(static|react-app)/', r'\1="/studio/\2/', html)

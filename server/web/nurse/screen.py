"""The labelling screen: our page around Label Studio's editor, and the editor's assets."""

import re
import secrets
from typing import Any

from bs4 import BeautifulSoup
from flask import (
    Blueprint,
    Response,
    abort,
    g,
    get_template_attribute,
    redirect,
    render_template,
    request,
    url_for,
)
from flask.typing import ResponseReturnValue

from annotation.labelling import answers
from annotation.labelling.studio.client import SeatLost, StudioDown
from annotation.labelling.studio.config import label_config
from annotation.labelling.studio.seats import is_current
from annotation.labelling.unsure import LONGEST_REMARK
from annotation.people.accounts import PartEnded
from annotation.study.guideline_changes import changes_since
from server.web.auth.sign_in import part_ended
from server.web.nurse import captions
from server.web.services import services

blueprint = Blueprint("screen", __name__, url_prefix="/studio")
blueprint.register_error_handler(PartEnded, part_ended)

ASSET = re.compile(r"([\w-]+/)*[\w@-][\w.@-]*\.(js|css|svg|png|ico|ttf|woff2?|wasm)", re.ASCII)


@blueprint.get("/projects/<int:project>/data")
def page(project: int) -> ResponseReturnValue:
    """Label Studio loads its editor at any project's address, whether or not there is one."""
    study, seen = g.member.study, g.member.guideline_seen
    if not is_current(g.seat, study):
        raise SeatLost
    reply = services().studio.get(g.seat.cookie, "projects/1/data/")
    has_changed = seen not in (None, study.guideline_version)
    with services().database.read() as session:
        progress = captions.progress(session, g.member, answers.last_answer(session, g.member))
        changes = changes_since(session, study, seen) if has_changed else None
    new_topics = [topic.key for topic in changes.topics if topic.is_new] if changes else []
    choice = get_template_attribute("nurse_parts.html", "choice")
    choices = [str(choice(topic, study, topic.key in new_topics)) for topic in study.topics]
    g.nonce = secrets.token_urlsafe(16)
    theirs = BeautifulSoup(_relocated(reply.text), "html.parser")
    assert theirs.body is not None
    for script in theirs.body.find_all("script"):
        script["nonce"] = g.nonce
    return render_template(
        "screen.html",
        studio_styles=[link["href"] for link in theirs.find_all("link", rel="stylesheet")],
        studio_body=theirs.body.decode_contents(),
        config=label_config(choices),
        topics=[{"key": topic.key, "label": topic.label} for topic in study.topics],
        longest_remark=LONGEST_REMARK,
        counter=progress,
        unread="changed" if has_changed else "first" if seen is None else None,
        changes=changes,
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


def whereabouts() -> dict[str, Any]:
    """Give what an address says of her place, so that a redirect keeps it.

    That is the answer that she corrects, the page of My answers that she came from, and a notice.
    """
    return {name: request.args.get(name) for name in ("correct", "back", "notice")}


@blueprint.errorhandler(SeatLost)
def reseat(_error: SeatLost) -> ResponseReturnValue:
    return redirect(url_for("nurse.label", **whereabouts()))


@blueprint.errorhandler(403)
def not_her_screen(_error: Exception) -> ResponseReturnValue:
    """Lead away from a bookmark, or from a page that another nurse left open on the computer."""
    return redirect(url_for("sign_in.start", correct=request.args.get("correct")))


@blueprint.errorhandler(StudioDown)
def while_starting(_error: StudioDown) -> ResponseReturnValue:
    return render_template("starting.html"), 503, {"Refresh": "2"}


def _relocated(html: str) -> str:
    """Point the page at the gateway, whatever Label Studio believes its own address to be."""
    html = re.sub(r'\bhostname: "[^"]*"', 'hostname: location.origin + "/studio"', html)
    return re.sub(r'\b(src|href)="[^"?]*/(static|react-app)/', r'\1="/studio/\2/', html)

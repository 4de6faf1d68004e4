"""A nurse's own pages."""

from functools import partial

from apiflask import APIBlueprint
from flask import g, redirect, render_template, request, url_for
from flask import session as cookie
from flask.typing import ResponseReturnValue
from sqlalchemy.orm import joinedload
from werkzeug.exceptions import HTTPException

from annotation.db.tables import Member
from annotation.labelling import answers
from annotation.labelling.studio.client import StudioDown
from annotation.labelling.studio.seats import take_seat
from annotation.people.accounts import PartEnded
from server.web.auth.access import ask_to_sign_in
from server.web.auth.sign_in import part_ended
from server.web.errors import error_page
from server.web.nurse import captions
from server.web.nurse.screen import whereabouts, while_starting
from server.web.responses import requested_page
from server.web.services import services

# APIFlask asks each blueprint with a `before_request` whether it belongs in the API's description.
blueprint = APIBlueprint("nurse", __name__, url_prefix="/studies/<study>", enable_openapi=False)
blueprint.register_error_handler(StudioDown, while_starting)


@blueprint.before_request
def remember_her_part() -> None:
    cookie["nurse"] = g.member.id


@blueprint.errorhandler(401)
@blueprint.errorhandler(404)
def turned_away(error: HTTPException) -> ResponseReturnValue:
    """Tell a nurse if her part has ended. Her sign-in may have gone with it, but not her cookie."""
    with services().database.read() as session:
        part = session.get(Member, cookie.get("nurse", 0), options=[joinedload(Member.study)])
    if part and part.user_id is None and request.path.split("/")[2] == part.study.name:
        return part_ended(PartEnded(part))
    return ask_to_sign_in(error) if error.code == 401 else error_page(error)


@blueprint.get("/label")
def label() -> ResponseReturnValue:
    seat = take_seat(services().database, services().studio, g.member)
    return redirect(url_for("screen.page", project=1, seat=seat.key, **whereabouts()))


@blueprint.get("/answers")
def history() -> ResponseReturnValue:
    with services().database.read() as session:
        page = requested_page(partial(answers.history, session, g.member))
        counter = captions.counter(session, g.member)
    return render_template("history.html", page=page, counter=counter)

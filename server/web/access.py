"""Who may do what. A route that has no rule here is denied to everyone."""

from collections.abc import Callable

from flask import abort, g, redirect, request, url_for
from flask.typing import ResponseReturnValue
from flask_login import current_user

from annotation.people import memberships
from annotation.studio.seats import find_seat
from annotation.tables import Role
from server.web.services import services

Rule = Callable[[], None]

SEAT_HEADER = "X-Wardrank-Seat"


def anyone() -> None:
    pass


def signed_in() -> None:
    if not current_user.is_authenticated:
        abort(401)


def in_study(*roles: Role) -> Rule:
    """A member of the study in the path. To outsiders the study does not exist."""

    def rule() -> None:
        signed_in()
        with services().database.read() as session:
            members = memberships(session, current_user.id)
        name = (request.view_args or {}).pop("study")
        member = next((member for member in members if member.study.name == name), None)
        if member is None:
            abort(404)
        if member.role not in roles:
            abort(403)
        g.member = member

    return rule


def seated() -> None:
    """A nurse, from a labelling screen of her own.

    Label Studio's writes carry no CSRF token. Another site cannot know the seat's key or send it
    in a header, and its Origin gives it away.
    """
    signed_in()
    if request.method not in ("GET", "HEAD") and request.origin != request.host_url.rstrip("/"):
        abort(403)
    key = request.args.get("seat") if request.blueprint == "screen" else None
    with services().database.read() as session:
        seat = find_seat(session, current_user.id, key or request.headers.get(SEAT_HEADER, ""))
    if seat is None:
        abort(403)
    if (request.view_args or {}).pop("project", seat.project) != seat.project:
        abort(404)
    g.seat, g.member = seat, seat.member


RULES: dict[str, Rule] = {
    "static": anyone,
    "healthz": anyone,
    "sign_in.form": anyone,
    "sign_in.submit": anyone,
    "sign_in.sign_out": anyone,
    "sign_in.home": signed_in,
    "nurse.label": in_study("nurse"),
    "nurse.history": in_study("nurse"),
    "lead.overview": in_study("lead", "modeller"),
    "lead.test_size": in_study("lead"),
    "lead.disagreements": in_study("lead"),
    "lead.open_answers": in_study("lead"),
    "screen.asset": signed_in,
    "screen.page": seated,
    "gateway.relay": seated,
    "gateway.project": seated,
    "gateway.stand_in": seated,
    "gateway.next_task": seated,
    "gateway.draft": seated,
    "gateway.save": seated,
}


def enforce() -> None:
    if request.endpoint is not None:
        RULES.get(request.endpoint, lambda: abort(403))()


def ask_to_sign_in(_error: Exception) -> ResponseReturnValue:
    if request.blueprint == "gateway":
        return {"detail": "Sign in."}, 401
    return redirect(url_for("sign_in.form"))

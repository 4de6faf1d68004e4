"""Who may do what. A route that has no rule here is denied to everyone."""

from collections.abc import Callable

from flask import abort, current_app, g, redirect, request, url_for
from flask.typing import ResponseReturnValue
from flask_login import current_user
from sqlalchemy.orm import Session
from sqlalchemy.orm.attributes import set_committed_value

from annotation.db.tables import Member, Role
from annotation.labelling.studio.seats import find_seat
from annotation.people.accounts import PartEnded
from annotation.people.members import may_create_study, memberships
from annotation.people.tokens import token_holder
from annotation.study.lead_text import public_study
from server.web.services import services

Rule = Callable[[], None]

SEAT_HEADER = "X-Wardrank-Seat"


def is_same_origin() -> bool:
    return request.origin == request.host_url.rstrip("/")


def from_any_tab_of_ours() -> None:
    """Also one from before a later sign-in, whose CSRF token is old."""
    if not is_same_origin():
        current_app.extensions["csrf"].protect()


def anyone() -> None:
    pass


def signed_in() -> None:
    if not current_user.is_authenticated:
        abort(401)


def _limit_view(session: Session, member: Member | None) -> None:
    """For the rest of the request, anyone but a lead has only the study's public view."""
    if member and member.role != "lead":
        set_committed_value(member, "study", public_study(session, member.study))


def in_study(*roles: Role) -> Rule:
    """A member of the study in the path. To outsiders the study does not exist."""

    def rule() -> None:
        signed_in()
        with services().database.read() as session:
            members = memberships(session, current_user.id)
            name = (request.view_args or {}).pop("study")
            member = next((member for member in members if member.study.name == name), None)
            _limit_view(session, member)
        if member is None:
            abort(404)
        if member.role not in roles:
            abort(403)
        g.member = member

    return rule


def seated() -> None:
    """A nurse, from a labelling screen of her own.

    The screen's writes carry no CSRF token. Another site cannot know the seat's key or send it
    in a header, and its Origin gives it away.
    """
    key = request.args.get("seat") if request.blueprint == "screen" else None
    with services().database.read() as session:
        seat = find_seat(session, key or request.headers.get(SEAT_HEADER, ""))
        _limit_view(session, seat.member if seat else None)
    # Her sign-in ended with her part, so only the seat can tell why.
    if seat is not None and seat.member.user_id is None:
        raise PartEnded(seat.member)
    signed_in()
    if request.method not in ("GET", "HEAD") and not is_same_origin():
        abort(403)
    if seat is None or seat.member.user_id != current_user.id:
        abort(403)
    g.seat, g.member = seat, seat.member


def may_create() -> None:
    signed_in()
    with services().database.read() as session:
        if not may_create_study(session, current_user.id):
            abort(403)


def by_token(*roles: Role) -> Rule:
    """The holder of an API token, which names her study. A cookie counts for nothing here."""

    def rule() -> None:
        token = request.authorization.token if request.authorization else None
        with services().database.read() as session:
            member = token_holder(session, token or "")
            _limit_view(session, member)
        if member is None:
            abort(401)
        if member.role not in roles:
            abort(403, "Modellers get only what the study's lead has released.")
        g.member = member

    return rule


def _each(rule: Rule, blueprint: str, views: str) -> dict[str, Rule]:
    return {f"{blueprint}.{view}": rule for view in views.split()}


RULES: dict[str, Rule] = {
    "static": anyone,
    "healthz": anyone,
    "openapi.spec": anyone,
    **_each(anyone, "sign_in", "form submit"),
    **_each(from_any_tab_of_ours, "sign_in", "sign_out"),
    **_each(from_any_tab_of_ours, "switch", "choose"),
    **_each(anyone, "passwords", "join"),
    **_each(signed_in, "passwords", "password"),
    **_each(signed_in, "sign_in", "start studies"),
    **_each(signed_in, "screen", "asset"),
    **_each(seated, "screen", "page"),
    **_each(seated, "gateway", "next_task answer skip unsure earlier guideline"),
    **_each(in_study("nurse"), "nurse", "label history"),
    **_each(may_create, "new_study", "form create"),
    **_each(in_study("lead"), "dashboards", "overview agreement ranker classifier result trail"),
    **_each(in_study("lead"), "dashboards", "progress"),
    **_each(in_study("lead"), "findings", "page download listing export"),
    **_each(in_study("lead"), "testing", "breakdown download mistakes reveal"),
    **_each(in_study("lead"), "review", "disagreements reveal ruling skipped settle practice"),
    **_each(in_study("lead"), "patients", "index patient phrases notes redact forget paste"),
    **_each(in_study("lead"), "review", "unsure"),
    **_each(in_study("lead"), "checks", "page draw pause take_back"),
    **_each(in_study("lead"), "patients", "redact_loose kept_out lift"),
    **_each(in_study("lead"), "coding", "index save reveal titles"),
    **_each(in_study("lead"), "steering", "find hits send_hits send_note send_patient"),
    **_each(in_study("lead"), "steering", "sent likeliest take_back"),
    **_each(in_study("lead"), "words", "index topic edit library decide"),
    **_each(in_study("lead"), "imports", "index upload status step undoing undo"),
    **_each(in_study("lead"), "guesses", "index decide let_go hold_back add restore_wording"),
    **_each(in_study("lead"), "removals", "status"),
    **_each(in_study("lead"), "deletion", "form delete"),
    **_each(signed_in, "deletion", "status"),
    **_each(in_study("lead"), "exports", "index table model release cancel withdraw"),
    **_each(in_study("lead"), "exports", "columns approve withhold"),
    **_each(in_study("lead"), "people", "index invite cancel remove reset"),
    **_each(in_study("lead"), "planning", "index adopt"),
    **_each(in_study("lead"), "settings", "index state panel sizes topics names guideline revise"),
    **_each(in_study("lead"), "settings", "icd topic_list"),
    **_each(in_study("lead", "modeller"), "snapshots", "index card bundle tokens issue revoke"),
    **_each(by_token("lead", "modeller"), "api", "agreement score released bundle"),
    **_each(by_token("lead"), "api", "table findings"),
}


def enforce() -> None:
    if request.endpoint is not None:
        RULES.get(request.endpoint, lambda: abort(403))()


def ask_to_sign_in(_error: Exception) -> ResponseReturnValue:
    if request.blueprint == "api":
        message = "Send a valid token as `Authorization: Bearer TOKEN`."
        return {"message": message}, 401, {"WWW-Authenticate": "Bearer"}
    if request.blueprint == "gateway":
        return {"message": "Sign in."}, 401
    return redirect(url_for("sign_in.form", correct=request.args.get("correct")))

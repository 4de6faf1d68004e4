"""Signing in and out, and the way to one's studies."""

from dataclasses import dataclass
from typing import Any

from flask import Blueprint, Flask, g, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue
from flask_limiter import Limiter
from flask_limiter.util import get_remote_address
from flask_login import LoginManager, UserMixin, current_user, login_user
from flask_wtf.csrf import CSRFError

from annotation import people
from annotation.tables import Member
from learners.languages import Language
from server.web.access import ask_to_sign_in
from server.web.services import services
from server.words import words

blueprint = Blueprint("sign_in", __name__)


@dataclass(eq=False)
class Visitor(UserMixin):  # type: ignore[misc]
    id: int
    name: str
    token: str

    def get_id(self) -> str:
        return self.token


def install(app: Flask) -> None:
    LoginManager(app).user_loader(_load_visitor)
    app.register_blueprint(blueprint)
    app.register_error_handler(401, ask_to_sign_in)
    app.register_error_handler(429, lambda _: _form_saying("too_many_attempts", 429))
    app.context_processor(_page_context)
    limiter = app.extensions["sign_in_limiter"] = Limiter(
        get_remote_address, app=app, storage_uri="memory://"
    )
    view: Any = app.view_functions["sign_in.submit"]
    for limit, key in (("5 per 5 minutes", _typed_name), ("50 per 5 minutes", get_remote_address)):
        view = limiter.limit(limit, key_func=key, deduct_when=lambda r: r.status_code == 401)(view)
    app.view_functions["sign_in.submit"] = view


@blueprint.get("/login")
def form() -> ResponseReturnValue:
    reason = request.args.get("why")
    return _form_saying(reason if reason in ("sign_in_ended", "answer_unsaved") else None, 200)


@blueprint.post("/login")
def submit() -> ResponseReturnValue:
    with services().database.read() as database:
        user = people.find_user(database, request.form.get("username", ""))
    if not people.check_password(user, request.form.get("password", "")) or user is None:
        return _form_saying("wrong_password", 401)
    _end_sign_in()
    with services().database.write() as database:
        login_user(Visitor(user.id, user.name, people.begin_sign_in(database, user.id)))
    return redirect(url_for(".home"))


@blueprint.post("/logout")
def sign_out() -> ResponseReturnValue:
    _end_sign_in()
    return redirect(url_for(".form"))


@blueprint.get("/")
def home() -> ResponseReturnValue:
    with services().database.read() as database:
        members = people.memberships(database, current_user.id)
    if len(members) == 1:
        return redirect(_start_page(members[0]))
    return render_template("studies.html", members=members, start_page=_start_page)


@blueprint.errorhandler(CSRFError)
def form_expired(_error: CSRFError) -> ResponseReturnValue:
    return _form_saying("form_expired", 400)


def _start_page(member: Member) -> str:
    page = "nurse.label" if member.role == "nurse" else "lead.overview"
    return url_for(page, study=member.study.name)


def _form_saying(message: str | None, status: int) -> ResponseReturnValue:
    return render_template("sign_in.html", message=message), status


def _end_sign_in() -> None:
    if current_user.is_authenticated:
        with services().database.write() as database:
            people.end_sign_in(database, current_user.token)
    session.clear()


def _typed_name() -> str:
    return f"name:{people.plain_name(request.form.get('username', ''))}"


def _load_visitor(token: str) -> Visitor | None:
    with services().database.read() as database:
        user = people.signed_in_user(database, token)
    return Visitor(user.id, user.name, token) if user else None


def _page_context() -> dict[str, Any]:
    """A nurse's pages are in her study's language, and those outside a study in her browser's."""
    member: Member | None = g.get("member")
    language: Language = "en"
    if member is None and request.accept_languages.best_match(["en", "fi"]) == "fi":
        language = "fi"
    elif member is not None and member.role == "nurse":
        language = member.study.language
    return {"member": member, "language": language, "words": words(language)}

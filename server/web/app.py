"""The app factory."""

import hashlib
from pathlib import Path

from apiflask import APIFlask
from flask import Flask, Response, current_app, g, request
from flask.typing import ResponseReturnValue
from flask_wtf import CSRFProtect
from sqlalchemy.exc import DBAPIError

from annotation.db.cache import evicting_afterwards
from annotation.db.errors import Busy
from annotation.db.tables import LARGEST_PANEL
from annotation.limits import PASTED_CHARACTERS, UPLOAD_BYTES
from annotation.people.members import ROLE_NAMES
from annotation.study.progress import duration
from annotation.study.texts import sides
from server.web import errors, language, lead, menu, snapshots, switch, upgrading
from server.web.api import routes as api
from server.web.auth import access, https, passwords, sign_in
from server.web.forms import double_submit, stale_forms
from server.web.nurse import gateway, screen
from server.web.nurse import pages as nurse
from server.web.services import Services, services

LARGEST_REQUEST = UPLOAD_BYTES + 2**20
LARGEST_FORM = 12 * PASTED_CHARACTERS + 2**20
"""A character takes up to 12 bytes once it is escaped."""

HEALTHY_WAIT = 3
"""How many seconds a save may wait for its turn, for the server to count as healthy."""

POLICY = (
    "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'self'; "
    "frame-ancestors 'none'; object-src 'none'"
)


def create_app(secret: str, parts: Services, *, plain_http: bool = False) -> Flask:
    app = APIFlask(
        __name__,
        title="Wardrank",
        version="1",
        root_path=str(Path(__file__).parents[1]),
        spec_path="/api/openapi.json",
        # Its viewer would load scripts from the internet.
        docs_path=None,
    )
    app.extensions["wardrank"] = parts
    app.config.update(
        SECRET_KEY=secret,
        # Browsers share cookies between ports, so a demo would sign people out of a study.
        SESSION_COOKIE_NAME=f"wardrank-{hashlib.sha256(secret.encode()).hexdigest()[:8]}",
        SESSION_COOKIE_SAMESITE="Lax",
        WTF_CSRF_TIME_LIMIT=None,
        MAX_CONTENT_LENGTH=LARGEST_FORM,
        MAX_FORM_MEMORY_SIZE=LARGEST_FORM,
        SECURITY_SCHEMES={"token": {"type": "http", "scheme": "bearer"}},
    )
    app.jinja_options = {"trim_blocks": True, "lstrip_blocks": True}
    app.jinja_env.globals.update(largest_panel=LARGEST_PANEL, role_names=ROLE_NAMES)
    app.jinja_env.globals.update(menu_at=menu.menu_at, shows_icd=menu.shows_icd)
    app.jinja_env.filters.update(duration=duration, sides=sides)
    language.install(app)
    for module in (sign_in, switch, passwords, nurse, screen, gateway, snapshots, api, *lead.PAGES):
        app.register_blueprint(module.blueprint)
    app.add_url_rule("/healthz", view_func=healthz)
    app.url_defaults(_name_the_study)
    app.before_request(access.enforce)
    app.before_request(upgrading.hold_back)
    app.before_request(_allow_upload)
    csrf = CSRFProtect(app)
    csrf.exempt(gateway.blueprint)
    csrf.exempt(api.blueprint)
    # Their rule in `access` asks for the token, unless the origin is ours.
    csrf.exempt(switch.choose)
    csrf.exempt(sign_in.sign_out)
    sign_in.install(app)
    https.install(app, parts.home.settings.public_url, plain_http=plain_http)
    errors.install(app)
    app.after_request(_protect)
    double_submit.install(app)
    stale_forms.install(app)
    app.wsgi_app = evicting_afterwards()(app.wsgi_app)  # type: ignore[method-assign]
    return app


def healthz() -> ResponseReturnValue:
    """Whether nurses can label."""
    try:
        services().database.probe(HEALTHY_WAIT)
    except Busy:
        return "Answers cannot be saved: the database is busy\n", 503
    except DBAPIError:
        return "Answers cannot be saved: the database fails or does not answer\n", 503
    return ("ok\n", 200) if services().studio.is_up() else ("Label Studio is starting\n", 503)


def _name_the_study(endpoint: str, values: dict[str, object]) -> None:
    """Links stay within the study of the page that they are on."""
    if "member" in g and current_app.url_map.is_endpoint_expecting(endpoint, "study"):
        values.setdefault("study", g.member.study.name)


def _allow_upload() -> None:
    if request.endpoint == "imports.upload":
        request.max_content_length = LARGEST_REQUEST


def _protect(response: Response) -> Response:
    # Label Studio's page has inline scripts, which get a nonce, and inline styles.
    relaxed = "; script-src 'self' 'nonce-{}'; style-src 'self' 'unsafe-inline'"
    policy = POLICY + (relaxed.format(g.nonce) if "nonce" in g else "")
    response.headers["Content-Security-Policy"] = policy
    response.headers["X-Content-Type-Options"] = "nosniff"
    response.headers["Referrer-Policy"] = "same-origin"
    if request.is_secure:
        response.headers["Strict-Transport-Security"] = "max-age=31536000"
    # Ward computers are shared, so no page with patient text may stay in the browser's cache.
    if request.endpoint not in ("static", "screen.asset"):
        response.headers["Cache-Control"] = "no-store"
    return response

"""The app factory."""

import hashlib
import traceback
from pathlib import Path

from flask import Flask, Response, current_app, g, render_template, request
from flask.typing import ResponseReturnValue
from flask_wtf import CSRFProtect
from werkzeug.exceptions import HTTPException, InternalServerError

from server.web import access, gateway, lead, nurse, screen, sign_in
from server.web.services import Services, services

POLICY = (
    "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'self'; "
    "frame-ancestors 'none'; object-src 'none'"
)


def create_app(secret: str, parts: Services) -> Flask:
    app = Flask(__name__, root_path=str(Path(__file__).parents[1]))
    app.extensions["wardrank"] = parts
    app.config.update(
        SECRET_KEY=secret,
        # Browsers share cookies between ports, so a demo would sign people out of a study.
        SESSION_COOKIE_NAME=f"wardrank-{hashlib.sha256(secret.encode()).hexdigest()[:8]}",
        SESSION_COOKIE_SAMESITE="Lax",
        WTF_CSRF_TIME_LIMIT=None,
        MAX_CONTENT_LENGTH=64 * 1024,
    )
    app.jinja_options = {"trim_blocks": True, "lstrip_blocks": True}
    app.jinja_env.filters.update(
        grouped="{:,}".format, decimals="{:z.2f}".format, moment="{:%Y-%m-%d %H:%M}".format
    )
    sign_in.install(app)
    app.before_request(access.enforce)
    CSRFProtect(app).exempt(gateway.blueprint)
    for module in (nurse, lead, screen, gateway):
        app.register_blueprint(module.blueprint)
    app.add_url_rule("/healthz", view_func=healthz)
    app.register_error_handler(HTTPException, _error_page)
    app.register_error_handler(Exception, _crash)
    app.after_request(_protect)
    return app


def healthz() -> ResponseReturnValue:
    return ("ok\n", 200) if services().studio.is_up() else ("Label Studio is starting\n", 503)


def _error_page(error: HTTPException) -> ResponseReturnValue:
    return render_template("error.html", error=error), error.code or 500


def _crash(error: Exception) -> ResponseReturnValue:
    # An exception's message may quote a note, so only its type and place are logged.
    place = "".join(traceback.format_tb(error.__traceback__))
    current_app.logger.error("%s in %s\n%s", type(error).__name__, request.endpoint, place)
    return _error_page(InternalServerError())


def _protect(response: Response) -> Response:
    # Label Studio's page has inline scripts, which get a nonce, and inline styles.
    relaxed = "; script-src 'self' 'nonce-{}'; style-src 'self' 'unsafe-inline'"
    policy = POLICY + (relaxed.format(g.nonce) if "nonce" in g else "")
    response.headers["Content-Security-Policy"] = policy
    response.headers["X-Content-Type-Options"] = "nosniff"
    response.headers["Referrer-Policy"] = "same-origin"
    # Ward computers are shared, so no page with patient text may stay in the browser's cache.
    response.headers.setdefault("Cache-Control", "no-store")
    return response

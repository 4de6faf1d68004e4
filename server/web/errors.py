"""The pages that say what went wrong. Programs get JSON, in English."""

from flask import Flask, current_app, render_template, request
from flask.typing import ResponseReturnValue
from flask_babel import force_locale, gettext
from sqlalchemy.exc import DataError, OperationalError
from werkzeug.exceptions import BadRequest, HTTPException, InternalServerError, UnprocessableEntity

from annotation.db.errors import Busy
from annotation.failures import log_failure
from learners.errors import WardrankError
from learners.languages import LANGUAGES
from learners.messages import Message
from server.translations import translate
from server.web.language import browser_language

_CRASH = Message("error.crash", "Something went wrong, and the server's log says where.")


def install(app: Flask) -> None:
    app.register_error_handler(HTTPException, error_page)
    app.register_error_handler(WardrankError, _mistake)
    app.register_error_handler(DataError, _unstorable)
    app.register_error_handler(Busy, _unavailable)
    app.register_error_handler(OperationalError, _unavailable)
    app.register_error_handler(Exception, _crash)


def try_later(cause: Message) -> ResponseReturnValue:
    """A reply that needs no database."""
    headers = {"Retry-After": "5"}
    if _is_for_a_program():
        return {"message": cause}, 503, headers
    first = browser_language()
    with force_locale(first):
        # Not `render_template`, which would ask the database who is signed in.
        page = current_app.jinja_env.get_template("busy.html").render(
            languages=sorted(LANGUAGES, key=lambda code: code != first),
            causes={code: str(translate(cause, code)) for code in LANGUAGES},
        )
    return page, 503, headers | ({"Refresh": "5"} if request.method == "GET" else {})


def _is_for_a_program() -> bool:
    return request.path.startswith(("/api/", "/studio/api/"))


def error_page(error: HTTPException) -> ResponseReturnValue:
    status = error.code or 500
    if _is_for_a_program():
        return {"message": error.description}, status
    title, usual_cause = _explained(status)
    # Werkzeug's own description, in English, is the class's.
    cause = vars(error).get("description")
    if cause and status == 404:
        title = gettext("Not here any more")
    cause = cause or usual_cause
    return render_template("error.html", error=error, title=title, cause=cause), status


def _explained(status: int) -> tuple[str, str]:
    match status:
        case 403:
            return gettext("Not allowed"), gettext(
                "Your role does not give you access to this page."
            )
        case 404:
            return gettext("Page not found"), gettext(
                "The address may be mistyped, or what it showed may have been removed. If this was "
                "a study's page, the study may have been deleted, or you may not be in it."
            )
        case 405:
            return gettext("That did not work"), gettext(
                "This address cannot be opened in that way. Go back, and use the page's own "
                "links and buttons."
            )
        case 413:
            return gettext("Too large"), gettext(
                "That is more than the server takes at once. Send it in smaller parts."
            )
        case 500:
            return gettext("That did not work"), _CRASH
    return gettext("That did not work"), gettext(
        "The server did not understand what was sent. Reload the page, and try again."
    )


def _mistake(error: WardrankError) -> ResponseReturnValue:
    return error_page(UnprocessableEntity(error.message))


def _unstorable(error: DataError) -> ResponseReturnValue:
    """PostgreSQL refuses some of what SQLite takes, such as a NUL in a text."""
    log_failure(f"The route {request.endpoint}", error)
    cause = Message("error.unstorable", "That holds a character or a number that cannot be stored.")
    return error_page(BadRequest(cause))


def _unavailable(error: Busy | OperationalError) -> ResponseReturnValue:
    if not isinstance(error, Busy):
        log_failure(f"The route {request.endpoint}", error)
    return try_later(
        Message("error.busy", "The database is busy or out of reach. Try again in a moment.")
    )


def _crash(error: Exception) -> ResponseReturnValue:
    log_failure(f"The route {request.endpoint}", error)
    return error_page(InternalServerError(_CRASH))

"""The switch on every page, with which a person chooses her language."""

import re
from urllib.parse import urlsplit

from flask import Blueprint, abort, current_app, redirect, request, url_for
from flask.typing import ResponseReturnValue
from flask_login import current_user
from flask_wtf.csrf import CSRFError
from werkzeug.urls import iri_to_uri

from annotation.db.tables import User
from server.web.language import as_language, keep_in_browser
from server.web.services import services

blueprint = Blueprint("switch", __name__)

_OWN_PATH = re.compile(r"/(?![/\\])[!-~]*")


@blueprint.post("/language")
def choose() -> ResponseReturnValue:
    """It is stored only from a page that was made for the one who is signed in now."""
    language = as_language(request.form.get("language")) or abort(400)
    keep_in_browser(language)
    if current_user.is_authenticated and request.form.get("person", type=int) == current_user.id:
        with services().database.write() as session:
            session.get_one(User, current_user.id).language = language
    back = request.form.get("back", "")
    return redirect(back if _OWN_PATH.fullmatch(back) else url_for("sign_in.start"))


@blueprint.errorhandler(CSRFError)
def from_another_site(_error: CSRFError) -> ResponseReturnValue:
    return redirect(url_for("sign_in.start"))


@blueprint.app_template_global()
def way_back() -> str:
    """This page's address or, if it can only be posted to, that of the page with the form."""
    routes = current_app.url_map.bind("")
    for url in (request.url, request.referrer or ""):
        if url.startswith(request.host_url):
            address = urlsplit(iri_to_uri(url))
            methods = routes.allowed_methods(address.path)
            # An address that has no page at all shows the same error again.
            if "GET" in methods or not methods:
                return address._replace(scheme="", netloc="").geturl()
    return url_for("sign_in.start")

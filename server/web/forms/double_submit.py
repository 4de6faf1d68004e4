"""A form that is sent twice acts once, and gets the same reply both times.

`parts.csrf()` gives each form on a page a random key. A request leaves a receipt for that key and
those fields in the first transaction that it commits, so the receipt exists exactly if something
was done. A repeat cannot commit, and is given the first one's reply. A route need not know of this.

A request that commits nothing leaves no receipt, and so is simply tried again.
"""

import base64
import hashlib
import hmac
import json
import time
from dataclasses import dataclass, field
from datetime import timedelta
from io import BufferedIOBase
from typing import NoReturn, cast

from cryptography.fernet import Fernet, InvalidToken
from flask import Flask, Response, abort, current_app, g, has_request_context, request, session
from flask.json.tag import TaggedJSONSerializer
from flask_babel import gettext
from flask_login import current_user
from sqlalchemy import event
from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import Session
from werkzeug.exceptions import HTTPException

from annotation.db.errors import Busy
from annotation.db.tables import Receipt, new_key, now
from annotation.failures import log_failure
from annotation.people import receipts
from server.web.services import services


def keyed_hash(*parts: object) -> bytes:
    return hmac.digest(
        current_app.config["SECRET_KEY"].encode(), json.dumps(parts).encode(), "sha256"
    )


def seal(*parts: object) -> Fernet:
    """Make a cipher whose key is derived from the server's secret and these parts."""
    return Fernet(base64.urlsafe_b64encode(keyed_hash("seal", *parts)))


def for_this_sign_in(text: str) -> str:
    """Encrypt a text so that it can stand in an address, and only this sign-in can read it."""
    return seal(current_user.token).encrypt(text.encode()).decode()


def from_this_sign_in(sealed: str) -> str | None:
    try:
        return seal(current_user.token).decrypt(sealed.encode()).decode()
    except InvalidToken:
        return None


FIELD = "form_key"
PATIENCE = timedelta(seconds=60)
"""How long after the first one acted its reply is waited for. A kill may have taken it."""

_serializer = TaggedJSONSerializer()


@dataclass(frozen=True)
class Sent:
    form: str
    seal: Fernet
    browser: str | None
    """The CSRF secret in the cookie that it came with."""
    request: str = field(default_factory=new_key)


def install(app: Flask) -> None:
    """Make each form act once. Install the checks of access and of CSRF first."""
    app.jinja_env.globals["form_key"] = new_key
    app.before_request(_admit)
    app.after_request(_reply_once)


def _admit() -> None:
    g.sent = sent = _sent()
    if sent and _receipt(sent):
        _stop_repeat()


@event.listens_for(Session, "before_commit")
def _leave_receipt(database: Session) -> None:
    sent: Sent | None = g.get("sent") if has_request_context() else None
    if sent and not receipts.claim(database, sent.form, sent.request):
        _stop_repeat()


def _stop_repeat() -> NoReturn:
    g.repeated = True
    abort(409, gettext("This was sent already. Reload the page to see what came of it."))


def _reply_once(response: Response) -> Response:
    admitted = "sent" in g
    # The first may have changed who is signed in, so that the checks turn its repeat away.
    sent: Sent | None = g.pop("sent") if admitted else _sent()
    if sent is None:
        return response
    try:
        reply = _keep_or_replay(sent, response, admitted=admitted)
    except (Busy, DBAPIError) as error:
        # What was done is done, and she must hear so.
        log_failure("Keeping a form's reply", error)
        return response
    if reply is not None:
        response.close()
    return reply or response


def _keep_or_replay(sent: Sent, response: Response, *, admitted: bool) -> Response | None:
    receipt = _receipt(sent)
    if receipt and receipt.request == sent.request:
        _keep(sent, response)
        return None
    while receipt and receipt.reply is None and abs(now() - receipt.created_at) < PATIENCE:
        time.sleep(0.05)
        receipt = _receipt(sent)
    if receipt is None and "repeated" in g:
        # The first has given its receipt up, so the browser is to send this one anew.
        return Response(status=307, headers={"Location": request.url})
    return _replay(sent, receipt.reply, admitted=admitted) if receipt and receipt.reply else None


def _sent() -> Sent | None:
    try:
        if request.method != "POST" or FIELD not in request.form:
            return None
    except HTTPException:
        # Too large to read.
        return None
    parts: list[object] = [request.full_path, sorted(request.form.lists())]
    for name, file in request.files.items(multi=True):
        content = hashlib.file_digest(cast(BufferedIOBase, file.stream), "sha256")
        parts.append((name, file.filename, content.hexdigest()))
        file.seek(0)
    return Sent(keyed_hash("receipt", *parts).hex(), seal(*parts), session.get("csrf_token"))


def _receipt(sent: Sent) -> Receipt | None:
    with services().database.read() as database:
        return receipts.find_receipt(database, sent.form)


def _keep(sent: Sent, response: Response) -> None:
    # A download is patient text, which is never kept. Each one is a copy, and is recorded.
    download = "Content-Disposition" in response.headers
    # What was refused can be tried again. After a crash, nobody knows how far it got.
    refused = response.status_code >= 400 and response.status_code != 500
    with services().database.write() as database:
        if download or refused:
            receipts.give_up(database, sent.form)
            return
        reply = {
            "status": response.status_code,
            "headers": list(response.headers),
            "body": response.get_data(),
            "browser": sent.browser,
            "cookie": dict(session),
        }
        sealed = sent.seal.encrypt(_serializer.dumps(reply).encode())
        receipts.keep_reply(database, sent.form, sealed)


def _replay(sent: Sent, sealed: bytes, *, admitted: bool) -> Response | None:
    reply = _serializer.loads(sent.seal.decrypt(sealed).decode())
    response = Response(reply["body"], reply["status"], reply["headers"])
    cookie = reply["cookie"]
    same_sign_in = session.get("_user_id") == cookie.get("_user_id")
    same_browser = same_sign_in or sent.browser == reply["browser"]
    # A page may show a secret, so it is only for someone whom the checks still let in.
    if not (admitted or (response.location and same_browser)):
        return None
    if not same_sign_in:
        session.clear()
        session.update(cookie)
    session["_flashes"] = cookie.get("_flashes", [])
    return response

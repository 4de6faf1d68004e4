"""Where a one-time link leads."""

from contextlib import nullcontext

from flask import Blueprint, render_template, request
from flask.typing import ResponseReturnValue

from annotation import invitations
from annotation.accounts import WrongPassword
from learners.errors import WardrankError
from server.web.attempts import attempt
from server.web.services import services
from server.web.sign_in import admit

blueprint = Blueprint("joining", __name__)


@blueprint.route("/join/<token>", methods=["GET", "POST"])
def join(token: str) -> ResponseReturnValue:
    with services().database.read() as session:
        invitation = invitations.find_invitation(session, token)
        known = invitation and invitations.existing_account(session, invitation)

    def page(status: int, **said: str) -> ResponseReturnValue:
        return render_template("join.html", invitation=invitation, known=known, **said), status

    if request.method != "POST" or invitation is None:
        return page(200 if invitation else 404)
    password = request.form.get("password", "")
    if not known and password != request.form.get("again"):
        return page(422, word="passwords_differ")
    try:
        with (
            attempt(known.name) if known else nullcontext(),
            services().database.write() as session,
        ):
            if (unused := invitations.find_invitation(session, token)) is None:
                return page(404, word="link_used")
            user = invitations.accept(session, unused, request.form.get("username", ""), password)
    except WrongPassword:
        return page(401, word="wrong_password")
    except WardrankError as error:
        return page(422, message=str(error))
    return admit(user)

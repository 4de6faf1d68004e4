"""Uploading a file, previewing it and importing it."""

import os
from functools import partial

from flask import Blueprint, abort, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext

from annotation.db.tables import Upload
from annotation.imports import uploads
from annotation.imports.mapping import Choices
from annotation.imports.undo import TABLE_NAMES, past_imports, plan_undoing
from annotation.limits import UPLOAD_BYTES
from annotation.removal.forget import plan_erasing_import, undo_import
from annotation.removal.names import what_writing_loses
from learners.errors import WardrankError
from learners.messages import Message
from server.web.responses import done, requested_page
from server.web.services import owned, reading, services, writing

blueprint = Blueprint("imports", __name__, url_prefix="/studies/<study>/import")

TOO_LARGE = Message(
    "upload.too_large",
    "The file is too large: the limit is {limit:,} MB. Send it in parts.",
    limit=UPLOAD_BYTES // 10**6,
)


@blueprint.get("")
def index() -> ResponseReturnValue:
    with reading() as (session, study):
        page = requested_page(partial(past_imports, session, study), size=10)
        unfinished = uploads.unfinished_uploads(session, study)
    limits = {"limit": UPLOAD_BYTES, "too_large": TOO_LARGE}
    return render_template("lead/import.html", page=page, unfinished=unfinished, **limits)


@blueprint.get("/undo")
def undoing() -> ResponseReturnValue:
    with reading() as (session, study):
        plan = plan_undoing(session, study, request.args.get("number", type=int))
        quoted = what_writing_loses(
            session, study, plan_erasing_import(session, study, plan.record)
        )
        return render_template("lead/undo.html", plan=plan, quoted=quoted, tables=TABLE_NAMES)


@blueprint.post("/undo")
def undo() -> ResponseReturnValue:
    number, answers = (request.form.get(name, -1, type=int) for name in ("import", "answers"))
    with reading() as (session, study):
        plan = plan_erasing_import(session, study, plan_undoing(session, study, number).record)
    with writing() as (session, study):
        removal = undo_import(session, study, number, g.member.name, answers, plan)
    return redirect(url_for("removals.status", removal_id=removal.id))


@blueprint.post("")
def upload() -> ResponseReturnValue:
    file, (chosen, _, variant) = request.files["file"], request.form["table"].partition(" ")
    table = next((table for table in uploads.TABLES if table == chosen), None)
    if table is None or variant not in ("", "icd10", "test-only"):
        abort(400)
    if file.stream.seek(0, os.SEEK_END) > UPLOAD_BYTES:
        raise WardrankError(TOO_LARGE)
    file.stream.seek(0)
    name = file.filename or ""
    codes, database = "icd10" if variant == "icd10" else "icd9", services().database
    sent = uploads.receive(
        database, g.member, table, name, file.stream, codes, test_only=variant == "test-only"
    )
    return redirect(url_for(".status", upload_id=sent.id))


@blueprint.get("/<int:upload_id>")
def status(upload_id: int) -> ResponseReturnValue:
    with reading() as (session, _):
        sent = owned(session, Upload, upload_id)
    progress = services().jobs.progress(sent)
    return render_template("lead/upload.html", upload=sent, progress=progress)


@blueprint.post("/<int:upload_id>")
def step(upload_id: int) -> ResponseReturnValue:
    with writing() as (session, _):
        sent = owned(session, Upload, upload_id)
        if request.form["action"] == "discard":
            uploads.discard(session, sent, g.member.name)
            return done(gettext("The file is discarded."), ".index")
        if request.form["action"] == "map":
            uploads.check_again(sent, _choices())
        else:
            uploads.confirm(sent, _choices() if "screen" in request.form else None)
    return redirect(url_for(".status", upload_id=upload_id))


def _choices() -> Choices:
    form = request.form
    return Choices(
        screen=form.get("screen", ""),
        uses=form.getlist("use"),
        encoding=form.get("encoding") or None,
        sheet=form.get("sheet") or None,
        header_row=form.get("header_row", type=int),
        ids_differ="ids_differ" in form,
        any_language="any_language" in form,
        test_only="test_only" in form,
    )


@blueprint.errorhandler(413)
def too_large(_error: Exception) -> ResponseReturnValue:
    return done(TOO_LARGE, ".index")

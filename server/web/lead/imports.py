"""Uploading a file, previewing it and importing it."""

from flask import Blueprint, abort, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from annotation.db.tables import Upload
from annotation.imports import uploads
from annotation.limits import UPLOAD_BYTES
from learners.errors import WardrankError
from server.web.responses import done
from server.web.services import owned, reading, services, writing

blueprint = Blueprint("imports", __name__, url_prefix="/studies/<study>/import")

TOO_LARGE = f"The file is too large: the limit is {UPLOAD_BYTES // 10**6:,} MB. Send it in parts."


@blueprint.get("")
def index() -> ResponseReturnValue:
    return render_template("lead/import.html", limit=UPLOAD_BYTES, too_large=TOO_LARGE)


@blueprint.post("")
def upload() -> ResponseReturnValue:
    file, (table, _, codes) = request.files["file"], request.form["table"].partition(" ")
    if table not in ("notes", "labels", "diagnoses") or codes not in ("", "icd10"):
        abort(400)
    data = file.read()
    if len(data) > UPLOAD_BYTES:
        raise WardrankError(TOO_LARGE)
    with writing() as (session, study):
        sent = Upload(
            study_id=study.id,
            actor=g.member.name,
            table=table,
            name=file.filename or "",
            options={"codes": codes or "icd9"},
            data=data,
            state="checking",
        )
        session.add(sent)
    return redirect(url_for(".status", upload_id=sent.id))


@blueprint.get("/<int:upload_id>")
def status(upload_id: int) -> ResponseReturnValue:
    with reading() as (session, _):
        sent = owned(session, Upload, upload_id)
    progress = services().jobs.progress(upload_id)
    return render_template("lead/upload.html", upload=sent, progress=progress)


@blueprint.post("/<int:upload_id>")
def step(upload_id: int) -> ResponseReturnValue:
    with writing() as (session, _):
        sent = owned(session, Upload, upload_id)
        if request.form["action"] == "discard":
            uploads.discard(session, upload_id)
            return done("The file is discarded.", ".index")
        if request.form["action"] == "map":
            ours, theirs = request.form.getlist("ours"), request.form.getlist("theirs")
            uploads.check_again(sent, dict(zip(ours, theirs, strict=False)))
        else:
            uploads.confirm(sent)
    return redirect(url_for(".status", upload_id=upload_id))


@blueprint.errorhandler(413)
def too_large(_error: Exception) -> ResponseReturnValue:
    return done(TOO_LARGE, ".index")

"""Downloading the live study, and releasing snapshots of it."""

from flask import Blueprint, abort, g, render_template, request
from flask.typing import ResponseReturnValue

from annotation.db.tables import Kind
from annotation.exports import snapshots
from annotation.exports.release import release_snapshot
from annotation.exports.tables import TABLES
from annotation.training.runs import kinds_with_models
from server.web.responses import FORMATS, attachment, done, exported_table
from server.web.services import reading, services, writing

blueprint = Blueprint("exports", __name__, url_prefix="/studies/<study>")


@blueprint.get("/export")
def index() -> ResponseReturnValue:
    with reading() as (session, study):
        models = kinds_with_models(session, study.id)
    return render_template("lead/export.html", formats=FORMATS, models=models)


@blueprint.post("/export")
def table() -> ResponseReturnValue:
    name, extension = request.form["table"], request.form["format"]
    if name not in TABLES or extension not in FORMATS:
        abort(400)
    return exported_table(name, extension, real_ids="real_ids" in request.form)


@blueprint.post("/export/<any(ranker, icd):kind>")
def model(kind: Kind) -> ResponseReturnValue:
    with writing() as (session, _):
        data, name = snapshots.download_model(session, g.member, kind) or abort(404)
    return attachment(data, name)


@blueprint.post("/snapshots")
def release() -> ResponseReturnValue:
    checked = "names_checked" in request.form
    release_snapshot(services().database, g.member, request.form["name"], names_checked=checked)
    return done("The snapshot is released to the study's modellers.", "snapshots.index")


@blueprint.post("/snapshots/<name>/withdraw")
def withdraw(name: str) -> ResponseReturnValue:
    with writing() as (session, study):
        snapshot = snapshots.find_snapshot(session, study, name) or abort(404)
        snapshots.withdraw(session, snapshot, g.member.name)
    return done("The snapshot is withdrawn.", "snapshots.index")

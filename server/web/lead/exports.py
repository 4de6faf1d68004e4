"""Downloading the live study, and releasing snapshots of it."""

from typing import get_args

from flask import Blueprint, abort, g, render_template, request
from flask.typing import ResponseReturnValue
from flask_babel import gettext

from annotation.db.short_transactions import Turns
from annotation.db.tables import Kind
from annotation.exports.label_studio import labelling_config
from annotation.exports.models import downloadable_run
from annotation.exports.snapshots import released
from annotation.exports.snapshots.card import preview_card
from annotation.exports.snapshots.release import cancel_release, request_release
from annotation.exports.tables import TABLES
from annotation.privacy.unreviewed import count_unreviewed
from annotation.study import extra_columns
from annotation.study.settings import checked_name
from annotation.training.runs import current_run
from server.web import snapshots as snapshot_pages
from server.web.forms.stale_forms import ask
from server.web.responses import FORMATS, attachment, done, exported_table
from server.web.services import leaving, reading, services, writing

blueprint = Blueprint("exports", __name__, url_prefix="/studies/<study>")


@blueprint.get("/export")
def index() -> ResponseReturnValue:
    with reading() as (session, study):
        models = [kind for kind in get_args(Kind) if downloadable_run(session, study, kind)]
        outdated = any(current_run(session, study.id, k) for k in get_args(Kind) if k not in models)
        unreviewed = count_unreviewed(session, study)
        config, extra = (
            labelling_config(study.topic_keys),
            extra_columns.extra_columns(session, study),
        )
    return render_template(
        "lead/export.html",
        formats=FORMATS,
        models=models,
        outdated=outdated,
        unreviewed=unreviewed,
        config=config,
        columns=extra,
    )


@blueprint.post("/export")
def table() -> ResponseReturnValue:
    name, extension = request.form["table"], request.form["format"]
    if name not in TABLES or extension not in FORMATS:
        abort(400)
    return exported_table(name, extension, real_ids="real_ids" in request.form)


@blueprint.post("/export/<any(ranker, icd):kind>")
def model(kind: Kind) -> ResponseReturnValue:
    return attachment(*released.download_model(services().database, g.member, kind))


@blueprint.get("/columns")
def columns() -> ResponseReturnValue:
    with reading() as (session, study):
        found = extra_columns.extra_columns(session, study)
    return render_template("lead/columns.html", columns=found, most=extra_columns.MOST_TO_APPROVE)


@blueprint.post("/columns/approve")
def approve() -> ResponseReturnValue:
    name, seen = request.form["column"], request.form.getlist("value")
    extra_columns.approve(Turns(services().database), g.member.study, name, seen, g.member.name)
    return done(gettext("Those values now go into exports and snapshots."), ".columns")


@blueprint.post("/columns/withhold")
def withhold() -> ResponseReturnValue:
    turns = Turns(services().database)
    extra_columns.withhold(turns, g.member.study, request.form["column"], g.member.name)
    return done(gettext("The column is withheld. Earlier snapshots stay as they are."), ".columns")


@blueprint.post("/snapshots")
def release() -> ResponseReturnValue:
    name, description = request.form["name"], request.form.get("description", "")
    if request.form.get("do") == "preview":
        with leaving() as out:
            card = preview_card(out, checked_name(name or "v1", "snapshot"), description)
        return snapshot_pages.index(card)
    with writing() as (session, _):
        request_release(session, g.member, name, description)
    return done(
        gettext("The snapshot goes to the study's modellers once it is made."), "snapshots.index"
    )


@blueprint.post("/releases/<int:release_id>/cancel")
def cancel(release_id: int) -> ResponseReturnValue:
    with writing() as (session, _):
        cancel_release(session, g.member, release_id)
    return done(gettext("Nothing was released."), "snapshots.index")


@blueprint.post("/snapshots/<name>/withdraw")
def withdraw(name: str) -> ResponseReturnValue:
    with writing() as (session, study):
        snapshot = released.find_snapshot(session, study, name) or abort(
            404, released.NO_SUCH_SNAPSHOT
        )
        ask(gettext("Withdraw this snapshot for good?"))
        released.withdraw(session, snapshot, g.member.name)
    return done(gettext("The snapshot is withdrawn."), "snapshots.index")

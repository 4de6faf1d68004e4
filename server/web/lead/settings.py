"""A study's settings and its guideline."""

from typing import Literal

from flask import Blueprint, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from annotation.patients.redaction import list_names
from annotation.study import guidelines, settings
from annotation.training.runs import discard_models
from server.web.responses import done
from server.web.services import reading, writing

blueprint = Blueprint("settings", __name__, url_prefix="/studies/<study>")


@blueprint.get("/settings")
def index() -> ResponseReturnValue:
    with reading() as (session, study):
        return render_template("lead/settings.html", answered=settings.has_answers(session, study))


@blueprint.post("/settings/<any(open, paused, closed):state>")
def state(state: Literal["open", "paused", "closed"]) -> ResponseReturnValue:
    with writing() as (session, study):
        settings.set_state(session, study, state, g.member.name)
    return done(f"The study is {state}.", ".index")


@blueprint.post("/settings/sizes")
def sizes() -> ResponseReturnValue:
    with writing() as (session, study):
        test, practice = (request.form.get(name, -1, type=int) for name in ("test", "practice"))
        said = settings.set_sizes(session, study, test, practice, g.member.name)
    return done(said, ".index")


@blueprint.post("/settings/topics")
def topics() -> ResponseReturnValue:
    with writing() as (session, study):
        typed = settings.topics_from_names(study.language, request.form["topics"])
        settings.set_topics(session, study, typed)
        discard_models(session, study)
    return done("The topics are saved. Describe them in the guideline.", ".guideline")


@blueprint.post("/settings/names")
def names() -> ResponseReturnValue:
    with writing() as (session, study):
        removal = list_names(session, study, request.form["names"], g.member.name)
    if removal is None:
        return done("The names are saved. None of them is new.", ".index")
    return redirect(url_for("removals.status", removal_id=removal.id))


@blueprint.get("/guideline")
def guideline() -> ResponseReturnValue:
    with reading() as (session, study):
        return render_template("lead/guideline.html", versions=guidelines.versions(session, study))


@blueprint.post("/guideline")
def revise() -> ResponseReturnValue:
    with writing() as (session, study):
        typed = {
            key: guidelines.TopicText(
                *(request.form[f"{key}-{part}"] for part in ("label", "description", "examples"))
            )
            for key in study.topic_keys
        }
        if not guidelines.revise(session, study, request.form["text"], typed, g.member.name):
            return done("Nothing was changed.", ".guideline")
        version = f"Version {study.guideline_version}"
    return done(f"{version} is published. Nurses are shown it before they go on.", ".guideline")

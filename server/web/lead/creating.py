"""Creating a study."""

from flask import Blueprint, render_template, request
from flask.typing import ResponseReturnValue
from flask_login import current_user

from annotation.people import add_member
from annotation.studies import create_study, set_practice_size, topics_from_names
from annotation.tables import User
from learners.languages import Language
from server.web.forms import done
from server.web.services import services

blueprint = Blueprint("creating", __name__)


@blueprint.get("/new-study")
def form() -> ResponseReturnValue:
    return render_template("lead/new_study.html", language="en")


@blueprint.post("/new-study")
def create() -> ResponseReturnValue:
    language: Language = "fi" if request.form["language"] == "fi" else "en"
    topics = topics_from_names(language, request.form["topics"])
    with services().database.write() as session:
        study = create_study(session, request.form["name"], language, topics)
        set_practice_size(study, request.form.get("practice", 0, type=int))
        user = session.get_one(User, current_user.id)
        add_member(session, study, user, user.name, "lead", user.name)
    return done("The study is created.", "watching.overview", study=study.name)

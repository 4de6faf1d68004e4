"""Creating a study."""

from flask import Blueprint, render_template, request
from flask.typing import ResponseReturnValue
from flask_login import current_user

from annotation.db.tables import User
from annotation.people.members import add_member
from annotation.study.library import read_library
from annotation.study.settings import create_study
from annotation.study.topics import MOST_TOPICS
from learners.languages import Language
from server.web.lead.settings import new_topics
from server.web.responses import done
from server.web.services import services

blueprint = Blueprint("new_study", __name__)


@blueprint.get("/new-study")
def form() -> ResponseReturnValue:
    return render_template(
        "lead/new_study.html",
        language="en",
        most_topics=MOST_TOPICS,
        library=read_library("en").topics,
    )


@blueprint.post("/new-study")
def create() -> ResponseReturnValue:
    language: Language = "fi" if request.form["language"] == "fi" else "en"
    topics = new_topics(language)
    with services().database.write() as session:
        user = session.get_one(User, current_user.id)
        name, practice = request.form["name"], request.form.get("practice", 0, type=int)
        study = create_study(session, name, language, topics, practice=practice, actor=user.name)
        add_member(session, study, user, user.name, "lead", user.name)
    return done("The study is created.", "dashboards.overview", study=study.name)

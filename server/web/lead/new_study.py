"""Creating a study."""

from flask import Blueprint, render_template, request
from flask.typing import ResponseReturnValue
from flask_login import current_user

from annotation.db.tables import DEFAULT_PANEL, User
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
        panel=DEFAULT_PANEL,
        most_topics=MOST_TOPICS,
        library=read_library("en").topics,
    )


@blueprint.post("/new-study")
def create() -> ResponseReturnValue:
    language: Language = "fi" if request.form["language"] == "fi" else "en"
    topics = new_topics(language)
    # A panel that is no number is refused, and not taken for the default.
    panel = request.form.get("panel", 0 if "panel" in request.form else DEFAULT_PANEL, type=int)
    plan = request.form.get("plan", "corpus")
    with services().database.write() as session:
        user = session.get_one(User, current_user.id)
        name, practice = request.form["name"], request.form.get("practice", 0, type=int)
        study = create_study(
            session,
            name,
            language,
            topics,
            practice=practice,
            panel=panel,
            plan=plan,
            actor=user.name,
        )
        add_member(session, study, user, user.name, "lead", user.name)
    return done("The study is created.", "dashboards.overview", study=study.name)

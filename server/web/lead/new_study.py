"""Creating a study."""

from typing import Any

from flask import Blueprint, abort, render_template, request
from flask.typing import ResponseReturnValue
from flask_babel import gettext
from flask_login import current_user
from sqlalchemy.orm import Session

from annotation.db.tables import DEFAULT_PANEL, Study, User
from annotation.exports.clone import create_like
from annotation.people.members import add_member, memberships
from annotation.study.library import DEFAULT_TOPICS, read_library
from annotation.study.settings import create_study
from annotation.study.topics import MOST_TOPICS
from learners.languages import Language
from server.web.language import page_language
from server.web.lead.settings import counts_present, new_topics
from server.web.responses import done
from server.web.services import services

blueprint = Blueprint("new_study", __name__)


@blueprint.get("/new-study")
def form() -> ResponseReturnValue:
    with services().database.read() as session:
        led, like = _led(session), _source(session)
    return render_template(
        "lead/new_study.html",
        led=led,
        like=like,
        panel=like.panel if like else DEFAULT_PANEL,
        most_topics=MOST_TOPICS,
        library=read_library(page_language()).topics,
    )


@blueprint.post("/new-study")
def create() -> ResponseReturnValue:
    language: Language = "fi" if request.form.get("language") == "fi" else "en"
    topics = new_topics(language)
    present = DEFAULT_TOPICS if counts_present() and not topics else ()
    # A panel that is no number is refused, and not taken for the default.
    panel = request.form.get("panel", 0 if "panel" in request.form else DEFAULT_PANEL, type=int)
    plan = request.form.get("plan", "corpus")
    with services().database.write() as session:
        user = session.get_one(User, current_user.id)
        name, practice = request.form["name"], request.form.get("practice", 0, type=int)
        settings: dict[str, Any] = {"practice": practice, "panel": panel, "plan": plan}
        if like := _source(session):
            study = create_like(session, like, name, actor=user.name, **settings)
        else:
            study = create_study(
                session, name, language, topics, present=present, actor=user.name, **settings
            )
        add_member(session, study, user, user.name, "lead", user.name)
    return done(gettext("The study is created."), "dashboards.overview", study=study.name)


def _led(session: Session) -> dict[str, Study]:
    parts = memberships(session, current_user.id)
    return {member.study.name: member.study for member in parts if member.role == "lead"}


def _source(session: Session) -> Study | None:
    """The study to start from, which must be one that she leads."""
    name = request.values.get("like")
    return (_led(session).get(name) or abort(404)) if name else None

"""A study's settings and its guideline."""

from collections.abc import Collection
from dataclasses import replace
from typing import Literal

from flask import Blueprint, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext

from annotation.db.tables import Study
from annotation.removal.names import typed_names
from annotation.study import guidelines, settings
from annotation.study.counting import answered_topics
from annotation.study.derived import discard_ranker
from annotation.study.lead_text import hidden_parts
from annotation.study.library import read_library
from annotation.study.topics import (
    MOST_TOPICS,
    Row,
    has_answers,
    library_rows,
    practice_loss,
    set_topics,
)
from learners.languages import Language
from learners.messages import Message, joined
from server.web.forms.stale_forms import Fact, Facts, ask, check_seen
from server.web.language import page_language
from server.web.lead.removals import mask_names
from server.web.responses import done
from server.web.services import reading, writing

blueprint = Blueprint("settings", __name__, url_prefix="/studies/<study>")


@blueprint.get("/settings")
def index() -> ResponseReturnValue:
    with reading() as (session, study):
        return render_template(
            "lead/settings.html",
            study=study,
            smallest_panel=settings.smallest_panel(session, study),
            standing=settings.STATES[study.state],
            seen={
                "state": _state(study),
                "panel": _panel(study),
                "sizes": _sizes(study),
                "names": _names(study),
            },
        )


@blueprint.post("/settings/<any(open, paused, closed):state>")
def state(state: Literal["open", "paused", "closed"]) -> ResponseReturnValue:
    with writing() as (session, study):
        if study.state != state:
            check_seen(_state(study))
        settings.set_state(session, study, state, g.member.name)
    said = Message("study.state", "The study is {state}.", state=settings.STATES[state])
    return done(said, ".index")


@blueprint.post("/settings/panel")
def panel() -> ResponseReturnValue:
    size, plan = request.form.get("panel", 0, type=int), request.form["plan"]
    with writing() as (session, study):
        check_seen(_panel(study))
        if loss := settings.panel_loss(session, study, size):
            ask(joined([loss, Message("panel.question", "Raise the panel?")]))
        said = settings.set_panel(session, study, size, plan, g.member.name)
    return done(said, ".index")


@blueprint.post("/settings/sizes")
def sizes() -> ResponseReturnValue:
    with writing() as (session, study):
        check_seen(_sizes(study))
        size = request.form.get("practice", -1, type=int)
        said = settings.set_practice(session, study, size, g.member.name)
    return done(said, ".index")


@blueprint.get("/topics")
def topic_list() -> ResponseReturnValue:
    with reading() as (session, study):
        return render_template(
            "lead/topics.html",
            study=study,
            answered=has_answers(session, study),
            most_topics=MOST_TOPICS,
            library=read_library(page_language()).topics,
            seen=_topics(study),
        )


@blueprint.post("/settings/topics")
def topics() -> ResponseReturnValue:
    with writing() as (session, study):
        check_seen(_topics(study))
        rows, keys = (
            [*_kept_topics(study), *new_topics(study.language, study.topic_keys)],
            study.topic_keys,
        )
        if loss := practice_loss(session, study, rows):
            ask(joined([loss, Message("topic.question", "Save the topics?")]))
        if not set_topics(session, study, rows, g.member.name):
            return done(gettext("Nothing was changed."), ".topic_list")
        if study.topic_keys != keys:
            discard_ranker(session, study)
    if all(topic.key in keys or topic.description for topic in study.topics):
        return done(gettext("The topics are saved."), ".topic_list")
    return done(gettext("The topics are saved. Describe the new ones here."), ".guideline")


@blueprint.post("/settings/names")
def names() -> ResponseReturnValue:
    typed = typed_names(request.form["names"])
    with reading() as (_, study):
        check_seen(_names(study))
    removal = mask_names(lambda _: typed, lambda _, study: check_seen(_names(study)))
    if removal is None:
        return done(gettext("The names are saved. None of them is new."), ".index")
    return redirect(url_for("removals.status", removal_id=removal.id))


@blueprint.post("/settings/icd")
def icd() -> ResponseReturnValue:
    with writing() as (session, study):
        settings.ask_for_icd(session, study, g.member.name)
    return done(gettext("The ICD-9 pages are now under Patients."), "dashboards.classifier")


@blueprint.get("/guideline")
def guideline() -> ResponseReturnValue:
    with reading() as (session, study):
        return render_template(
            "lead/guideline.html",
            study=study,
            versions=guidelines.versions(session, study),
            hidden=hidden_parts(session, study),
            answered=answered_topics(session, study),
            seen=_guideline(study),
        )


@blueprint.post("/guideline")
def revise() -> ResponseReturnValue:
    with writing() as (session, study):
        check_seen(facts := _guideline(study))
        # A topic that was added since has no fields on her page.
        form = {name: request.form.get(name, str(fact.value)) for name, fact in facts.items()}
        typed = {
            key: guidelines.TopicText(
                form[f"{key}-label"],
                form[f"{key}-description"],
                form[f"{key}-examples"],
                present=form[f"{key}-counts"] == "present",
            )
            for key in study.topic_keys
        }
        if not guidelines.revise(session, study, request.form["text"], typed, g.member.name):
            return done(gettext("Nothing was changed."), ".guideline")
        said = Message(
            "guideline.published",
            "Version {version} is published. Nurses are shown it before they go on.",
            version=study.guideline_version,
        )
    return done(said, ".guideline")


def new_topics(language: Language, kept: Collection[str] = ()) -> list[Row]:
    """List the topics that she ticked in the library, and then her own."""
    ticked = library_rows(language, set(request.form.getlist("library")).difference(kept))
    own = [Row(name) for name in request.form.getlist("new_topic") if name.strip()]
    return [replace(row, present=counts_present()) for row in ticked + own]


def counts_present() -> bool:
    """Say whether the form's new topics are to count only what is present."""
    return request.form.get("counts") == "present"


def _kept_topics(study: Study) -> list[Row]:
    """In the form's order. One that was added since her page was opened stays, and comes last."""
    labels = study.topic_labels
    return [
        Row(request.form.get(f"{key}-label", labels[key]), key)
        for key in dict.fromkeys([*request.form.getlist("order"), *labels])
        if key in labels and key not in request.form.getlist("remove")
    ]


def _state(study: Study) -> Facts:
    shown = settings.STATES[study.state]
    return {"state": Fact(gettext("The study's state"), study.state, shown, is_field=False)}


def _panel(study: Study) -> Facts:
    return {
        "panel": Fact(gettext("The panel"), str(study.panel)),
        "plan": Fact(gettext("The plan"), study.plan, settings.PLANS[study.plan]),
    }


def _sizes(study: Study) -> Facts:
    return {"practice": Fact(gettext("The practice size"), str(study.practice_size))}


def _names(study: Study) -> Facts:
    return {"names": Fact(gettext("The list of names"), "\n".join(study.masked_names))}


def _topics(study: Study) -> Facts:
    labels = ", ".join(topic.label for topic in study.topics)
    return {
        "topics": Fact(
            gettext("The list of topics"), list(study.topic_keys), labels, is_field=False
        ),
        **{
            f"{t.key}-label": Fact(
                Message("topic.name", "The name of {topic}", topic=t.label), t.label
            )
            for t in study.topics
        },
    }


def _guideline(study: Study) -> Facts:
    facts = {
        "text": Fact(gettext("The text of the instructions"), study.guideline),
        **_topics(study),
    }
    for t in study.topics:
        facts[f"{t.key}-description"] = Fact(
            Message("topic.description_of", "What counts as {topic}", topic=t.label), t.description
        )
        facts[f"{t.key}-examples"] = Fact(
            Message("topic.examples_of", "The word list of {topic}", topic=t.label),
            ", ".join(t.examples),
        )
        facts[f"{t.key}-counts"] = Fact(
            Message("topic.counting_of", "Whether denials count as {topic}", topic=t.label),
            "present" if t.present else "mentions",
            gettext("Only what is present") if t.present else gettext("Every mention"),
        )
    return facts

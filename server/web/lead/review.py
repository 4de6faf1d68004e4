"""Phrases that need the lead: disagreements, unsure marks, skips and the practice round."""

from functools import partial
from typing import Any

from flask import Blueprint, abort, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext
from sqlalchemy.orm import Session

from annotation.db.tables import Phrase, Study
from annotation.labelling import skips
from annotation.labelling.disagreements import (
    Disagreements,
    find_disagreements,
    open_answers,
    rule,
    with_answers,
)
from annotation.labelling.practice import practice_answers
from annotation.labelling.unsure import unsure_marks
from annotation.people.members import nurses_of
from learners.errors import WardrankError
from learners.messages import Message
from server.web.forms.stale_forms import Fact, Facts, ask, check_seen
from server.web.responses import done, requested_page
from server.web.services import owned, reading, writing

blueprint = Blueprint("review", __name__, url_prefix="/studies/<study>")

AT_ONCE = 20
NO_TOPIC = "-"


@blueprint.get("/disagreements")
def disagreements() -> ResponseReturnValue:
    with reading() as (session, study):
        found = _filtered(session, study)
        listed = found.unruled if request.args.get("unruled") else found.opened
        return render_template(
            "lead/disagreements.html",
            page=requested_page(
                lambda limit, offset: with_answers(session, listed[offset : offset + limit]),
                size=AT_ONCE,
            ),
            found=found,
            batch=min(len(found.unopened), AT_ONCE),
            nurses=nurses_of(session, study),
            filters=_filters(),
            seen_opened=opened_facts(len(found.opened)),
            seen_ruling=partial(ruling_facts, study),
        )


@blueprint.post("/disagreements")
def reveal() -> ResponseReturnValue:
    # More may have come since, and she locks no more than her button said.
    count = min(max(request.form.get("count", AT_ONCE, type=int), 0), AT_ONCE)
    with writing() as (session, study):
        found = _filtered(session, study)
        check_seen(opened_facts(len(found.opened)))
        open_answers(session, study, found.unopened[:count], g.member.name)
    # Without a script, the anchor takes the button from under a double click's second half.
    return redirect(url_for(".disagreements", _anchor="opened", **_filters()))


@blueprint.post("/disagreements/<int:phrase_id>")
def ruling(phrase_id: int) -> ResponseReturnValue:
    ticked = request.form.getlist("ruling")
    with writing() as (session, study):
        if NO_TOPIC in ticked and len(ticked) > 1:
            raise WardrankError(
                "ruling.mixed", 'A ruling is one or more topics, or "None of these" alone.'
            )
        phrase = owned(session, Phrase, phrase_id)
        check_seen(ruling_facts(study, phrase))
        said = rule(session, study, phrase, ticked or None, request.form["comment"], g.member.name)
    place: dict[str, Any] = {"page": request.args.get("page"), **_filters()}
    back = "testing.mistakes" if "mistakes" in request.args else ".disagreements"
    return done(said, back, _anchor=f"phrase-{phrase_id}", **place)


@blueprint.get("/unsure")
def unsure() -> ResponseReturnValue:
    with reading() as (session, study):
        page = requested_page(partial(unsure_marks, session, study), size=AT_ONCE)
        return render_template("lead/unsure.html", page=page)


@blueprint.get("/skipped")
def skipped() -> ResponseReturnValue:
    with reading() as (session, study):
        page = requested_page(partial(skips.skipped_phrases, session, study), size=AT_ONCE)
        return render_template("lead/skipped.html", page=page, seen=_at_stake)


@blueprint.post("/skipped/<int:phrase_id>")
def settle(phrase_id: int) -> ResponseReturnValue:
    with writing() as (session, study):
        phrase, actor = owned(session, Phrase, phrase_id), g.member.name
        row = skips.still_skipped(session, phrase)
        if request.form["action"] != "again":
            check_seen(_at_stake(row, merging=request.form["action"].startswith("merge")))
        match request.form["action"].split():
            case ["again"]:
                skips.offer_again(session, study, phrase, actor)
                said = gettext("The phrase is offered again.")
            case ["drop"]:
                ask(
                    Message(
                        "skip.ask_drop",
                        "Drop this phrase? Answers that are set aside: {answers}.",
                        answers=phrase.answer_count,
                    )
                )
                skips.drop(session, study, phrase, actor)
                said = gettext("The phrase is dropped.")
            case ["split"]:
                ask(
                    Message(
                        "skip.ask_split",
                        "Split this phrase? Both parts are labelled anew. "
                        "Answers that are set aside: {answers}.",
                        answers=phrase.answer_count,
                    )
                )
                skips.split(session, study, phrase, request.form.get("cut", 0, type=int), actor)
                said = gettext("The phrase is split. The nurses get both parts anew.")
            case ["merge", neighbour] if neighbour.isdecimal():
                _ask_before_merging(row, int(neighbour))
                skips.merge(session, study, phrase, int(neighbour), actor)
                said = gettext("The phrases are merged. The nurses get the new one anew.")
            case _:
                abort(400)
    return done(said, ".skipped")


@blueprint.get("/practice")
def practice() -> ResponseReturnValue:
    with reading() as (session, study):
        return render_template("lead/practice.html", phrases=practice_answers(session, study))


def _filters() -> dict[str, Any]:
    names = ("topic", "pair", "unruled", "phrases", "version")
    return {name: request.args.get(name) or None for name in names}


def _filtered(session: Session, study: Study) -> Disagreements:
    pair = [
        int(n) for n in request.args.get("pair", "").split("-") if n.isdecimal() and len(n) < 10
    ]
    return find_disagreements(
        session,
        study,
        request.args.get("topic"),
        pair,
        all_phrases=request.args.get("phrases") != "random",
        version=request.args.get("version", type=int),
    )


def opened_facts(count: int) -> Facts:
    """Give what a form that opens more phrases rests on."""
    return {"opened": Fact(gettext("The number of opened phrases"), str(count), is_field=False)}


def ruling_facts(study: Study, phrase: Phrase) -> Facts:
    """Give what a ruling's form rests on."""
    ticked = [] if phrase.ruling is None else phrase.ruling or [NO_TOPIC]
    labels = study.topic_labels | {NO_TOPIC: gettext("None of these")}
    return {
        "ruling": Fact(
            gettext("The ruling"),
            ticked,
            ", ".join(labels[k] for k in ticked) or gettext("No ruling"),
        ),
        "comment": Fact(gettext("The comment"), phrase.comment or ""),
    }


def _ask_before_merging(row: skips.Skipped, neighbour_id: int) -> None:
    for neighbour in (row.before, row.after):
        if neighbour and neighbour.id == neighbour_id:
            lost = row.phrase.answer_count + neighbour.answer_count
            ask(
                Message(
                    "skip.ask_merge",
                    "Merge it with “{text}”? Answers that are set aside: {lost}.",
                    text=neighbour.text,
                    lost=lost,
                )
            )


def _at_stake(row: skips.Skipped, *, merging: bool = True) -> Facts:
    """The answers that would be set aside, and the text that a cut is counted in."""
    return {
        str(phrase.id): Fact(
            gettext("The phrase") if phrase is row.phrase else gettext("Its neighbour"),
            Message(
                "skip.at_stake",
                "“{text}”. Answers: {answers}",
                text=phrase.text,
                answers=phrase.answer_count,
            ),
            is_field=False,
        )
        for phrase in ((row.phrase, row.before, row.after) if merging else (row.phrase,))
        if phrase
    }

"""Phrases that need the lead: disagreements, skips and the practice round."""

from functools import partial

from flask import Blueprint, abort, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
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
from annotation.people.members import nurses_of
from learners.errors import WardrankError
from server.web.paging import requested_page
from server.web.responses import done
from server.web.services import owned, reading, writing

blueprint = Blueprint("review", __name__, url_prefix="/studies/<study>")

AT_ONCE = 20


@blueprint.get("/disagreements")
def disagreements() -> ResponseReturnValue:
    with reading() as (session, study):
        found = _filtered(session, study)
        return render_template(
            "lead/disagreements.html",
            page=requested_page(
                lambda limit, offset: with_answers(session, found.opened[offset : offset + limit]),
                size=AT_ONCE,
            ),
            waiting=len(found.unopened),
            batch=min(len(found.unopened), AT_ONCE),
            nurses=nurses_of(session, study),
        )


@blueprint.post("/disagreements")
def reveal() -> ResponseReturnValue:
    with writing() as (session, study):
        open_answers(session, study, _filtered(session, study).unopened[:AT_ONCE], g.member.name)
    filters = {name: request.args.get(name) for name in ("topic", "pair")}
    return redirect(url_for(".disagreements", topic=filters["topic"], pair=filters["pair"]))


@blueprint.post("/disagreements/<int:phrase_id>")
def ruling(phrase_id: int) -> ResponseReturnValue:
    ticked = request.form.getlist("ruling")
    with writing() as (session, study):
        if "-" in ticked and len(ticked) > 1:
            raise WardrankError('A ruling is one or more topics, or "None of these" alone.')
        phrase = owned(session, Phrase, phrase_id)
        rule(session, study, phrase, ticked or None, request.form["comment"], g.member.name)
    place = {name: request.args.get(name) for name in ("topic", "pair", "page")}
    return done("The ruling is saved.", ".disagreements", _anchor=f"phrase-{phrase_id}", **place)


@blueprint.get("/skipped")
def skipped() -> ResponseReturnValue:
    with reading() as (session, study):
        page = requested_page(partial(skips.skipped_phrases, session, study), size=AT_ONCE)
        return render_template("lead/skipped.html", page=page)


@blueprint.post("/skipped/<int:phrase_id>")
def settle(phrase_id: int) -> ResponseReturnValue:
    with writing() as (session, study):
        phrase, actor = owned(session, Phrase, phrase_id), g.member.name
        match request.form["action"].split():
            case ["again"]:
                skips.offer_again(session, study, phrase, actor)
                said = "The phrase is offered again."
            case ["drop"]:
                skips.drop(session, study, phrase, actor)
                said = "The phrase is dropped."
            case ["split"]:
                skips.split(session, study, phrase, request.form.get("cut", 0, type=int), actor)
                said = "The phrase is split. The nurses get both parts anew."
            case ["merge", neighbour] if neighbour.isdecimal():
                skips.merge(session, study, phrase, int(neighbour), actor)
                said = "The phrases are merged. The nurses get the new one anew."
            case _:
                abort(400)
    return done(said, ".skipped")


@blueprint.get("/practice")
def practice() -> ResponseReturnValue:
    with reading() as (session, study):
        return render_template("lead/practice.html", phrases=practice_answers(session, study))


def _filtered(session: Session, study: Study) -> Disagreements:
    pair = [
        int(n) for n in request.args.get("pair", "").split("-") if n.isdecimal() and len(n) < 10
    ]
    return find_disagreements(session, study, request.args.get("topic"), pair)

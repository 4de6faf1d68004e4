"""Searching the notes, and sending phrases to the nurses."""

import json
from functools import partial

from flask import Blueprint, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext

from annotation.db.tables import Note, Patient, Sending, Sent
from annotation.labelling import sendings
from annotation.patients.search import (
    MOST_CHARACTERS,
    Query,
    hits_in_context,
    pick_hits,
    record_search,
    search,
)
from annotation.study.extra_columns import kept_values
from learners.errors import WardrankError
from learners.messages import Message
from learners.text.inflection import MATCHES, Match
from server.web.forms.double_submit import for_this_sign_in, from_this_sign_in
from server.web.lead.patients import back_to_notes
from server.web.responses import done, requested_page
from server.web.services import owned, reading, writing

blueprint = Blueprint("steering", __name__, url_prefix="/studies/<study>")

HITS_ON_A_PAGE = 25
VALUES_IN_A_LIST = 200
EXAMPLES = {"en": "chest pain", "fi": "ei kipuja"}


@blueprint.post("/search")
def find() -> ResponseReturnValue:
    typed, match = request.form["words"], _match(request.form.get("match"))
    Query(g.member.study, typed, match)
    # Sealed, the words stay out of logs and of the browser's history, and Back works.
    pairs = zip(request.form.getlist("column"), request.form.getlist("value"), strict=False)
    only = {name: value.strip() for name, value in pairs if value.strip()}
    sealed = for_this_sign_in(json.dumps([typed, only]))
    return redirect(
        url_for(".hits", found=sealed, match=match, present=request.form.get("present"))
    )


@blueprint.get("/search")
def hits() -> ResponseReturnValue:
    typed, match, only = _asked()
    found = page = None
    with reading() as (session, study):
        columns = kept_values(session, study, VALUES_IN_A_LIST + 1)
    if typed:
        with reading() as (session, study):
            found = search(session, study, _query(typed, match), only)
            page = requested_page(partial(hits_in_context, session, found), HITS_ON_A_PAGE)
        with writing() as (session, study):
            record_search(session, study, page.rows, g.member.name)
    return render_template(
        "lead/search.html",
        typed=typed or "",
        match=match,
        columns=columns,
        only=only,
        most_listed=VALUES_IN_A_LIST,
        found=found,
        page=page,
        longest=MOST_CHARACTERS,
        example=EXAMPLES[study.language],
        most=sendings.MOST_PHRASES,
    )


@blueprint.post("/search/send")
def send_hits() -> ResponseReturnValue:
    typed, match, only = _asked()
    with reading() as (session, study):
        if "count" not in request.form:
            if not (ticked := request.form.getlist("phrase", type=int)):
                raise WardrankError("sending.none_ticked", "Tick the phrases to send.")
            picked = sendings.pick_among(session, study, ticked)
        elif typed:
            count = request.form.get("count", 0, type=int)
            picked = pick_hits(session, search(session, study, _query(typed, match), only), count)
        else:
            raise WardrankError(
                "search.expired", "This search is from an earlier sign-in. Search again."
            )
    place = {name: request.args.get(name) for name in ("found", "match", "present", "page")}
    return done(_send("hits", picked), ".hits", **place)


@blueprint.post("/notes/<int:note_id>/send")
def send_note(note_id: int) -> ResponseReturnValue:
    with reading() as (session, _):
        note = owned(session, Note, note_id)
        picked = sendings.pick_all_of(session, note)
    return back_to_notes(_send("note", picked), note)


@blueprint.post("/patients/<int:patient_id>/send")
def send_patient(patient_id: int) -> ResponseReturnValue:
    with reading() as (session, _):
        patient = owned(session, Patient, patient_id)
        picked = sendings.pick_all_of(session, patient)
    return back_to_notes(_send("patient", picked), patient)


@blueprint.get("/sent")
def sent() -> ResponseReturnValue:
    with reading() as (session, study):
        page = requested_page(partial(sendings.sendings_of, session, study), 20)
    return render_template("lead/sent.html", page=page, most=sendings.MOST_PHRASES)


@blueprint.post("/sent/likeliest")
def likeliest() -> ResponseReturnValue:
    topic, count = request.form["topic"], request.form.get("count", 0, type=int)
    with writing() as (session, study):
        sendings.ask_for_likeliest(session, study, topic, count, g.member.name)
    return done(gettext("The ranker is choosing them."), ".sent")


@blueprint.post("/sent/<int:sending_id>/take-back")
def take_back(sending_id: int) -> ResponseReturnValue:
    with writing() as (session, study):
        sending = owned(session, Sending, sending_id)
        count = sendings.take_back(session, study, sending, g.member.name)
    said = (
        Message("sending.taken_back", "Phrases taken back: {count:,}.", count=count)
        if count
        else gettext("None of them was waiting any more.")
    )
    return done(said, ".sent")


def _send(kind: Sent, picked: sendings.Picked) -> Message:
    with writing() as (session, study):
        return sendings.send(session, study, kind, picked, g.member.name)


def _asked() -> tuple[str | None, Match, dict[str, str]]:
    sealed = from_this_sign_in(request.args.get("found", ""))
    typed, only = json.loads(sealed) if sealed else (None, {})
    return typed, _match(request.args.get("match")), only


def _query(typed: str, match: Match) -> Query:
    return Query(g.member.study, typed, match, present="present" in request.args)


def _match(name: str | None) -> Match:
    # Finnish writes its compounds as one word.
    usual: Match = "inside" if g.member.study.language == "fi" else "inflected"
    return next((match for match in MATCHES if match == name), usual)

"""The page on which a lead draws whole notes to be checked, and follows the checks."""

from datetime import date

from flask import Blueprint, g, render_template, request
from flask.typing import ResponseReturnValue
from flask_babel import gettext
from sqlalchemy.orm import Session
from werkzeug.datastructures import MultiDict

from annotation.agreement.checks import check_agreement
from annotation.db.tables import CheckDraw, Study
from annotation.labelling.checks import draw as drawing
from annotation.labelling.checks.forecast import forecast
from annotation.labelling.checks.sample import read_sample
from annotation.study.check_progress import measure_checks
from annotation.study.extra_columns import kept_names
from learners.errors import WardrankError
from learners.messages import Message
from learners.shares import FEWEST_CHECKED
from server.web.forms.stale_forms import Fact, Facts, check_seen
from server.web.responses import done
from server.web.services import owned, reading, writing

blueprint = Blueprint("checks", __name__, url_prefix="/studies/<study>/checks")

USUAL_NOTES, USUAL_PATIENTS = 150, 20
_FIELDS = ("of", "column", "date", "monthly", "size")


@blueprint.get("")
def page() -> ResponseReturnValue:
    with reading() as (session, study):
        sample, plan, mistake = read_sample(session, study), None, None
        progress = measure_checks(session, study, sample)
        is_planning = "size" in request.args or not progress.draws
        if is_planning and len(sample.note_ids):
            try:
                plan = _plan(session, study, request.args)
            except WardrankError as error:
                mistake = error.message
        return render_template(
            "lead/checks.html",
            notes=len(sample.note_ids),
            progress=progress,
            agreement=check_agreement(study, sample),
            is_planning=is_planning,
            columns=kept_names(session, study),
            typed={"size": USUAL_NOTES} | {k: v for k, v in request.args.items() if k in _FIELDS},
            again=_fields(progress.draws[-1].draw) if progress.draws else {},
            plan=plan,
            expected=plan and forecast(plan, progress.usable),
            mistake=mistake,
            fewest=FEWEST_CHECKED,
            most=drawing.MOST_NOTES,
            seen=_facts(session, study),
        )


@blueprint.post("")
def draw() -> ResponseReturnValue:
    # Planning reads every note, which nurses' saves must not wait for.
    with reading() as (session, study):
        check_seen(_facts(session, study))
        plan = _plan(session, study, request.form)
    with writing() as (session, study):
        notes = drawing.draw_checks(session, study, plan, g.member.name)
    said = Message(
        "checks.queued", "Notes drawn: {notes:,}. The nurses get them before phrases.", notes=notes
    )
    return done(said, ".page")


@blueprint.post("/<int:draw_id>/<any(pause, resume):action>")
def pause(draw_id: int, action: str) -> ResponseReturnValue:
    with writing() as (session, _):
        found = owned(session, CheckDraw, draw_id)
        said = drawing.pause_draw(session, found, g.member.name, is_paused=action == "pause")
    return done(said, ".page")


@blueprint.post("/<int:draw_id>/take-back")
def take_back(draw_id: int) -> ResponseReturnValue:
    with writing() as (session, study):
        found = owned(session, CheckDraw, draw_id)
        said = drawing.take_back_draw(session, study, found, g.member.name)
    return done(said, ".page")


def _plan(session: Session, study: Study, typed: MultiDict[str, str]) -> drawing.Plan:
    day = typed.get("date", type=date.fromisoformat)
    if typed.get("date") and not day:
        raise WardrankError("checks.bad_date", "Write the date as 2025-03-31.")
    spread = drawing.Spread(
        typed.get("column") or None, day, "monthly" in typed, typed.get("of") == "patients"
    )
    size = typed.get("size", 0, type=int) if "size" in typed else USUAL_NOTES
    return drawing.plan_draw(session, study, spread, size)


def _fields(earlier: CheckDraw) -> dict[str, object]:
    """Fill the form in for another draw like this one."""
    of, size = ("patients", USUAL_PATIENTS) if earlier.whole_patients else ("notes", USUAL_NOTES)
    values = of, earlier.column, earlier.date, earlier.monthly or None, size
    return dict(zip(_FIELDS, values, strict=True))


def _facts(session: Session, study: Study) -> Facts:
    draws = str(len(drawing.draws_of(session, study)))
    return {"draws": Fact(gettext("The number of draws"), draws, is_field=False)}

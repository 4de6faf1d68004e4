"""The Findings page, and the notes behind its figures."""

from dataclasses import replace
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, cast

from flask import Blueprint, abort, g, render_template, request, send_file
from flask.typing import ResponseReturnValue
from flask_babel import gettext
from sqlalchemy.orm import Session

from annotation.db.tables import Study
from annotation.exports.findings import chart
from annotation.exports.findings.figures import download_finding
from annotation.exports.findings.listing import NEEDS_REAL_IDS, export_listing
from annotation.exports.findings.methods import UNTRAINED, methods_paragraph
from annotation.findings.behind import behind, best_phrases, record_listing, with_notes
from annotation.findings.evidence import planned_questions, read_evidence
from annotation.findings.question import NO_VALUE, OTHERS, Group, Notes, Per, Question, answer
from annotation.findings.scores import scoring_status
from annotation.study.extra_columns import has_unapproved, kept_names
from learners.errors import WardrankError
from learners.shares import Of
from server.web.responses import FORMATS, attachment, requested_page
from server.web.services import reading, services, writing

blueprint = Blueprint("findings", __name__, url_prefix="/studies/<study>/findings")

_CHART_WIDTHS = {"wide": 800, "phone": 360}
_FORMATS = {extension: name for extension, name in FORMATS.items() if extension != "json"}
_OURS = {str(name): name for name in (OTHERS, NO_VALUE)}
"""The groups that are no value of a column. Links name them in English."""


@blueprint.get("")
def page() -> ResponseReturnValue:
    with reading() as (session, study):
        topic, status = _topic(study), scoring_status(session, study)
        if (evidence := read_evidence(session, study)) is None:
            has_notes = bool(status.unscored)
            return render_template(
                "lead/findings_waiting.html", status=status, refresh=3 * has_notes
            )
        columns, question = kept_names(session, study), _question(session, study)
        # An old link, or an old draw, may name a column whose import was undone.
        question = question if question.by in columns else replace(question, by=None)
        if not evidence.is_dated:
            question = replace(question, per=None, change_at=None)
        notes = evidence.notes(question.by)
        question = replace(question, between=_pair(notes))
        found = answer(question, notes, evidence.audit(topic, question.of))
        trust = evidence.trust(topic)
        return render_template(
            "lead/findings.html",
            topic=topic,
            found=found,
            trust=trust,
            status=status,
            columns=columns,
            is_dated=evidence.is_dated,
            unapproved=question.by and has_unapproved(session, study, question.by),
            undated=evidence.undated if evidence.is_dated else 0,
            charts={
                name: chart.share_chart(study.topic_labels[topic], found, width)
                for name, width in _CHART_WIDTHS.items()
            },
            methods=methods_paragraph(study, topic, found, trust),
            untrained=UNTRAINED.get(trust.basis),
            **_naming(topic, question),
        )


@blueprint.get("/download.<ending>")
def download(ending: str) -> ResponseReturnValue:
    with reading() as (session, study):
        topic, question = _topic(study), _question(session, study)
    if request.args.get("first") and question.by:
        question = replace(question, between=(request.args["first"], request.args["second"]))
    if (data := download_finding(services().database, g.member, topic, question, ending)) is None:
        cause = gettext("There is nothing to download: all is withheld, or being scored anew.")
        abort(404, cause)
    return attachment(data, f"{g.member.study.name}-findings-{topic}.{ending}")


@blueprint.get("/notes")
def listing() -> ResponseReturnValue:
    with reading() as (session, study):
        topic, question, group = _topic(study), _question(session, study), _group()
        if (evidence := read_evidence(session, study)) is None:
            status = scoring_status(session, study)
            return render_template("lead/findings_waiting.html", status=status, refresh=3)
        places = behind(evidence, topic, question, group)
        left_out = int(evidence.left_out(topic, question.of)[places].sum())
        shown = requested_page(
            lambda limit, offset: with_notes(
                session, best_phrases(evidence, topic, places[offset : offset + limit])
            ),
            size=25,
        )
    if shown.rows:
        with writing() as (session, study):
            record_listing(session, study, shown.rows, g.member.name)
    return render_template(
        "lead/findings_notes.html",
        topic=topic,
        group=group,
        count=len(places),
        left_out=left_out * (left_out < len(places)),
        untrained=UNTRAINED.get(evidence.scores.basis[topic]),
        page=shown,
        formats=_FORMATS,
        needs_real_ids=NEEDS_REAL_IDS if group.start or group.end else None,
        **_naming(topic, question),
    )


@blueprint.post("/notes")
def export() -> ResponseReturnValue:
    with reading() as (session, study):
        topic, question = _topic(study), _question(session, study)
    if (extension := request.form["format"]) not in _FORMATS:
        abort(400)
    database, real_ids = services().database, "real_ids" in request.form
    with TemporaryDirectory() as folder:
        path = Path(folder) / f"{g.member.study.name}-{topic}-{question.of}.{extension}"
        export_listing(database, g.member, topic, question, _group(), path, real_ids=real_ids)
        return send_file(path, as_attachment=True, conditional=False)


def _topic(study: Study) -> str:
    if (topic := request.args.get("topic") or study.topic_keys[0]) not in study.topic_keys:
        abort(404, gettext("The study has no such topic."))
    return topic


def _question(session: Session, study: Study) -> Question:
    """Until she asks another, it is the one that the latest checks were drawn for."""
    if "of" not in (asked := request.args):
        return next(iter(planned_questions(session, study)), Question(per="month"))
    per = cast(Per | None, asked.get("per") or None)
    return Question(cast(Of, asked["of"]), asked.get("by") or None, per, _day("change_at"))


def _pair(notes: Notes) -> tuple[str, str] | None:
    """Give the two values that she chose to compare, or else the first two."""
    groups = notes.values.groups if notes.values else ()
    named = [group.value for group in groups if group.value not in _OURS]
    wanted = [request.args.get("first"), request.args.get("second"), *named]
    first, second, *_ = *dict.fromkeys(v for v in wanted if v in named), None, None
    return (first, second) if first and second else None


def _group() -> Group:
    value = request.args.get("value") or None
    return Group(_OURS.get(value or "", value), _day("start"), _day("end"))


def _day(name: str) -> date | None:
    try:
        day = date.fromisoformat(typed) if (typed := request.args.get(name)) else None
    except ValueError:
        day = date.min
    if day == date.min:
        raise WardrankError("findings.no_date", "Write the date as 2026-03-01.")
    return day


def _naming(topic: str, question: Question) -> dict[str, Any]:
    """Give the templates what names the question in links, and its groups in words."""
    asked = {"topic": topic, **vars(question)}
    if between := asked.pop("between"):
        asked["first"], asked["second"] = between
    return {"question": question, "asked": asked, "chart": chart, "Group": Group, "ours": _OURS}

"""The pages that only show how a study is going."""

from functools import partial
from itertools import islice

from flask import Blueprint, abort, g, render_template, request
from flask.typing import ResponseReturnValue
from flask_babel import gettext
from sqlalchemy.orm import Session

from annotation.agreement.cautions import agreement_cautions
from annotation.agreement.fleiss import FEWEST_PHRASES, fleiss_intervals, group_agreement
from annotation.agreement.frequency import topic_frequencies
from annotation.agreement.pairs import measure_agreement
from annotation.db import audit
from annotation.db.tables import Kind, Study, Training
from annotation.exports.results.agreement import trend_chart
from annotation.exports.results.study import download_result, measure_kappa_trend, ranker_results
from annotation.labelling.answer_matrix import read_matrix
from annotation.people.members import nurses_of
from annotation.privacy.pseudonyms import nurse_pseudonym
from annotation.study.check_progress import hours_to_check
from annotation.study.guidelines import versions
from annotation.study.progress import measure_hours, measure_progress
from annotation.training.runs import current_run, latest_run, recent_runs
from annotation.upgrades import snapshots_from_before
from learners.icd.groups import TITLES
from server.web.lead.next_steps import next_steps
from server.web.responses import attachment, requested_page
from server.web.services import reading, services

blueprint = Blueprint("dashboards", __name__, url_prefix="/studies/<study>")


MOST_STEPS = 3
"""More would not fit the overview's one screen."""


@blueprint.get("/")
def overview() -> ResponseReturnValue:
    with reading() as (session, study):
        progress, hours = measure_progress(session, study), measure_hours(session, study)
        model = current_run(session, study.id, "ranker")
        verdicts = _verdicts(study, model)
        can_stop = set(verdicts.values()) == {"can_stop"}
        steps = next_steps(session, study, progress, hours, can_stop=can_stop)
        headline = read_matrix(session, study).covering(all_phrases=False)
        return render_template(
            "lead/overview.html",
            steps=list(islice(steps, MOST_STEPS)),
            progress=progress,
            hours=hours,
            checking=hours_to_check(session, study),
            model=model,
            verdicts=verdicts,
            can_stop=can_stop,
            groups=group_agreement(headline, study.panel),
            holding=snapshots_from_before(session, study),
        )


@blueprint.get("/progress")
def progress() -> ResponseReturnValue:
    with reading() as (session, study):
        return render_template(
            "lead/progress.html",
            progress=measure_progress(session, study),
            hours=measure_hours(session, study),
            frequencies=topic_frequencies(read_matrix(session, study)),
        )


@blueprint.get("/agreement")
def agreement() -> ResponseReturnValue:
    version, all_phrases = _filters()
    with reading() as (session, study):
        matrix, guidelines = read_matrix(session, study), versions(session, study)
        if version not in (None, *(guideline.version for guideline in guidelines)):
            abort(404, gettext("The guideline has no such version."))
        covered = matrix.covering(all_phrases=all_phrases, version=version)
        trend = measure_kappa_trend(session, study, all_phrases=all_phrases, version=version)
        pairs = partial(measure_agreement, session, study, version=version, as_downloaded=True)
        return render_template(
            "lead/agreement.html",
            pseudonyms={n.name: nurse_pseudonym(study, n) for n in nurses_of(session, study)},
            version=version,
            all_phrases=all_phrases,
            guidelines=guidelines,
            headline=pairs(),
            everything=pairs(all_phrases=True),
            groups=group_agreement(covered, study.panel),
            intervals=fleiss_intervals(covered, study.panel),
            fewest=FEWEST_PHRASES,
            cautions=agreement_cautions(session, study, version=version),
            trend=trend,
            chart=trend_chart(study.topic_labels, trend).chart,
        )


@blueprint.get("/ranker")
def ranker() -> ResponseReturnValue:
    with reading() as (session, study):
        return render_template(
            "lead/ranker.html",
            results=ranker_results(session, study),
            verdicts=_verdicts(study, current_run(session, study.id, "ranker")),
            progress=measure_progress(session, study),
            hours=measure_hours(session, study),
            checking=hours_to_check(session, study),
            page=requested_page(
                partial(recent_runs, session, study.id, failed="failed" in request.args), size=10
            ),
            **_runs(session, study, "ranker"),
        )


@blueprint.get("/icd")
def classifier() -> ResponseReturnValue:
    with reading() as (session, study):
        return render_template(
            "lead/classifier.html", titles=TITLES, **_runs(session, study, "icd")
        )


@blueprint.get("/results/<file>")
def result(file: str) -> ResponseReturnValue:
    version, every = _filters()
    data = download_result(services().database, g.member, file, all_phrases=every, version=version)
    if data is None:
        abort(
            404, gettext("The study has no such figures now. Reload the page that you came from.")
        )
    # Figures of different phrases must not be taken for each other in a folder of downloads.
    covers = f"{f'guideline-{version}-' if version else ''}{'all-phrases-' if every else ''}"
    return attachment(data, f"{g.member.study.name}-{covers}{file}")


@blueprint.get("/audit")
def trail() -> ResponseReturnValue:
    with reading() as (session, study):
        page = requested_page(partial(audit.trail, session, study.id))
    return render_template("lead/trail.html", page=page)


def _filters() -> tuple[int | None, bool]:
    """The guideline's version, and whether all phrases count."""
    return request.args.get("version", type=int), request.args.get("phrases") == "all"


def _verdicts(study: Study, model: Training | None) -> dict[str, str]:
    """Give each topic's one verdict on stopping, which is the advice's."""
    report = (model and model.report) or {}
    return {
        key: report[key]["advice"]["verdict"] if key in report else "cannot_tell"
        for key in study.topic_keys
    }


def _runs(session: Session, study: Study, kind: Kind) -> dict[str, Training | None]:
    """The latest run that ended, the one under way, and the one whose model is in use."""
    return {
        "run": latest_run(session, study.id, "trained", "waiting", "failed", kind=kind),
        "running": latest_run(session, study.id, "running", kind=kind),
        "model": current_run(session, study.id, kind),
    }

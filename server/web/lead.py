"""The lead's pages. A modeller sees the overview, without the nurses' own figures."""

from functools import partial

from flask import Blueprint, flash, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from annotation.agreement import measure_agreement
from annotation.disagreements import open_disagreements, opened, unopened
from annotation.progress import measure_progress
from annotation.runs import latest_run
from annotation.studies import raise_test_size
from annotation.tables import Study
from learners.errors import WardrankError
from server.web.paging import requested_page
from server.web.services import services

blueprint = Blueprint("lead", __name__, url_prefix="/studies/<study>")

OPENED_AT_ONCE = 20


@blueprint.get("/")
def overview() -> ResponseReturnValue:
    with services().database.read() as session:
        study = session.get_one(Study, g.member.study_id)
        return render_template(
            "overview.html",
            study=study,
            progress=measure_progress(session, study),
            headline=measure_agreement(session, study),
            everything=measure_agreement(session, study, all_phrases=True),
            model=latest_run(session, study.id, "trained"),
            run=latest_run(session, study.id, "trained", "waiting", "failed"),
            running=latest_run(session, study.id, "running"),
        )


@blueprint.post("/test-size")
def test_size() -> ResponseReturnValue:
    try:
        with services().database.write() as session:
            study = session.get_one(Study, g.member.study_id)
            raise_test_size(study, request.form.get("size", 0, type=int))
        flash(f"The test size is now {study.test_size:,}.")
    except WardrankError as error:
        flash(str(error))
    return redirect(url_for(".overview", study=g.member.study.name))


@blueprint.get("/disagreements")
def disagreements() -> ResponseReturnValue:
    study = g.member.study
    with services().database.read() as session:
        waiting = len(unopened(session, study))
        page = requested_page(partial(opened, session, study))
    return render_template(
        "disagreements.html", page=page, waiting=waiting, batch=min(waiting, OPENED_AT_ONCE)
    )


@blueprint.post("/disagreements")
def open_answers() -> ResponseReturnValue:
    with services().database.write() as session:
        open_disagreements(session, g.member.study, OPENED_AT_ONCE)
    return redirect(url_for(".disagreements", study=g.member.study.name))

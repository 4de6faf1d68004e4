"""A patient's diagnosis codes and predicted groups, on a tab of her page."""

from flask import Blueprint, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext

from annotation.db.tables import Patient
from annotation.patients.predictions import (
    codes_of,
    course_of,
    entries_of,
    prediction_for,
    reveal_prediction,
    set_codes,
)
from annotation.patients.stay import stay_of
from learners.icd.codes import CODE_SYSTEMS, Code
from learners.icd.groups import TITLES
from learners.icd.titles import MOST_FOUND, edition_of, find_codes
from server.web.forms.stale_forms import Fact, Facts, ask, check_seen
from server.web.lead.patients import chosen, viewing
from server.web.responses import done
from server.web.services import owned, writing

blueprint = Blueprint("coding", __name__, url_prefix="/studies/<study>")


@blueprint.get("/patients/<int:patient_id>/codes")
def index(patient_id: int) -> ResponseReturnValue:
    with viewing(patient_id) as (session, _, patient, render):
        entries, prediction = entries_of(session, patient), prediction_for(session, patient)
        return render(
            "lead/coding.html",
            stay=stay_of(session, patient),
            codes=list(entries),
            seen=_codes(list(entries)),
            entries=entries,
            prediction=prediction,
            course=prediction and course_of(prediction),
            titles=TITLES,
        )


@blueprint.post("/patients/<int:patient_id>/codes")
def save(patient_id: int) -> ResponseReturnValue:
    with writing() as (session, study):
        coded = owned(session, Patient, patient_id)
        check_seen(_codes(codes_of(session, coded)))
        typed = {system: request.form[system] for system in CODE_SYSTEMS}
        said = set_codes(session, study, coded, typed, g.member.name, ask)
    return done(said, ".index", patient_id=patient_id, **chosen())


@blueprint.post("/patients/<int:patient_id>/prediction")
def reveal(patient_id: int) -> ResponseReturnValue:
    with writing() as (session, study):
        reveal_prediction(session, study, owned(session, Patient, patient_id), g.member.name)
    return redirect(url_for(".index", patient_id=patient_id, _anchor="prediction", **chosen()))


@blueprint.get("/codes")
def titles() -> ResponseReturnValue:
    system = "icd10" if request.args.get("system") == "icd10" else "icd9"
    edition = edition_of(system, g.member.study.language)
    found = find_codes(request.args.get("words", ""), edition)
    return render_template(
        "lead/code_titles.html", found=found, system=system, name=edition, most=MOST_FOUND
    )


def _codes(codes: list[Code]) -> Facts:
    """The form has a field for each system, since V58.61 is a code in both."""
    names = {"icd9": gettext("ICD-9 codes"), "icd10": gettext("ICD-10 codes")}
    return {
        system: Fact(name, ", ".join(str(code) for code in codes if code.system == system))
        for system, name in names.items()
    }

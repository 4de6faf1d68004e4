"""The list of patients, a patient's summary and notes, and pasted text."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date
from functools import partial
from typing import Any

from flask import Blueprint, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from sqlalchemy.orm import Session

from annotation.db.tables import Note, Patient, Study, Topic
from annotation.files.language import language_warnings
from annotation.findings.scores import note_scores, scoring_status
from annotation.labelling.sendings import free_by_note
from annotation.patients import forgotten
from annotation.patients.glance import MOST_IN_ONE_COLUMN, at_a_glance, lines_about
from annotation.patients.lookup import list_patients, phrases_without_notes, view_patient
from annotation.patients.stay import first_from, has_clock_times, last_day, read_notes, stay_of
from annotation.privacy.hiding import Hiding, doubting_of
from annotation.removal.forget import forget_patient, plan_forgetting
from annotation.removal.names import what_writing_loses
from annotation.removal.redact import plan_redaction, redact_words
from annotation.study.extra_columns import kept_by_note
from annotation.study.settings import uses_icd
from annotation.training.highlights import highlighter, score_pasted, score_texts
from learners.errors import WardrankError
from learners.icd.groups import TITLES
from learners.messages import Message, joined
from learners.ranking.inputs import TOP_RANK
from server.web.forms.double_submit import for_this_sign_in, from_this_sign_in
from server.web.lead.removals import ask_before_erasing
from server.web.responses import done, requested_page
from server.web.services import owned, reading, writing

NOTES_ON_A_PAGE = 20

blueprint = Blueprint("patients", __name__, url_prefix="/studies/<study>")


def chosen() -> dict[str, Any]:
    """Give what she chose on a patient's page, which every link and form there carries on."""
    return {name: request.args[name] for name in ("topic", "span") if name in request.args}


@contextmanager
def viewing(patient_id: int) -> Iterator[tuple[Session, Study, Patient, Callable[..., str]]]:
    """Record that a patient is viewed, and give her with a function that draws one of her tabs."""
    with writing() as (session, study):
        alias = view_patient(session, study, owned(session, Patient, patient_id), g.member.name)
    with reading() as (session, study):
        shown = owned(session, Patient, patient_id)
        render = partial(
            render_template,
            patient=shown,
            alias=alias,
            has_coding=uses_icd(session, study),
            topic=_topic(study),
            here={"patient_id": patient_id, **chosen()},
        )
        yield session, study, shown, render


@blueprint.route("/patients", methods=["GET", "POST"])
def index() -> ResponseReturnValue:
    uncoded, order = request.args.get("uncoded"), request.values.get("order") or None
    if request.method == "POST":
        # Sealed, a patient's id stays out of logs and of the browser's history, and Back works.
        found = for_this_sign_in(request.form["search"])
        return redirect(url_for(".index", uncoded=uncoded, order=order, found=found))
    search = from_this_sign_in(request.args.get("found", "")) or ""
    with reading() as (session, study):
        topic = next((t for t in study.topics if order == f"topic:{t.key}"), None)
        group = next((code for code in TITLES if order == f"group:{code}"), None)
        listed = partial(list_patients, session, study, search=search, uncoded=bool(uncoded))
        scores = note_scores(session, study) if topic else None
        return render_template(
            "lead/patients.html",
            page=requested_page(partial(listed, topic=topic and topic.key, group=group)),
            search=search,
            uncoded=uncoded,
            order=order,
            topic=topic,
            group=group,
            basis=scores.basis[topic.key] if scores and topic else None,
            notices=scoring_status(session, study).notices if topic else [],
            has_coding=uses_icd(session, study),
            titles=TITLES,
        )


@blueprint.get("/patients/<int:patient_id>")
def patient(patient_id: int) -> ResponseReturnValue:
    with viewing(patient_id) as (session, study, shown, render):
        found = _in_span(session, study, shown)
        return render(
            "lead/glance.html",
            **found,
            summaries=at_a_glance(found["reading"]),
            has_columns=len(study.topics) > MOST_IN_ONE_COLUMN,
            doubting=doubting_of(session, study),
        )


@blueprint.get("/patients/<int:patient_id>/phrases")
def phrases(patient_id: int) -> ResponseReturnValue:
    with viewing(patient_id) as (session, study, shown, render):
        found = _in_span(session, study, shown)
        lines = lines_about(found["reading"], _topic(study).key)
        page = requested_page(lambda limit, offset: lines[offset : offset + limit])
        return render("lead/top_phrases.html", **found, page=page)


@blueprint.get("/patients/<int:patient_id>/notes")
def notes(patient_id: int) -> ResponseReturnValue:
    """Show the page of notes that holds the wanted `note`, or the first one of a `day`."""
    with viewing(patient_id) as (session, study, shown, render):
        stay, ranker = stay_of(session, shown), highlighter(session, study)
        day = request.args.get("day", type=date.fromisoformat)
        if day and (first := first_from(stay, day)):
            place = {"note": first.id, "_anchor": f"n{first.id}", **chosen()}
            return redirect(url_for(".notes", patient_id=patient_id, **place))
        wanted = request.args.get("note", type=int)
        pages = [stay[at : at + NOTES_ON_A_PAGE] for at in range(0, len(stay), NOTES_ON_A_PAGE)]
        at = next((n for n, page in enumerate(pages) if wanted in [note.id for note in page]), 0)
        page = pages[at] if pages else []
        texts = score_texts(ranker, [note.text for note in page], doubting_of(session, study))
        return render(
            "lead/notes.html",
            stay=stay,
            pages=pages,
            at=at,
            notes=list(zip(page, texts, strict=True)),
            has_clock=has_clock_times(stay),
            kept=kept_by_note(session, shown.id),
            loose=phrases_without_notes(session, shown),
            free=free_by_note(session, shown),
            ranker=ranker,
        )


@blueprint.post("/notes/<int:note_id>/redact")
def redact(note_id: int) -> ResponseReturnValue:
    return _redact(Note, note_id)


@blueprint.post("/patients/<int:patient_id>/redact")
def redact_loose(patient_id: int) -> ResponseReturnValue:
    return _redact(Patient, patient_id)


@blueprint.post("/patients/<int:patient_id>/forget")
def forget(patient_id: int) -> ResponseReturnValue:
    with reading() as (session, study):
        gone = owned(session, Patient, patient_id)
        if request.form["patient"].strip() != gone.key:
            raise WardrankError("forget.unconfirmed", "Type the patient's id exactly, to confirm.")
        plan = plan_forgetting(session, study, gone)
        losses = what_writing_loses(session, study, plan)
    with writing() as (session, study):
        gone, question = (
            owned(session, Patient, patient_id),
            Message("hidden.question", "Go ahead?"),
        )
        ask_before_erasing(session, study, plan, losses, question)
        removal = forget_patient(session, study, gone, g.member.name, plan)
    return redirect(url_for("removals.status", removal_id=removal.id))


@blueprint.get("/patients/forgotten")
def kept_out() -> ResponseReturnValue:
    with reading() as (session, study):
        page = requested_page(partial(forgotten.forgotten_in, session, study))
    return render_template("lead/forgotten.html", page=page)


@blueprint.post("/patients/forgotten")
def lift() -> ResponseReturnValue:
    with writing() as (session, study):
        said = forgotten.lift(session, study, request.form["patient"].strip(), g.member.name)
    return done(said, ".kept_out")


@blueprint.route("/paste", methods=["GET", "POST"])
def paste() -> ResponseReturnValue:
    with reading() as (session, study):
        ranker, hiding = highlighter(session, study), Hiding.of(session, study)
        doubting = doubting_of(session, study)
    pasted = request.form.get("text")
    texts = [score_pasted(ranker, pasted, hiding, doubting)] if pasted else []
    warnings = language_warnings([pasted or ""], study.language)
    topic, least = _topic(study), min(max(request.values.get("least", 1, type=int), 0), TOP_RANK)
    top = [
        phrase
        for text in texts
        for phrase in text.phrases
        if (rank := phrase.ranks[topic.key]) is not None and rank >= least
    ]
    top.sort(key=lambda phrase: -(phrase.scores[topic.key] or 0))
    return render_template(
        "lead/paste.html",
        texts=texts,
        ranker=ranker,
        warnings=warnings,
        topic=topic,
        least=least,
        top=top,
    )


def _redact(table: type[Note] | type[Patient], row_id: int) -> ResponseReturnValue:
    def unit_in(session: Session) -> Note | Patient:
        return owned(session, Note, row_id) if table is Note else owned(session, Patient, row_id)

    words, question = request.form["words"], Message("redaction.ask", "Mask it?")
    with reading() as (session, study):
        plan = plan_redaction(session, study, unit_in(session), words)
        losses = what_writing_loses(session, study, plan)
        plan.search.snapshots(session, study)
    with writing() as (session, study):
        ask_before_erasing(session, study, plan, losses, question)
        removal = redact_words(session, study, unit := unit_in(session), words, g.member.name, plan)
    said = Message("redaction.done", "Places masked: {places:,}.", places=removal.places)
    if removal.withdrawn:
        gone = Message(
            "redaction.withdrawn", "Snapshots withdrawn: {names}.", names=removal.withdrawn
        )
        said = joined([said, gone])
    return back_to_notes(said, unit)


def back_to_notes(said: Message, unit: Note | Patient) -> ResponseReturnValue:
    """Say what was done to a note or a patient, on the page of notes where it was asked for."""
    if isinstance(unit, Note):
        return done(said, "patients.notes", patient_id=unit.patient_id, note=unit.id, **chosen())
    note = request.args.get("note")
    return done(said, "patients.notes", patient_id=unit.id, note=note, **chosen())


def _topic(study: Study) -> Topic:
    return next((t for t in study.topics if t.key == request.values.get("topic")), study.topics[0])


def _in_span(session: Session, study: Study, shown: Patient) -> dict[str, Any]:
    """Read the whole stay, or its last 24 hours if she chose those."""
    stay = stay_of(session, shown)
    day = last_day(stay) if request.args.get("span") == "day" else []
    return {
        "stay": stay,
        "is_day": bool(day),
        "has_clock": has_clock_times(stay),
        "loose": phrases_without_notes(session, shown),
        "reading": read_notes(session, study, day or stay),
    }

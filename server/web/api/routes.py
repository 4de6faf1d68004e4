"""The JSON API. A lead's token reaches the live study, and a modeller's the latest snapshot."""

import json
from dataclasses import asdict
from typing import Any

from apiflask import APIBlueprint, FileSchema
from flask import g
from flask.typing import ResponseReturnValue
from sqlalchemy.orm import Session

from annotation.agreement.cautions import agreement_json
from annotation.db.actions import Action
from annotation.db.tables import Snapshot, Study
from annotation.exports.findings.figures import findings_json
from annotation.exports.snapshots.released import (
    AGREEMENT_FILE,
    MODEL_FILES,
    named_or_latest,
    released_file,
    standing_snapshots,
)
from annotation.files.language import language_warnings
from annotation.findings.question import Question
from annotation.privacy.doubts import Doubting
from annotation.privacy.hiding import Hiding
from annotation.training.highlights import current_ranker, score_pasted
from learners.errors import CommandError
from learners.messages import verbatim
from learners.ranking import load_ranker
from server.web import snapshots
from server.web.api import schemas
from server.web.responses import exported_table
from server.web.services import leaving

blueprint = APIBlueprint("api", __name__, url_prefix="/api/v1", tag="Study")

_needs_token = blueprint.doc(security="token", responses=[401, 403, 422])
_gives_file = blueprint.output(FileSchema(), content_type="application/octet-stream")


@blueprint.get("/agreement")
@blueprint.input(schemas.AgreementQuery, location="query", arg_name="query")
@blueprint.output(schemas.Agreement)
@_needs_token
def agreement(query: dict[str, Any]) -> Any:
    """Cohen's κ for each topic and pair of nurses."""
    with leaving() as out:
        session, study = out.session, out.study
        if (snapshot := _answering(session, study, query)) is None:
            return {"snapshot": None} | agreement_json(
                session, study, all_phrases=query["all_phrases"], pseudonyms=not query["real_ids"]
            )
        if query["real_ids"]:
            raise CommandError("Only a lead can ask for real names, and only of the live study.")
        released = json.loads(released_file(session, snapshot, AGREEMENT_FILE) or b"")
    figures = released["all_phrases" if query["all_phrases"] else "headline"]
    return {"snapshot": snapshot.name} | figures


@blueprint.get("/findings")
@blueprint.input(schemas.FindingsQuery, location="query", arg_name="query")
@blueprint.output(schemas.Findings)
@_needs_token
def findings(query: dict[str, Any]) -> Any:
    """The share of notes or patients that document each topic, in the live study. For leads only.

    Only a column's approved values are named, and groups of under five patients are withheld.
    """
    topics, between = query.pop("topic"), tuple(query.pop("between")) or None
    with leaving() as out:
        found = findings_json(out, Question(**query, between=between), topics)
        out.record(Action.DOWNLOADED, verbatim("findings.json"))
    return found


@blueprint.post("/score")
@blueprint.input(schemas.Text, arg_name="body")
@blueprint.input(schemas.SnapshotQuery, location="query", arg_name="query")
@blueprint.output(schemas.ScoredText)
@_needs_token
def score(body: dict[str, str], query: dict[str, Any]) -> Any:
    """Cut a text into phrases, and score and rank each. Nothing is stored.

    Scores and ranks are a research aid, and not for clinical decisions.
    """
    with leaving() as out:
        session, study = out.session, out.study
        if (snapshot := _answering(session, study, query)) is None:
            ranker, hiding = current_ranker(session, study), Hiding.of(session, study)
            doubting = out.doubting
        else:
            model = released_file(session, snapshot, MODEL_FILES["ranker"])
            ranker = load_ranker(model) if model else None
            # Hiding the study's names and ids would tell a modeller, try by try, who is in it.
            hiding = Hiding(study.language)
            doubting = Doubting(study.language, let_go=(ranker and ranker.let_go) or ())
    scored = asdict(score_pasted(ranker, body["text"], hiding, doubting, leaves=True))
    assert ranker
    warnings = [*ranker.cautions, *language_warnings([body["text"]], study.language)]
    answered = {"snapshot": snapshot and snapshot.name, "basis": ranker.basis}
    return scored | answered | {"warnings": warnings}


@blueprint.get("/export")
@blueprint.input(schemas.ExportQuery, location="query", arg_name="query")
@_gives_file
@_needs_token
def table(query: dict[str, Any]) -> ResponseReturnValue:
    """A table of the live study. For leads only."""
    return exported_table(query["table"], query["format"], real_ids=query["real_ids"])


@blueprint.get("/snapshots")
@blueprint.output(schemas.Snapshot(many=True))
@_needs_token
def released() -> Any:
    """The released snapshots, the latest first."""
    with leaving() as out:
        return standing_snapshots(out.session, out.study)


@blueprint.get("/snapshots/<name>")
@_gives_file
@_needs_token
def bundle(name: str) -> ResponseReturnValue:
    """A snapshot, as a zip file."""
    return snapshots.bundle(name)


def _answering(session: Session, study: Study, query: dict[str, Any]) -> Snapshot | None:
    """None stands for the live study."""
    if g.member.role == "lead" and query["snapshot"] is None:
        return None
    return named_or_latest(session, study, query["snapshot"])

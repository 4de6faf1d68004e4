"""The page on which a lead plans the test set and the nurses' hours."""

import math

from flask import Blueprint, g, render_template, request
from flask.typing import ResponseReturnValue
from flask_babel import gettext
from werkzeug.datastructures import MultiDict

from annotation.db.tables import Study
from annotation.labelling.testset import has_drawn
from annotation.study import settings
from annotation.study.progress import USUAL_SECONDS
from annotation.training import planning
from learners.errors import WardrankError
from learners.messages import Message, joined
from learners.planning import ENOUGH_POSITIVES, Suggestion
from server.web.forms.stale_forms import Fact, Facts, ask, check_seen
from server.web.responses import done
from server.web.services import reading, writing

blueprint = Blueprint("planning", __name__, url_prefix="/studies/<study>")


@blueprint.get("/plan")
def index() -> ResponseReturnValue:
    with reading() as (session, study):
        suggestions = planning.suggest_shares(session, study)
        wishes, plan, mistake = _wishes(study, request.args, suggestions), None, None
        raised = [found is not None for found in suggestions]
        try:
            plan = planning.work_out(session, study, wishes, raised)
        except WardrankError as error:
            mistake = error.message
        return render_template(
            "lead/plan.html",
            study=study,
            suggestions=suggestions,
            wishes=wishes,
            plan=plan,
            mistake=mistake,
            margins=planning.MARGINS,
            enough=ENOUGH_POSITIVES,
            least_size=settings.least_test_size(study),
            smallest_panel=settings.smallest_panel(session, study),
            has_drawn=has_drawn(session, study),
            seen=_facts(study),
        )


@blueprint.post("/plan")
def adopt() -> ResponseReturnValue:
    with writing() as (session, study):
        check_seen(_facts(study))
        wishes = _wishes(study, request.form, [None] * len(study.topics))
        # As on her page, whatever the ranker has learned since.
        raised = [key in request.form.getlist("raised") for key in study.topic_keys]
        plan = planning.work_out(session, study, wishes, raised)
        if loss := settings.panel_loss(session, study, wishes.panel):
            ask(joined([loss, Message("panel.question", "Raise the panel?")]))
        said = planning.adopt(session, study, plan, g.member.name)
    return done(said, ".index")


def _wishes(
    study: Study, typed: MultiDict[str, str], suggestions: list[Suggestion | None]
) -> planning.Wishes:
    """Read her fields. One that is missing is as the study has it, or as the notes suggest."""

    def number(name: str, missing: float) -> float:
        value = typed.get(name, -1.0, type=float) if name in typed else missing
        return value if math.isfinite(value) else -1

    def usual(planned: float | None, found: Suggestion | None) -> float:
        return planned or (max(round(found.frequency, 3), 0.001) if found else planning.USUAL_SHARE)

    return planning.Wishes(
        shares=[
            number(f"share-{topic.key}", 100 * usual(topic.planned_share, found)) / 100
            for topic, found in zip(study.topics, suggestions, strict=True)
        ],
        margin=number("margin", study.planned_margin or 0) or None,
        test_size=int(number("test", study.test_size)),
        panel=int(number("panel", study.panel)),
        seconds=number("seconds", study.planned_seconds or USUAL_SECONDS),
        draw=next((draw for draw in settings.DRAWS if draw == typed.get("draw")), study.draw),
    )


def _facts(study: Study) -> Facts:
    labels = ", ".join(study.topic_labels.values())
    return {
        "test": Fact(gettext("The test size"), str(study.test_size), is_field=False),
        "panel": Fact(gettext("The panel"), str(study.panel), is_field=False),
        "draw": Fact(gettext("The draw"), study.draw, settings.DRAWS[study.draw], is_field=False),
        "topics": Fact(gettext("The list of topics"), [*study.topic_keys], labels, is_field=False),
    }

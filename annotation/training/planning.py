"""Planning a study before anyone labels: the test set that it needs, and the nurses' hours."""

from dataclasses import dataclass

from sqlalchemy.orm import Session

from annotation.db import audit
from annotation.db.actions import Action
from annotation.db.tables import Phrase, Study
from annotation.kinds import Draw
from annotation.labelling.answers import LONGEST_ANSWER
from annotation.labelling.follow_ups import late_topics
from annotation.labelling.queue import TRAINING_PER_TEST
from annotation.labelling.testset import has_drawn
from annotation.study import settings
from annotation.study.progress import HOUR, count_rows
from annotation.training.draw_sizes import drawing_scorer
from annotation.training.note_sample import training_sample
from learners.errors import WardrankError
from learners.messages import Message
from learners.planning import (
    Forecast,
    Suggestion,
    forecast,
    plan_test,
    should_enrich,
    suggest_frequency,
)

USUAL_SHARE = 0.05
"""For a topic of which the notes suggest nothing."""
MARGINS = (0.25, 0.2, 0.15, 0.1, 0.05)


@dataclass(frozen=True)
class Wishes:
    """What the lead expects and wants. `test_size` counts only where she gives no `margin`."""

    shares: list[float]
    margin: float | None
    test_size: int
    panel: int
    seconds: float
    draw: Draw


@dataclass(frozen=True)
class WorkPlan:
    wishes: Wishes
    enriched: bool
    test: Forecast
    training_answers: int
    needed: int
    """How many phrases the test patients must have, to hold the test set and its positives."""
    available: int

    def hours(self, answers: int) -> float:
        return answers * self.wishes.seconds / HOUR


def suggest_shares(session: Session, study: Study) -> list[Suggestion | None]:
    """Guess each topic's frequency from the training notes, with the ranker that would draw."""
    if not (passages := training_sample(session, study).passages):
        return [None] * len(study.topics)
    return list(map(suggest_frequency, drawing_scorer(session, study)(passages).T))


def work_out(session: Session, study: Study, wishes: Wishes, raised: list[bool]) -> WorkPlan:
    """Work out a plan. `raised` tells for each topic whether a ranker can find its phrases."""
    if not 1 <= wishes.seconds <= LONGEST_ANSWER:
        raise WardrankError(
            "plan.seconds", "An answer takes from 1 to {most:.0f} seconds.", most=LONGEST_ANSWER
        )
    panel, shares = settings.checked_panel(wishes.panel), wishes.shares
    size = study.test_size if wishes.margin else settings.checked_test_size(study, wishes.test_size)
    draw = study.draw if has_drawn(session, study) else wishes.draw
    enriched = should_enrich(shares, size) if draw == "automatic" else draw == "enriched"
    late = late_topics(session, study)
    pairs = zip(study.topic_keys, raised, strict=True)
    raised = [enriched and can and key not in late for key, can in pairs]
    if wishes.margin:
        size = plan_test(shares, wishes.margin, panel, raised).phrases
        size = min(max(size, settings.least_test_size(study)), settings.MOST_TEST_PHRASES)
    test = forecast(shares, size, panel, raised)
    holding = (topic.positives / share for topic, share in zip(test.topics, shares, strict=True))
    return WorkPlan(
        wishes,
        enriched,
        test,
        training_answers=size * TRAINING_PER_TEST * (1 if study.plan == "ranker" else panel),
        needed=max(size, round(max(holding))),
        available=count_rows(session, study, Phrase, Phrase.split == "test", Phrase.use == "study"),
    )


def adopt(session: Session, study: Study, plan: WorkPlan, actor: str) -> Message:
    """Set the test size, the panel and the draw. Returns sentences that say what they now are."""
    wishes = plan.wishes
    settings.set_panel(session, study, wishes.panel, study.plan, actor)
    if not has_drawn(session, study):
        settings.set_draw(session, study, "enriched" if plan.enriched else "uniform", actor)
    study.test_size = plan.test.phrases
    study.planned_seconds, study.planned_margin = wishes.seconds, wishes.margin
    for topic, share in zip(study.topics, wishes.shares, strict=True):
        topic.planned_share = share
    said = Message(
        "plan.adopted",
        "The test size is {test:,}, the panel {panel}, and the draw {draw}.",
        test=study.test_size,
        panel=study.panel,
        draw=settings.DRAWS[study.draw],
    )
    audit.record(session, study.id, actor, Action.ADOPTED_A_TEST_PLAN, said)
    return said

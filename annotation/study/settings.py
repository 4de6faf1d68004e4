"""Creating and finding studies, and their settings."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from typing import Literal

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from annotation.db import audit
from annotation.db.actions import Action
from annotation.db.tables import (
    DEFAULT_PANEL,
    LARGEST_PANEL,
    Change,
    Diagnosis,
    Patient,
    Phrase,
    Study,
)
from annotation.kinds import Draw, Plan
from annotation.labelling.testset import has_drawn
from annotation.people.accounts import plain_name
from annotation.study.counting import fit_wording
from annotation.study.guidelines import plain_text, publish
from annotation.study.library import read_library
from annotation.study.topics import Row, first_topics
from learners.errors import CommandError, WardrankError
from learners.languages import Language
from learners.messages import Message, any_of, joined, verbatim

MOST_TEST_PHRASES = 1_000_000
MOST_PRACTICE_PHRASES = 100

STATES = {
    "open": Message("study.open", "open"),
    "paused": Message("study.paused", "paused"),
    "closed": Message("study.closed", "closed"),
}
PLANS: dict[Plan, Message] = {
    "corpus": Message("plan.corpus", "corpus"),
    "ranker": Message("plan.ranker", "ranker"),
}
DRAWS: dict[Draw, Message] = {
    "automatic": Message("draw.automatic", "automatic"),
    "enriched": Message("draw.enriched", "enriched"),
    "uniform": Message("draw.uniform", "uniform"),
}


def create_study(
    session: Session,
    name: str,
    language: Language,
    topics: Sequence[str | Row] = (),
    guideline: str = "",
    *,
    present: Collection[str] = (),
    practice: int = 0,
    panel: int = DEFAULT_PANEL,
    plan: str = "corpus",
    draw: Draw = "automatic",
    actor: str = audit.COMMAND_LINE,
) -> Study:
    """Create a study. Each topic is `KEY`, `KEY=Label` or a row; none means the default three.

    The topics whose keys are in `present` count only what is present.
    """
    name = checked_name(name, "study")
    if taken := same_name(name, session.scalars(select(Study.name))):
        raise WardrankError(
            "study.name_taken", "There is a study called '{name}' already.", name=taken
        )
    study = Study(
        name=name,
        language=language,
        panel=checked_panel(panel),
        plan=_checked_plan(plan),
        draw=draw,
        practice_size=_checked_practice(practice),
        guideline=plain_text(guideline) or read_library(language).guideline,
        topics=first_topics(language, topics, present),
    )
    fit_wording(study)
    session.add(study)
    session.flush()
    publish(session, study)
    labels = joined(study.topic_labels.values(), ", ")
    audit.record(session, study.id, actor, Action.CREATED_THE_STUDY, labels)
    return study


def checked_name(name: str, kind: Literal["study", "snapshot"]) -> str:
    """A name that can stand in an address and in a file's name."""
    name = unicodedata.normalize("NFC", name).strip()
    if not re.fullmatch(r"\w[\w.-]{0,63}", name):
        refused = (
            Message("study.bad_name", "'{name}' cannot name a study.", name=name)
            if kind == "study"
            else Message("study.bad_snapshot_name", "'{name}' cannot name a snapshot.", name=name)
        )
        rule = Message(
            "study.name_rule", "Use up to 64 letters, digits, '.', '-' and '_', with no spaces."
        )
        raise WardrankError(joined([refused, rule]))
    return name


def same_name(name: str, names: Iterable[str]) -> str | None:
    """Find one that a reader, or a folder of downloads, would take for this name."""
    return next((other for other in names if plain_name(other) == plain_name(name)), None)


def find_study(session: Session, name: str) -> Study:
    study = session.scalar(select(Study).filter_by(name=unicodedata.normalize("NFC", name)))
    if study is None:
        raise CommandError(f"There is no study called '{name}'. Create it with `study create`.")
    return study


def set_state(
    session: Session, study: Study, state: Literal["open", "paused", "closed"], actor: str
) -> None:
    if study.state == state:
        return
    study.state = state
    audit.record(session, study.id, actor, Action.CHANGED_THE_STUDYS_STATE, STATES[state])


def ask_for_icd(session: Session, study: Study, actor: str) -> None:
    """Turn the ICD-9 pages on, for a lead who will enter the diagnoses herself."""
    if not study.wants_icd:
        study.wants_icd = True
        audit.record(session, study.id, actor, Action.ASKED_FOR_THE_ICD_9_PAGES)


def uses_icd(session: Session, study: Study) -> bool:
    """Say whether the study has diagnoses, or a lead has asked for the ICD-9 pages."""
    coded = select(Diagnosis.id).join(Patient).where(Patient.study_id == study.id).limit(1)
    return study.wants_icd or session.scalar(coded) is not None


def least_test_size(study: Study) -> int:
    """Lowering it once phrases are handed out would let a lead stop at a figure that she likes."""
    return study.test_size if study.drawn else 1


def checked_test_size(study: Study, test: int) -> int:
    least = least_test_size(study)
    if not least <= test <= MOST_TEST_PHRASES:
        bounds = {"least": least, "most": MOST_TEST_PHRASES}
        raise WardrankError(
            Message(
                "sizes.test_lowered",
                "The test size can only be raised: give a number from {least:,} to {most:,}.",
                **bounds,
            )
            if study.drawn
            else Message(
                "sizes.test_range",
                "The test size is out of range: give a number from {least:,} to {most:,}.",
                **bounds,
            )
        )
    return test


def set_practice(session: Session, study: Study, size: int, actor: str) -> Message:
    """Set the practice round's size. Returns a sentence that says what the sizes now are."""
    said = Message(
        "sizes.set",
        "The test size is {test:,}, and the practice size {practice}.",
        test=study.test_size,
        practice=size,
    )
    if size != study.practice_size:
        study.practice_size = _checked_practice(size)
        audit.record(session, study.id, actor, Action.CHANGED_THE_SIZES, said)
    return said


def set_draw(session: Session, study: Study, draw: Draw, actor: str) -> Message:
    """Choose how test phrases are drawn. Returns a sentence that says how they now are."""
    said = Message("draw.set", "The draw is {draw}.", draw=DRAWS[draw])
    if draw != study.draw:
        if has_drawn(session, study):
            raise WardrankError(
                "draw.begun", "The draw cannot be changed: nurses have been given test phrases."
            )
        # Any sizes were worked out for the other draw.
        study.draw, study.sizing_due = draw, study.sized_revision is not None
        audit.record(session, study.id, actor, Action.CHANGED_THE_DRAW, said)
    return said


def smallest_panel(session: Session, study: Study) -> int:
    """No phrase may have more answers than the panel."""
    most = select(func.max(Phrase.answer_count)).filter_by(study_id=study.id)
    return session.scalar(most) or 1


def set_panel(session: Session, study: Study, panel: int, plan: str, actor: str) -> Message:
    """Set the panel and the plan. Returns a sentence that says what they now are."""
    wanted = checked_panel(panel), _checked_plan(plan)
    if panel < (least := smallest_panel(session, study)):
        raise WardrankError(
            "panel.too_small",
            "The panel cannot be {panel}, since some phrases have {least} answers already.",
            panel=panel,
            least=least,
        )
    said = Message(
        "panel.set",
        "The panel is {panel}, and the plan is {plan}.",
        panel=panel,
        plan=PLANS[wanted[1]],
    )
    if wanted != (study.panel, study.plan):
        study.panel, study.plan = wanted
        study.changed(Change.ANSWERS)
        audit.record(session, study.id, actor, Action.CHANGED_THE_PANEL_OR_THE_PLAN, said)
    return said


def panel_loss(session: Session, study: Study, panel: int) -> Message | None:
    """What a larger panel would cost, in a sentence."""
    complete = select(func.count()).where(
        Phrase.study_id == study.id, Phrase.answer_count == study.panel
    )
    if not study.panel < panel <= LARGEST_PANEL or not (count := session.scalar(complete)):
        return None
    return Message(
        "panel.loss",
        "Complete phrases that have no rank, and count in no test figure, until {panel} "
        "nurses have answered them: {count:,}. Once a phrase has more than {present} "
        "answers, the panel cannot go back.",
        panel=panel,
        count=count,
        present=study.panel,
    )


def set_recipe(
    session: Session, study: Study, recipe: str, encoder: str | None, actor: str
) -> None:
    study.recipe, study.encoder = recipe, encoder
    study.changed(Change.PHRASES_REWORKED)
    audit.record(session, study.id, actor, Action.CHANGED_THE_RANKERS_RECIPE, verbatim(recipe))


def checked_panel(panel: int) -> int:
    if not 1 <= panel <= LARGEST_PANEL:
        raise WardrankError("panel.range", "A panel has 1 to {most} nurses.", most=LARGEST_PANEL)
    return panel


def _checked_plan(plan: str) -> Plan:
    for known in PLANS:
        if plan == known:
            return known
    raise WardrankError("plan.unknown", "The plan is {plans}.", plans=any_of(PLANS.values()))


def _checked_practice(size: int) -> int:
    if not 0 <= size <= MOST_PRACTICE_PHRASES:
        raise WardrankError(
            "sizes.practice_range",
            "A practice round has 0 to {most} phrases.",
            most=MOST_PRACTICE_PHRASES,
        )
    return size

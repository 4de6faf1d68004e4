"""The record of training runs, and which studies need another."""

from datetime import timedelta

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from annotation.tables import Study, Training, now

RETRY_AFTER = timedelta(seconds=30)


def latest_run(session: Session, study_id: int, *states: str) -> Training | None:
    query = select(Training).filter_by(study_id=study_id).order_by(Training.id.desc()).limit(1)
    return session.scalar(query.where(Training.state.in_(states)) if states else query)


def is_behind(session: Session, study: Study) -> bool:
    run = latest_run(session, study.id)
    if run is None:
        return study.revision > 0
    if run.state == "failed":
        return now() - run.started_at > RETRY_AFTER
    return run.state != "running" and run.revision < study.revision


def studies_behind(session: Session) -> list[int]:
    return [study.id for study in session.scalars(select(Study)) if is_behind(session, study)]


def fail_interrupted_runs(session: Session) -> None:
    """For a worker that is starting: whatever was running died with the worker before it."""
    session.execute(
        update(Training)
        .filter_by(state="running")
        .values(state="failed", reason="The worker stopped during training.", ended_at=now())
    )

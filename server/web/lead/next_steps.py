"""What a lead can usefully do next, from an empty study to a finding."""

from collections.abc import Iterator
from dataclasses import dataclass

from flask import url_for
from flask_babel import gettext
from sqlalchemy.orm import Session

from annotation.agreement.cautions import agreement_cautions
from annotation.db.tables import Study
from annotation.exports.snapshots.released import standing_snapshots
from annotation.labelling.checks.draw import draws_of
from annotation.labelling.checks.sample import count_checks
from annotation.labelling.checks.serving import readings_wanted
from annotation.labelling.sides import no_test_warning
from annotation.labelling.skips import skipped_phrases
from annotation.privacy.unreviewed import count_unreviewed
from annotation.study.progress import Hours, Progress
from annotation.study.vocabulary import unready_topics
from annotation.training.runs import latest_run
from learners.messages import Message, all_of
from server.web.language import say


@dataclass(frozen=True)
class Step:
    title: str
    reason: str
    address: str


def next_steps(
    session: Session, study: Study, progress: Progress, hours: Hours, *, can_stop: bool
) -> Iterator[Step]:
    """Give the steps that are open, the most pressing first.

    `can_stop` says that no topic's ranker needs more answers.
    """
    run = latest_run(session, study.id, "trained", "waiting", "failed")
    if run and run.state == "failed":
        title = gettext("See why the ranker's training failed")
        yield Step(title, run.reason or "", url_for("dashboards.ranker"))
    yield from _preparing(session, study, progress)
    needs_labels = hours.test_answers or not can_stop
    readings = sum(readings_wanted(session, study.id).values())
    if study.state == "paused" and progress.phrases and (needs_labels or readings):
        reason = gettext("The study is paused, so nothing is handed out.")
        yield Step(gettext("Open the study"), reason, url_for("settings.index"))
    if study.state == "open" and readings:
        yield Step(
            gettext("Let the nurses check the drawn notes"),
            gettext("They get these before any phrases."),
            url_for("checks.page"),
        )
    if study.state != "closed" and needs_labels:
        yield from _labelling(session, study, progress, hours, can_stop=can_stop)
    if progress.phrases:
        yield from _concluding(session, study)


def _preparing(session: Session, study: Study, progress: Progress) -> Iterator[Step]:
    if not progress.phrases:
        yield Step(
            gettext("Import the notes"),
            gettext("Wardrank cuts each note into phrases: short pieces, each about one thing."),
            url_for("imports.index"),
        )
    if count_unreviewed(session, study).hidden:
        yield Step(
            gettext("Review the hidden words"),
            gettext("They may be names, so nurses do not see them. Restore those that are not."),
            url_for("guesses.index"),
        )
    unready = unready_topics(session, study)
    if undescribed := [topic.label for topic, (lacks, _) in unready.items() if lacks]:
        yield Step(
            gettext("Tell the nurses what counts"),
            gettext("No description yet: %(topics)s.", topics=say(all_of(undescribed))),
            url_for("settings.guideline"),
        )
    elif not progress.phrases:
        yield Step(
            gettext("Read the guideline"),
            gettext("It tells the nurses what counts for each topic. Make it your own."),
            url_for("settings.guideline"),
        )
    if wordless := [topic for topic, (_, lacks) in unready.items() if lacks]:
        names = say(all_of(topic.label for topic in wordless))
        yield Step(
            gettext("Give the topics a few words"),
            gettext("They find the first phrases. No words yet: %(topics)s.", topics=names),
            url_for("words.topic", key=wordless[0].key),
        )


def _labelling(
    session: Session, study: Study, progress: Progress, hours: Hours, *, can_stop: bool
) -> Iterator[Step]:
    if study.planned_seconds is None and not any(nurse.answered for nurse in progress.nurses):
        yield Step(
            gettext("Make a test plan"),
            gettext("See what the nurses' hours will buy, before anyone labels."),
            url_for("planning.index"),
        )
    if (lacking := study.panel - sum(bool(n.member.user_id) for n in progress.nurses)) > 0:
        reason = gettext(
            "The panel is %(panel)s, so you need %(lacking)s more.",
            panel=study.panel,
            lacking=lacking,
        )
        yield Step(gettext("Invite nurses"), reason, url_for("people.index"))
    if not progress.phrases:
        return
    has_run_out = progress.run_out and not can_stop
    shortage = no_test_warning(session, study) or _shortage(hours, has_run_out=has_run_out)
    if shortage:
        yield Step(gettext("Import more notes"), shortage, url_for("imports.index"))
    for caution in agreement_cautions(session, study):
        if caution.code in ("kappa.ticks_more", "kappa.ticks_less"):
            title = gettext("Talk the disagreements over")
            yield Step(title, caution, url_for("review.disagreements"))
            break
    if skipped_phrases(session, study, 1):
        yield Step(
            gettext("Look at the skipped phrases"),
            gettext("They may never get all their answers otherwise."),
            url_for("review.skipped"),
        )
    if study.state == "open" and (progress.incomplete or not (progress.run_out and shortage)):
        reason = _why_label(progress, can_stop=can_stop)
        yield Step(gettext("Let the nurses label"), reason, url_for("dashboards.progress"))


def _why_label(progress: Progress, *, can_stop: bool) -> str:
    if behind := [nurse.member.name for nurse in progress.behind]:
        return str(gettext("Behind the others: %(names)s.", names=say(all_of(behind))))
    if can_stop:
        return str(gettext("The ranker has learned enough, but the test still lacks answers."))
    return str(gettext("The ranker learns as they answer. This page says when they can stop."))


def _shortage(hours: Hours, *, has_run_out: bool) -> Message | None:
    if has_run_out:
        return Message("next.run_out", "The training phrases have run out.")
    if hours.missing:
        return Message(
            "next.test_short",
            "The test patients have too few phrases to fill the test set. Missing: {phrases:,}.",
            phrases=hours.missing,
        )
    return None


def _concluding(session: Session, study: Study) -> Iterator[Step]:
    if count_checks(session, study):
        yield Step(
            gettext("Read the findings"),
            gettext("See in what share of the notes each topic is documented."),
            url_for("findings.page"),
        )
    elif study.state != "closed" and not draws_of(session, study):
        yield Step(
            gettext("Have nurses check a sample"),
            gettext("Until then, the findings are only the model's guess."),
            url_for("checks.page"),
        )
    if count_unreviewed(session, study).doubtful:
        yield Step(
            gettext("Review the doubtful words"),
            gettext("Until then they are hidden in all that leaves, and many are only drugs."),
            url_for("guesses.index", kind="doubtful"),
        )
    if not standing_snapshots(session, study):
        yield Step(
            gettext("Release a snapshot"),
            gettext("It freezes the tables, models and figures, so that a paper can cite them."),
            url_for("snapshots.index"),
        )

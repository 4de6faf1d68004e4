"""The job that takes a study's removals to their end, and cleans up after its imports."""

import time

from sqlalchemy import update
from sqlalchemy.orm import Session

from annotation.db.database import Database
from annotation.db.jobs import run_job
from annotation.db.short_transactions import Turns
from annotation.db.tables import Change, Deletion, Removal, Study, now
from annotation.exports.backups import clear_backup_drafts
from annotation.exports.snapshots.release import delete_left_over, release_lease
from annotation.imports.cleanup import clean_up_imports, corpus_lease
from annotation.imports.notes.repeats import review_repeats
from annotation.imports.uploads import clean_up_previews, delete_spent_files, upload_lease
from annotation.privacy.erasure import Erasure
from annotation.removal.begin import end_masking, erase_everywhere
from annotation.removal.delete_study import delete_rows
from annotation.removal.records import under_review, unfinished_deletions, unfinished_removals
from annotation.removal.verdicts import apply_verdicts, drop_lost_verdicts, drop_lost_words
from annotation.training.runs import training_lease
from annotation.upgrades import hide_old_guesses
from learners.errors import CommandError
from learners.messages import Message


def run_pending_removals(database: Database, study_id: int, *, at_once: bool = True) -> None:
    """Finish a study's removals, unless someone else imports, releases or does the same in it.

    Unless `at_once`, the database is not rewritten for a review while the lead is still at it.
    """

    def begin(session: Session) -> tuple[Study | None, list[Deletion]]:
        return session.get(Study, study_id), unfinished_deletions(session, study_id)

    def finish(found: tuple[Study | None, list[Deletion]]) -> None:
        study, deletions = found
        for deletion in deletions:
            _finish_deleting(database, deletion, study)
        if study and study.state != "deleted":
            _finish(database, study, at_once)

    def fail(session: Session, _found: object, cause: Message, _error: Exception) -> None:
        for row in _unfinished(session, study_id):
            row.failure, row.failed_at = cause, now()

    leases = [upload_lease(study_id), corpus_lease(study_id), release_lease(study_id)]
    doing = Message("removal.removing", "Removing the text")
    if cause := run_job(database, leases, doing, begin, finish, fail):
        raise CommandError(f"{cause} The server tries again.")


def finish_removal(database: Database, removal: Removal | Deletion) -> None:
    """Carry a removal or a deletion out, or wait for the worker that is doing so."""
    study_id = removal.study_id if isinstance(removal, Removal) else removal.study_number
    while True:
        run_pending_removals(database, study_id)
        with database.read() as session:
            left = _unfinished(session, study_id)
        if not any(isinstance(row, type(removal)) and row.id == removal.id for row in left):
            return
        time.sleep(0.2)


def _unfinished(session: Session, study_id: int) -> list[Removal | Deletion]:
    return [*unfinished_removals(session, study_id), *unfinished_deletions(session, study_id)]


def _finish(database: Database, study: Study, at_once: bool) -> None:
    turns, study_id = Turns(database), study.id

    def removals(state: str) -> list[Removal]:
        with database.read() as session:
            unfinished = unfinished_removals(session, study_id)
        return [r for r in unfinished if r.state == state]

    if not (removals("masking") or removals("scrubbing")):
        clean_up_previews(database, study_id)
        return
    # The rows of an import that was undone, killed or previewed are hidden from the rewrite.
    clean_up_imports(turns, study_id)
    for removal in removals("masking"):
        carry_out(turns, removal)
    # Listed first: what a later removal hides may be missed by the steps below.
    scrubbing = {removal.id: removal for removal in removals("scrubbing")}
    clean_up_imports(turns, study_id)
    only_reviews = all(removal.kind == "review" for removal in scrubbing.values())
    with turns.read() as session:
        can_wait = (
            only_reviews and not at_once and study_id in session.scalars(under_review()).all()
        )
    if scrubbing and not can_wait:
        has_own_words = False
        if not only_reviews or any(removal.in_view for removal in scrubbing.values()):
            review_repeats(turns, study)
            has_own_words = drop_lost_words(turns, study_id)
        drop_lost_verdicts(turns, study_id)
        delete_spent_files(database)
        delete_left_over(turns, study_id)
        clear_backup_drafts(database, study_id)
        database.scrub()
        with turns.write() as session:
            done = update(Removal).where(Removal.id.in_(scrubbing))
            session.execute(
                done.values(state="scrubbed", failure=None, failed_at=None, finished_at=now())
            )
            if has_own_words:
                session.get_one(Study, study_id).changed(Change.ANSWERS)


def carry_out(turns: Turns, removal: Removal) -> None:
    """Take a removal through its masking."""
    if removal.kind == "upgrade":
        hide_old_guesses(turns, removal)
    elif removal.kind == "review":
        apply_verdicts(turns, removal)
    else:
        sought = Erasure(ids=removal.names) if removal.kind == "patient" else Erasure(removal.names)
        erase_everywhere(turns, removal, sought)
        with turns.write() as session:
            end_masking(session, removal.id)


def _finish_deleting(database: Database, deletion: Deletion, study: Study | None) -> None:
    turns, study_id = Turns(database), deletion.study_number
    # After a restart the rows may have gone, and after a restore the id may be another study's.
    if study and study.state == "deleted":
        with (
            database.lease(training_lease(study_id, "ranker")) as no_ranker,
            database.lease(training_lease(study_id, "icd")) as no_classifier,
        ):
            if not (no_ranker and no_classifier):
                return
        clear_backup_drafts(database, study_id)
        delete_rows(turns, study_id)
    delete_spent_files(database)
    delete_left_over(turns, study_id)
    database.scrub()
    with turns.write() as session:
        done = update(Deletion).filter_by(id=deletion.id)
        session.execute(done.values(failure=None, failed_at=None, finished_at=now()))

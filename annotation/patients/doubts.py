"""Listing the capitalised words that were left in view, and might be names."""

from annotation.db.tables import Study, new_key


def look_for_doubts_again(study: Study) -> None:
    study.doubts_due = new_key()

"""Logging an unexpected failure without logging a patient's words."""

import logging
import traceback

from learners.messages import Message


def log_failure(doing: str, error: Exception) -> Message:
    """An exception's message may quote a note, so only its type and place are kept.

    Returns what to tell people. If a page will show that, `doing` is a Message: the subject of
    "… failed", such as "Training".
    """
    message = Message(
        "failure.unexpected", "{doing} failed with {kind}.", doing=doing, kind=type(error).__name__
    )
    place = "".join(traceback.format_tb(error.__traceback__))
    logging.getLogger("wardrank").error("%s\n%s", message, place)
    return message

"""Logging an unexpected failure without logging a patient's words."""

import logging
import traceback


def log_failure(doing: str, error: Exception) -> str:
    """An exception's message may quote a note, so only its type and place are kept."""
    message = f"{doing} failed with {type(error).__name__}."
    place = "".join(traceback.format_tb(error.__traceback__))
    logging.getLogger("wardrank").error("%s\n%s", message, place)
    return message

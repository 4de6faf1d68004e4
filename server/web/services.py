"""What the routes work with."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from flask import current_app

from annotation.database import Database
from annotation.studio.client import Studio


@dataclass(frozen=True)
class Services:
    database: Database
    studio: Studio
    errands: ThreadPoolExecutor = field(default_factory=lambda: ThreadPoolExecutor(4))
    """For calls to Label Studio that a nurse need not wait for."""


def services() -> Services:
    found: Services = current_app.extensions["wardrank"]
    return found

"""The lead's pages."""

from server.web.lead import (
    creating,
    exporting,
    importing,
    members,
    patients,
    reviewing,
    settings,
    watching,
)

PAGES = (creating, watching, reviewing, patients, importing, exporting, members, settings)

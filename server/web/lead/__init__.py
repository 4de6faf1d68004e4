"""The lead's pages."""

from server.web.lead import (
    dashboards,
    exports,
    imports,
    new_study,
    patients,
    people,
    review,
    settings,
)

PAGES = (new_study, dashboards, review, patients, imports, exports, people, settings)

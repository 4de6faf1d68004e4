"""The lead's pages."""

from server.web.lead import (
    dashboards,
    deletion,
    exports,
    imports,
    new_study,
    patients,
    people,
    removals,
    review,
    settings,
    steering,
    words,
)

PAGES = (
    new_study,
    dashboards,
    review,
    patients,
    removals,
    deletion,
    imports,
    exports,
    people,
    settings,
    steering,
    words,
)

"""The lead's pages."""

from server.web.lead import (
    coding,
    dashboards,
    deletion,
    exports,
    guesses,
    imports,
    new_study,
    patients,
    people,
    planning,
    removals,
    review,
    settings,
    steering,
    testing,
    words,
)

PAGES = (
    new_study,
    dashboards,
    testing,
    review,
    coding,
    patients,
    removals,
    deletion,
    guesses,
    imports,
    exports,
    people,
    planning,
    settings,
    steering,
    words,
)

"""The menu of a study's pages: entries in the order of a lead's work, with tabs inside."""

from collections.abc import Callable
from dataclasses import dataclass

from flask import g

from annotation.study.settings import uses_icd
from learners.messages import Message
from server.web.services import reading


@dataclass(frozen=True)
class Tab:
    endpoint: str
    name: Message
    leads_to: str = ""
    """The endpoints of the pages and downloads that are reached from it, with spaces between."""
    shown_if: Callable[[], bool] = lambda: True

    @property
    def endpoints(self) -> list[str]:
        return [self.endpoint, *self.leads_to.split()]


@dataclass(frozen=True)
class Entry:
    name: Message
    tabs: tuple[Tab, ...]


def shows_icd() -> bool:
    """Say whether this study's pages speak of diagnoses and ICD-9 groups."""
    with reading() as (session, study):
        return uses_icd(session, study)


def _entry(name: Message, *tabs: Tab) -> Entry:
    return Entry(name, tabs)


def _page(endpoint: str, name: Message, leads_to: str = "") -> Entry:
    return _entry(name, Tab(endpoint, name, leads_to))


_SNAPSHOTS = Tab(
    "snapshots.index",
    Message("menu.snapshots", "Snapshots"),
    "snapshots.card snapshots.bundle exports.release",
)
_TOKENS = "snapshots.tokens snapshots.issue"

LEAD = (
    _page("dashboards.overview", Message("menu.overview", "Overview")),
    _entry(
        Message("menu.notes", "Notes"),
        Tab("imports.index", Message("menu.import", "Import"), "imports.status imports.undoing"),
        Tab("guesses.index", Message("menu.hidden_words", "Hidden words"), "removals.status"),
        Tab("steering.hits", Message("menu.search", "Search")),
        Tab("steering.sent", Message("menu.sent", "Sent to nurses")),
    ),
    _entry(
        Message("menu.topics", "Topics"),
        Tab("settings.topic_list", Message("menu.topic_list", "List of topics")),
        Tab("settings.guideline", Message("menu.guideline", "Guideline")),
        Tab("words.index", Message("menu.words", "Topic words"), "words.topic"),
    ),
    _page("planning.index", Message("menu.plan", "Test plan")),
    _page("people.index", Message("menu.people", "People"), "people.invite people.reset"),
    _entry(
        Message("menu.answers", "Answers"),
        Tab("dashboards.progress", Message("menu.progress", "Progress")),
        Tab("dashboards.agreement", Message("menu.agreement", "Agreement"), "dashboards.result"),
        Tab("review.disagreements", Message("menu.disagreements", "Disagreements")),
        Tab("review.unsure", Message("menu.unsure", "Unsure marks")),
        Tab("review.skipped", Message("menu.skipped", "Skipped")),
        Tab("review.practice", Message("menu.practice", "Practice round")),
    ),
    _entry(
        Message("menu.ranker", "Ranker"),
        Tab("dashboards.ranker", Message("menu.results", "Results")),
        Tab("testing.breakdown", Message("menu.elsewhere", "Elsewhere"), "testing.download"),
        Tab("testing.mistakes", Message("menu.mistakes", "Mistakes")),
        Tab("patients.paste", Message("menu.paste", "Paste text")),
    ),
    _entry(
        Message("menu.findings", "Findings"),
        Tab(
            "findings.page",
            Message("menu.findings", "Findings"),
            "findings.download findings.listing findings.export",
        ),
        Tab("checks.page", Message("menu.checks", "Checks")),
    ),
    _entry(
        Message("menu.patients", "Patients"),
        Tab(
            "patients.index",
            Message("menu.all_patients", "All patients"),
            "patients.patient patients.phrases patients.notes coding.index coding.titles",
        ),
        Tab("dashboards.classifier", Message("menu.icd", "ICD-9 groups"), shown_if=shows_icd),
        Tab("patients.kept_out", Message("menu.forgotten", "Forgotten")),
    ),
    _entry(
        Message("menu.export", "Export"),
        Tab("exports.index", Message("menu.tables", "Tables and models"), _TOKENS),
        _SNAPSHOTS,
        Tab("exports.columns", Message("menu.columns", "Extra columns")),
    ),
    _entry(
        Message("menu.settings", "Settings"),
        Tab("settings.index", Message("menu.this_study", "This study"), "deletion.form"),
        Tab("dashboards.trail", Message("menu.audit", "Audit trail")),
    ),
)
MODELLER = (
    _entry(_SNAPSHOTS.name, _SNAPSHOTS),
    _page("snapshots.tokens", Message("menu.tokens", "API tokens"), _TOKENS),
)


@dataclass(frozen=True)
class Menu:
    entries: list[Entry]
    entry: Entry | None
    """The one that the page is under."""
    tabs: list[Tab]
    tab: Tab | None


def menu_at(endpoint: str) -> Menu:
    """Give the menu as the signed-in member sees it on a page."""
    entries = [entry for entry in (LEAD if g.member.role == "lead" else MODELLER) if entry.tabs]
    for entry in entries:
        for tab in entry.tabs:
            if endpoint in tab.endpoints:
                return Menu(
                    entries, entry, [t for t in entry.tabs if t is tab or t.shown_if()], tab
                )
    return Menu(entries, None, [], None)

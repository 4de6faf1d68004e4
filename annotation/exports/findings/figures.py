"""A study's findings as they leave: in a download, a command, the API and a snapshot."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

from annotation.db.actions import Action
from annotation.db.database import Database
from annotation.db.tables import Member
from annotation.exports.findings.chart import period_number, share_chart
from annotation.exports.findings.methods import LEFT_OUT, methods_paragraph
from annotation.exports.outgoing import Outgoing, outgoing
from annotation.exports.results.charts import Result
from annotation.files.formats.writing import Cell
from annotation.findings.evidence import Evidence, Trust, planned_questions, read_evidence
from annotation.findings.question import Finding, Question, answer
from annotation.findings.rows import COLUMNS, finding_rows
from annotation.findings.scores import scoring_status
from annotation.findings.withholding import Withholding, withhold
from annotation.study.extra_columns import extra_columns
from learners.errors import WardrankError
from learners.messages import Message, verbatim


@dataclass(frozen=True)
class Report:
    """One topic's finding, without the groups that are withheld."""

    topic: str
    label: str
    found: Finding
    trust: Trust
    methods: Message

    def rows(self) -> Iterator[dict[str, Cell]]:
        """Give the finding's rows, and then those of the figures that say how far to trust it."""
        for row in finding_rows(self.topic, self.found):
            yield dict(zip(COLUMNS, row, strict=True))
        trust = self.trust
        for name in ("sensitivity", "ppv", "kappa") if trust.checked else ():
            value, low, high, reason = vars(getattr(trust, name)).values()
            checked = trust.read_twice if name == "kappa" else trust.checked
            about = {"topic": self.topic, "figure": name, "of": "notes", "checked": checked}
            figures = {"share": value, "low": low, "high": high, "reason": reason}
            yield dict.fromkeys(COLUMNS) | about | figures


class Reporter:
    """Makes the reports that leave together, so that none gives away what another withholds."""

    def __init__(self, out: Outgoing, evidence: Evidence, *, any_value: bool = False) -> None:
        """Without `any_value`, a column's values are named only if a lead has approved them."""
        self._out, self._evidence, self._any_value = out, evidence, any_value
        self._withholding = Withholding(evidence.patients)

    def reports(self, question: Question, topics: Sequence[str] = ()) -> Iterator[Report]:
        """Answer a question for these topics, or for all."""
        study, evidence, named = self._out.study, self._evidence, None
        if unknown := set(topics).difference(study.topic_keys):
            raise WardrankError(
                "findings.no_topic", "The study has no topic '{topic}'.", topic=min(unknown)
            )
        if question.by and not self._any_value:
            columns = extra_columns(self._out.session, study)
            named = {value for c in columns if c.name == question.by for value in c.approved}
        notes = evidence.notes(question.by, named)
        if named is not None and question.between and not named.issuperset(question.between):
            question = replace(question, between=None)
        for topic in topics or study.topic_keys:
            audit, trust = evidence.audit(topic, question.of), evidence.trust(topic)
            found = withhold(answer(question, notes, audit), notes, audit, self._withholding)
            methods = methods_paragraph(study, topic, found, trust)
            yield Report(topic, study.topic_labels[topic], found, trust, methods)


def findings_json(
    out: Outgoing, question: Question, topics: Sequence[str] = (), *, any_value: bool = False
) -> dict[str, Any]:
    """Give each figure as a row, each topic's methods, and the notices that bear on them all."""
    reports = []
    if evidence := read_evidence(out.session, out.study):
        reports = [*Reporter(out, evidence, any_value=any_value).reports(question, topics)]
    is_partial = any(report.found.leaves_out for report in reports)
    return {
        "findings": [row for report in reports for row in report.rows()],
        "methods": {report.topic: report.methods for report in reports},
        "notices": scoring_status(out.session, out.study).notices + [LEFT_OUT] * is_partial,
    }


def download_finding(
    database: Database, lead: Member, topic: str, question: Question, kind: str
) -> bytes | None:
    """Give the table as `csv`, the chart as `svg` or the methods as `txt`, if there is one now."""
    with outgoing(database, lead.study_id, lead.name) as out:
        if (evidence := read_evidence(out.session, out.study)) is None:
            return None
        [report] = Reporter(out, evidence).reports(question, [topic])
        if kind == "csv":
            data = _table([*report.rows()])
        elif kind == "txt":
            data = f"{report.methods}\n".encode()
        elif kind == "svg" and (chart := share_chart(report.label, report.found)):
            data = chart(str).encode()
        else:
            return None
        # It may hold a column's values and true dates, so a later removal must tell of it.
        out.record(Action.DOWNLOADED, verbatim(f"findings-{topic}.{kind}"))
    return data


def snapshot_findings(out: Outgoing) -> dict[str, bytes]:
    """Answer what the checks were drawn for, as a snapshot's files.

    A snapshot's notes have their dates moved, so its periods are numbered and no date is named.
    """
    planned = planned_questions(out.session, out.study)
    if not planned or (evidence := read_evidence(out.session, out.study)) is None:
        return {}
    approved = {c.name for c in extra_columns(out.session, out.study) if c.approved}
    questions = dict.fromkeys(replace(q, by=q.by if q.by in approved else None) for q in planned)
    reporter, files = Reporter(out, evidence), {}
    for number, question in enumerate(questions, 1):
        name = "results/findings" + (f"-{number}" if number > 1 else "")
        if not (reports := [r for r in reporter.reports(question) if r.trust.checked]):
            continue
        files[f"{name}.csv"] = _table([row for report in reports for row in _undated(report)])
        files[f"{name}.txt"] = "\n".join(f"{report.methods}\n" for report in reports).encode()
        for report in reports:
            if chart := share_chart(report.label, report.found, dated=False):
                files[f"{name}-{report.topic}.svg"] = chart(str).encode()
    return files


def _undated(report: Report) -> Iterator[dict[str, Cell]]:
    """Give the rows with `period` in place of their days: before, after, or a month's number."""
    first = min((group.start for group in report.found.periods if group.start), default=date.min)
    for row in report.rows():
        start, end = row.pop("first_day"), row.pop("last_day")
        period = "after" if start else "before" if end else None
        if start and end:
            months = [
                period_number("month", day) for day in (first, date.fromisoformat(str(start)))
            ]
            period = f"month {months[1] - months[0] + 1}"
        cells = [*row.items()]
        yield dict([*cells[:5], ("period", period), *cells[5:]])


def _table(rows: list[dict[str, Cell]]) -> bytes:
    return Result([*rows[0]], [[*row.values()] for row in rows]).csv()

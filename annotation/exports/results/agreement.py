"""The tables and the chart of the Agreement page."""

from collections.abc import Mapping, Sequence

from annotation.agreement.cohen import OverPatients
from annotation.agreement.fleiss import Group
from annotation.agreement.pairs import Agreement, Pair
from annotation.agreement.trend import Trend
from annotation.exports.results.charts import Result, Series, draw_lines, remark
from annotation.files.formats.writing import Cell
from learners.messages import Message, verbatim


def kappa_table(agreement: Agreement) -> Result:
    """As in the relevance paper's first table: a row for each pair, and topics side by side."""
    parts = ("n", "kappa", "patients_low", "patients_high", "low", "high", "remark")
    rows: list[list[Cell]] = []
    for pairs in zip(*agreement.topics.values(), strict=True):
        if any(pair.figure.n for pair in pairs):
            rows.append([pairs[0].a.name, pairs[0].b.name, *(c for p in pairs for c in _cells(p))])
    return Result(["a", "b", *(f"{key}_{p}" for key in agreement.topics for p in parts)], rows)


def _cells(pair: Pair) -> list[Cell]:
    k, (low, high, why) = pair.figure, pair.over_patients
    return [k.n, k.kappa, low, high, k.low, k.high, remark(k.reason or why, k.caution)]


def count_table(agreement: Agreement) -> Result:
    return Result(
        ["topic", "a", "b", "both", "a_only", "b_only", "neither", "positive_agreement"],
        [
            [key, p.a.name, p.b.name, *p.counts.ravel()[::-1].tolist(), p.positive_agreement]
            for key, pairs in agreement.topics.items()
            for p in pairs
            if p.figure.n
        ],
    )


def group_table(
    keys: Sequence[str], groups: Sequence[Group], intervals: Sequence[OverPatients]
) -> Result:
    columns = ["topic", "fleiss_n", "fleiss_kappa", "alpha_n", "krippendorff_alpha", "prevalence"]
    return Result(
        [*columns, "fleiss_low", "fleiss_high", "remark"],
        [
            [
                *(key, g.fleiss.phrases, g.fleiss.value, g.alpha.phrases, g.alpha.value),
                *(g.prevalence, low, high),
                remark(why, g.fleiss.caution, g.alpha.reason, g.alpha.caution),
            ]
            for key, g, (low, high, why) in zip(keys, groups, intervals, strict=True)
        ],
    )


def trend_chart(names: Mapping[str, str], trend: Trend) -> Result:
    """`names` has each topic's name by its key. One point makes no chart."""
    stretches = trend.stretches
    series = [
        Series(name, [s.upto for s in stretches], [s.kappas[t] for s in stretches])
        for t, name in enumerate(names.values())
    ]
    chart = len(stretches) > 1 and draw_lines(
        Message("chart.kappa", "Fleiss' κ for each topic, as phrases were completed"),
        series,
        Message("chart.completed", "Complete phrases, in the order of completion"),
        verbatim("κ"),
        {f"v{version}": at for version, at in trend.changes.items()},
    )
    return Result(
        [
            "complete_phrases",
            "ended_at",
            *(f"{key}_{part}" for part in ("kappa", "remark") for key in names),
        ],
        [
            [s.upto, s.ended_at.replace(microsecond=0), *s.kappas, *(p.reason for p in s.points)]
            for s in stretches
        ],
        chart or None,
    )

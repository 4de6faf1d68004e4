"""A study's results by name, as a lead downloads them and as a snapshot holds them."""

from collections.abc import Callable, Mapping
from functools import partial

from sqlalchemy.orm import Session

from annotation.agreement.fleiss import fleiss_intervals, group_agreement
from annotation.agreement.pairs import Agreement, measure_agreement
from annotation.agreement.trend import Trend, agreement_trend
from annotation.db.actions import Action
from annotation.db.database import Database
from annotation.db.tables import Member, Study
from annotation.exports.models import Model, leaving_run
from annotation.exports.outgoing import outgoing
from annotation.exports.results import models
from annotation.exports.results.agreement import count_table, group_table, kappa_table, trend_chart
from annotation.exports.results.charts import Result
from annotation.labelling.answer_matrix import read_matrix
from annotation.study.guidelines import versions
from annotation.training.runs import current_run, recent_runs
from learners.messages import verbatim

Results = dict[str, Callable[[], Result]]
"""Each is computed only when it is asked for."""

MOST_RUNS = 100_000


def measure_kappa_trend(
    session: Session, study: Study, *, all_phrases: bool = False, version: int | None = None
) -> Trend:
    """Under one version of the guideline, no change of it is marked."""
    covered = read_matrix(session, study).covering(all_phrases=all_phrases, version=version)
    return agreement_trend(covered, [] if version else versions(session, study), study.panel)


def agreement_results(
    session: Session, study: Study, *, all_phrases: bool = False, version: int | None = None
) -> Results:
    """Nurses go by their pseudonyms, as in every export."""

    def over_time() -> Result:
        trend = measure_kappa_trend(session, study, all_phrases=all_phrases, version=version)
        return trend_chart(study.topic_labels, trend)

    def all_nurses() -> Result:
        covered = read_matrix(session, study).covering(all_phrases=all_phrases, version=version)
        groups = group_agreement(covered, study.panel)
        return group_table(study.topic_keys, groups, fleiss_intervals(covered, study.panel))

    pairs = partial(measure_agreement, session, study, version=version, pseudonyms=True)
    return {
        "kappa": lambda: kappa_table(pairs()),
        "kappa-all": lambda: kappa_table(pairs(all_phrases=True)),
        "kappa-over-time": over_time,
        "all-nurses": all_nurses,
        "who-ticked": lambda: count_table(pairs(all_phrases=all_phrases)),
    }


def ranker_results(session: Session, study: Study) -> Results:
    """List the Ranker page's results."""
    found: Results = {"runs": lambda: models.run_table(recent_runs(session, study.id, MOST_RUNS))}
    if run := current_run(session, study.id, "ranker"):
        names = study.topic_labels
        found |= _tested(Model(quality=run.quality, report=run.report), names, study.panel)
        if report := run.report:
            found["advice"] = partial(models.advice_table, report)
            found["learning-curve"] = partial(models.curve_chart, names, report)
            for key, topic in report.items():
                found[f"words-{key}"] = partial(models.word_table, topic["words"])
    return found


def download_result(
    database: Database, lead: Member, file: str, *, all_phrases: bool, version: int | None
) -> bytes | None:
    """Give the result that `file` names, as `.csv` or `.svg`. None if there is none now."""
    name = file.rpartition(".")[0]
    with outgoing(database, lead.study_id, lead.name) as out:
        session, study = out.session, out.study
        found = agreement_results(session, study, all_phrases=all_phrases, version=version)
        found |= ranker_results(session, study)
        if run := current_run(session, study.id, "icd"):
            found |= _classified(Model(quality=run.quality))
        data = _files(name, found[name]()).get(file) if name in found else None
        if data is not None:
            # Only the words are patient text, of which a later removal must tell.
            if is_text := name.startswith("words-"):
                leaving_run(session, study, "ranker")
            out.record(Action.DOWNLOADED if is_text else Action.DOWNLOADED_FIGURES, verbatim(file))
    return data


def paper_files(
    headline: Agreement, names: Mapping[str, str], panel: int, ranker: Model, icd: Model
) -> dict[str, bytes]:
    """The two papers' tables and histograms, as a snapshot's files."""
    found = {"kappa": lambda: kappa_table(headline), **_tested(ranker, names, panel)}
    return {
        f"results/{file}": data
        for name, make in (found | _classified(icd)).items()
        for file, data in _files(name, make()).items()
    }


def _tested(ranker: Model, names: Mapping[str, str], panel: int) -> Results:
    scores: Results = {
        f"scores-{key}": partial(models.score_chart, names[key], own["test_scores"], panel)
        for key, own in (ranker.report or {}).items()
    }
    return {"tau": partial(models.tau_table, ranker.quality), **scores} if ranker.quality else {}


def _classified(icd: Model) -> Results:
    tables = {"icd": models.icd_table, "icd-groups": models.icd_group_table}
    return {name: partial(table, icd.quality) for name, table in tables.items() if icd.quality}


def _files(name: str, result: Result) -> dict[str, bytes]:
    chart = {f"{name}.svg": result.chart(str).encode()} if result.chart else {}
    return {f"{name}.csv": result.csv(), **chart}

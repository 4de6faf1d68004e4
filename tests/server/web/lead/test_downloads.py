"""Every table and chart of the figures' pages downloads, with the figures that the page shows."""

import io
import zipfile
from xml.etree import ElementTree

import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score
from sqlalchemy import update

from annotation.db.tables import Answer, Change, Guideline, Study
from annotation.training import icd
from annotation.training.runs import current_run, latest_run
from tests.annotation.training.test_icd import coded_study
from tests.making import invented_notes
from tests.server.leading import labelled_study, post, rows, soup
from tests.server.web.test_snapshots import release

RESULTS = "/studies/ward/results"


@pytest.fixture
def lead(database, sign_in):
    labelled_study(database, invented_notes(4, 40))
    return sign_in("ward-lead")


def table(lead, file):
    return pd.read_csv(io.BytesIO(lead.get(f"{RESULTS}/{file}").data))


def check_every_figure_downloads(lead, path):
    page = soup(lead.get(path))
    figures = page.select("main table:not(#pseudonyms *), main figure, main ol")
    links = page.select(".wr-downloads")
    assert len(figures) == len(links) > 1
    for figure, own in zip(figures, links, strict=True):
        files = {a["href"][-3:]: lead.get(a["href"]).data for a in own.select("a")}
        numbers = pd.read_csv(io.BytesIO(files["csv"]))
        if figure.name == "figure":
            drawn = ElementTree.fromstring(files["svg"])
            assert drawn.get("aria-label") == figure.svg["aria-label"]
            assert len(list(drawn.iter())) == len(figure.find_all()) > 10
            assert len(numbers) > 1
        else:
            assert len(numbers) == len(figure.select("tbody tr, li"))


def test_every_table_and_chart_downloads(lead):
    for page in ("agreement", "ranker"):
        check_every_figure_downloads(lead, f"/studies/ward/{page}")


def test_the_classifiers_tables_download(database, sign_in):
    icd.retrain(database, coded_study(database))
    lead = sign_in("ward-lead")
    check_every_figure_downloads(lead, "/studies/ward/icd")
    first = table(lead, "icd.csv").iloc[0]
    shown = soup(lead.get("/studies/ward/icd")).select_one("#scores tbody tr").text.split()
    assert shown[-5:-1] == [f"{first['mean']:.3f}", f"({first.low:.3f}", "to", f"{first.high:.3f})"]
    last = table(lead, "icd.csv").iloc[-1]
    overall = soup(lead.get("/studies/ward/icd")).select_one("#overall p").text.split()
    assert "Macro AUROC" in last.to_list()
    assert overall == [f"{last['mean']:.0%}", f"({last.low:.0%}", "to", f"{last.high:.0%})"]


def test_a_run_from_before_the_intervals_still_shows_and_downloads(database, sign_in):
    icd.retrain(database, study := coded_study(database))

    def older(stored):
        if isinstance(stored, list):
            return [*map(older, stored)]
        if not isinstance(stored, dict):
            return stored
        return {key: older(v) for key, v in stored.items() if not key.endswith(("low", "high"))}

    with database.write() as session:
        run = latest_run(session, study, kind="icd")
        run.quality = older(run.quality)
    lead = sign_in("ward-lead")
    assert "with no intervals" in lead.get("/studies/ward/icd").text
    assert table(lead, "icd.csv").low.isna().all()
    assert table(lead, "icd-groups.csv").auroc.notna().any()


def test_the_downloaded_figures_follow_from_the_export_and_match_the_page(lead, database):
    with post(lead, "export", table="labels", format="csv") as exported:
        labels = pd.read_csv(io.BytesIO(exported.data))
    ticks = labels.pivot(index="phrase_id", columns="annotator", values="pain")
    kappas = table(lead, "kappa-all.csv")
    assert len(kappas) == 3
    for pair in kappas.itertuples():
        assert pair.pain_kappa == pytest.approx(cohen_kappa_score(ticks[pair.a], ticks[pair.b]))
    for count in table(lead, "who-ticked.csv?phrases=all").query("topic == 'pain'").itertuples():
        assert count.a_only == (ticks[count.a] > ticks[count.b]).sum()
        assert count.both == (ticks[count.a] & ticks[count.b]).sum()

    with database.read() as session:
        scored = current_run(session, 1, "ranker").report["pain"]["test_scores"]
    ranks = [rank for _, rank in scored]
    tau = table(lead, "tau.csv").iloc[2]
    shown = rows(lead.get("/studies/ward/ranker"), "ranker")[2]
    assert shown.startswith(f"Pain {len(ranks)} {tau.positives} {tau.tau_b:.2f}")
    bars = table(lead, "scores-pain.csv").groupby("rank").phrases.sum()
    assert bars.tolist() == [ranks.count(rank) for rank in range(4)]


def test_a_download_follows_the_pages_filter(lead, database):
    with database.write() as session:
        session.add(Guideline(study_id=1, version=2, text="", topics=[]))
        session.execute(update(Answer).where(Answer.phrase_id > 40).values(guideline_version=2))
        session.get_one(Study, 1).changed(Change.PHRASES_REWORKED)
    link = soup(lead.get("/studies/ward/agreement?version=1")).select(".wr-downloads a")[1]
    assert set(pd.read_csv(io.BytesIO(lead.get(link["href"]).data)).pain_n) == {40}
    links = soup(lead.get("/studies/ward/agreement?version=1&phrases=all")).select(
        ".wr-downloads a"
    )
    names = [lead.get(a["href"]).headers["Content-Disposition"] for a in (links[0], links[-1])]
    assert "ward-guideline-1-kappa.csv" in names[0]
    assert "ward-guideline-1-all-phrases-who-ticked.csv" in names[1]


def test_only_a_lead_downloads_and_only_what_there_is(lead, sign_in):
    for file in ("icd.csv", "kappa.svg", "kappa", "scores-mood.svg", "tau.xlsx"):
        assert lead.get(f"{RESULTS}/{file}").status_code == 404
    for name in ("ward-a", "ward-modeller"):
        assert sign_in(name).get(f"{RESULTS}/kappa.csv").status_code == 403
    lead.get(f"{RESULTS}/words-pain.csv")
    assert "words-pain.csv" in lead.get("/studies/ward/audit").text


def test_markup_in_a_topics_name_stays_text_in_a_chart(lead, database):
    with database.write() as session:
        session.get_one(Study, 1).topics[0].label = '<script>"x"</script>'
    for file in ("kappa-over-time.svg", "scores-breathing.svg"):
        drawn = ElementTree.fromstring(lead.get(f"{RESULTS}/{file}").data)
        assert '<script>"x"</script>' in "".join(drawn.itertext())


def test_a_snapshot_holds_the_papers_tables_and_histograms(lead):
    release(lead)
    bundle = zipfile.ZipFile(io.BytesIO(lead.get("/studies/ward/snapshots/v1/download").data))
    assert bundle.read("v1/results/kappa.csv") == lead.get(f"{RESULTS}/kappa.csv").data
    # Its ranker is trained anew from its own files, so the scores are not the live one's.
    tau, bars = (pd.read_csv(bundle.open(f"v1/results/{n}.csv")) for n in ("tau", "scores-pain"))
    assert f"{tau.tau_b[2]:.3f}" in bundle.read("v1/README.md").decode()
    ranks = bars.groupby("rank").phrases.sum()
    assert ranks.equals(table(lead, "scores-pain.csv").groupby("rank").phrases.sum())
    assert f"Rank 0 (phrases: {ranks[0]}," in bundle.read("v1/results/scores-pain.svg").decode()

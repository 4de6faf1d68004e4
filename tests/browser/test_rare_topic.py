"""A lead plans a study of a rare topic, and every figure on her pages follows from its export."""

import random
import re

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect
from scipy.stats import kendalltau
from sklearn import metrics
from sqlalchemy import delete

import wardrank
from annotation.db.tables import Change, Phrase, Study
from annotation.training.runs import is_behind, latest_run
from tests.making import answer_next, member, rare_notes
from tests.running import eventually

pytestmark = pytest.mark.browser


def ticks_of(nurse):
    """The nurses differ now and then, and see pain in a few phrases that do not name it."""

    def ticks(text):
        is_so = random.Random(text).random() < (0.85 if "pain" in text else 0.03)
        errs = random.Random(nurse + text).random() < (0.1 if is_so else 0.02)
        return ["pain"] * (is_so != errs)

    return ticks


def numbers(cell):
    """A figure and the ends of its interval, if it has one."""
    return [float(n) for n in re.findall(r"-?\d+\.\d+", cell.inner_text())]


def tau_b(x, y, weights):
    pairs, dx, dy = np.outer(weights, weights), *(np.sign(v - v[:, None]) for v in (x, y))
    return (pairs * dx * dy).sum() / np.sqrt((pairs * dx**2).sum() * (pairs * dy**2).sum())


def test_every_figure_of_a_planned_study_is_the_weighted_one(
    server, served, page_of, nurse_of, tmp_path
):
    settings = {"topics": ["pain"], "nurses": "ab", "plan": "ranker", "draw": "automatic"}
    study = server.study(served, notes=rare_notes(64, 60), **settings)
    with served.write() as session:
        # A tenth of the training phrases will do, and saves most of the answers.
        spare = (Phrase.study_id == study.id, Phrase.split == "train", Phrase.id % 10 > 0)
        session.execute(delete(Phrase).where(*spare))
        session.get(Study, study.id).changed(Change.PHRASES_REWORKED)
    lead, home = page_of(f"{study.name}-lead"), f"/studies/{study.name}/"
    lead.goto(home)
    lead.get_by_role("link", name="Make a test plan").click()
    expect(lead.locator("#wishes")).to_contain_text("The notes suggest")
    lead.fill("[name=share-pain]", "5")
    expect(lead.locator("#plan")).to_be_hidden()
    lead.select_option("[name=margin]", "0.25")
    lead.fill("[type=number][name=panel]", "2")
    lead.get_by_role("button", name="Work it out").click()
    expect(lead.locator("#plan")).to_contain_text("The draw is enriched.")
    size = int(lead.locator("#plan dd").nth(1).inner_text())
    lead.get_by_role("button", name="Adopt this plan").dblclick()
    expect(lead.get_by_role("status")).to_contain_text(
        f"{size}, the panel 2, and the draw enriched"
    )

    nurse = nurse_of(study)
    for _ in range(3):
        nurse.answer("1" if ticks_of("a")(nurse.read()) else "0")
    nurse.read()
    nurse.page.close()

    def is_done():
        with served.write() as session:
            given = [
                answer_next(session, member(session, study, n), 150, ticks_of(n)) for n in "ab"
            ]
            now = session.get(Study, study.id)
            busy = now.sizing_due or is_behind(session, now, "ranker")
            return not (any(given) or busy) and latest_run(session, study.id).state == "trained"

    eventually(is_done)

    def download(button, name):
        with lead.expect_download() as coming:
            lead.get_by_role("button", name=button, exact=True).click()
        coming.value.save_as(tmp_path / name)
        return tmp_path / name

    def export(table):
        lead.select_option("[name=table]", table)
        lead.select_option("[name=format]", "csv")
        return pd.read_csv(download("Download", f"{table}.csv"))

    lead.goto(f"{home}export")
    test, labels = export("phrases").query("split == 'test'"), export("labels")
    ranker = wardrank.load_ranker(download("Download the ranker", "ranker.model"))
    predicted = ranker.predict(test[["phrase_id", "text", "heading", "before", "after"]])
    scores, ranks = predicted["pain_score"].round(9).to_numpy(), predicted["pain_rank"].to_numpy()
    truth, w = test["pain_rank"].to_numpy(), test["sampling_weight"].to_numpy()
    assert len(test) == size
    assert w.max() > 3 * w.min()
    assert tau_b(truth, ranks, np.ones(size)) == pytest.approx(kendalltau(truth, ranks).statistic)

    drawn = labels.query("chosen == 'random'")
    each = drawn.groupby("phrase_id")[["pain", "sampling_weight"]].mean()
    both = drawn.pivot(index="phrase_id", columns="annotator", values="pain").dropna()
    (a, b), v = both.to_numpy().T, each.loc[both.index, "sampling_weight"].to_numpy()
    p, differ = np.average((a + b) / 2, weights=v), np.average(a != b, weights=v)
    fleiss = 1 - differ / (2 * p * (1 - p))
    weighed = {"y_true": truth == 2, "sample_weight": w}
    expected = {
        "#ranker [data-label^='Test τ']": tau_b(truth, ranks, w),
        "#ranker [data-label='Average precision']": metrics.average_precision_score(
            y_score=scores, **weighed
        ),
        "#ranker [data-label=Sensitivity]": metrics.recall_score(y_pred=ranks >= 2, **weighed),
        "#ranker [data-label=PPV]": metrics.precision_score(y_pred=ranks >= 2, **weighed),
        "#agreement [data-label=Pain]": metrics.cohen_kappa_score(a, b, sample_weight=v),
        "[data-label=Frequency]": 100 * np.average(each["pain"], weights=each["sampling_weight"]),
        "#verdicts dl > div": fleiss,
        '[data-label="Fleiss\' κ"]': fleiss,
    }
    without_interval = {
        '[data-label="Krippendorff\'s α"]': 1 - (1 - fleiss) * (1 - 1 / (2 * len(a))),
        "[data-label=Prevalence]": 100
        * np.average(drawn["pain"], weights=drawn["sampling_weight"]),
        "[data-label='Positive agreement']": 100 * metrics.f1_score(a, b, sample_weight=v),
    }
    found = set()
    for path in ("agreement", "progress", "ranker"):
        lead.goto(home + path)
        for fold in lead.locator("main > details > summary").all():
            fold.click()
        for selector, value in (expected | without_interval).items():
            for cell in lead.locator(selector).all():
                shown, *ends = numbers(cell)
                assert shown == round(value, 1 if "%" in cell.inner_text() else 2), selector
                assert selector not in expected or ends[0] <= shown <= ends[1] > ends[0]
                found.add(selector)
    assert found == {*expected, *without_interval}
    expect(lead.locator("[data-label='Ticked by most']")).to_have_text(str((truth == 2).sum()))
    lead.goto(home)
    expect(lead.locator("#standing")).to_contain_text(f"{size} of {size}")

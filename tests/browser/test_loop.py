"""The whole loop on real notes, checked against what was typed."""

import csv
import json
import re
from collections import defaultdict
from itertools import combinations
from types import SimpleNamespace

import numpy as np
import pytest
from playwright.sync_api import expect
from sqlalchemy import select
from statsmodels.stats.inter_rater import cohens_kappa

from annotation.db.tables import Candidate, Offer, Phrase
from annotation.privacy.masking import same_but_for_masks
from annotation.study.settings import find_study
from annotation.study.vocabulary import vocabulary_of
from annotation.training.runs import latest_run
from learners.ranking import load_ranker
from tests.browser.people import go
from tests.making import PASSWORD
from tests.running import eventually

pytestmark = [pytest.mark.browser, pytest.mark.real_data]

TOPICS = ("breathing", "circulation", "pain")
SPEEDS = {"a": 3, "b": 2, "c": 1}
ROUNDS = 16


def ticks_for(name, number):
    """Arbitrary but varied: the nurses mostly agree on a phrase, and each has her own slips."""
    ticks = [number % 7 < 3, number % 3 == 0, number % 5 < 2]
    if number % 4 == "abc".index(name):
        ticks[number % 3] ^= True
    return ticks


def exported(server, study, table, path):
    server.run("export", study, "--table", table, "--real-ids", "-o", path)
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file)) if path.suffix == ".csv" else list(map(json.loads, file))


def test_three_nurses_label_real_notes(data, server, served, nurse_of, page_of, tmp_path):
    server.run("study", "create", "icu", "--language", "fi", "--draw", "uniform")
    server.run("import", "notes", "icu", data / "icu-fi" / "notes.csv")
    for name in (*SPEEDS, "lead"):
        role = ("--role", "nurse" if name in SPEEDS else "lead", "--password-stdin")
        server.run("user", "add", f"icu-{name}", "--study", "icu", *role, input=PASSWORD)

    with served.read() as session:
        topics = find_study(session, "icu").topics
        given = [word for topic in topics for word in (*topic.examples, *vocabulary_of(topic))]
        examples = set(re.findall(r"[a-zåäö]+", " ".join(given).lower()))

    def current_run():
        with served.read() as session:
            study = find_study(session, "icu")
            run = latest_run(session, study.id, "trained")
            return run and run.revision == study.revision and (run, run.model)

    def is_queued():
        with served.read() as session:
            study = find_study(session, "icu")
            return session.scalar(select(Candidate.id).filter_by(study_id=study.id).limit(1))

    eventually(is_queued)
    nurses = {name: nurse_of(SimpleNamespace(name="icu"), name) for name in SPEEDS}
    typed, numbers, seen = defaultdict(dict), {}, {}
    for turn in range(ROUNDS):
        for name, speed in SPEEDS.items():
            for _ in range(speed):
                nurse = nurses[name]
                text = nurse.read()
                key = nurse.page.locator(".wr-offer").text_content()
                with served.read() as session:
                    phrase = session.scalar(select(Phrase.key).join(Offer).where(Offer.key == key))
                ticks = ticks_for(name, numbers.setdefault(phrase, len(numbers)))
                nurse.answer("".join(str(n) for n, on in enumerate(ticks, 1) if on) or "0")
                typed[phrase][f"icu-{name}"], seen[phrase] = ticks, text
        if turn == ROUNDS // 2:
            eventually(current_run)
    run, model = eventually(current_run)

    # The export is what was typed, on the phrases that were seen.
    labels = defaultdict(dict)
    for row in exported(server, "icu", "labels", tmp_path / "labels.csv"):
        labels[row["phrase_id"]][row["annotator"]] = [row[topic] == "1" for topic in TOPICS]
    assert labels == typed
    phrases = {
        row["phrase_id"]: row for row in exported(server, "icu", "phrases", tmp_path / "p.jsonl")
    }
    assert phrases.keys() == seen.keys()
    # A doubtful word is seen by nurses, and hidden in the export.
    assert all(same_but_for_masks(row["text"], seen[key]) for key, row in phrases.items())
    for key, row in phrases.items():
        ranks = np.sum(list(typed[key].values()), axis=0).tolist()
        assert [row[f"{t}_rank"] for t in TOPICS] == (ranks if len(typed[key]) == 3 else [None] * 3)
    assert {row["answers"] for row in phrases.values()} == {1, 2, 3}

    # The example words chose the first phrases, and the model the later ones.
    sides = {
        s: [phrases[k] for k in numbers if phrases[k]["split"] == s] for s in ("train", "test")
    }
    assert {row["chosen"] for row in sides["test"]} == {"random"}
    assert {row["chosen"] for row in sides["train"][:5]} == {"examples"}
    assert {row["chosen"] for row in sides["train"][-10:]} == {"uncertainty"}

    # The model learned from the training patient alone.
    patients = {side: {row["patient_id"] for row in rows} for side, rows in sides.items()}
    assert len(patients["train"]) == len(patients["test"] - patients["train"]) == 1
    assert run.size == len(sides["train"]) == 36
    words = {"train": set(), "test": set()}
    for note in exported(server, "icu", "notes", tmp_path / "notes.jsonl"):
        side = "train" if note["patient_id"] in patients["train"] else "test"
        words[side].update(re.findall(r"[a-zåäö]+", note["text"].lower()))
    learned = set(load_ranker(model).words)
    assert len(learned & words["train"]) > 100
    assert learned & words["test"] <= words["train"] | examples

    # κ is that of what was typed, on the command line and on the lead's page.
    lead = page_of("icu-lead")
    expect(lead.locator("#ranker")).to_contain_text("Trained on 36 phrases")
    go(lead, "Agreement")
    for flags in ([], ["--all-phrases"]):
        reported = json.loads(server.run("agreement", "icu", "--json", *flags).stdout)["topics"]
        for column, topic in enumerate(TOPICS):
            pairs = combinations([f"icu-{name}" for name in SPEEDS], 2)
            for (a, b), pair in zip(pairs, reported[topic]["pairs"], strict=True):
                table = np.zeros((2, 2))
                for key, by in typed.items():
                    if a in by and b in by and (flags or phrases[key]["chosen"] == "random"):
                        table[int(by[a][column]), int(by[b][column])] += 1
                kappa = cohens_kappa(table, return_results=False)
                assert (pair["a"], pair["b"], pair["n"]) == (a, b, table.sum())
                assert pair["kappa"] == pytest.approx(kappa)
                expect(lead.locator("#agreement")).to_contain_text(f"{pair['kappa']:z.2f}")

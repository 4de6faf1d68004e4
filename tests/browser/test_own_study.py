"""A lead's own study under the `ranker` plan, on real notes, checked against what was typed."""

from collections import Counter, defaultdict
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect
from sqlalchemy import select

from annotation.db.tables import Offer, Phrase
from annotation.privacy.masking import same_but_for_masks
from tests.browser.test_leading import click, go
from tests.browser.test_loop import exported
from tests.making import PASSWORD

pytestmark = [pytest.mark.browser, pytest.mark.real_data]

STUDY = SimpleNamespace(name="own")
ROUNDS = 5


def test_library_topics_her_own_and_a_late_one_are_exported_as_typed(
    data, server, served, nurse_of, page_of, tmp_path
):
    lead = page_of(f"{server.study(served).name}-lead")
    go(lead, "Wardrank")
    go(lead, "New study")
    lead.locator("[name=name]").fill(STUDY.name)
    lead.get_by_label("Language of the notes").select_option("fi")
    for key in ("breathing", "excretion"):
        lead.locator(f"[name=library][value={key}]").check()
    lead.get_by_label("New topic 1").fill("Laskimoyhteydet")
    lead.locator("[name=panel]").fill("2")
    lead.get_by_label("A good ranker in few hours").check()
    click(lead, "Create the study")
    expect(lead.get_by_role("link", name="Import the notes")).to_be_visible()
    # An enriched draw would put off the first test phrase until the worker has scored them.
    server.run("study", "set", STUDY.name, "--draw", "uniform")
    server.run("import", "notes", STUDY.name, data / "icu-fi" / "notes.csv")
    for name in "ab":
        role = ("--role", "nurse", "--password-stdin")
        server.run("user", "add", f"own-{name}", "--study", STUDY.name, *role, input=PASSWORD)

    go(lead, "Guideline")
    lead.locator("[name=laskimoyhteydet-description]").fill("Kanyylit, katetrit ja infuusiot.")
    click(lead, "Publish as a new version")
    go(lead, "Overview")
    go(lead, "Give the topics a few words")
    lead.get_by_label("With commas between them").fill("infuusio, kanyyli")
    click(lead, "Save words")
    offered = lead.locator("#wr-offers b:visible").text_content()
    lead.keyboard.press("y")
    expect(lead.locator("#words textarea")).to_have_value(f"infuusio, kanyyli, {offered}")

    nurses = {name: nurse_of(STUDY, name) for name in "ab"}
    typed, seen = defaultdict(dict), {}

    def answer(name, topics):
        nurse = nurses[name]
        text, key = nurse.read(), nurse.page.locator(".wr-offer").text_content()
        with served.read() as session:
            phrase = session.scalar(select(Phrase.key).join(Offer).where(Offer.key == key))
        number = sum(map(len, typed.values()))
        ticks = {topic: (number + n) % (n + 2) == 0 for n, topic in enumerate(topics)}
        # A test phrase comes again for the late topic alone, and her other ticks stand.
        earlier = typed[phrase].get(f"own-{name}", {})
        keys = (n for n, topic in enumerate(topics, 1) if ticks[topic] and topic not in earlier)
        nurse.answer("".join(map(str, keys)) or "0")
        typed[phrase][f"own-{name}"], seen[phrase] = ticks | earlier, text

    topics = ["breathing", "excretion", "laskimoyhteydet"]
    for name in "ab" * ROUNDS:
        answer(name, topics)

    # The phrase on each screen is still answered about three topics.
    for nurse in nurses.values():
        nurse.read()
    go(lead, "Topics")
    lead.locator("[name=library][value=pain]").check()
    click(lead, "Save topics")
    expect(lead.get_by_text("The topics are saved")).to_be_visible()
    for name, nurse in nurses.items():
        answer(name, topics)
        expect(nurse.guideline).to_contain_text("Kipu")
        nurse.close_guideline()
    topics.append("pain")
    tested = sum(len(answers) == 2 for answers in typed.values())
    for name in "ab" * (tested + ROUNDS):
        answer(name, topics)

    labels = defaultdict(dict)
    for row in exported(server, STUDY.name, "labels", tmp_path / "labels.csv"):
        ticks = {topic: row[topic] == "1" for topic in topics if row[topic] != ""}
        labels[row["phrase_id"]][row["annotator"]] = ticks
        assert (row["not_asked"], row["plan"]) == ("" if "pain" in ticks else "pain", "ranker")
        assert float(row["seconds"]) > 0
    assert labels == typed

    phrases = exported(server, STUDY.name, "phrases", tmp_path / "phrases.jsonl")
    assert {row["phrase_id"] for row in phrases} == seen.keys()
    assert all(same_but_for_masks(row["text"], seen[row["phrase_id"]]) for row in phrases)
    for row in phrases:
        for topic in topics:
            ticks = [own[topic] for own in typed[row["phrase_id"]].values() if topic in own]
            assert row[f"{topic}_rank"] == (sum(ticks) if len(ticks) == 2 else None)
    training = [typed[row["phrase_id"]] for row in phrases if row["split"] == "train"]
    assert Counter(map(tuple, training)) == {("own-a",): 7, ("own-b",): 7}
    assert {row["answers"] for row in phrases if row["split"] == "test"} == {2}
    go(lead, "Overview")
    expect(lead.locator("#ranker")).to_contain_text("Trained on 14 phrases", timeout=90_000)

"""Whatever a page can say is in the catalogue, in Finnish, with the same values."""

import ast
import copy
import pickle
import re
from collections import Counter
from string import Formatter

import numpy as np
import pytest
from bs4 import BeautifulSoup
from jinja2 import Environment, nodes

from annotation.db import audit
from annotation.db.actions import Action
from learners.messages import Message, all_of, counted, joined, verbatim
from server.translations import catalogue, number, translate
from server.translations.extraction import CODED, ROOT, extract
from tests.finnish import forms, keys_in
from tests.making import make_study

TEMPLATES = sorted((ROOT / "server/templates").rglob("*.html"))
SAME_IN_FINNISH = {"Wardrank", "Esc", "Enter", "UTC", "CSV", "SVG", "ICD", "AUROC", "AUPRC"}
LOOK_UPS = {"_", "gettext", "ngettext", "pgettext", "npgettext"}


def entries(found):
    return {(entry.context, *forms(entry.id)): entry for entry in found if entry.id}


def slots(entry, text):
    """What a translation must keep: the values, and a page's own tags."""
    if entry.context and re.fullmatch(r"[\w.]+", entry.context) and "%(" not in text:
        return {field[1:] for field in Formatter().parse(text) if field[1]}
    return set(re.findall(r"%\(\w+\)\w|%%|%|<[^>]+>", text))


@pytest.fixture(scope="module")
def in_source():
    return entries(extract())


def test_the_catalogue_has_what_the_source_says_and_no_more(in_source):
    assert set(entries(catalogue("fi"))) == set(in_source), "Run: make catalogue"


def test_every_entry_is_translated():
    finnish = entries(catalogue("fi"))
    assert [key for key, e in finnish.items() if e.fuzzy or not all(forms(e.string))] == []


def test_a_translation_keeps_its_values_and_tags():
    for key, entry in entries(catalogue("fi")).items():
        english = [slots(entry, text) for text in forms(entry.id)]
        for needed, text in zip(english, forms(entry.string), strict=True):
            assert needed <= slots(entry, text) <= set().union(*english), key


@pytest.mark.parametrize(
    ("english", "stem"),
    [
        *(("closed", "sul[jk]"), ("forgotten", "poiste"), ("snapshot", "julkai")),
        *(("panel", "raa[td]"), ("modeller", "mallintaj"), ("ruling", "ratkai")),
        *(("skip", "ohit"), ("disagreement", "erimiel"), ("doubtful", "epäselv")),
    ],
)
def test_one_thing_has_one_finnish_word(english, stem):
    for entry in entries(catalogue("fi")).values():
        # A value's name is no word of the sentence.
        if re.search(rf"(?<![\w({{]){english}", forms(entry.id)[0].lower()):
            assert re.search(stem, forms(entry.string)[0].lower()), entry.id


def test_keys_are_found_in_finnish_text_and_names_and_files_are_not():
    text = "Tajunta (consciousness), työtapa corpus ja not_asked. Pain, v1-ranker.zip, patient-5e"
    assert keys_in(text) == {"consciousness", "corpus", "not_asked"}


def test_a_code_has_one_message(in_source):
    codes = Counter(code for code, *_ in in_source if code and "." in code)
    assert [code for code, uses in codes.items() if uses > 1] == []


def test_a_message_is_written_out_where_it_is_made_and_has_its_values():
    """Otherwise the catalogue would miss it, or it would fail only when it is needed."""
    faults = []
    for path in (
        p for top in ("annotation", "learners", "server") for p in (ROOT / top).rglob("*.py")
    ):
        for call in ast.walk(ast.parse(path.read_text())):
            called = getattr(call, "func", None)
            name = getattr(called, "id", None) or getattr(called, "attr", None)
            if name in CODED and len(call.args) == 2 and "log" not in ast.unparse(called):
                name = "Message"
            texts = {"Message": 2, "counted": 3, "gettext": 1, "_": 1, "ngettext": 2}.get(name)
            if not texts or path.name == "messages.py":
                continue
            written = [arg.value for arg in call.args[:texts] if isinstance(arg, ast.Constant)]
            given = {keyword.arg for keyword in call.keywords} | {"count"}
            needed = {f[1] for text in written[1:] for f in Formatter().parse(text) if f[1]}
            if len(written) < texts or not (needed <= given or None in given):
                faults.append(f"{path.relative_to(ROOT)}:{call.lineno}")
    assert faults == []


def stray_words(source):
    """A template's words that go through no look-up: in its markup, and in its expressions."""
    tree = Environment(extensions=["jinja2.ext.i18n"]).parse(source)
    markup = " ".join(data.data for data in tree.find_all(nodes.TemplateData))
    page = BeautifulSoup(f"<div>{markup}</div>", "html.parser")
    for code in page.select("code, kbd, pre, script, style, [translate=no]"):
        code.clear()
    texts = [page.get_text(" ")]
    for name in ("title", "alt", "placeholder", "aria-label", "data-confirm"):
        texts += [element[name] for element in page.find_all(attrs={name: True})]
    looked_up = {
        id(argument)
        for call in tree.find_all(nodes.Call)
        if getattr(call.node, "name", None) in LOOK_UPS
        for argument in call.args
    }
    for constant in tree.find_all(nodes.Const):
        text = constant.value
        prose = isinstance(text, str) and re.search(
            r"\b[A-Z][a-z]|(?<![\w-])[a-z]+ [a-z]+(?![\w=-])", text
        )
        if prose and id(constant) not in looked_up:
            texts.append(text)
    return set(re.findall(r"[A-Za-z]{2,}", " ".join(texts))) - SAME_IN_FINNISH


@pytest.mark.parametrize("path", TEMPLATES, ids=lambda path: path.name)
def test_a_template_has_no_words_outside_the_catalogue(path):
    assert stray_words(path.read_text()) == set()


def test_stray_words_are_found_in_text_attributes_and_expressions():
    source = """<p title="tip" class="wr-a">word {{ "Yes" if a else _("No") }}</p>
        {% trans %}Fine{% endtrans %}<code>wardrank serve</code>"""
    assert stray_words(source) == {"tip", "word", "Yes"}


@pytest.mark.parametrize(
    ("value", "spec", "english", "finnish"),
    [
        (1234567, ",", "1,234,567", "1\xa0234\xa0567"),
        (-0.125, "z.2f", "-0.12", "−0,12"),
        (2.675, ".2f", "2.67", "2,67"),
        (0.5, ".1%", "50.0%", "50,0\xa0%"),
    ],
)
def test_a_number_has_the_same_digits_in_both_languages(value, spec, english, finnish):
    assert (number(value, spec, "en"), number(value, spec, "fi")) == (english, finnish)


def test_messages_inside_a_message_are_translated_and_users_text_is_not():
    said = joined([all_of([Action.SIGNED_IN, "Signed in", 1.5]), verbatim("{x} %s 1.5")], "\n")
    assert said == "Signed in, Signed in and 1.5\n{x} %s 1.5"
    assert translate(said, "fi") == "Kirjautui sisään, Signed in ja 1,5\n{x} %s 1.5"


def test_a_message_that_the_catalogue_has_lost_still_shows():
    assert translate(Message("lost.long_ago", "It was {n}.", n=2), "fi") == "It was 2."


def test_a_message_survives_being_copied_and_sent_to_another_process():
    said = counted("test.notes", "A note", "{count:,} notes", np.int64(1200))
    for again in (copy.deepcopy(said), pickle.loads(pickle.dumps(said))):
        assert (again, again.code, again.values) == ("1,200 notes", "test.notes", {"count": 1200})


def test_an_audit_entry_is_stored_as_codes_and_read_in_either_language(database):
    with database.write() as session:
        study = make_study(session)
        audit.record(session, study.id, "a", Action.SIGNED_IN, all_of(["x", "y"]))
    with database.read() as session:
        (event,) = audit.trail(session, study.id, 1)
        stored = session.connection().exec_driver_sql("SELECT action FROM events").scalars().all()
    assert "audit.signed_in" in stored
    assert (event.action, event.detail) == ("Signed in", "x and y")
    assert (translate(event.action, "fi"), translate(event.detail, "fi")) == (
        "Kirjautui sisään",
        "x ja y",
    )

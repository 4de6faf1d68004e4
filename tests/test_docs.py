"""The manual's commands and Python work, and its links lead somewhere."""

import ast
import csv
import os
import re
import shlex
import shutil
import subprocess
import sys
from itertools import takewhile
from pathlib import Path

import click
import pytest
from babel.messages.pofile import read_po
from markdown_it import MarkdownIt

from server.cli import main
from tests.learners.icd.examples import invented, write_cohort
from tests.making import NURSES, by_subject, invented_notes
from tests.server.leading import labelled_study, released

ROOT = Path(__file__).parents[1]
FOLDERS = ("annotation", "benchmarks", "learners", "server", "tests")
BESIDE_CODE = [page for name in FOLDERS for page in (ROOT / name).rglob("README.md")]
PAGES = [ROOT / "README.md", *sorted([*(ROOT / "docs").rglob("*.md"), *BESIDE_CODE])]
FINNISH = ("hoitajille.md", "vastuututkijalle.md")
LANGUAGE_SWITCH = {"Suomi", "English", "FI", "EN"}
PATIENTS = 20

# Tests of their own run these, which need a server, a download, or files that are not ours.
PARSED_ONLY = re.compile(
    r"wardrank (serve|demo|worker|studio|restore|import (mimic|studio))\b|--encoder|DATA"
)

# What an example takes the reader to have at hand, if it uses the name and never sets it.
AT_HAND = {
    "datasets": "import datasets",
    "pandas": "import pandas",
    "texts": 'texts = ["sore back", "back hurts", "slept well", "ate well"] * 3',
    "ranks": "ranks = [3, 2, 0, 1] * 3",
    "new_texts": 'new_texts = ["sore leg", "slept"]',
}


def name_of(page):
    return str(page.relative_to(ROOT))


def code_in(page, language):
    return "".join(t.content for t in MarkdownIt().parse(page.read_text()) if t.info == language)


def commands_in(page):
    lines = code_in(page, "sh").replace("\\\n", "").splitlines()
    return [line for line in lines if line.startswith("wardrank ")]


def as_script(code):
    """Comment lines straight under an expression are its value, which the script asserts."""
    tree, lines = ast.parse(code), code.splitlines()
    names = [node for node in ast.walk(tree) if isinstance(node, ast.Name)]
    unset = {n.id for n in names} - {n.id for n in names if isinstance(n.ctx, ast.Store)}
    script = [line for name, line in AT_HAND.items() if name in unset]
    for statement in tree.body:
        below = takewhile(lambda line: line.startswith("#"), lines[statement.end_lineno :])
        shown = " ".join(word for line in below for word in line[1:].split())
        if shown and isinstance(statement, ast.Expr):
            script.append(f"found = ' '.join(repr(({ast.unparse(statement)})).split())")
            script.append(f"assert found == {shown!r}, found")
        else:
            script.append(ast.unparse(statement))
    return "\n".join(script)


def run_python(code, folder):
    # A process of its own, since `datasets` reads these settings when it is first imported.
    offline = {**os.environ, "HF_HOME": str(folder / "cache"), "HF_HUB_OFFLINE": "1"}
    command = [sys.executable, "-c", as_script(code)]
    return subprocess.run(command, cwd=folder, env=offline, capture_output=True, text=True)


def write_files(folder):
    """Those that the pages name, for the patients p00 to p19."""
    cued, codes = invented(PATIENTS)
    texts = list(invented_notes(PATIENTS, 5).values())
    write_cohort(folder, [[text, *own] for text, own in zip(texts, cued, strict=True)], codes)
    shutil.copy(folder / "notes.csv", folder / "new-notes.csv")
    topics = ("breathing", "circulation", "pain")
    for name, patients in (("labels", range(15)), ("test-labels", range(15, PATIENTS))):
        rows = [("phrase_id", "note_id", "start", "end", "text", "annotator", *topics)]
        for p in patients:
            for line in re.finditer(".+", texts[p]):
                phrase = (f"{p}:{line.start()}", f"p{p:02}-0", *line.span(), line[0])
                ticks = [int(topic in by_subject(line[0])) for topic in topics]
                rows += [(*phrase, nurse, *ticks) for nurse in NURSES]
        with (folder / f"{name}.csv").open("w", newline="") as file:
            csv.writer(file).writerows(rows)
    shutil.copy(folder / "test-labels.csv", folder / "phrases.csv")


def parse(command, arguments):
    """Fails on an unknown command or option, and on a wrong number of arguments."""
    context = click.Context(command)
    if isinstance(command, click.Group):
        _, inner, rest = command.resolve_command(context, arguments)
        parse(inner, rest)
    else:
        _, left_over, _ = command.make_parser(context).parse_args(arguments)
        assert left_over == []


@pytest.mark.parametrize(
    "page", [page for page in PAGES if commands_in(page) or code_in(page, "python")], ids=name_of
)
@pytest.mark.slow
def test_a_pages_commands_run_in_their_order_and_then_its_python(
    page, wardrank, tmp_path, monkeypatch, request
):
    monkeypatch.chdir(tmp_path)
    write_files(tmp_path)
    if "study create icu" not in page.read_text():
        wardrank("study", "create", "icu", "--language", "en")
        wardrank("import", "notes", "icu", "notes.csv")
    for line in commands_in(page):
        # The invented notes are English.
        arguments = shlex.split(line.replace("icu --language fi", "icu --language en"), True)[1:]
        if PARSED_ONLY.search(line):
            parse(main, arguments)
        else:
            assert wardrank(*arguments).exit_code == 0
    if code := code_in(page, "python"):
        if "v1" in code:
            labelled_study(database := request.getfixturevalue("database"))
            released(database, tmp_path)
        done = run_python(code, tmp_path)
        assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(("shown", "passes"), [("[1, 2]", True), ("[1, 3]", False)])
@pytest.mark.slow
def test_a_value_that_an_example_shows_is_checked(tmp_path, shown, passes):
    assert (run_python(f"sorted([2, 1])\n# {shown}\n", tmp_path).returncode == 0) == passes


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_to_a_file_and_a_heading(page):
    links = r'(?:\]\(|<img src=")(?!https?:)([^)#"]*)#?([^)"]*)[)"]'
    for path, anchor in re.findall(links, page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall("^#+ (.+)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


@pytest.mark.parametrize("page", sorted((ROOT / "docs").glob("*.md")), ids=name_of)
def test_a_name_in_bold_is_on_the_products_pages(page):
    with (ROOT / "server" / "translations" / "fi.po").open("rb") as file:
        texts = {
            m.string if page.name in FINNISH else m.id for m in read_po(file) if not m.pluralizable
        }
    # A bold sentence, or bold at the start of a bullet, is emphasis.
    bold = re.findall(r"(?<!^- )(?<![^\s(])\*\*([A-Z][^*.]*)\*\*", page.read_text(), re.MULTILINE)
    names = {" ".join(name.split()) for name in bold if len(name.split()) < 7}
    assert names - texts - LANGUAGE_SWITCH == set()


@pytest.mark.slow
def test_every_benchmark_can_be_imported():
    names = [f"benchmarks.{path.stem}" for path in (ROOT / "benchmarks").glob("*.py")]
    subprocess.run([sys.executable, "-c", f"import {', '.join(names)}"], cwd=ROOT, check=True)


def test_make_bench_runs_every_benchmark_that_the_figures_name():
    figures = "".join(page.read_text() for page in PAGES)
    named = set(re.findall(r"-m benchmarks\.(\w+)", figures))
    assert named == set(re.findall(r"-m benchmarks\.(\w+)", (ROOT / "Makefile").read_text()))

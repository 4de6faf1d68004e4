"""The manual's commands work, and its links lead somewhere."""

import csv
import re
import shlex
import shutil
from pathlib import Path

import click
import pytest
from markdown_it import MarkdownIt

from server.cli import main
from tests.learners.icd.examples import invented, write_cohort
from tests.making import NURSES, by_subject, invented_notes

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
PATIENTS = 20

# Tests of their own run these, which need a server, a download, or files that are not ours.
PARSED_ONLY = re.compile(
    r"wardrank (serve|demo|worker|studio|restore|import mimic)\b|--encoder|DATA"
)


def name_of(page):
    return str(page.relative_to(ROOT))


def commands_in(page):
    fences = (token for token in MarkdownIt().parse(page.read_text()) if token.info == "sh")
    lines = (line for fence in fences for line in fence.content.replace("\\\n", "").splitlines())
    return [line for line in lines if line.startswith("wardrank ")]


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


@pytest.mark.parametrize("page", [page for page in PAGES if commands_in(page)], ids=name_of)
def test_the_commands_of_a_page_run_in_its_order(page, wardrank, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_files(tmp_path)
    if "study create icu" not in page.read_text():
        wardrank("study", "create", "icu", "--language", "en")
        wardrank("import", "notes", "icu", "notes.csv")
    for line in commands_in(page):
        arguments = shlex.split(line, comments=True)[1:]
        if PARSED_ONLY.search(line):
            parse(main, arguments)
        else:
            assert wardrank(*arguments).exit_code == 0


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall("^#+ (.+)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


def test_make_bench_runs_every_benchmark_that_the_figures_name():
    figures = "".join(page.read_text() for page in (ROOT / "docs" / "figures").glob("*.md"))
    named = set(re.findall(r"-m benchmarks\.(\w+)", figures))
    assert named == set(re.findall(r"-m benchmarks\.(\w+)", (ROOT / "Makefile").read_text()))

"""The wheel, installed where the checkout cannot be imported."""

import csv
import json
import re
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

from tests.making import NURSES, PASSWORD, as_csv, by_subject, invented_notes
from tests.running import Server, Visitor, eventually

pytestmark = pytest.mark.sqlite

ROOT = Path(__file__).parents[2]
FOLDERS = {
    "alembic": "wardrank_migrations",
    "annotation": "annotation",
    "learners": "learners",
    "server": "server",
    "wardrank": "wardrank",
}


def pip(*arguments):
    done = subprocess.run([sys.executable, "-m", "pip", *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    # From a copy, since setuptools would leave a build folder, and reuse what an old one holds.
    source = tmp_path_factory.mktemp("source")
    for name in FOLDERS:
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    pip("wheel", "--no-deps", "--no-index", "--no-build-isolation", "-w", source / "dist", source)
    (wheel,) = (source / "dist").iterdir()
    return wheel


@pytest.fixture(scope="module")
def installed(wheel, tmp_path_factory):
    """A second environment's bin folder."""
    folder = tmp_path_factory.mktemp("installed")
    venv.create(folder, symlinks=True)
    pip("--python", folder / "bin" / "python", "install", "--no-deps", "--no-index", wheel)
    # This lends it our dependencies. Python reads no .pth file there, so the checkout stays out.
    (site,) = folder.glob("lib/*/site-packages")
    (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    return folder / "bin"


@pytest.fixture(autouse=True)
def outside_the_checkout(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)


@pytest.mark.slow
def test_the_wheel_holds_every_file_of_the_packages(wheel):
    expected = {
        f"{package}/{path.relative_to(ROOT / name)}"
        for name, package in FOLDERS.items()
        for path in (ROOT / name).rglob("*")
        if path.is_file() and path.suffix not in (".pyc", ".mako") and path.name != "README.md"
    }
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == expected


@pytest.mark.slow
def test_the_modules_come_from_the_wheel(installed):
    script = (
        "import importlib.util, sys\n"
        "for name in sys.argv[1:]: print(importlib.util.find_spec(name).origin)\n"
        "print(*sys.meta_path, *sys.path_hooks, *sys.path, file=sys.stderr)"
    )
    modules = ("annotation", "learners", "server", "wardrank", "wardrank_migrations.env")
    command = [installed / "python", "-c", script, *modules]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    origins = [Path(line) for line in done.stdout.splitlines()]
    assert [origin.is_relative_to(installed.parent) for origin in origins] == [True] * 5
    assert "__editable__" not in done.stderr


@pytest.mark.slow
def test_the_demo_prints_sign_ins_that_work_and_leaves_real_studies_alone(installed, home):
    with closing(Server(home, "demo", "--port", "0", command=installed / "wardrank")) as demo:
        passwords = dict(re.findall(r"^  (\w+) +(\w+-\w+-\w+)", demo.output.read_text(), re.M))
        assert len(set(passwords.values())) == 8
        children = demo.children()
        assert {child.cmdline()[0] for child in children} == {str(installed / "python")}
        with closing(Visitor(demo, "hoitaja1", passwords["hoitaja1"])) as nurse:
            task = nurse.next_task().json()
            assert task["data"]["choice_0"] == "Hengitys"
            assert nurse.save(task, "pain").status_code == 201
            assert nurse.get("/static/screen/screen.js").is_success
        with closing(Visitor(demo, "lead", passwords["lead"])) as lead:
            eventually(lambda: "Trained on" in lead.get("/studies/invented-en/").text)
            assert "The notes are invented" in lead.get("/studies/invented-fi/").text
    assert not any(child.is_running() for child in children)
    assert list(home.path.iterdir()) == []


@pytest.mark.slow
def test_the_whole_loop_runs_from_the_wheel(installed, home, tmp_path):
    (tmp_path / "notes.csv").write_bytes(as_csv(invented_notes(4, 8)))
    with closing(Server(home, command=installed / "wardrank")) as server:
        server.run("study", "create", "ward", "--language", "en")
        server.run("import", "notes", "ward", "notes.csv")
        for name, role in {**dict.fromkeys(NURSES, "nurse"), "lead": "lead"}.items():
            adding = ("--study", "ward", "--role", role, "--password-stdin")
            server.run("user", "add", name, *adding, input=PASSWORD)
        for name in NURSES:
            with closing(Visitor(server, name)) as nurse:
                while (reply := nurse.next_task()).is_success:
                    task = reply.json()
                    nurse.save(task, *(by_subject(task["data"]["phrase"]) or ["-"]))
        with closing(Visitor(server, "lead")) as lead:
            eventually(lambda: "Trained on 24 phrases" in lead.get("/studies/ward/").text)
        agreement = json.loads(server.run("agreement", "ward", "--all-phrases", "--json").stdout)
        server.run("export", "ward", "-o", "corpus.csv")
    assert [pair["kappa"] for pair in agreement["topics"]["pain"]["pairs"]] == [1, 1, 1]
    with (tmp_path / "corpus.csv").open(encoding="utf-8-sig", newline="") as file:
        ranks = [("pain" in row["text"], row["pain_rank"]) for row in csv.DictReader(file)]
    assert sorted(ranks) == [(False, "0")] * 24 + [(True, "3")] * 8

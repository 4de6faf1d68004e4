"""The data folder is its owner's alone."""

import os

import pytest

from server.home import Home
from tests.running import eventually


def open_to_others(*paths):
    return [path.name for path in paths if path.stat().st_mode & 0o077]


@pytest.fixture
def lax_umask():
    usual = os.umask(0)
    yield
    os.umask(usual)


def test_nothing_that_a_server_writes_is_open_to_others(server, served, visit):
    nurse = visit(f"{server.study(served).name}-a")
    nurse.save(nurse.next_task().json(), "pain")
    eventually(lambda: (server.home.scratch / "icd-1").exists())
    written = [server.home.path, *server.home.path.rglob("*")]
    assert {"session.secret", "label_studio.sqlite3", "ranker-worker.log"} < {
        path.name for path in written
    }
    assert open_to_others(*written) == []


@pytest.mark.sqlite
def test_an_empty_folder_that_someone_made_for_it_is_closed(home, wardrank, lax_umask):
    home.path.chmod(0o777)
    wardrank("study", "create", "ward", "--language", "en")
    assert open_to_others(home.path, home.database) == []


def test_a_folder_that_holds_other_things_keeps_its_mode(tmp_path):
    (tmp_path / "a thesis").touch()
    tmp_path.chmod(0o755)
    assert open_to_others(Home.at(tmp_path).path) == [tmp_path.name]

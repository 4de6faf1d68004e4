import os
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

from annotation.database import Database
from server.cli import main
from server.home import Home
from tests.running import Server, Visitor

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

DATA = Path(os.environ.get("WARDRANK_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))


def unavailable(reason):
    """Skip, except in CI, where a skip would hide a test that never ran."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def data():
    if not DATA.is_dir():
        unavailable(f"No public data sets in {DATA}; set WARDRANK_TEST_DATA")
    return DATA


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("WARDRANK_HOME", str(tmp_path / "home"))
    return Home.from_environment()


@pytest.fixture
def database(home):
    with closing(Database(home.database)) as database:
        yield database


@pytest.fixture
def session(database):
    with database.write() as session:
        yield session


@pytest.fixture
def wardrank(home):
    """Run a command. Unless it is expected to fail, it must succeed; a traceback never passes."""

    def run(*arguments, fails=False, input=None):
        result = CliRunner().invoke(
            main, [str(argument) for argument in arguments], input=input, catch_exceptions=False
        )
        assert (result.exit_code != 0) == fails, result.output
        return result

    return run


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One running Wardrank, with the real Label Studio, shared by the tests."""
    with closing(Server(Home.at(tmp_path_factory.mktemp("served") / "home"))) as server:
        yield server


@pytest.fixture(scope="session")
def served(server):
    """The running server's database."""
    with closing(Database(server.home.database)) as database:
        yield database


@pytest.fixture
def visit(server):
    with ExitStack() as stack:
        yield lambda name: stack.enter_context(closing(Visitor(server, name)))

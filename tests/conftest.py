import gc
import os
import random
import shutil
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path

import pytest
from alembic.script import ScriptDirectory
from argon2 import PasswordHasher, profiles
from click.testing import CliRunner
from hypothesis import settings
from playwright.sync_api import expect, sync_playwright
from sqlalchemy import Engine, event

from annotation.db.database import Database, migration_config
from annotation.people import accounts
from server.cli import main
from server.home import Home
from server.settings import Settings
from tests.browser.people import Nurse, sign_in
from tests.daemons import chromium, redis_client, run_postgres, run_redis, unavailable
from tests.running import Server, Visitor

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
expect.set_options(timeout=30_000)

DATA = Path(os.environ.get("WARDRANK_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
SLOW_FIXTURES = {"server", "browser", "data", "postgres", "redis_url"}
"""`--quick` leaves out every test that uses one of these, also through another fixture."""


def pytest_addoption(parser):
    parser.addoption(
        "--services",
        action="store_true",
        help="Put the tests' databases on PostgreSQL and their queues on Redis, and run the tests "
        "that need those or nginx.",
    )
    parser.addoption(
        "--quick",
        action="store_true",
        help="Leave out the tests that need a server, a browser or the public data, or are `slow`.",
    )


def pytest_configure(config):
    # The shell that runs the tests may hold a real installation's settings.
    for variable in Settings().as_environment():
        os.environ.pop(variable, None)
    if config.getoption("numprocesses", None):
        # Each process would start a thread for every core, and they would spin against each other.
        os.environ.setdefault("OMP_NUM_THREADS", "1")


def pytest_collection_modifyitems(config, items):
    unfit = "sqlite" if config.getoption("services") else "services"

    def is_left_out(item):
        if item.get_closest_marker(unfit):
            return True
        return config.getoption("quick") and bool(
            item.get_closest_marker("slow") or SLOW_FIXTURES.intersection(item.fixturenames)
        )

    config.hook.pytest_deselected(items=[item for item in items if is_left_out(item)])
    items[:] = [item for item in items if not is_left_out(item)]
    # The long ones first, so that the short ones keep every process busy until the end.
    items.sort(key=lambda item: item.path.parent.name not in ("browser", "faults", "deployment"))


def pytest_collection_finish():
    # Otherwise every full collection walks all that torch and the other libraries hold.
    gc.freeze()
    gc.set_threshold(20_000)


class SharedStatements(dict):
    """SQLAlchemy's cache of compiled statements, keyed without the engine's own dialect object."""

    def get(self, key):
        return super().get(key[1:])

    def __setitem__(self, key, compiled):
        super().__setitem__(key[1:], compiled)


_STATEMENTS = SharedStatements()


@event.listens_for(Engine, "engine_connect")
def _compile_once(connection):
    """Each test has an engine of its own, which would compile every statement again."""
    if connection.dialect.name == "sqlite":
        connection.execution_options(compiled_cache=_STATEMENTS)


@pytest.fixture(autouse=True)
def _cheap_hashes(monkeypatch):
    monkeypatch.setattr(accounts, "_hasher", PasswordHasher.from_parameters(profiles.CHEAPEST))


@pytest.fixture(autouse=True)
def _same_draws():
    """Of test patients and of phrases, on which a small study's figures depend."""
    random.seed(0)


@pytest.fixture(scope="session")
def postgres():
    with run_postgres() as postgres:
        yield postgres


@pytest.fixture(scope="session")
def redis_url(tmp_path_factory):
    with run_redis(tmp_path_factory.mktemp("redis")) as url:
        yield url


@contextmanager
def shared_parts(request, redis_database):
    """Settings for an empty database and queue, where --services asks for them."""
    if not request.config.getoption("services"):
        yield Settings()
        return
    queue = f"{request.getfixturevalue('redis_url')}/{redis_database}"
    with redis_client(queue) as client:
        client.flushdb()
    with request.getfixturevalue("postgres").database() as url:
        yield Settings(database_url=url, redis_url=queue)


@pytest.fixture(scope="session")
def data():
    if not DATA.is_dir():
        unavailable(f"No public data sets in {DATA}; set WARDRANK_TEST_DATA")
    return DATA


@pytest.fixture
def home(tmp_path, monkeypatch, request):
    monkeypatch.setenv("WARDRANK_HOME", str(tmp_path / "home"))
    with shared_parts(request, 0) as parts:
        for variable, value in parts.as_environment().items():
            monkeypatch.setenv(variable, value)
        yield Home.from_environment()


@pytest.fixture(scope="session")
def empty_database(tmp_path_factory):
    """Copying it is quicker than making the tables."""
    Database(path := tmp_path_factory.mktemp("empty") / "database").close()
    return path


@pytest.fixture
def database(home, empty_database):
    if not (home.settings.database_url or home.database.exists()):
        shutil.copyfile(empty_database, home.database)
    with closing(Database(home.database_location)) as database:
        yield database


@pytest.fixture
def session(database):
    with database.write() as session:
        yield session


@pytest.fixture
def next_migration(tmp_path, monkeypatch):
    """Add a migration, from the lines of its `upgrade`, after the latest one."""

    def add(*lines):
        config = migration_config()
        scripts = ScriptDirectory.from_config(config)
        later = shutil.copytree(scripts.dir, tmp_path / "migrations")
        (later / "versions" / "later.py").write_text(
            "import sqlalchemy as sa\nfrom alembic import op\n"
            f"revision, down_revision = 'later', {scripts.get_current_head()!r}\n"
            "def upgrade():\n" + "".join(f"    {line}\n" for line in lines)
        )
        config.set_main_option("script_location", str(later))
        monkeypatch.setattr("annotation.db.database.migration_config", lambda: config)

    return add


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
def server(tmp_path_factory, request):
    """One running Wardrank, with the real Label Studio, shared by the tests."""
    home = Home.at(tmp_path_factory.mktemp("served") / "home")
    with (
        shared_parts(request, 1) as parts,
        closing(Server(replace(home, settings=parts))) as server,
    ):
        yield server


@pytest.fixture(scope="session")
def served(server):
    """The running server's database."""
    with closing(Database(server.home.database_location)) as database:
        yield database


@pytest.fixture
def visit(server):
    with ExitStack() as stack:
        yield lambda name: stack.enter_context(closing(Visitor(server, name)))


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium(), args=["--disable-gpu"])


@pytest.fixture
def page_of(browser, server):
    """Sign a person in, in a browser of her own."""
    with ExitStack() as stack:

        def page_of(name):
            context = stack.enter_context(browser.new_context(base_url=server.url))
            context.set_default_timeout(60_000)
            page = context.new_page()
            page.goto("/")
            sign_in(page, name)
            return page

        yield page_of


@pytest.fixture
def nurse_of(page_of):
    return lambda study, name="a": Nurse(page_of(f"{study.name}-{name}"))

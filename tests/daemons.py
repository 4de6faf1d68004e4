"""Real PostgreSQL, Redis and nginx, with free ports and temporary folders."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import psycopg
import pytest
import redis

from annotation.db.database import Database
from tests.running import eventually

PASSWORD = "never-print-me"
# It refuses to run as root, and another user cannot enter pytest's folders.
POSTGRES_USER = {"user": "postgres", "group": "postgres"} if os.geteuid() == 0 else {}


def unavailable(reason):
    """Skip, except in CI, where a skip would hide a test that never ran."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def program(name):
    debian = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")), reverse=True)
    found = shutil.which(name, path=os.pathsep.join([os.environ["PATH"], "/usr/sbin", *debian]))
    return found or unavailable(f"{name} is not installed")


def chromium():
    names = (
        os.environ.get("WARDRANK_TEST_BROWSER"),
        # The same engine without the windows, each of which takes a second to open.
        "chromium-headless-shell",
        "chromium",
        "chromium-browser",
        "google-chrome",
    )
    found = next((path for name in names if name and (path := shutil.which(name))), None)
    return found or unavailable("No Chromium on PATH; install it, or set WARDRANK_TEST_BROWSER")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def daemon(command, log, is_ready, stop=signal.SIGTERM, seconds=90, **options):
    with log.open("a") as output:
        process = subprocess.Popen(
            list(map(str, command)), stdout=output, stderr=output, cwd=log.parent, **options
        )

    def has_started():
        assert process.poll() is None, log.read_text()
        return is_ready()

    try:
        eventually(has_started, seconds)
        yield process
    finally:
        process.send_signal(stop)
        process.wait(60)


class Postgres:
    def __init__(self, port):
        self.port = port
        self.running = ExitStack()
        self.start = None

    def restart(self):
        self.running.close()
        self.start()

    def url(self, name):
        return f"postgresql://wardrank:{PASSWORD}@127.0.0.1:{self.port}/{name}"

    def connect(self, name="postgres"):
        """As the superuser."""
        return psycopg.connect(
            host="127.0.0.1",
            port=self.port,
            user="postgres",
            password=PASSWORD,
            dbname=name,
            autocommit=True,
        )

    def administer(self, statement, name="postgres"):
        with self.connect(name) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def is_ready(self):
        try:
            return self.administer("SELECT 1")
        except psycopg.OperationalError:
            return False

    @contextmanager
    def database(self, template="migrated"):
        """The URL of a new database, for an owner who is no superuser."""
        name = f"test_{secrets.token_hex(4)}"
        self.administer(f"CREATE DATABASE {name} OWNER wardrank TEMPLATE {template}")
        try:
            yield self.url(name)
        finally:
            self.administer(f"DROP DATABASE {name} WITH (FORCE)")


@contextmanager
def run_standby(primary):
    """One that tells the primary at once which rows its queries need."""
    folder, standby = primary.folder.parent, Postgres(free_port())
    source = f"host=127.0.0.1 port={primary.port} user=postgres password={PASSWORD}"
    copy = [program("pg_basebackup"), "-d", source, "-D", "standby", "-RN", "-c", "fast"]
    subprocess.run(copy, cwd=folder, check=True, **POSTGRES_USER)
    command = [program("postgres"), "-D", "standby", "-h", "127.0.0.1", "-p", standby.port, "-F"]
    command += ["-k", "", "--hot_standby_feedback=on", "--wal_receiver_status_interval=1"]
    command += ["--max_prepared_transactions=1"]
    with daemon(command, folder / "standby.log", standby.is_ready, signal.SIGINT, **POSTGRES_USER):
        yield standby
    shutil.rmtree(folder / "standby")


@contextmanager
def run_postgres(fsync=False, host="127.0.0.1"):
    initdb, postgres, user = program("initdb"), program("postgres"), POSTGRES_USER
    with tempfile.TemporaryDirectory(prefix="wardrank-postgres-") as name:
        folder = Path(name)
        if user:
            shutil.chown(folder, **user)
        (folder / "password").write_text(PASSWORD)
        (folder / "password").chmod(0o644)
        setup = "-D data -U postgres -A scram-sha-256 --pwfile password -E UTF8 --no-locale -N"
        # A hospital's database sorts by a language's rules, which SQLite never does.
        setup += " --locale-provider icu --icu-locale fi"
        subprocess.run(
            [initdb, *setup.split()], cwd=folder, check=True, capture_output=True, **user
        )
        with (folder / "data" / "pg_hba.conf").open("a") as rules:
            rules.write("host all all samenet scram-sha-256\n")
        server = Postgres(free_port())
        command = [postgres, "-D", "data", "-h", host, "-p", server.port, "-k", ""]
        command += [] if fsync else ["-F", "--wal_level=logical", "--max_prepared_transactions=1"]
        server.start = lambda: server.running.enter_context(
            daemon(command, folder / "log", server.is_ready, signal.SIGINT, **user)
        )
        with server.running:
            server.start()
            server.administer(f"CREATE USER wardrank PASSWORD '{PASSWORD}'")
            server.administer("CREATE DATABASE migrated OWNER wardrank")
            Database(server.url("migrated")).close()
            server.folder = folder / "data"
            yield server


@contextmanager
def run_redis(folder, port=None, host="127.0.0.1"):
    """Gives its URL."""
    port = port or free_port()
    command = [program("redis-server"), "--bind", host, "--port", port, "--save", ""]
    with daemon([*command, "--requirepass", PASSWORD], folder / "redis.log", lambda: listens(port)):
        yield f"redis://:{PASSWORD}@127.0.0.1:{port}"


def redis_client(url):
    return closing(redis.Redis.from_url(url))


@contextmanager
def run_nginx(folder, servers, port):
    """`servers` is what a file in conf.d would hold, and `port` one that it listens on."""
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    paths = "".join(f"{kind}_temp_path {folder / kind};" for kind in kinds)
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {folder / 'pid'}; events {{}}\n"
        f"http {{ access_log off; {paths}\n{servers} }}"
    )
    command = [program("nginx"), "-e", "stderr", "-p", folder, "-c", folder / "nginx.conf"]
    with daemon(command, folder / "nginx.log", lambda: listens(port)):
        yield

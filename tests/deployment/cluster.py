"""Wardrank as on several machines: each part has a folder of its own, and nginx is in front."""

import secrets
import ssl
import subprocess
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from annotation.db.database import Database
from server.home import Home
from server.settings import Settings
from tests.daemons import free_port, program, run_nginx
from tests.making import PASSWORD, make_study
from tests.running import Running, Server, Visitor

DEPLOY = Path(__file__).parents[2] / "deploy"


@dataclass(frozen=True)
class Cluster:
    folder: Path
    settings: Settings
    database: Database
    studio: Server
    webs: list[Server]
    plain_url: str
    """Where nginx listens without TLS."""
    trust: ssl.SSLContext

    @property
    def url(self):
        return self.settings.public_url

    def visit(self, name, password=PASSWORD):
        return closing(Visitor(self, name, password, verify=self.trust))

    def study(self, **options):
        with self.database.write() as session:
            return make_study(session, f"s{secrets.token_hex(3)}", **options)

    def worker(self, *arguments):
        """Like one on another machine, it is told of the database and the queue alone."""
        told = Settings(self.settings.database_url, self.settings.redis_url)
        home = home_with(self.folder / f"worker-{secrets.token_hex(3)}", told)
        return closing(Running(home, "worker", *arguments))


@contextmanager
def run_cluster(folder, parts):
    port, plain_port = free_port(), free_port()
    with ExitStack() as stack:
        token = secrets.token_hex(20)
        alone = home_with(folder / "studio", Settings(studio_token=token))
        studio = stack.enter_context(closing(Server(alone, "studio", "--port", "0")))
        settings = replace(
            parts,
            studio_url=studio.url,
            studio_token=token,
            public_url=f"https://127.0.0.1:{port}",
            secret=secrets.token_hex(20),
        )
        serve = ("serve", "--port", "0", "--no-workers")
        webs = [
            stack.enter_context(closing(Server(home_with(folder / name, settings), *serve)))
            for name in ("web-1", "web-2")
        ]
        proxy = folder / "nginx"
        proxy.mkdir()
        trust = certify(proxy)
        site = shipped(proxy, [f"127.0.0.1:{web.port}" for web in webs], port, plain_port)
        stack.enter_context(run_nginx(proxy, site, port))
        database = stack.enter_context(closing(Database(settings.database_url)))
        plain_url = f"http://127.0.0.1:{plain_port}"
        yield Cluster(folder, settings, database, studio, webs, plain_url, trust)


def home_with(path, settings):
    return replace(Home.at(path), settings=settings)


def certify(folder):
    request = (
        "req -x509 -newkey rsa:2048 -nodes -days 1 -keyout key.pem -out certificate.pem "
        "-subj /CN=127.0.0.1 -addext subjectAltName=IP:127.0.0.1"
    )
    command = [program("openssl"), *request.split()]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return ssl.create_default_context(cafile=folder / "certificate.pem")


def shipped(folder, upstreams, port, plain_port):
    """deploy/nginx.conf, with only its addresses and paths changed."""
    config = (DEPLOY / "nginx.conf").read_text()
    for theirs, ours in {
        "server 127.0.0.1:8000;": " ".join(f"server {address};" for address in upstreams),
        "listen 443": f"listen 127.0.0.1:{port}",
        "listen 80": f"listen 127.0.0.1:{plain_port}",
        "https://wardrank.example": f"https://127.0.0.1:{port}",
        "/etc/ssl/wardrank": str(folder),
        "/var/log/nginx": str(folder),
    }.items():
        assert theirs in config
        config = config.replace(theirs, ours)
    # This tells the tests which web process answered.
    return f"add_header X-Upstream $upstream_addr always;\n{config}"

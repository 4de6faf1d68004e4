"""`serve`: the web app, with Label Studio and the workers as its children unless they are away."""

import logging
import resource
import secrets
import socket
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from urllib.parse import urlsplit

import waitress

from annotation.db.database import Database
from annotation.labelling.studio.client import Studio
from learners.errors import CommandError
from server.home import Home
from server.jobs import QUEUES, Jobs, Queue
from server.processes.supervisor import Child, check_starts, supervise
from server.run.housekeeping import Chores, Pace
from server.run.startup import address_of, studio_child, worker_children
from server.settings import Settings, is_loopback
from server.web.app import LARGEST_REQUEST, create_app
from server.web.auth.https import proxy_options
from server.web.auth.rate_limit import make_limiter
from server.web.services import Services

log = logging.getLogger(__name__)

CONNECTIONS = 2000
"""A browser keeps up to six open, so this is 300 nurses and their leads."""
SPARE_FILES = 500
OWN_STUDIO = "label-studio"
"""The lease of the `serve` whose child Label Studio is."""


def check_settings(settings: Settings, queues: Sequence[Queue], *, plain_http: bool) -> None:
    if set(queues) != set(QUEUES) and not (settings.database_url and settings.redis_url):
        raise CommandError(
            "Nothing would do the other jobs: workers elsewhere need WARDRANK_DATABASE_URL and "
            "WARDRANK_REDIS_URL."
        )
    if settings.database_url and settings.studio_url and not settings.secret:
        raise CommandError(
            "Set WARDRANK_SECRET, the same for each web process, so that they accept each other's "
            "cookies. `openssl rand -hex 20` makes one."
        )
    studio = urlsplit(settings.studio_url)
    if studio.scheme == "http" and not (plain_http or is_loopback(studio.hostname or "")):
        raise CommandError(
            "The scripts that show patient text would come from Label Studio unencrypted. Give "
            "WARDRANK_STUDIO_URL an https:// address, or accept that with --allow-plain-http."
        )


def run_server(
    home: Home,
    database: Database,
    listener: socket.socket,
    when_ready: Callable[[str], None],
    queues: Sequence[Queue] = QUEUES,
    *,
    plain_http: bool = False,
) -> None:
    """Serve until a signal comes. `when_ready` gets the address once nurses can label."""
    with ExitStack() as stack:
        studio, own_studio = _studio(stack, home, database)
        jobs = stack.enter_context(closing(Jobs(home, database)))
        secret = home.settings.secret or home.secret("session")
        services = Services(home, database, studio, jobs, limiter=make_limiter(home, secret))
        web = waitress.create_server(
            create_app(secret, services, plain_http=plain_http),
            sockets=[listener],
            threads=32,
            connection_limit=_make_room(CONNECTIONS),
            # `select` cannot watch more than 1,024.
            asyncore_use_poll=True,
            ident="Wardrank",
            max_request_body_size=LARGEST_REQUEST,
            **proxy_options(home.settings),
        )
        threading.Thread(target=web.run, daemon=True).start()
        home.address.write_text(address_of(listener))
        children = [own_studio] if own_studio else []
        children += worker_children(home, queues)
        chores, pace = Chores(services), Pace(stack.enter_context(database.watch()))
        ready, said = False, None
        for _ in stack.enter_context(supervise(children)):
            if pace.is_due():
                chores.do(studio_is_ready=ready)
            if not ready:
                check_starts(children)
                fault = studio.fault()
                if ready := fault is None:
                    when_ready(address_of(listener))
                elif fault != said and not own_studio:
                    log.warning("Waiting for Label Studio. %s", said := fault)


def _make_room(connections: int) -> int:
    """Raise the limit on open files, which is often 1,024. Returns how many connections fit."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    allowed = min(connections + SPARE_FILES, hard)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, allowed), hard))
    return allowed - min(SPARE_FILES, allowed // 2)


def _studio(stack: ExitStack, home: Home, database: Database) -> tuple[Studio, Child | None]:
    url, token, child = home.settings.studio_url, home.settings.studio_token, None
    if not url:
        if not stack.enter_context(database.claim(OWN_STUDIO)):
            raise CommandError(
                "Another `serve` uses this database with a Label Studio of its own. "
                "Web processes must share one: set WARDRANK_STUDIO_URL for each."
            )
        # We own Label Studio's socket, so nothing else can answer there while it restarts.
        inner = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        url, token = address_of(inner), secrets.token_hex(20)
        child = studio_child(home, inner, token)
    return stack.enter_context(closing(Studio(url, token))), child

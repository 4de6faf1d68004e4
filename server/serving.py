"""`serve`: the web app, with Label Studio and the workers as its children."""

import errno
import logging
import secrets
import shutil
import signal
import socket
import sqlite3
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager

import waitress
from filelock import FileLock, Timeout
from sqlalchemy.exc import OperationalError

from annotation import uploads
from annotation.database import Database
from annotation.studio.client import Studio
from learners.errors import WardrankError
from server.children import TOKEN_VARIABLE
from server.children.supervision import Child
from server.home import Home
from server.jobs import QUEUES, Jobs
from server.web.app import LARGEST_REQUEST, create_app
from server.web.services import Services
from server.wiping import wipe_studio

TICK = 0.2
MOST_FAILED_STARTS = 3

log = logging.getLogger(__name__)


@contextmanager
def claim(home: Home, host: str, port: int) -> Iterator[socket.socket]:
    """Take the data folder and the port, or say who has them."""
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(home.lock, timeout=0))
        except Timeout:
            raise WardrankError(
                f"Wardrank is already serving {home.path}. Stop it first, or set WARDRANK_HOME "
                "to another folder."
            ) from None
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            listener = stack.enter_context(socket.create_server((host, port), family=family))
        except OSError as error:
            raise WardrankError(
                f"Port {port} is already in use. Choose another with --port."
                if error.errno == errno.EADDRINUSE
                else f"Cannot listen on {host}, port {port}: {error.strerror}"
            ) from None
        yield listener


def serve(home: Home, listener: socket.socket, when_ready: Callable[[str], None]) -> None:
    """Serve until a signal comes. `when_ready` gets the address once nurses can label."""
    stopping = threading.Event()
    for signal_number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal_number != signal.SIGHUP or signal.getsignal(signal_number) != signal.SIG_IGN:
            signal.signal(signal_number, lambda *_: stopping.set())
    with ExitStack() as stack:
        database = stack.enter_context(closing(Database(home.database)))
        # We own Label Studio's socket, so nothing else can answer there while it restarts.
        inner = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        token = secrets.token_hex(20)
        studio = stack.enter_context(closing(Studio(_address(inner), token)))
        stack.enter_context(_scratch(home))
        children = _children(home, inner, token)
        for child in children:
            stack.callback(child.stop)
        jobs = Jobs(home, database)
        services = Services(home, database, studio, jobs)
        stack.callback(services.errands.shutdown, wait=False, cancel_futures=True)
        app = create_app(home.secret("session"), services)
        web = waitress.create_server(
            app,
            sockets=[listener],
            threads=32,
            ident="Wardrank",
            max_request_body_size=LARGEST_REQUEST,
        )
        threading.Thread(target=web.run, daemon=True).start()
        ready = False
        while not stopping.is_set():
            _look_after(children, services)
            if not ready:
                _check_starts(children)
                if ready := studio.is_up():
                    when_ready(_address(listener))
            stopping.wait(TICK)


@contextmanager
def _scratch(home: Home) -> Iterator[None]:
    """Keep temporary files in the data folder, and leave none behind, nor Label Studio's."""

    def clear() -> None:
        for folder in (home.scratch, home.studio):
            shutil.rmtree(folder, ignore_errors=True)

    clear()
    home.scratch.mkdir()
    tempfile.tempdir = str(home.scratch)
    try:
        yield
    finally:
        clear()


def _children(home: Home, inner: socket.socket, token: str) -> list[Child]:
    return [
        Child(
            "Label Studio",
            "server.children.studio",
            [str(inner.fileno()), str(home.studio)],
            home.log("label-studio"),
            {TOKEN_VARIABLE: token},
            [inner.fileno()],
        ),
        *(
            Child(
                f"The {queue} worker",
                "server.children.worker",
                [str(home.path), queue],
                home.log(f"{queue}-worker"),
                {"TMPDIR": str(home.scratch)},
            )
            for queue in QUEUES
        ),
    ]


def _look_after(children: list[Child], services: Services) -> None:
    try:
        wipe_studio(services.home, services.database, children[0])
        for child in children:
            if child.keep_alive():
                log.warning("%s had stopped and was started again. See %s", child.name, child.log)
        services.jobs.queue_due()
        with services.database.read() as session:
            expired = uploads.expired_uploads(session)
        for upload in expired:
            with services.database.write() as session:
                uploads.discard(session, upload)
    except (OSError, sqlite3.Error, OperationalError) as error:
        # A full disk or a busy database must not take the pages down too.
        log.error("Could not look after the background work: %s", error)


def _check_starts(children: list[Child]) -> None:
    for child in children:
        if child.deaths >= MOST_FAILED_STARTS:
            raise WardrankError(f"{child.name} does not start. The cause is in {child.log}")


def _address(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"

"""Taking the data folder and a port."""

import errno
import shutil
import socket
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from filelock import FileLock, Timeout

from learners.errors import CommandError
from server.home import Home
from server.settings import is_loopback


@contextmanager
def claim(home: Home) -> Iterator[None]:
    """Have the data folder alone. Temporary files go there, and none stays, nor Label Studio's."""

    def clear() -> None:
        for folder in (home.scratch, home.studio):
            shutil.rmtree(folder, ignore_errors=True)
        home.address.unlink(missing_ok=True)

    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(home.lock, timeout=0))
        except Timeout:
            raise CommandError(
                f"Wardrank is already serving {home.path}. Stop it first, or set WARDRANK_HOME "
                "to another folder."
            ) from None
        clear()
        stack.callback(clear)
        home.scratch.mkdir()
        stack.callback(setattr, tempfile, "tempdir", tempfile.tempdir)
        tempfile.tempdir = str(home.scratch)
        yield


def listen(host: str, port: int, *, plain_http: bool = False) -> socket.socket:
    """Only on loopback, unless `plain_http` says that the network may see patient text."""
    if not (plain_http or is_loopback(host)):
        raise CommandError(
            f"On '{host}', patient text would cross the network unencrypted. Listen on 127.0.0.1 "
            "behind a TLS proxy, or accept that with --allow-plain-http."
        )
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except OSError as error:
        raise CommandError(
            f"Port {port} is already in use. Choose another with --port."
            if error.errno == errno.EADDRINUSE
            else f"Cannot listen on {host}, port {port}: {error.strerror}"
        ) from None


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"

"""Notes every address and name that a Python process uses, once it is on PYTHONPATH."""

import json
import os
import sys

# Read now, since Label Studio's process clears its environment.
RECORD = os.environ["OBSERVER_RECORD"]
ADDRESS_AT = {
    "socket.bind": 1,
    "socket.connect": 1,
    "socket.sendmsg": 1,
    "socket.sendto": 1,
    "socket.getaddrinfo": 0,
    "socket.gethostbyaddr": 0,
    "socket.gethostbyname": 0,
    "socket.getnameinfo": 0,
}
LOOPBACK = ("127.0.0.1", "::1", "localhost")


def note(event, host=None, port=None):
    line = {"process": sys.orig_argv, "event": event, "host": host, "port": port}
    with open(RECORD, "a") as record:  # noqa: PTH123
        record.write(json.dumps(line, default=repr) + "\n")


def observe(event, arguments):
    if event not in ADDRESS_AT or (address := arguments[ADDRESS_AT[event]]) is None:
        return
    # Waitress parses its default address, which asks nobody, even when it is given a socket.
    if (event, address) == ("socket.getaddrinfo", "0.0.0.0"):
        return
    host, port = address[:2] if isinstance(address, tuple) else (address, None)
    note(event, host, port)
    # So that a call-out fails the test without being made.
    if host not in LOOPBACK:
        raise OSError("Only loopback is allowed here")


sys.addaudithook(observe)
note("start")

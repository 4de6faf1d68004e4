"""Hosts on one machine: each is a network namespace, with cables that can be cut."""

import secrets
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass

from tests.daemons import program

_NOBODY = "02:00:00:00:00:00"


def ip(*arguments):
    subprocess.run([program("ip"), *arguments], check=True, capture_output=True)


@contextmanager
def new_host():
    """Gives its name. It has only its loopback, so nothing in it can reach this machine."""
    name = f"wardrank-{secrets.token_hex(4)}"
    ip("netns", "add", name)
    try:
        ip("-n", name, "link", "set", "lo", "up")
        yield name
    finally:
        ip("netns", "delete", name)


@dataclass(frozen=True)
class Cable:
    """From the host that this process runs on, `near`, to another, `far`."""

    host: str
    number: int

    @property
    def near(self):
        return f"192.0.2.{4 * self.number + 1}"

    @property
    def far(self):
        return f"192.0.2.{4 * self.number + 2}"

    @property
    def _device(self):
        return f"cable{self.number}"

    def _ends(self):
        return [((), self.near, self.far), (("-n", self.host), self.far, self.near)]

    def plug(self):
        device = self._device
        ip("link", "add", device, "type", "veth", "peer", "name", device, "netns", self.host)
        for where, address, _ in self._ends():
            ip(*where, "address", "add", f"{address}/30", "dev", device)
            ip(*where, "link", "set", device, "up")
        return self

    @contextmanager
    def cut(self):
        """Packets vanish and neither end is told, as when a switch between them fails."""
        for where, _, peer in self._ends():
            ip(*where, "neigh", "replace", peer, "lladdr", _NOBODY, "dev", self._device)
        try:
            yield
        finally:
            for where, _, peer in self._ends():
                ip(*where, "neigh", "delete", peer, "dev", self._device)

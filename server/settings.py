"""The environment variables that move a part of Wardrank to another machine."""

import ipaddress
import os
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from urllib.parse import SplitResult, parse_qs, urlsplit

from learners.errors import CommandError

SHORTEST_SECRET = 32


@dataclass(frozen=True, repr=False)
class Settings:
    """Each is read from WARDRANK_<NAME>. Most can hold a password, so no message quotes one."""

    database_url: str = ""
    redis_url: str = ""
    studio_url: str = ""
    studio_token: str = ""
    public_url: str = ""
    proxy_address: str = ""
    secret: str = ""

    @classmethod
    def read(cls, environment: Mapping[str, str] = os.environ) -> "Settings":
        given = cls(*(environment.get(variable(f.name), "").strip() for f in fields(cls)))
        if given.redis_url:
            _split("redis_url", given.redis_url, ("redis", "rediss", "unix"))
        if given.secret and len(given.secret) < SHORTEST_SECRET:
            raise CommandError(
                f"WARDRANK_SECRET needs at least {SHORTEST_SECRET} characters. "
                "`openssl rand -hex 20` makes one."
            )
        if given.studio_url and not given.studio_token:
            raise CommandError("WARDRANK_STUDIO_URL needs its owner's WARDRANK_STUDIO_TOKEN too.")
        if not all("!" <= character <= "~" for character in given.studio_token):
            raise CommandError("WARDRANK_STUDIO_TOKEN holds a character that no token has.")
        return replace(
            given,
            database_url=given.database_url and _database_url(given.database_url),
            studio_url=given.studio_url and _studio_url(given.studio_url),
            public_url=given.public_url and _public_url(given.public_url),
            proxy_address=given.proxy_address and _proxy_address(given.proxy_address),
        )

    def as_environment(self) -> dict[str, str]:
        """With the empty ones too, so that a child inherits no others."""
        return {variable(f.name): getattr(self, f.name) for f in fields(self)}


def variable(setting: str) -> str:
    return f"WARDRANK_{setting.upper()}"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _split(setting: str, url: str, schemes: tuple[str, ...]) -> SplitResult:
    try:
        parts = urlsplit(url)
        _ = parts.port
    except ValueError:
        parts = None
    # A password that is cut at the wrong place would be shown as a part of the host's name.
    if parts is None or url.count("@") > ("@" in parts.netloc):
        raise CommandError(
            f"{variable(setting)} is not a valid URL. In a password, write @ as %40, / as %2F, "
            "? as %3F and # as %23."
        )
    if not url.startswith(tuple(f"{scheme}://" for scheme in schemes)):
        wanted = " or ".join(f"{scheme}://" for scheme in schemes)
        raise CommandError(f"{variable(setting)} must start with {wanted}")
    return parts


def _database_url(url: str) -> str:
    parts = _split("database_url", url, ("postgresql", "postgres", "postgresql+psycopg"))
    query = parse_qs(parts.query)
    hosts = query.get("host", [parts.hostname or "/"])
    local = all(host.startswith("/") or is_loopback(host) for host in hosts)
    if local or "sslmode" in query or "PGSSLMODE" in os.environ:
        return url
    # Left alone, the driver falls back to plain text.
    return f"{url.rstrip('?')}{'&' if parts.query else '?'}sslmode=require"


def _studio_url(url: str) -> str:
    parts = _split("studio_url", url, ("https", "http"))
    if not parts.hostname or "@" in url or parts.query or parts.fragment:
        raise CommandError("WARDRANK_STUDIO_URL is an address alone, with no name or password.")
    return url.rstrip("/")


def _public_url(url: str) -> str:
    """As a browser writes it in the Origin header."""
    parts = _split("public_url", url, ("https",))
    bare = url.rstrip("/") == f"https://{parts.netloc}"
    if not (parts.hostname and bare and url.isascii()) or "@" in url:
        raise CommandError(
            "WARDRANK_PUBLIC_URL is a host in ASCII with no path, such as https://wardrank.example"
        )
    return f"https://{parts.netloc.lower().removesuffix(':443')}"


def _proxy_address(address: str) -> str:
    try:
        return str(ipaddress.ip_address(address))
    except ValueError:
        raise CommandError("WARDRANK_PROXY_ADDRESS must be one IP address.") from None
